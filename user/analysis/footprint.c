/*
 * The time between two sweeps is an interval, and each is summed when it ends. Within it, every
 * birth, sample and end of an address space is a point. Three sums are kept:
 *
 * - The low bound is the sum of the samples at a sweep.
 * - The estimate lets each address space grow evenly from one of its points to the next.
 * - The high bound lets each address space that ran hold its peak RSS for all of its time in the
 *   interval.
 *
 * A fork "borrows" the pages that it inherited from its parent, the "lender". They are counted in
 * the lender. A page fault in either can copy one of them, which the high bound allows for.
 */
#include "analysis/footprint.h"

#include "base/arena.h"

#define LEAST_HOLDER_BYTES (UINT64_C(1) << 20)
#define HUGE_PAGE_BYTES (UINT64_C(2) << 20)
#define LEAST_PEAK_BYTES (UINT64_C(256) << 10)
/* A program that had more than this before an exec is reported by the capture. */
#define UNREPORTED_IMAGE_BYTES (UINT64_C(16) << 20)
/* No real size comes near this, and sums of such sizes cannot lose their meaning. */
#define MOST_BYTES (UINT64_C(1) << 50)

enum {
	/* With more processes than this, those at the peak are listed only after it grew by 1/64.
	 */
	CHEAP_LISTING_PROCESSES = 1024,
	LISTING_GROWTH_DIVISOR = 64
};

/* What changes in the sums at one moment. An interval's first point is the sweep before it. */
struct point {
	uint64_t time_ns;
	double slope_change; /* in bytes for each nanosecond */
	double jump_bytes;
	double high_change_bytes;
};

/* One address space: a process from its birth or an exec to its next exec or its end. */
struct space {
	struct process_id id;
	struct space *lender; /* NULL once the loan has ended */
	uint32_t borrowers;
	uint32_t most_borrowers; /* since it last had none at a sweep */
	/* These three are indexes of the interval's points. `end_point` is 0 while it has pages. */
	uint32_t first_point;
	uint32_t last_point;
	uint32_t end_point;
	bool is_in_interval;
	bool is_fork;	  /* its lender is known */
	bool is_released; /* its process no longer points to it */
	bool has_sample;
	bool has_reading;
	bool has_ended;
	bool has_unmapped;  /* a sample had fewer pages than it inherited */
	uint64_t own_bytes; /* its part of the sum, as of its last point */
	uint64_t shmem_own_bytes;
	uint64_t interval_own_bytes; /* the most in this interval */
	uint64_t most_own_bytes;
	uint64_t high_bytes; /* its part of the high bound at the last sweep */
	uint64_t rss_bytes;
	uint64_t peak_rss_bytes;
	uint64_t earlier_peak_bytes; /* the peak RSS of the process's earlier programs */
	uint64_t most_file_bytes;
	uint64_t most_shmem_bytes;
	uint64_t inherited_bytes;
	uint64_t shmem_share_bytes;
	/* Page faults are counted as the size of their pages. */
	uint64_t faulted_bytes;
	uint64_t earlier_faulted_bytes; /* by earlier programs that have no space of their own */
	uint64_t faulted_at_reading_bytes;
	uint64_t faulted_before_lending_bytes;
	uint64_t peak_before_lending_bytes;
};

struct meter {
	struct footprint result;
	struct arena memory;
	VECTOR(struct point) points;
	VECTOR(struct space *) in_interval;
	uint64_t own_bytes; /* the sums over all spaces, as of their last points */
	uint64_t shmem_own_bytes;
	uint64_t swept_own_bytes; /* the sums at the last sweep */
	uint64_t swept_high_bytes;
	uint64_t largest_shmem_bytes;  /* in any one sample of this interval */
	uint64_t most_shmem_own_bytes; /* in this interval */
	uint64_t listed_bytes;	       /* the peak when `at_peak` was filled */
	bool has_gap;
	bool is_finished;
	bool has_failed; /* memory ran out */
};

static int on_change(void *context, const struct change *change);

static struct space **space_of(const struct model *model, const struct process *process)
{
	return (struct space **)process_slot(model, on_change, process);
}

static uint64_t bytes_of_pages(const struct model *model, uint64_t pages)
{
	return MIN(scale(pages, model->capture.page_bytes, 1), MOST_BYTES);
}

/* Returns the new point's index. Points keep the order of their events, which is the true one. */
static uint32_t add_point(struct meter *meter, uint64_t time_ns)
{
	const uint64_t earliest_ns = saturating_add(vector_last(&meter->points)->time_ns, 1);

	meter->has_failed |=
		vector_push(&meter->points, (struct point){ MAX(time_ns, earliest_ns) }) < 0;
	return (uint32_t)meter->points.count - 1;
}

static void add_to_interval(struct meter *meter, struct space *space)
{
	if (space->is_in_interval)
		return;
	space->is_in_interval = true;
	space->first_point = space->last_point = 0;
	space->interval_own_bytes = space->own_bytes;
	meter->has_failed |= vector_push(&meter->in_interval, space) < 0;
}

static struct space *begin_space(struct meter *meter, const struct change *change)
{
	struct space *space = arena_alloc(&meter->memory, sizeof(*space));

	*space_of(change->model, change->process) = space;
	meter->has_failed |= !space;
	if (!space)
		return NULL;
	space->id = change->process->id;
	add_to_interval(meter, space);
	space->first_point = space->last_point = add_point(meter, change->time_ns);
	return space;
}

/* Lets the space's part grow evenly from its last point to `top_bytes`, and then jump. */
static void move_to(struct meter *meter, struct space *space, uint64_t time_ns, uint64_t top_bytes,
		    uint64_t own_bytes)
{
	add_to_interval(meter, space);
	const uint32_t at = add_point(meter, time_ns);
	struct point *from = &meter->points.items[space->last_point];
	struct point *to = &meter->points.items[at];
	const double slope = ((double)top_bytes - (double)space->own_bytes) /
			     (double)MAX(to->time_ns - from->time_ns, UINT64_C(1));

	from->slope_change += slope;
	to->slope_change -= slope;
	to->jump_bytes += (double)own_bytes - (double)top_bytes;
	meter->own_bytes += own_bytes - space->own_bytes;
	space->own_bytes = own_bytes;
	space->last_point = at;
	space->interval_own_bytes = MAX(space->interval_own_bytes, top_bytes);
	space->most_own_bytes = MAX(space->most_own_bytes, top_bytes);
}

static void set_shmem_own(struct meter *meter, struct space *space, uint64_t bytes)
{
	meter->shmem_own_bytes += bytes - space->shmem_own_bytes;
	meter->most_shmem_own_bytes = MAX(meter->most_shmem_own_bytes, meter->shmem_own_bytes);
	space->shmem_own_bytes = bytes;
}

/*
 * Returns the space's own memory at a new peak of RSS. The kernel does not say what kind of pages
 * made the peak, so all that exceeds the most file pages ever seen is taken as anonymous.
 */
static uint64_t own_at_peak(const struct space *space, uint64_t peak_bytes, uint64_t shmem_bytes)
{
	if (peak_bytes <= space->peak_rss_bytes)
		return 0;
	return space->shmem_own_bytes +
	       saturating_sub(peak_bytes,
			      space->most_file_bytes + shmem_bytes + space->inherited_bytes);
}

static void apply_sample(struct meter *meter, struct space *space, const struct change *change)
{
	const struct model *model = change->model;
	const struct memory_event *memory = &change->event->memory;
	const uint64_t anon_bytes = bytes_of_pages(model, memory->anon_pages);
	const uint64_t shmem_bytes = bytes_of_pages(model, memory->shmem_pages);
	const uint64_t file_bytes = bytes_of_pages(model, memory->file_pages);
	const uint64_t peak_bytes = bytes_of_pages(model, memory->peak_pages);

	if (memory->flags & MEMORY_IS_READING) {
		space->has_reading = true;
		space->faulted_at_reading_bytes = space->faulted_bytes;
		space->shmem_share_bytes = bytes_of_pages(model, memory->shmem_share_pages);
	}
	if (!space->has_reading || (memory->flags & MEMORY_IS_READING))
		space->inherited_bytes = bytes_of_pages(model, memory->inherited_pages);
	space->has_sample = true;
	space->has_unmapped |= anon_bytes + HUGE_PAGE_BYTES < space->inherited_bytes;
	space->rss_bytes = anon_bytes + shmem_bytes + file_bytes;
	space->most_file_bytes = MAX(space->most_file_bytes, file_bytes);
	space->most_shmem_bytes = MAX(space->most_shmem_bytes, shmem_bytes);
	set_shmem_own(meter, space, MIN(shmem_bytes, space->shmem_share_bytes));
	const uint64_t own_bytes =
		saturating_sub(anon_bytes, space->inherited_bytes) + space->shmem_own_bytes;

	move_to(meter, space, change->time_ns,
		MAX(own_bytes, own_at_peak(space, peak_bytes, shmem_bytes)), own_bytes);
	space->peak_rss_bytes = MAX(space->peak_rss_bytes, MAX(peak_bytes, space->rss_bytes));
	meter->largest_shmem_bytes = MAX(meter->largest_shmem_bytes, shmem_bytes);
	/* The pages of one process are all different, whoever else maps them. */
	if (change->time_ns >= model->since_ns && change->time_ns <= model->until_ns)
		meter->result.low_bytes = MAX(meter->result.low_bytes, anon_bytes + shmem_bytes);
}

/* Ends a loan. A lender that has ended stays in the high bound until its last loan does. */
static void stop_borrowing(struct meter *meter, struct space *space)
{
	for (struct space *lender; (lender = MOVE_POINTER(space->lender)); space = lender) {
		add_to_interval(meter, lender);
		if (--lender->borrowers || !lender->has_ended)
			return;
		lender->end_point = (uint32_t)meter->points.count - 1;
	}
}

static void note_own_peak(struct meter *meter, const struct space *space)
{
	/* Shared pages that no reading has divided count whole. */
	const struct memory_holder holder = {
		space->id,
		space->most_own_bytes + (space->shmem_share_bytes ? 0 : space->most_shmem_bytes)
	};

	if (holder.bytes >= LEAST_PEAK_BYTES)
		meter->has_failed |= vector_push(&meter->result.peaks, holder) < 0;
}

static void end_space(struct meter *meter, struct space *space, uint64_t time_ns,
		      uint64_t top_bytes)
{
	move_to(meter, space, time_ns, MAX(top_bytes, space->own_bytes), 0);
	set_shmem_own(meter, space, 0);
	note_own_peak(meter, space);
	space->has_ended = true;
	if (space->borrowers)
		return;
	space->end_point = space->last_point;
	stop_borrowing(meter, space);
}

static void apply_birth(struct meter *meter, const struct change *change)
{
	const struct process *process = change->process;
	struct space *space = begin_space(meter, change);
	struct space *lender = process->parent ? *space_of(change->model, process->parent) : NULL;

	if (!space || !lender || lender->has_ended ||
	    (process->flags & (PROCESS_PREEXISTING | PROCESS_PARENT_LOST)))
		return;
	add_to_interval(meter, lender);
	space->lender = lender;
	space->is_fork = true;
	lender->borrowers++;
	lender->most_borrowers = MAX(lender->most_borrowers, lender->borrowers);
}

static void apply_exec(struct meter *meter, struct space *space, const struct change *change)
{
	/* Most programs are replaced while they are tiny, and need no space of their own. */
	if (!space->has_sample && !space->borrowers) {
		add_to_interval(meter, space);
		space->earlier_faulted_bytes = MIN(space->faulted_bytes, UNREPORTED_IMAGE_BYTES);
		space->is_fork = false;
		stop_borrowing(meter, space);
		return;
	}
	end_space(meter, space, change->time_ns, 0);
	space->is_released = true;
	struct space *next = begin_space(meter, change);

	if (next)
		next->earlier_peak_bytes = MAX(space->earlier_peak_bytes, space->peak_rss_bytes);
}

/*
 * The exit's peak stands in for a last sample, which a tiny process does not send and some kernels
 * cannot. Where the kernel hides that peak, it is below the parent's.
 */
static void apply_end(struct meter *meter, struct space *space, const struct change *change)
{
	const struct process *process = change->process;
	const uint64_t peak_bytes = MIN(process->exit_info.peak_rss_bytes, MOST_BYTES);
	const struct space *parent =
		process->parent ? *space_of(change->model, process->parent) : NULL;
	const bool is_new_peak = peak_bytes > space->earlier_peak_bytes;
	const bool is_unseen = is_new_peak && peak_bytes >= MEMORY_LEAST_REPORTED_BYTES &&
			       (space->has_sample || !space->is_fork);

	end_space(meter, space, change->time_ns, is_unseen ? own_at_peak(space, peak_bytes, 0) : 0);
	space->peak_rss_bytes =
		MAX(space->peak_rss_bytes,
		    is_new_peak ? peak_bytes : MIN(peak_bytes, MEMORY_LEAST_REPORTED_BYTES));
	if (parent && (process->exit_info.flags & EXIT_PEAK_INCOMPLETE))
		space->peak_rss_bytes = MAX(space->peak_rss_bytes, parent->peak_rss_bytes);
}

/* Returns the most that the space can add to the footprint while its RSS is at most `rss_bytes`. */
static uint64_t high_bound(const struct model *model, const struct space *space, uint64_t rss_bytes)
{
	const uint64_t copied_bytes = space->faulted_bytes - space->faulted_at_reading_bytes;
	/* A few faults can put huge pages in the place of those that it unmapped. */
	const uint64_t still_shared_bytes =
		space->has_unmapped ? 0 : saturating_sub(space->inherited_bytes, copied_bytes);
	const uint64_t rewritten_bytes =
		saturating_sub(space->faulted_bytes - space->faulted_before_lending_bytes,
			       space->peak_rss_bytes - space->peak_before_lending_bytes);

	/* The faults before a window are not known. */
	if (model->since_ns)
		return rss_bytes;
	return saturating_sub(rss_bytes, space->is_fork ? still_shared_bytes : 0) +
	       MIN(rewritten_bytes, scale(space->peak_rss_bytes, space->most_borrowers, 1));
}

/* Enters the space's high bound at its points. This waits for the sweep, which brings its faults.
 */
static void add_high_bound(struct meter *meter, const struct model *model, struct space *space)
{
	const uint64_t during_bytes =
		high_bound(model, space, MAX(space->peak_rss_bytes, space->earlier_faulted_bytes));
	struct point *points = meter->points.items;

	points[space->first_point].high_change_bytes +=
		(double)during_bytes - (double)space->high_bytes;
	if (space->end_point)
		points[space->end_point].high_change_bytes -= (double)during_bytes;
	if (!space->borrowers) {
		space->most_borrowers = 0;
		space->faulted_before_lending_bytes = space->faulted_bytes;
		space->peak_before_lending_bytes = space->peak_rss_bytes;
	}
	meter->swept_high_bytes -= space->high_bytes;
	/* A process that does not run again keeps its size, but borrowers keep a lender's peak. */
	space->high_bytes = space->end_point ? 0 :
			    space->borrowers ? during_bytes :
					       high_bound(model, space, space->rss_bytes);
	meter->swept_high_bytes += space->high_bytes;
}

static uint64_t to_bytes(double bytes)
{
	return bytes <= 0 ? 0 : bytes >= (double)INT64_MAX ? INT64_MAX : (uint64_t)(bytes + 0.5);
}

/* Walks the interval's points. Returns the index of the one that raised the estimate, or 0. */
static uint32_t raise_peaks(struct meter *meter, const struct model *model, double high_bytes)
{
	struct footprint *result = &meter->result;
	const struct point *points = meter->points.items;
	/* Shared mappings that no reading has divided yet are counted once, as the largest. */
	double bytes =
		(double)meter->swept_own_bytes +
		(double)saturating_sub(meter->largest_shmem_bytes, meter->most_shmem_own_bytes);
	double slope = 0;
	uint32_t peak_point = 0;

	for (uint32_t at = 1; at < meter->points.count; at++) {
		const struct point *from = &points[at - 1];
		const uint64_t last_ns = MIN(points[at].time_ns, model->until_ns);

		bytes += from->jump_bytes;
		slope += from->slope_change;
		high_bytes += from->high_change_bytes;
		if (last_ns >= MAX(from->time_ns, model->since_ns)) {
			const uint64_t estimate_bytes =
				to_bytes(bytes + slope * (double)(last_ns - from->time_ns));

			result->high_bytes = MAX(result->high_bytes, to_bytes(high_bytes));
			if (estimate_bytes > result->bytes) {
				result->bytes = estimate_bytes;
				result->time_ns = last_ns;
				peak_point = at;
			}
		}
		bytes += slope * (double)(points[at].time_ns - from->time_ns);
	}
	return peak_point;
}

static void add_holder(struct meter *meter, const struct space *space, uint64_t bytes)
{
	if (bytes >= LEAST_HOLDER_BYTES)
		meter->has_failed |= vector_push(&meter->result.at_peak,
						 (struct memory_holder){ space->id, bytes }) < 0;
}

static void list_holders(struct meter *meter, const struct model *model, uint32_t peak_point)
{
	if (model->open.count > CHEAP_LISTING_PROCESSES &&
	    meter->result.bytes - meter->listed_bytes <=
		    meter->listed_bytes / LISTING_GROWTH_DIVISOR)
		return;
	meter->listed_bytes = meter->result.bytes;
	meter->result.at_peak.count = 0;
	VECTOR_FOR_EACH(each, &meter->in_interval) {
		const struct space *space = *each;

		if (space->first_point < peak_point &&
		    (!space->has_ended || space->last_point >= peak_point))
			add_holder(meter, space, space->interval_own_bytes);
	}
	VECTOR_FOR_EACH(process, &model->open) {
		const struct space *space = *space_of(model, *process);

		if (space && !space->is_in_interval)
			add_holder(meter, space, space->own_bytes);
	}
}

static void end_interval(struct meter *meter, const struct model *model, uint64_t time_ns)
{
	const uint64_t high_bytes = meter->swept_high_bytes;

	add_point(meter, time_ns);
	VECTOR_FOR_EACH(space, &meter->in_interval)
		add_high_bound(meter, model, *space);
	const uint32_t peak_point = raise_peaks(meter, model, (double)high_bytes);

	if (peak_point)
		list_holders(meter, model, peak_point);
	VECTOR_FOR_EACH(space, &meter->in_interval) {
		(*space)->is_in_interval = false;
		if ((*space)->end_point && (*space)->is_released)
			arena_give(&meter->memory, *space, sizeof(**space));
	}
	meter->points.items[0] = (struct point){ vector_last(&meter->points)->time_ns };
	meter->points.count = 1;
	meter->in_interval.count = 0;
	meter->swept_own_bytes = meter->own_bytes;
	meter->largest_shmem_bytes = 0;
	meter->most_shmem_own_bytes = meter->shmem_own_bytes;
}

/* Takes the space from its process, so that it is freed at the end of the interval of its last
 * loan. */
static void release_space(struct meter *meter, struct space *space, const struct change *change)
{
	*space_of(change->model, change->process) = NULL;
	space->is_released = true;
	/* If the interval of its end is over, it is in no sum any more. */
	if (space->end_point && !space->is_in_interval)
		arena_give(&meter->memory, space, sizeof(*space));
}

static void apply_event(struct meter *meter, const struct change *change)
{
	const struct model *model = change->model;
	const enum event_kind kind = change->event->kind;

	if (kind == EVENT_SWEEP) {
		if (change->time_ns >= model->since_ns && change->time_ns <= model->until_ns)
			meter->result.low_bytes = MAX(meter->result.low_bytes, meter->own_bytes);
		end_interval(meter, model, change->time_ns);
	} else if (kind == EVENT_GAP) {
		/* Any process may have ended in the gap, so no later sum could be trusted. */
		meter->has_gap = true;
	} else if (kind == EVENT_MEMORY && change->process &&
		   !(change->process->flags & (PROCESS_EXITED | PROCESS_LEFT))) {
		struct space *space =
			*space_of(model, change->process) ?: begin_space(meter, change);

		if (space)
			apply_sample(meter, space, change);
	}
}

static void apply_to_space(struct meter *meter, struct space *space, const struct change *change)
{
	const bool has_left =
		change->kind == CHANGE_MOVED && (change->process->flags & PROCESS_LEFT);

	if (change->kind == CHANGE_CHARGED)
		space->faulted_bytes = MIN(
			space->faulted_bytes +
				bytes_of_pages(change->model,
					       change->charge->cost.value[COUNTER_MINOR_FAULTS]),
			(uint64_t)INT64_MAX);
	else if (change->kind == CHANGE_EXECUTED && !space->has_ended)
		apply_exec(meter, space, change);
	else if ((change->kind == CHANGE_EXITED || change->kind == CHANGE_CLOSED || has_left) &&
		 !space->has_ended)
		apply_end(meter, space, change);
	/* The last faults of a process are charged after its exit. */
	if (change->kind == CHANGE_CLOSED || has_left)
		release_space(meter, space, change);
}

static int on_change(void *context, const struct change *change)
{
	struct meter *meter = context;

	if (meter->has_gap)
		return 0;
	if (!meter->points.count &&
	    vector_push(&meter->points, (struct point){ change->model->first_ns }) < 0)
		return -ENOMEM;
	if (change->kind == CHANGE_EVENT)
		apply_event(meter, change);
	else if (change->kind == CHANGE_BORN)
		apply_birth(meter, change);
	else if (change->process && *space_of(change->model, change->process))
		apply_to_space(meter, *space_of(change->model, change->process), change);
	return meter->has_failed ? -ENOMEM : 0;
}

static void meter_done(void *context)
{
	struct meter *meter = context;

	arena_done(&meter->memory);
	vector_done(&meter->points);
	vector_done(&meter->in_interval);
	vector_done(&meter->result.at_peak);
	vector_done(&meter->result.peaks);
}

struct model_observer footprint_observer(void)
{
	return (struct model_observer){
		on_change,
		.ignored = 1U << CHANGE_DESCRIBED | 1U << CHANGE_DROPPED | 1U << CHANGE_LOST,
		.needed_flags = CAPTURE_FOOTPRINT,
		.needs_slot = true,
		.context_bytes = sizeof(struct meter),
		.done = meter_done,
	};
}

uint64_t footprint_peak_so_far_ns(const struct model *model)
{
	const struct meter *meter = model_observer_context(model, on_change);

	return meter ? meter->result.time_ns : 0;
}

const struct footprint *footprint_of(const struct model *model)
{
	struct meter *meter = model_observer_context(model, on_change);

	if (!meter || !meter->points.count)
		return NULL;
	struct footprint *result = &meter->result;

	if (meter->is_finished)
		return result;
	meter->is_finished = true;
	end_interval(meter, model, model->last_ns);
	VECTOR_FOR_EACH(process, &model->open) {
		const struct space *space = *space_of(model, *process);

		if (space && !space->has_ended)
			note_own_peak(meter, space);
	}
	result->bytes = MAX(result->bytes, result->low_bytes);
	result->high_bytes = MAX(result->high_bytes, result->bytes);
	result->time_ns = result->time_ns ?: model_start_ns(model);
	result->is_partial = model_is_incomplete(model) || model->loss.drops[DROP_RING_FULL] ||
			     (!model->has_end && model->until_ns > model->last_ns);
	return result;
}
