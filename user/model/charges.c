/* This file turns cumulative counters into charges: who used how much between which two times. */
#include "model/counter_pairs.h"
#include "model/internal.h"

enum {
	/* The counters before this one are CPU time and its two parts. */
	FIRST_PLAIN_COUNTER = COUNTER_SYSTEM_NS + 1,
	/* From this one on, they come in pairs. */
	FIRST_PAIRED_COUNTER = FIRST_PLAIN_COUNTER + (COUNTER_COUNT - FIRST_PLAIN_COUNTER) % 2
};

/* Undoes the growth of the counters that have fallen, as only a crafted recording's do. */
static __attribute__((noinline)) uint64_t undo_falls(uint64_t *seen, uint64_t *growth)
{
	uint64_t any = 0;

	for (size_t counter = FIRST_PAIRED_COUNTER; counter < COUNTER_COUNT; counter++) {
		if (growth[counter] > seen[counter]) {
			seen[counter] -= growth[counter];
			growth[counter] = 0;
		}
		any |= growth[counter];
	}
	return any;
}

/*
 * Raises `seen` to `latest`, stores the growth, and returns whether there was any. Neither the
 * user time nor the system time ever falls.
 */
bool advance_counters(uint64_t *restrict seen, const uint64_t *restrict latest,
		      uint64_t *restrict growth)
{
	const uint64_t cpu_ns = latest[COUNTER_CPU_NS];
	const uint64_t system_ns = system_time_ns(latest);
	counter_pair growth_bits = { 0 };
	counter_pair seen_bits = { 0 };

#pragma GCC unroll 16
	for (size_t counter = FIRST_PAIRED_COUNTER; counter < COUNTER_COUNT; counter += 2) {
		const counter_pair before = pair_at(seen + counter);
		const counter_pair after = pair_at(latest + counter);

		store_pair(growth + counter, after - before);
		store_pair(seen + counter, after);
		growth_bits |= after - before;
		seen_bits |= before;
	}
	uint64_t any = pair_bits(growth_bits | seen_bits) > INT64_MAX ? undo_falls(seen, growth) :
									pair_bits(growth_bits);

	growth[COUNTER_CPU_NS] = saturating_sub(cpu_ns, seen[COUNTER_CPU_NS]);
	growth[COUNTER_SYSTEM_NS] =
		MIN(saturating_sub(system_ns, seen[COUNTER_SYSTEM_NS]), growth[COUNTER_CPU_NS]);
	growth[COUNTER_USER_NS] = growth[COUNTER_CPU_NS] - growth[COUNTER_SYSTEM_NS];
	for (size_t counter = FIRST_PLAIN_COUNTER; counter < FIRST_PAIRED_COUNTER; counter++)
		any |= growth[counter] = saturating_sub(latest[counter], seen[counter]);
#pragma GCC unroll 4
	for (size_t counter = 0; counter < FIRST_PAIRED_COUNTER; counter++)
		seen[counter] += growth[counter];
	return any | growth[COUNTER_CPU_NS];
}

/* An interval of time, and the part of it that lies in the window. */
struct span {
	bool is_outside; /* no part of it lies in the window */
	bool is_cut;	 /* some or all of it lies outside */
	uint64_t whole_ns;
	uint64_t before_ns;
	uint64_t from_ns;
	uint64_t to_ns;
};

static struct span clip_span(const struct model *model, uint64_t from_ns, uint64_t to_ns)
{
	struct span span = { .whole_ns = to_ns - from_ns,
			     .from_ns = MAX(from_ns, model->since_ns),
			     .to_ns = MIN(to_ns, model->until_ns) };

	span.before_ns = span.from_ns - from_ns;
	span.is_cut = span.from_ns != from_ns || span.to_ns != to_ns;
	span.is_outside = span.is_cut && span.from_ns >= span.to_ns;
	return span;
}

/*
 * Returns the share of the value that falls in the window. It is the difference of two rounded
 * values, so that the shares of adjacent windows add up exactly.
 */
static uint64_t share_of(uint64_t value, const struct span *span)
{
	return scale(value, span->before_ns + (span->to_ns - span->from_ns), span->whole_ns) -
	       scale(value, span->before_ns, span->whole_ns);
}

/* Reduces the cost to its share in the window, keeping user and system time equal to CPU time. */
static void interpolate(struct counters *cost, const struct span *span)
{
	uint64_t *value = cost->value;

	for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
		value[counter] = share_of(value[counter], span);
	value[COUNTER_SYSTEM_NS] = MIN(value[COUNTER_SYSTEM_NS], value[COUNTER_CPU_NS]);
	value[COUNTER_USER_NS] = value[COUNTER_CPU_NS] - value[COUNTER_SYSTEM_NS];
}

/*
 * Returns the process's sample for the current sweep, created or widened to cover the interval.
 * Returns NULL if memory ran out.
 */
static struct sample *current_sample(struct model *model, struct process *process, uint64_t from_ns,
				     uint64_t to_ns)
{
	struct process_detail *detail = process->detail;
	struct sample *last = detail->samples.count ? vector_last(&detail->samples) : NULL;
	const struct sample sample = { .from_ns = from_ns,
				       .to_ns = MAX(to_ns, last ? last->to_ns : 0),
				       .rss_bytes = last ? last->rss_bytes : 0,
				       .has_rss = last && last->has_rss,
				       .sweep = model->sweep_count };

	if (last && last->sweep == sample.sweep) {
		last->from_ns = MIN(last->from_ns, from_ns);
		last->to_ns = sample.to_ns;
		return last;
	}
	return vector_push(&detail->samples, sample) < 0 ? NULL : vector_last(&detail->samples);
}

static int add_to_samples(struct model *model, struct process *process, const struct charge *charge)
{
	struct sample *sample = current_sample(model, process, charge->from_ns, charge->to_ns);
	const uint64_t *cost = charge->cost.value;

	if (!sample)
		return -ENOMEM;
	sample->cpu_ns = saturating_add(sample->cpu_ns, cost[COUNTER_CPU_NS]);
	sample->runqueue_ns = saturating_add(sample->runqueue_ns, cost[COUNTER_RUNQUEUE_NS]);
	sample->read_bytes = saturating_add(sample->read_bytes, cost[COUNTER_READ_BYTES]);
	sample->write_bytes = saturating_add(sample->write_bytes, cost[COUNTER_WRITE_BYTES]);
	return 0;
}

/* Adds the charge to a recent segment with the same image and cgroup, or else to a new one. */
static int add_to_segments(struct process_detail *detail, const struct charge *charge)
{
	enum {
		LOOK_BACK = 4
	};
	const struct segment segment = { charge->image, charge->cgroup, charge->cost };

	for (size_t back = 1; back <= MIN(detail->segments.count, (size_t)LOOK_BACK); back++) {
		struct segment *earlier = &detail->segments.items[detail->segments.count - back];

		if (earlier->image == segment.image && earlier->cgroup == segment.cgroup) {
			counters_add(&earlier->cost, &segment.cost);
			return 0;
		}
	}
	return vector_push(&detail->segments, segment);
}

/* Clips the charge to the window. Returns false if nothing is left of it. */
static bool clip_charge(const struct model *model, struct process *process, struct charge *charge)
{
	const struct span span = clip_span(model, charge->from_ns, charge->to_ns);

	if (span.is_outside)
		return false;
	interpolate(&charge->cost, &span);
	charge->from_ns = span.from_ns;
	charge->to_ns = span.to_ns;
	process->flags |= PROCESS_ESTIMATED;
	return true;
}

/*
 * Clips the charge to the window, adds it to the process and to the thread (which may be NULL), and
 * tells the observers.
 */
static inline __attribute__((always_inline)) int add_charge(struct model *model,
							    struct process *process,
							    struct thread *thread,
							    struct charge *charge)
{
	struct process_detail *detail = process->detail;

	charge->cgroup =
		charge->to_ns < detail->moved_ns ? detail->previous_cgroup : process->cgroup;
	const bool is_selected = !charge->cgroup->is_unselected;

	if (keeps(model, MODEL_KEEP_SAMPLES) && is_selected &&
	    add_to_samples(model, process, charge) < 0)
		return -ENOMEM;
	/*
	 * Find the image by time: a thread that an exec killed is finalized after that exec, but
	 * its cost belongs to the old image.
	 */
	charge->image = process_image_at(process, charge->to_ns);
	if ((charge->from_ns < model->since_ns || charge->to_ns > model->until_ns) &&
	    !clip_charge(model, process, charge))
		return 0;
	if (!is_selected)
		return NOTIFY(model, CHANGE_UNSELECTED_CHARGE, .time_ns = charge->to_ns,
			      .charge = charge);
	if (add_to_cost(model, process, &charge->cost) < 0 ||
	    (process->cgroup->container_id && image_is_runtime(charge->image) &&
	     note_runtime_cost(model, process, charge) < 0))
		return -ENOMEM;
	note_cpu_demand(model, &charge->cost);
	if (thread && keeps(model, MODEL_KEEP_THREADS))
		counters_add(&thread->cost, &charge->cost);
	if (keeps(model, MODEL_KEEP_SEGMENTS) && add_to_segments(detail, charge) < 0)
		return -ENOMEM;
	return NOTIFY(model, CHANGE_CHARGED, .process = process, .time_ns = charge->to_ns,
		      .charge = charge);
}

static int apply_rss(struct model *model, struct process *process, const struct thread_usage *usage,
		     uint64_t time_ns)
{
	if (!(usage->flags & USAGE_HAS_RSS) || time_ns < process->detail->rss_at_ns)
		return 0;
	set_rss(model, process, usage->rss_bytes, time_ns);
	if (!keeps(model, MODEL_KEEP_SAMPLES))
		return 0;
	struct sample *sample = current_sample(model, process, time_ns, time_ns);

	if (!sample)
		return -ENOMEM;
	sample->rss_bytes = usage->rss_bytes;
	sample->has_rss = true;
	return 0;
}

/* Charges the process for the growth of one thread's counters, and records its RSS. */
int apply_usage(struct model *model, struct process *process, const struct thread_usage *usage,
		uint64_t time_ns)
{
	struct charge charge;
	int result = 0;

	if (!(usage->flags & USAGE_VALID))
		return 0;
	if (settle_held_charge(model, process) < 0)
		return -ENOMEM;
	struct thread *thread = get_thread(model, process, usage->tid, usage->start_ns);

	if (!thread)
		return -ENOMEM;
	if (usage->name.length) {
		memset(thread->name, 0, sizeof(thread->name));
		memcpy(thread->name, usage->name.data,
		       MIN(usage->name.length, sizeof(thread->name) - 1));
	}
	charge.to_ns = usage->end_ns ?: time_ns;
	charge.from_ns = last_read_ns(model, thread->read_at_ns, charge.to_ns);
	thread->read_at_ns = MAX(thread->read_at_ns, charge.to_ns);
	thread->end_ns = usage->end_ns;
	if (advance_counters(thread->seen.value, usage->counters.value, charge.cost.value) &&
	    !is_baseline(model))
		result = add_charge(model, process, thread, &charge);
	if (result == 0)
		result = note_usage_in_waits(model, thread, charge.to_ns,
					     usage->flags & USAGE_FINAL);
	if (usage->flags & USAGE_INCOMPLETE)
		process->flags |= PROCESS_INCOMPLETE;
	if (usage->flags & USAGE_FINAL) {
		thread->end_ns = charge.to_ns;
		finalize_thread(model, thread);
	}
	return result < 0 ? result : apply_rss(model, process, usage, time_ns);
}

/*
 * Charges the process for the growth of the counters of threads that the kernel could not report
 * one by one.
 */
int apply_unreported(struct model *model, struct process *process, const struct event *event)
{
	struct process_detail *detail = process->detail;
	const uint64_t read_at_ns = MAX(detail->unreported_at_ns, process->id.start_ns);
	struct charge charge = { .to_ns = process->exit_info.end_ns ?: event->time_ns };

	if (event->unreported.flags & UNREPORTED_INCOMPLETE)
		process->flags |= PROCESS_INCOMPLETE;
	charge.from_ns =
		last_read_ns(model, MAX(read_at_ns, model->capture.start_ns), charge.to_ns);
	detail->unreported_at_ns = charge.to_ns;
	if (!detail->unreported)
		detail->unreported =
			arena_alloc(&ingest_of(model)->memory, sizeof(*detail->unreported));
	if (!detail->unreported)
		return -ENOMEM;
	if (!advance_counters(detail->unreported->value, event->unreported.counters.value,
			      charge.cost.value) ||
	    is_baseline(model))
		return 0;
	return add_charge(model, process, NULL, &charge);
}

/* Raises `*seen` to `latest` and returns the growth, or its share if the window cuts the span. */
static uint64_t advance_count(uint64_t *seen, uint64_t latest, const struct span *span)
{
	const uint64_t growth = saturating_sub(latest, *seen);

	*seen += growth;
	return span->is_cut && !span->is_outside ? share_of(growth, span) : growth;
}

/*
 * Adds the growth of a cgroup's lost totals. Totals with no processes mean that the kernel's count
 * starts again from zero.
 */
int apply_lost_totals(struct model *model, const struct event *event)
{
	struct cgroup *cgroup = get_cgroup(model, event->lost.cgroup);
	const uint64_t from_ns =
		MIN(MAX(ingest_of(model)->drops_since_ns, model->first_ns), event->time_ns);
	const struct span span = clip_span(model, from_ns, event->time_ns);
	struct lost_delta lost_delta = { .cgroup = cgroup,
					 .from_ns = span.from_ns,
					 .to_ns = span.to_ns };
	const struct lost_totals *latest = &event->lost.totals;
	struct lost_totals *more = &lost_delta.totals;

	if (!cgroup)
		return -ENOMEM;
	struct lost_totals *seen = &cgroup->lost_seen;

	if (!latest->processes) {
		*seen = (struct lost_totals){ 0 };
		return 0;
	}
	more->processes = advance_count(&seen->processes, latest->processes, &span);
	more->execs = advance_count(&seen->execs, latest->execs, &span);
	more->failures = advance_count(&seen->failures, latest->failures, &span);
	more->signalled = advance_count(&seen->signalled, latest->signalled, &span);
	more->oom_kills = advance_count(&seen->oom_kills, latest->oom_kills, &span);
	advance_counters(seen->counters.value, latest->counters.value, more->counters.value);
	if (span.is_outside || is_baseline(model) || cgroup->is_unselected)
		return 0;
	if (span.is_cut) {
		interpolate(&more->counters, &span);
		model->loss.is_estimate = true;
	}
	note_cpu_demand(model, &more->counters);
	lost_totals_add(&cgroup->lost, more);
	lost_totals_add(&model->loss.lost, more);
	return NOTIFY(model, CHANGE_LOST, .time_ns = event->time_ns, .lost_delta = &lost_delta);
}
