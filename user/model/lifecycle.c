/* The events that are about one process. Each finds or creates its process and updates it. */
#include "model/internal.h"

void free_detail(struct model *model, struct process *process)
{
	struct process_detail *detail = MOVE_POINTER(process->detail);

	if (!detail)
		return;
	if (detail->threads)
		free_threads(model, detail);
	if (detail->runtime_cost)
		free_runtime_cost(model, detail);
	release_image(model, detail->first_image);
	text_release(&model->texts, detail->title);
	if (keeps(model, MODEL_KEEP_SEGMENTS | MODEL_KEEP_SAMPLES)) {
		vector_done(&detail->segments);
		vector_done(&detail->samples);
		vector_done(&detail->out_of_scope_spans);
	}
	if (detail->merged)
		vector_done(&detail->merged->values);
	arena_give(&ingest_of(model)->memory, detail->merged, sizeof(*detail->merged));
	arena_give(&ingest_of(model)->memory, detail->unreported, sizeof(*detail->unreported));
	arena_give(&ingest_of(model)->memory, detail->folded, sizeof(*detail->folded));
	arena_give(&ingest_of(model)->memory, detail, sizeof(*detail));
}

void free_process(struct model *model, struct process *process)
{
	if (process->detail)
		free_detail(model, process);
	if (process->flags & PROCESS_WIDE_COST)
		arena_give(&ingest_of(model)->memory, process->wide_cost,
			   sizeof(*process->wide_cost));
	release_image(model, process->image);
	arena_give(&ingest_of(model)->memory, process, ingest_of(model)->process_bytes);
}

/* Puts a new process, or a closed one that has appeared again, on the list of open processes. */
static int open_process(struct model *model, struct process *process, const struct event *event)
{
	if (process->detail)
		arena_give(&ingest_of(model)->memory, MOVE_POINTER(process->detail->unreported),
			   sizeof(struct counters));
	else
		process->detail = arena_alloc(&ingest_of(model)->memory, sizeof(*process->detail));
	if (!process->detail || vector_push(&model->open, process) < 0)
		return -ENOMEM;
	struct process_detail *detail = process->detail;

	detail->open_index = (uint32_t)(model->open.count - 1);
	detail->seen_from_ns = event->info.flags & INFO_PREEXISTING ? event->time_ns : 0;
	detail->seen_execs = detail->described_execs = 0;
	/* A later capture counts the living threads again, so do not add them twice. */
	detail->seen_threads = process->threads;
	process->flags |= PROCESS_OPEN;
	return 0;
}

/* Ends the life of a process that is no longer watched, unless it has already ended. */
static void leave_scope(struct model *model, struct process *process, uint64_t time_ns)
{
	if (process->flags & (PROCESS_EXITED | PROCESS_LEFT))
		return;
	process->flags |= PROCESS_LEFT;
	process->exit_info.end_ns = MAX(time_ns, process->id.start_ns);
	set_rss(model, process, 0, UINT64_MAX);
}

/* Takes the process off the open list, finalizes its threads and frees what is no longer needed. */
int close_process(struct model *model, struct process *process, uint64_t time_ns)
{
	struct process_detail *detail = process->detail;
	struct process *last = model->open.items[--model->open.count];

	model->open.items[detail->open_index] = last;
	last->detail->open_index = detail->open_index;
	if (settle_held_charge(model, process) < 0 ||
	    (detail->threads && end_waits_of_process(model, process, time_ns) < 0))
		return -ENOMEM;
	leave_scope(model, process, time_ns);
	if (detail->container && move_to_container(model, process, NULL, time_ns) < 0)
		return -ENOMEM;
	for (struct thread *thread = detail->threads, *next; thread; thread = next) {
		next = thread->next;
		if (!thread->is_finalized) {
			thread->end_ns = thread->end_ns ?: process->exit_info.end_ns;
			finalize_thread(model, thread);
		}
	}
	for (size_t at = 0; process->threads > 1 && at < ARRAY_SIZE(detail->busiest_ns); at++)
		process->busiest_shares[at] =
			(uint16_t)MIN(scale(detail->busiest_ns[at], UINT16_MAX,
					    process_cost(process, COUNTER_CPU_NS)),
				      UINT16_MAX);
	process->flags &= ~(uint32_t)PROCESS_OPEN;
	index_note_closed(model, process);
	const int result = notify_about(model, CHANGE_CLOSED, process, time_ns);
	const uint32_t needs_detail = MODEL_KEEP_THREADS | MODEL_KEEP_SEGMENTS | MODEL_KEEP_SAMPLES;

	/*
	 * Keep the detail if the process was not seen from birth to exit within the window, because
	 * its peak RSS then comes from the samples.
	 */
	if (process->id.start_ns < model_start_ns(model) || (process->flags & PROCESS_LEFT) ||
	    process->exit_info.end_ns > model->until_ns)
		return result;
	if (!keeps(model, needs_detail) && !detail->folded && !detail->title &&
	    !process_runtime_cost(process) && !(process->flags & PROCESS_PARENT_LOST))
		free_detail(model, process);
	return result;
}

/* Works like get_cgroup(), but skips the lookup when the cgroup is the same as last time. */
static struct cgroup *get_cgroup_cached(struct model *model, uint64_t serial)
{
	struct ingest *ingest = ingest_of(model);

	if (!ingest->last_cgroup || ingest->last_cgroup->serial != serial)
		ingest->last_cgroup = get_cgroup(model, serial);
	return ingest->last_cgroup;
}

/*
 * Links a new process to its parent or, if that is not in the table, to its nearest known ancestor.
 * Only processes that were added earlier can be found here, so these links form no cycle.
 */
static void link_to_parent(struct model *model, struct process *process,
			   const struct process_info *info)
{
	if (!info->parent.pid || process_id_equal(info->parent, info->id))
		return;
	struct process *parent = find_process(model, info->parent);

	if (!parent) {
		process->flags |= PROCESS_PARENT_LOST;
		/*
		 * The kernel names a different known ancestor only if it tracked the parent but
		 * could not report it.
		 */
		if (!model->in_keyframe && !process_id_equal(info->known_ancestor, info->parent))
			process->flags |= PROCESS_PARENT_IN_SCOPE;
		process->detail->lost_parent = info->parent;
		ingest_of(model)->has_lost_parents = true;
		parent = model_find(model, info->known_ancestor);
	} else if (!(info->flags & INFO_PREEXISTING)) {
		process->image = keep_image(process_image_at(parent, info->id.start_ns));
	}
	if (parent && parent != process) {
		process->parent = parent;
		parent->children++;
	}
}

static __attribute__((noinline)) int add_process(struct model *model, const struct event *event,
						 struct process **ret_process)
{
	const struct process_info *info = &event->info;
	struct process *process =
		arena_alloc(&ingest_of(model)->memory, ingest_of(model)->process_bytes);

	if (!process || model->processes.count >= UINT32_MAX - 1 ||
	    vector_push(&model->processes, process) < 0)
		return -ENOMEM;
	process->id = info->id;
	process->index = (uint32_t)(model->processes.count - 1);
	process->uid = info->uid;
	process->euid = info->euid;
	process->flags = (info->flags & INFO_PREEXISTING ? PROCESS_PREEXISTING : 0U) |
			 (info->flags & INFO_KERNEL ? PROCESS_KERNEL : 0U);
	process->cgroup = get_cgroup_cached(model, info->cgroup);
	if (!process->cgroup || open_process(model, process, event) < 0 ||
	    index_add(model, process) < 0)
		return -ENOMEM;
	link_to_parent(model, process, info);
	*ret_process = process;
	if (!ingest_of(model)->has_selection)
		return notify_about(model, CHANGE_BORN, process, process->id.start_ns);
	process->flags |= PROCESS_UNSELECTED;
	return 0;
}

/* Updates the counts of execs and threads, and the user, from the info that every event carries. */
static void apply_process_info(const struct model *model, struct process *process,
			       const struct event *event)
{
	const struct process_info *info = &event->info;
	struct process_detail *detail = process->detail;

	if (info->execs > detail->seen_execs) {
		if (is_in_window(model, event->time_ns) && !is_baseline(model))
			process->execs += info->execs - detail->seen_execs;
		detail->seen_execs = info->execs;
	}
	if (info->threads > detail->seen_threads) {
		process->threads += info->threads - detail->seen_threads;
		detail->seen_threads = info->threads;
	}
	if (event->time_ns > model->until_ns)
		return;
	process->uid = info->uid;
	process->euid = info->euid;
	if (!(info->flags & INFO_KERNEL))
		process->flags &= ~(uint32_t)PROCESS_KERNEL;
}

/*
 * Moves the process if the event shows it in another cgroup, or entering or leaving the scope.
 * Every event is checked, because the one that reported the move may have been lost.
 */
static int apply_cgroup_move(struct model *model, struct process *process,
			     const struct event *event)
{
	const struct process_info *info = &event->info;
	const bool is_outside = info->flags & INFO_OUTSIDE;
	const bool has_left = process->flags & PROCESS_LEFT;
	struct process_detail *detail = process->detail;

	if ((info->cgroup == process->cgroup->serial && is_outside == has_left) ||
	    event->time_ns < detail->moved_ns || event->time_ns > model->until_ns ||
	    (process->flags & PROCESS_EXITED))
		return 0;
	struct cgroup *cgroup = get_cgroup_cached(model, info->cgroup);

	if (!cgroup)
		return -ENOMEM;
	detail->previous_cgroup = process->cgroup;
	detail->moved_ns = event->time_ns;
	process->cgroup = cgroup;
	if (is_outside) {
		if (end_waits_of_process(model, process, event->time_ns) < 0)
			return -ENOMEM;
		leave_scope(model, process, event->time_ns);
	} else if (has_left) {
		const struct out_of_scope_span span = { process->exit_info.end_ns, event->time_ns };

		if (keeps(model, MODEL_KEEP_SAMPLES) &&
		    vector_push(&detail->out_of_scope_spans, span) < 0)
			return -ENOMEM;
		process->flags &= ~(uint32_t)PROCESS_LEFT;
		process->exit_info.end_ns = 0;
		detail->rss_at_ns = 0;
		for (struct thread *thread = detail->threads; thread; thread = thread->next)
			begin_waits(model, thread, event->time_ns);
	}
	return notify_about(model, CHANGE_MOVED, process, event->time_ns);
}

static int apply_exit(struct model *model, struct process *process,
		      const struct exit_info *exit_info)
{
	if (!exit_info->end_ns || (process->flags & PROCESS_EXITED))
		return 0;
	process->exit_info = (struct exit_info){ MAX(exit_info->end_ns, process->id.start_ns),
						 exit_info->peak_rss_bytes, exit_info->wait_status,
						 exit_info->flags };
	process->flags = (process->flags & ~(uint32_t)PROCESS_LEFT) | PROCESS_EXITED;
	set_rss(model, process, 0, UINT64_MAX);
	return notify_about(model, CHANGE_EXITED, process, process->exit_info.end_ns);
}

static int apply_by_kind(struct model *model, struct process *process, const struct event *event)
{
	int result;

	switch (event->kind) {
	case EVENT_IMAGE:
		/* The usage comes first, because it belongs to the image that the exec replaces. */
		result = apply_exec_usage(model, process, &event->image.usage, event->time_ns);
		return result < 0 ? result : apply_image(model, process, event);
	case EVENT_THREAD_USAGE:
		result = needs_guess(process) ? guess_image(model, process, event) : 0;
		if (result < 0)
			return result;
		return process->detail->held_charge ?
			       apply_usage_after_held(model, process, &event->usage,
						      event->time_ns) :
			       apply_usage(model, process, &event->usage, event->time_ns);
	case EVENT_TITLE:
		return apply_title(model, process, event);
	case EVENT_WAIT_SAMPLE:
	case EVENT_WAIT_TIME:
		return apply_wait(model, process, event);
	case EVENT_EXIT:
		return apply_exit(model, process, &event->exit);
	case EVENT_UNREPORTED:
		result = apply_exit(model, process, &event->unreported.exit_info);
		return result < 0 ? result : apply_unreported(model, process, event);
	default:
		return 0;
	}
}

/* The process may have entered a selected cgroup, or its cgroup may have got a selected name. */
static int select_if_due(struct model *model, struct process *process)
{
	return (process->flags & PROCESS_UNSELECTED) && !process->cgroup->is_unselected ?
		       select_process(model, process) :
		       0;
}

/* Keeps the count of each container's living processes, and names a pod's sandbox. */
static int follow_container(struct model *model, struct process *process, uint64_t time_ns)
{
	const struct cgroup *cgroup = process->cgroup;
	const bool is_inside =
		cgroup->container_id && !(process->flags & (PROCESS_EXITED | PROCESS_LEFT));
	struct container *container = is_inside ? cgroup->in_container : NULL;

	if (is_inside && cgroup->pod && name_if_sandbox(model, process) < 0)
		return -ENOMEM;
	return container == process->detail->container ?
		       0 :
		       move_to_container(model, process, container, time_ns);
}

static bool closes_process(const struct event *event)
{
	return (event->kind == EVENT_THREAD_USAGE && (event->usage.flags & USAGE_CLOSES)) ||
	       (event->kind == EVENT_UNREPORTED && (event->unreported.flags & UNREPORTED_CLOSES));
}

/* Returns whether the event leaves the process where it was, which is in no container. */
static bool stays_in_plain_cgroup(const struct process *process, const struct process_info *info)
{
	return info->cgroup == process->cgroup->serial && !process->cgroup->container_id &&
	       !(info->flags & INFO_OUTSIDE) && !process->detail->container &&
	       !(process->flags & (PROCESS_LEFT | PROCESS_UNSELECTED));
}

static __attribute__((noinline)) int apply_place(struct model *model, struct process *process,
						 const struct event *event)
{
	int result = settle_held_charge(model, process);

	if (result == 0)
		result = apply_cgroup_move(model, process, event);
	if (result == 0)
		result = follow_container(model, process, event->time_ns);
	return result < 0 ? result : select_if_due(model, process);
}

/*
 * Applies an event to its process. `*ret_process` is left alone if the event is ignored, as it is
 * for a closed process that has exited or that a keyframe merely repeats.
 */
static int apply_to_process(struct model *model, const struct event *event,
			    struct process **ret_process)
{
	struct process *process = find_process(model, event->info.id);
	int result = 0;

	if (!process)
		result = add_process(model, event, &process);
	else if (!(process->flags & PROCESS_OPEN) &&
		 ((process->flags & PROCESS_EXITED) || (model->in_keyframe && !model->is_fresh)))
		return 0;
	else if (!(process->flags & PROCESS_OPEN))
		result = open_process(model, process, event);
	if (result == 0)
		result = select_if_due(model, process);
	if (result < 0)
		return result;
	*ret_process = process;
	process->detail->gaps_before_last_event = (uint32_t)model->loss.gaps;
	apply_process_info(model, process, event);
	result = apply_by_kind(model, process, event);
	if (result == 0 && !stays_in_plain_cgroup(process, &event->info))
		result = apply_place(model, process, event);
	if (result == 0 && closes_process(event))
		result = close_process(model, process, event->time_ns);
	return result;
}

/* Nearly all events are of the first few kinds, which are about the life of one process. */
int model_apply(struct model *model, const struct event *event)
{
	struct process *process = NULL;
	int result = 0;

	if (!ingest_of(model)->gap_ns || !model->first_ns)
		note_first_event(model, event);
	ingest_of(model)->scan_budget += SCANS_PER_EVENT;
	if (event_is_about_process(event->kind) && event->kind != EVENT_WAIT_PEER) {
		model->is_fresh &= model->in_keyframe;
		result = apply_to_process(model, event, &process);
	}
	if (result == 0 && event->kind > EVENT_UNREPORTED)
		result = apply_other_event(model, event, &process);
	model->last_ns = MAX(model->last_ns, event->time_ns);
	model->has_end = event->kind == EVENT_END;
	if (result == 0)
		result = NOTIFY(model, CHANGE_EVENT, .process = process, .time_ns = event->time_ns,
				.event = event);
	if (result == 0 && model->processes.count > ingest_of(model)->crowded_count)
		result = shrink_table_if_due(model, event);
	return result;
}

static bool is_silent_since_gap(const struct model *model, const struct process *process)
{
	return process->detail->gaps_before_last_event != (uint32_t)model->loss.gaps;
}

/*
 * Ends the open processes that must have died in a damaged part of the recording. If the kernel's
 * final count of processes is no more than the number that have had an event since the last gap,
 * all the others are dead.
 */
int end_silent_processes(struct model *model)
{
	const struct exit_info unknown = { .end_ns = ingest_of(model)->gap_ns,
					   .flags = EXIT_LATE | EXIT_NO_STATUS |
						    EXIT_PEAK_INCOMPLETE };
	size_t known_alive = 0;
	int result = 0;

	for (size_t at = 0; at < model->open.count; at++)
		known_alive += !is_silent_since_gap(model, model->open.items[at]);
	if (!model->has_end || !model->loss.skipped_bytes ||
	    known_alive < model->sweep_stats.processes)
		return 0;
	for (size_t at = model->open.count; result == 0 && at-- > 0;) {
		struct process *process = model->open.items[at];

		if (!is_silent_since_gap(model, process))
			continue;
		process->flags |= PROCESS_INCOMPLETE;
		result = apply_exit(model, process, &unknown);
		if (result == 0)
			result = close_process(model, process, ingest_of(model)->gap_ns);
	}
	return result;
}
