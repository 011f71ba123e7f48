/* Turns the model's images, samples and transitions into series. */
#include <math.h>

#include "analysis/history.h"
#include "analysis/lanes.h"

enum stage {
	STAGE_FORKED,
	STAGE_EXEC,
	STAGE_EXITED,
	STAGE_PREEXISTING,
	STAGE_LEFT
};

/* This state fills the time between two threads that had the same id. */
#define STATE_EXITED (STATE_UNKNOWN + 1)

static const char *const stage_names[] = { "forked", "exec", "exited", "found", "left" };
static const char *const state_names[] = { "running", "runnable", "sleeping", "uninterruptible",
					   "stopped", "unknown",  "exited" };

static int name_series(struct series *series, const struct process *process, const char *leaf)
{
	series->process = process;
	buffer_add_string(&series->name, process ? format_process_id(process->id).text : "all");
	buffer_add_char(&series->name, '/');
	buffer_add_string(&series->name, leaf);
	return series->name.failed ? -ENOMEM : 0;
}

static int begin_for_process(struct series *series, const struct model *model,
			     const struct process *process, enum series_source source,
			     const char *leaf)
{
	series_begin(series, source == SOURCE_LIFECYCLE ? SERIES_ENUM : SERIES_NUMERIC, source,
		     lifetime_start_ns(model, process), lifetime_end_ns(model, process));
	return name_series(series, process, leaf);
}

static int declare_states(struct series *series, const char *const *names, size_t count)
{
	for (size_t at = series->states.count; at < count; at++)
		if (vector_push(&series->states,
				(struct series_state){ bytes_of(names[at]), (int64_t)at }) < 0)
			return -ENOMEM;
	return 0;
}

/*
 * Adds an entry, and first declares its state if need be. The rare states have the highest numbers,
 * so they are declared only where they occur.
 */
static int add_named(struct series *series, const char *const *names, uint64_t time_ns,
		     uint32_t state)
{
	const int result = declare_states(series, names, state + 1UL);

	if (result < 0)
		return result;
	return series_add_state(series, time_ns, state);
}

static int add_execs(struct series *series, const struct process *process)
{
	VECTOR(uint64_t) times_ns = { 0 };
	int result = 0;

	for (const struct image *image = process->flags & PROCESS_OWN_IMAGE ? process->image : NULL;
	     result == 0 && image && image->start_ns >= series->start_ns; image = image->previous)
		result = vector_push(&times_ns, image->start_ns);
	for (size_t at = times_ns.count; result == 0 && at-- > 0;)
		result = series_add_state(series, MIN(times_ns.items[at], series->end_ns),
					  STAGE_EXEC);
	vector_done(&times_ns);
	return result;
}

int history_of_lifecycle(const struct model *model, const struct process *process,
			 struct series *series)
{
	/* A wrapped command is forked just before its capture starts. */
	const bool is_command = process_id_equal(process->id, model->root) &&
				model_start_ns(model) <= model->capture.start_ns;
	const bool saw_birth = is_command || process->id.start_ns >= model_start_ns(model);
	const bool has_ended = process->exit_info.end_ns >= model_start_ns(model) &&
			       (process->flags & (PROCESS_EXITED | PROCESS_LEFT));
	int result = begin_for_process(series, model, process, SOURCE_LIFECYCLE, "lifecycle");

	if (is_command)
		series->start_ns = MIN(series->start_ns, process->id.start_ns);
	if (result == 0)
		result = declare_states(series, stage_names, STAGE_EXITED + 1);
	if (result == 0)
		result = add_named(series, stage_names, series->start_ns,
				   saw_birth ? STAGE_FORKED : STAGE_PREEXISTING);
	if (result == 0)
		result = add_execs(series, process);
	if (result < 0 || !has_ended)
		return result;
	return add_named(series, stage_names, series->end_ns,
			 process->flags & PROCESS_EXITED ? STAGE_EXITED : STAGE_LEFT);
}

static long double percent_of_core(double cores)
{
	return round(cores * 100000) / 1000;
}

static bool was_swept_before(const struct model *model, uint64_t sweep, uint64_t time_ns)
{
	return sweep < model->sweeps.count && model->sweeps.items[sweep].time_ns < time_ns;
}

int history_of_cpu(const struct model *model, const struct process *process, struct series *series)
{
	const size_t count = process->detail ? process->detail->samples.count : 0;
	int result = begin_for_process(series, model, process, SOURCE_CPU, "cpu");

	series->units = bytes_of("percent");
	for (size_t at = 0; result == 0 && at < count; at++) {
		const struct sample *sample = &process->detail->samples.items[at];
		const bool has_next = at + 1 < count;
		/*
		 * The teardown after an exit uses CPU but has no wall time. The span is widened so
		 * that no thread exceeds one core.
		 */
		const uint64_t span_ns = MAX(saturating_sub(sample->to_ns, sample->from_ns),
					     sample->cpu_ns / MAX(process->threads, 1U));

		result = series_add_number(
			series, sample->from_ns,
			percent_of_core(span_ns ? (double)sample->cpu_ns / (double)span_ns : 0));
		/*
		 * A sweep reports only what changed, so a sweep that has no sample of the process
		 * measured zero.
		 */
		if (result == 0 &&
		    (has_next ? sample[1].sweep > sample->sweep + 1 :
				was_swept_before(model, sample->sweep + 1UL, series->end_ns)))
			result = series_add_number(series, sample->to_ns, 0);
	}
	return result;
}

int history_of_rss(const struct model *model, const struct process *process, struct series *series)
{
	const size_t count = process->detail ? process->detail->samples.count : 0;
	int result = begin_for_process(series, model, process, SOURCE_RSS, "rss");

	series->units = bytes_of("bytes");
	for (size_t at = 0; result == 0 && at < count; at++) {
		const struct sample *sample = &process->detail->samples.items[at];

		/* The sample at an exit only repeats the level before it, so it is left out. */
		if (sample->has_rss &&
		    was_swept_before(model, sample->sweep, process->exit_info.end_ns ?: UINT64_MAX))
			result = series_add_number(series, sample->to_ns, sample->rss_bytes);
	}
	return result;
}

int history_of_tree_cpu(const struct timeline *timeline, const struct process *root,
			struct series *series)
{
	series_begin(series, SERIES_NUMERIC, SOURCE_TREE_CPU, timeline->start_ns, timeline->end_ns);
	series->units = bytes_of("percent");
	for (size_t at = 0; at < timeline->steps.count; at++)
		if (series_add_number(series, timeline_step_start_ns(timeline, at),
				      percent_of_core(timeline->steps.items[at].running)) < 0)
			return -ENOMEM;
	return name_series(series, root, "tree_cpu");
}

int history_of_tree_rss(const struct timeline *timeline, const struct process *root,
			struct series *series)
{
	series_begin(series, SERIES_NUMERIC, SOURCE_TREE_RSS, timeline->start_ns, timeline->end_ns);
	series->units = bytes_of("bytes");
	VECTOR_FOR_EACH(level, &timeline->memory)
		if (series_add_number(series, level->time_ns, level->rss_bytes) < 0)
			return -ENOMEM;
	return name_series(series, root, "tree_rss");
}

/*
 * Returns the time up to which the thread's last recorded state is known. Dropped transitions
 * normally show as a gap in the sequence numbers, but those at the end do not. The kernel's exact
 * total for the state reveals them: if the state would have lasted longer than that total allows,
 * some were dropped.
 */
static uint64_t known_until_ns(const struct thread *thread)
{
	enum {
		SKEW_NS = 10000 /* allowed between reading the clock and the counters */
	};
	const struct transition *last = vector_last(&thread->transitions);
	uint64_t spent_ns = saturating_sub(thread->read_at_ns, last->time_ns);

	if (last->state >= STATE_COUNT)
		return last->time_ns;
	for (const struct transition *at = thread->transitions.items; at < last; at++)
		if (at->state == last->state)
			spent_ns += at[1].time_ns - at->time_ns;
	return saturating_sub(spent_ns, SKEW_NS) >
			       thread->seen.value[COUNTER_FIRST_STATE_NS + last->state] ?
		       last->time_ns :
		       MAX(thread->read_at_ns, last->time_ns);
}

static uint64_t thread_end_ns(const struct model *model, const struct thread *thread)
{
	const uint64_t process_end_ns = lifetime_end_ns(model, thread->process);

	if (!thread->end_ns)
		return process_end_ns;
	return MIN(thread->end_ns,
		   thread->process->flags & PROCESS_LEFT ? process_end_ns : model_end_ns(model));
}

static int add_thread(const struct model *model, const struct thread *thread, struct series *series)
{
	const uint64_t known_ns =
		thread->transitions.count ? known_until_ns(thread) : thread->start_ns;
	/*
	 * The state is expected to be known up to this time. A capture ends a moment after its last
	 * sweep, and a store's file ends within an interval of it.
	 */
	const uint64_t due_ns = thread->end_ns || !model->has_end ?
					thread_end_ns(model, thread) :
					MIN(model->recent_sweeps_ns[0], series->end_ns);

	series->lost = saturating_add(series->lost, thread->dropped_transitions);
	VECTOR_FOR_EACH(transition, &thread->transitions)
		if (add_named(series, state_names, transition->time_ns,
			      MIN((uint32_t)transition->state, (uint32_t)STATE_UNKNOWN)) < 0)
			return -ENOMEM;
	return known_ns < due_ns || !thread->transitions.count ?
		       add_named(series, state_names, known_ns, STATE_UNKNOWN) :
		       0;
}

/*
 * Fills one series from all the threads that had one id. A process can reuse an id, and a store can
 * hold one thread in several captures.
 */
static int fill_threads(const struct model *model, const struct thread *const *same_id,
			size_t count, struct series *series)
{
	const struct thread *last = same_id[count - 1];
	char leaf[32];

	series_begin(series, SERIES_ENUM, SOURCE_THREAD,
		     MAX(same_id[0]->start_ns, model_start_ns(model)), thread_end_ns(model, last));
	series->thread = last;
	(void)snprintf(leaf, sizeof(leaf), "%u/state", last->tid);
	int result = name_series(series, last->process, leaf);

	if (result == 0)
		result = declare_states(series, state_names, STATE_COUNT);
	for (size_t at = 0; result == 0 && at < count; at++) {
		result = add_thread(model, same_id[at], series);
		if (result == 0 && at + 1 < count)
			result = add_named(series, state_names, same_id[at]->end_ns,
					   same_id[at]->start_ns == same_id[at + 1]->start_ns ?
						   STATE_UNKNOWN :
						   STATE_EXITED);
	}
	return result;
}

static int by_id_then_time(const void *left, const void *right)
{
	const struct thread *a = *(const struct thread *const *)left;
	const struct thread *b = *(const struct thread *const *)right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->read_at_ns, b->read_at_ns);
}

int history_visit_threads(const struct model *model, const struct process *process,
			  struct series *series, struct series_visitor visitor)
{
	VECTOR(const struct thread *) threads = { 0 };
	int result = 0;

	if (!process->detail || !(model->capture.flags & CAPTURE_STATES))
		return 0;
	for (const struct thread *thread = process->detail->threads; result == 0 && thread;
	     thread = thread->next)
		if (thread->start_ns <= model_end_ns(model) &&
		    (!thread->end_ns || thread->end_ns >= model_start_ns(model)))
			result = vector_push(&threads, thread);
	vector_sort(&threads, by_id_then_time);
	for (size_t first = 0, end = 0; result == 0 && first < threads.count; first = end) {
		while (end < threads.count && threads.items[end]->tid == threads.items[first]->tid)
			end++;
		result = fill_threads(model, threads.items + first, end - first, series);
		if (result == 0)
			result = visitor.handle(visitor.context, series);
	}
	vector_done(&threads);
	return result;
}
