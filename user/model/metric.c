#include "model/metric.h"

#define COUNTER_METRIC(NAME, id, field, unit, name, key, heading, help)                            \
	[COUNTER_##NAME] = { name, key, heading, UNIT_##unit, help },
#define STATE_METRIC(NAME, id, name, heading, help)                                                \
	[METRIC_FIRST_STATE + STATE_##NAME] = { name, name "_ns", heading, UNIT_NS, help },

#define WAIT_METRIC(NAME, name, help)                                                              \
	[METRIC_COUNT + WAIT_##NAME] = { name, name "_ns", #NAME, UNIT_NS, help },

const struct metric_info metrics[METRIC_WITH_WAITS_COUNT] = {
	[METRIC_WALL] = { "wall", "wall_ns", "WALL", UNIT_NS, "the process's lifetime" },
	[METRIC_RSS] = { "rss", "peak_rss_bytes", "PEAK RSS", UNIT_BYTES,
			 "the process's own peak of resident memory" },
	TASK_COUNTERS(COUNTER_METRIC) NETWORK_COUNTERS(COUNTER_METRIC) THREAD_STATES(STATE_METRIC)
		WAIT_REASONS(WAIT_METRIC)
};

int metric_find(const char *name)
{
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (!strcasecmp(name, metrics[metric].name) ||
		    !strcasecmp(name, metrics[metric].key))
			return metric;
	return -EINVAL;
}

int metric_or_wait_find(const char *name)
{
	for (int reason = WAIT_NONE + 1; reason < WAIT_REASON_COUNT; reason++)
		if (reason != WAIT_CPU && (!strcasecmp(name, metrics[METRIC_COUNT + reason].name) ||
					   !strcasecmp(name, metrics[METRIC_COUNT + reason].key)))
			return METRIC_COUNT + reason;
	return metric_find(name);
}

enum metric metric_as_recorded(const struct model *model, enum metric metric)
{
	return metric_wait_reason(metric) == WAIT_STOPPED &&
			       (model->capture.flags & CAPTURE_STATES) ?
		       metric_of_state(STATE_STOPPED) :
		       metric;
}

struct measurement metric_support(const struct model *model, enum metric metric)
{
	if (metric_wait_reason(metric) == WAIT_THROTTLED &&
	    !(model->capture.flags & CAPTURE_STATES))
		return MEASUREMENT_NEEDS_STATES;
	if (metric_wait_reason(metric_as_recorded(model, metric)))
		return model->capture.flags & CAPTURE_WAIT_REASONS ?
			       measurement_of(0) :
			       (struct measurement){ .state = MEASUREMENT_UNSUPPORTED };
	metric = metric_as_recorded(model, metric);
	if (!metric_is_summable(metric))
		return measurement_of(0);
	if (metric >= METRIC_FIRST_STATE && !(model->capture.flags & CAPTURE_STATES))
		return MEASUREMENT_NEEDS_STATES;
	if (metric_is_network(metric) && !(model->capture.flags & CAPTURE_NETWORK))
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE,
					     .reason = "needs_network" };
	if (!(model->capture.supported_counters >> metric & 1))
		return (struct measurement){ .state = MEASUREMENT_UNSUPPORTED };
	return (struct measurement){ .is_lower_bound = metric_is_network(metric) &&
						       model->loss.drops[DROP_NETWORK] };
}

static struct measurement read_wall(const struct model *model, const struct process *process)
{
	const uint64_t start_ns = MAX(process->id.start_ns, model_start_ns(model));
	const uint64_t end_ns = process->exit_info.end_ns ?: model_end_ns(model);

	return (struct measurement){
		.value = saturating_sub(end_ns, start_ns),
		.is_lower_bound =
			start_ns != process->id.start_ns || !(process->flags & PROCESS_EXITED),
		.is_estimate = process->exit_info.flags & EXIT_LATE,
	};
}

static struct measurement read_rss(const struct model *model, const struct process *process)
{
	const uint64_t sampled_bytes = process->detail ? process->detail->window_rss_bytes : 0;
	const struct exit_info *exit_info = &process->exit_info;

	if (process->flags & PROCESS_KERNEL)
		return measurement_of(0);
	if (exit_info->flags & EXIT_SHARED_MEMORY)
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE,
					     .reason = "shared_with_parent" };
	/*
	 * Use the samples unless the process has exited and the kernel's peak applies. That peak
	 * covers the whole capture, which may have begun before the window.
	 */
	if (!(process->flags & PROCESS_EXITED) ||
	    MAX(process->id.start_ns, model->capture.start_ns) < model_start_ns(model))
		return (struct measurement){ .value = sampled_bytes, .is_lower_bound = true };
	/* A peak of zero means that the kernel had not yet summed its per-CPU counts. */
	return (struct measurement){ .value = exit_info->peak_rss_bytes,
				     .is_lower_bound = (exit_info->flags & EXIT_PEAK_INCOMPLETE) ||
						       !exit_info->peak_rss_bytes };
}

/*
 * Returns whether the process may have used more within the window than has been read. That cannot
 * be so once a later sweep, or the last sweep of an undamaged capture, has read every living
 * thread.
 */
static bool has_unread_cost(const struct model *model, const struct process *process)
{
	if (!(process->flags & PROCESS_OPEN) || model->until_ns <= model->recent_sweeps_ns[0])
		return false;
	return !model->has_end || model->loss.gaps;
}

struct measurement metric_read_slow_path(const struct model *model, const struct process *process,
					 enum metric metric)
{
	if (metric == METRIC_WALL)
		return read_wall(model, process);
	if (metric == METRIC_RSS)
		return read_rss(model, process);
	struct measurement measurement = metric_support(model, metric);

	if (!measurement_has_value(measurement))
		return measurement;
	metric = metric_as_recorded(model, metric);
	measurement.value =
		metric_wait_reason(metric) ?
			sum_waits(&model->waits, process->id, 0, metric_wait_reason(metric)) :
			process_cost(process, (enum counter)metric);
	measurement.is_lower_bound |=
		(process->flags & PROCESS_INCOMPLETE) || has_unread_cost(model, process);
	measurement.is_estimate = process->flags & PROCESS_ESTIMATED;
	return measurement;
}

struct sum metric_of_many(const struct model *model, enum metric metric, uint64_t processes,
			  const struct counters *counters)
{
	struct sum sum = { .total = metric_support(model, metric), .members = processes };

	metric = metric_as_recorded(model, metric);
	if (metric >= METRIC_WALL)
		sum.total =
			(struct measurement){ .state = MEASUREMENT_UNAVAILABLE, .reason = "lost" };
	if (!measurement_has_value(sum.total))
		return sum;
	sum.total.value = counters->value[metric];
	/* The window's share of the lost totals can have a cost, yet round to no process at all. */
	sum.contributors = sum.members = MAX(sum.members, (uint64_t)(sum.total.value > 0));
	return sum;
}

struct sum metric_of_lost(const struct model *model, enum metric metric,
			  const struct lost_totals *lost)
{
	struct sum sum = metric_of_many(model, metric, lost->processes, &lost->counters);

	sum.total.is_estimate = measurement_has_value(sum.total) && model->loss.is_estimate;
	return sum;
}

void sum_add_loss(struct sum *sum, const struct model *model, enum metric metric)
{
	const struct sum lost = metric_of_lost(model, metric, &model->loss.lost);

	if (lost.members)
		sum_merge(sum, &lost);
	if (model_is_incomplete(model))
		sum_mark_incomplete(sum);
}

struct sum metric_total(const struct model *model, enum metric metric)
{
	struct sum sum = { 0 };

	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);

		sum_add(&sum, metric_read(model, process, metric));
		sum_add_merged(&sum, model, process, metric);
	}
	sum_add_loss(&sum, model, metric);
	return sum;
}
