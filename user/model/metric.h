/*
 * The table of metrics, on which tables, JSON, CSV, sorting and help are based, and the functions
 * that read a metric together with how exact it is.
 */
#pragma once

#include "base/measurement.h"
#include "model/model.h"

/* Every counter is a metric with the same number, even if it has no name here. */
enum metric {
	METRIC_CPU = COUNTER_CPU_NS,
	METRIC_USER = COUNTER_USER_NS,
	METRIC_SYSTEM = COUNTER_SYSTEM_NS,
	METRIC_RUNQUEUE = COUNTER_RUNQUEUE_NS,
	METRIC_READ = COUNTER_READ_BYTES,
	METRIC_WRITE = COUNTER_WRITE_BYTES,
	METRIC_READ_CHARS = COUNTER_READ_CHARS,
	METRIC_WRITE_CHARS = COUNTER_WRITE_CHARS,
	METRIC_INVOLUNTARY_SWITCHES = COUNTER_INVOLUNTARY_SWITCHES,
	METRIC_CANCELLED_WRITE = COUNTER_CANCELLED_WRITE_BYTES,
	METRIC_NET_SENT = COUNTER_NET_SENT_BYTES, /* every capture has those before it */
	METRIC_NET_RECEIVED = COUNTER_NET_RECEIVED_BYTES,
	METRIC_FIRST_STATE = COUNTER_FIRST_STATE_NS, /* those before it are a report's "totals" */
	METRIC_WALL = COUNTER_COUNT,
	METRIC_RSS,
	METRIC_COUNT,
	/*
	 * Flame graphs can also be weighed by a reason for sleeping. Those metrics follow here, by
	 * enum wait_reason, and need MODEL_KEEP_WAIT_TOTALS.
	 */
	METRIC_WITH_WAITS_COUNT = METRIC_COUNT + WAIT_REASON_COUNT,
};

struct metric_info {
	const char *name; /* on the command line */
	const char *key;  /* in JSON and CSV */
	const char *heading;
	enum unit unit;
	const char *help;
};

extern const struct metric_info metrics[METRIC_WITH_WAITS_COUNT];

/* Returns WAIT_NONE for a metric that is no reason for sleeping. */
static inline enum wait_reason metric_wait_reason(enum metric metric)
{
	return metric > METRIC_COUNT ? (enum wait_reason)(metric - METRIC_COUNT) : WAIT_NONE;
}

/*
 * Returns whether a subtree's value is the sum of its members'. Lifetimes and peaks do not add up.
 */
static inline bool metric_is_summable(enum metric metric)
{
	return metric < METRIC_WALL || metric > METRIC_COUNT;
}

/* Returns whether it is a counter that the first release lacked. CSV puts those columns last. */
static inline bool metric_is_added(enum metric metric)
{
	return metric > METRIC_INVOLUNTARY_SWITCHES && metric < METRIC_FIRST_STATE;
}

static inline bool metric_is_network(enum metric metric)
{
	return metric == METRIC_NET_SENT || metric == METRIC_NET_RECEIVED;
}

static inline enum metric metric_of_state(enum thread_state state)
{
	return (enum metric)(METRIC_FIRST_STATE + (uint32_t)state);
}

/* Returns the metric with that name or key, or -EINVAL. */
int metric_find(const char *name);

/* Does the same, but also knows the reasons for sleeping. "cpu" stays the time on a CPU. */
int metric_or_wait_find(const char *name);

/* Returns the enum model_keep flags that a model needs for this metric. */
static inline uint32_t metric_needs(enum metric metric)
{
	return metric_wait_reason(metric) ? MODEL_KEEP_WAIT_TOTALS : 0U;
}

/* Time stopped is both a reason and a state. With --states, this returns the state's metric. */
enum metric metric_as_recorded(const struct model *model, enum metric metric);

/* Returns zero if the capture measured this metric, and otherwise a measurement without a value. */
struct measurement metric_support(const struct model *model, enum metric metric);

#define MEASUREMENT_NEEDS_STATES                                                                   \
	((struct measurement){ .state = MEASUREMENT_UNAVAILABLE, .reason = "needs_states" })

/* Handles the cases that metric_read() does not handle inline. */
struct measurement metric_read_slow_path(const struct model *model, const struct process *process,
					 enum metric metric);

/*
 * Returns the process's own measurement within the window. The common cases are inline, because
 * readers call this tens of millions of times.
 */
static inline struct measurement metric_read(const struct model *model,
					     const struct process *process, enum metric metric)
{
	if (metric < METRIC_NET_SENT && (model->capture.supported_counters >> metric & 1) &&
	    !(process->flags & PROCESS_INEXACT))
		return measurement_of(process_cost(process, (enum counter)metric));
	if (metric >= METRIC_FIRST_STATE && metric < METRIC_WALL &&
	    !(model->capture.flags & CAPTURE_STATES))
		return MEASUREMENT_NEEDS_STATES;
	return metric_read_slow_path(model, process, metric);
}

/* These return the sum for a number of processes of which only the summed counters are known. */
struct sum metric_of_many(const struct model *model, enum metric metric, uint64_t processes,
			  const struct counters *counters);
struct sum metric_of_lost(const struct model *model, enum metric metric,
			  const struct lost_totals *lost);

/* Adds the others that the process stands for, if there are any. */
static inline void sum_add_merged(struct sum *sum, const struct model *model,
				  const struct process *process, enum metric metric)
{
	const struct merged_siblings *merged = process_merged(process);

	if (merged) {
		const struct sum more = metric_of_many(model, metric, merged->count, &merged->cost);

		sum_merge(sum, &more);
	}
}

/*
 * Adds the lost processes to the sum, and marks it incomplete if there may be more. The metric must
 * be one that metric_is_summable() accepts.
 */
void sum_add_loss(struct sum *sum, const struct model *model, enum metric metric);

/* Returns the sum of such a metric over every process, including the lost ones. */
struct sum metric_total(const struct model *model, enum metric metric);
