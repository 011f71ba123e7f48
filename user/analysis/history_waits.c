/* Turns each thread's waits into a series of reasons. */
#include "analysis/history.h"
#include "analysis/lanes.h"

/* This state stands for the transitions that were dropped. */
#define WAIT_UNKNOWN WAIT_REASON_COUNT

static int begin_series(const struct model *model, const struct process *process, uint32_t tid,
			struct series *series)
{
	series_begin(series, SERIES_ENUM, SOURCE_WAIT, lifetime_start_ns(model, process),
		     lifetime_end_ns(model, process));
	series->process = process;
	buffer_printf(&series->name, "%s/%u/wait", format_process_id(process->id).text, tid);
	for (uint32_t reason = WAIT_NONE; reason <= WAIT_UNKNOWN; reason++) {
		const char *name = reason == WAIT_UNKNOWN ? "unknown" : wait_reason_name(reason);

		if (vector_push(&series->states,
				(struct series_state){ bytes_of(name ?: "none"), reason }) < 0)
			return -ENOMEM;
	}
	return series->name.failed ? -ENOMEM :
				     series_add_state(series, series->start_ns, WAIT_NONE);
}

/* Adds an entry, unless it repeats the last. `wait` gives its object and peer, and may be NULL. */
static int add_entry(const struct model *model, struct series *series, uint64_t time_ns,
		     uint32_t reason, const struct wait *wait)
{
	const uint32_t span = wait ? (uint32_t)(wait - model->waits.spans.items) + 1 : 0;
	const struct series_entry *last = vector_last(&series->entries);

	if ((last->state == reason && last->wait_span == span) || time_ns >= series->end_ns)
		return 0;
	/* An entry that lasted no time is replaced. */
	if (last->time_ns < time_ns && series_add_state(series, time_ns, reason) < 0)
		return -ENOMEM;
	vector_last(&series->entries)->state = reason;
	vector_last(&series->entries)->wait_span = span;
	return 0;
}

static int add_sampled(const struct model *model, struct wait_range spans, struct series *series)
{
	for (const struct wait *wait = spans.first; wait < spans.end; wait++) {
		/* The last sample comes a moment before the capture's end. */
		const bool goes_on = wait + 1 == spans.end &&
				     wait->to_ns >= model->recent_sweeps_ns[0] &&
				     !series->process->exit_info.end_ns;

		if (add_entry(model, series, wait->from_ns, wait->reason, wait) < 0 ||
		    (!goes_on && add_entry(model, series, wait->to_ns, WAIT_NONE, NULL) < 0))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Returns the span that holds the sleep which began at that time, or NULL if that is not certain.
 * Without a reason, any will do. Spans that have ended are removed from the front of the range.
 */
static const struct wait *find_span(struct wait_range *spans, uint64_t time_ns, uint32_t reason)
{
	enum {
		LOOK_AHEAD = 32
	};
	const struct wait *found = NULL;

	while (spans->first < spans->end && spans->first->to_ns < time_ns)
		spans->first++;
	for (const struct wait *wait = spans->first;
	     wait < spans->end && wait - spans->first < LOOK_AHEAD && wait->from_ns <= time_ns;
	     wait++) {
		if (wait->to_ns < time_ns || (reason && wait->reason != reason))
			continue;
		if (found && !waits_have_same_cause(found, wait))
			return NULL;
		found = wait;
	}
	return found;
}

static int add_traced(const struct model *model, const struct thread *thread,
		      struct wait_range spans, struct series *series)
{
	VECTOR_FOR_EACH(transition, &thread->transitions) {
		const bool is_last = transition == vector_last(&thread->transitions);
		const uint64_t end_ns = is_last ? thread->read_at_ns : transition[1].time_ns;
		const struct wait *wait = NULL;
		uint32_t reason = transition->state == STATE_UNKNOWN ? WAIT_UNKNOWN : WAIT_NONE;

		if (transition->state > STATE_RUNNABLE && transition->state < STATE_COUNT) {
			reason = is_last ? WAIT_NONE :
					   MIN(transition[1].ended_wait, (uint32_t)WAIT_OTHER);
			wait = find_span(&spans,
					 MIN(transition->time_ns / 2 + end_ns / 2, model->until_ns),
					 reason);
			reason = wait ? wait->reason : reason ?: WAIT_OTHER;
		}
		if (add_entry(model, series, transition->time_ns, reason, wait) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int by_tid(const void *left, const void *right)
{
	return COMPARE((*(const struct thread *const *)left)->tid,
		       (*(const struct thread *const *)right)->tid);
}

int history_visit_waits(const struct model *model, const struct process *process,
			struct series *series, struct series_visitor visitor)
{
	const struct wait_range all = waits_of(&model->waits.spans, process->id);
	VECTOR(const struct thread *) threads = { 0 };
	size_t next = 0;
	int result = 0;

	for (const struct thread *thread = process->detail ? process->detail->threads : NULL;
	     result == 0 && thread; thread = thread->next)
		if (thread->transitions.count)
			result = vector_push(&threads, thread);
	vector_sort(&threads, by_tid);
	for (struct wait_range spans = { all.first, all.first }; result == 0 && spans.end < all.end;
	     spans.first = spans.end) {
		const uint32_t tid = spans.first->tid;

		while (spans.end < all.end && spans.end->tid == tid)
			spans.end++;
		while (next < threads.count && threads.items[next]->tid < tid)
			next++;
		result = begin_series(model, process, tid, series);
		if (next < threads.count && threads.items[next]->tid == tid)
			series->thread = threads.items[next];
		if (result == 0)
			result = series->thread ? add_traced(model, series->thread, spans, series) :
						  add_sampled(model, spans, series);
		if (result == 0)
			result = visitor.handle(visitor.context, series);
	}
	vector_done(&threads);
	return result;
}
