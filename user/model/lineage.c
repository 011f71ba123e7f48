/*
 * The passes over the whole table: they link late parents, break cycles and drop processes. None of
 * them recurses, because a chain of processes can be arbitrarily deep.
 */
#include "model/internal.h"

static void set_parent(struct process *process, struct process *parent)
{
	if (process->parent)
		process->parent->children--;
	process->parent = parent;
	if (parent)
		parent->children++;
}

static void clear_flags(struct model *model, uint32_t flags)
{
	VECTOR_FOR_EACH(process, &model->processes)
		(*process)->flags &= ~flags;
}

/*
 * Breaks the cycle of parent links that `member` is in. It removes the link of the lowest identity,
 * so that the result does not depend on the order of events.
 */
static int cut_cycle(struct model *model, struct process *member)
{
	struct process *lowest = member;

	for (struct process *at = member->parent; at && at != member; at = at->parent)
		if (process_id_compare(at->id, lowest->id) < 0)
			lowest = at;
	const struct parent_link link = { lowest, lowest->parent };

	set_parent(lowest, NULL);
	return vector_push(&model->cut_links, link);
}

/*
 * Walks up from each process and marks the path. Reaching a process that is marked but not yet
 * checked means that the path has run into itself.
 */
static int cut_cycles(struct model *model)
{
	int result = 0;

	VECTOR_FOR_EACH(start, &model->processes) {
		struct process *at = *start;

		for (; at && !(at->flags & (PROCESS_MARKED | PROCESS_CHECKED)); at = at->parent)
			at->flags |= PROCESS_MARKED;
		struct process *cycle = at && !(at->flags & PROCESS_CHECKED) ? at : NULL;

		for (at = *start; at && !(at->flags & PROCESS_CHECKED); at = at->parent)
			at->flags |= PROCESS_CHECKED;
		if (cycle && cut_cycle(model, cycle) < 0)
			result = -ENOMEM;
	}
	clear_flags(model, PROCESS_MARKED | PROCESS_CHECKED);
	return result;
}

int model_relink(struct model *model)
{
	bool has_changed = false;

	if (!ingest_of(model)->has_lost_parents)
		return 0;
	ingest_of(model)->has_lost_parents = false;
	VECTOR_FOR_EACH(item, &model->processes) {
		struct process *process = *item;

		if (!(process->flags & PROCESS_PARENT_LOST))
			continue;
		struct process *parent = model_find(model, process->detail->lost_parent);

		if (parent && (parent->flags & ~process->flags & PROCESS_UNSELECTED))
			parent = NULL;
		ingest_of(model)->has_lost_parents |= !parent;
		if (!parent)
			continue;
		set_parent(process, parent);
		process->flags &= ~(uint32_t)PROCESS_PARENT_LOST;
		has_changed = true;
	}
	return has_changed ? cut_cycles(model) : 0;
}

/* Adds the cost of the process and its pruned descendants to its parent's `folded`. */
static int fold_into_parent(struct model *model, struct process *process)
{
	struct process *parent = process->parent;

	if (!parent->detail)
		parent->detail = arena_alloc(&ingest_of(model)->memory, sizeof(*parent->detail));
	if (parent->detail && !parent->detail->folded)
		parent->detail->folded =
			arena_alloc(&ingest_of(model)->memory, sizeof(*parent->detail->folded));
	if (!parent->detail || !parent->detail->folded)
		return -ENOMEM;
	const struct counters cost = process_counters(process);

	counters_add(parent->detail->folded, &cost);
	if (process->detail && process->detail->folded)
		counters_add(parent->detail->folded, process->detail->folded);
	return 0;
}

/* Returns whether the process ended before `from_ns`, started after `to_ns` or is unselected. */
static bool lived_outside(const struct process *process, uint64_t from_ns, uint64_t to_ns)
{
	return process->id.start_ns > to_ns || (process->flags & PROCESS_UNSELECTED) ||
	       (process->exit_info.end_ns && process->exit_info.end_ns < from_ns);
}

/*
 * Marks and unlinks the closed, childless processes that lived outside that range, and then the
 * ancestors that thereby become such processes.
 */
static int mark_for_dropping(struct model *model, uint64_t from_ns, uint64_t to_ns, bool folds)
{
	int result = 0;

	for (size_t index = 0; index < model->processes.count; index++) {
		for (struct process *at = model_visit(model, index), *parent; result == 0;
		     at = parent) {
			if (!at || at->children || (at->flags & (PROCESS_MARKED | PROCESS_OPEN)) ||
			    !lived_outside(at, from_ns, to_ns))
				break;
			parent = at->parent;
			if (folds && parent)
				result = fold_into_parent(model, at);
			if (result == 0)
				result = notify_about(model, CHANGE_DROPPED, at, from_ns);
			at->flags |= PROCESS_MARKED;
			set_parent(at, NULL);
		}
	}
	return result;
}

/* This is always inlined, because gcc drops the calls of a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_args(const struct model *model,
								size_t at)
{
	if (at < model->processes.count && model->processes.items[at]->image)
		__builtin_prefetch(model->processes.items[at]->image->args);
}

/* Frees those with PROCESS_MARKED, none of which may come before that index. */
void free_marked_processes(struct model *model, size_t first)
{
	size_t kept = first;

	for (size_t at = first; at < model->processes.count; at++) {
		struct process *process = model_visit(model, at);

		prefetch_args(model, at + FETCH_AHEAD / 2);
		if (process->flags & PROCESS_MARKED) {
			index_remove(model, process);
			free_process(model, process);
		} else {
			set_process_index(model, process, kept++);
		}
	}
	model->processes.count = kept;
	ingest_of(model)->crowded_count = 2 * kept + DROP_BATCH_PROCESSES;
}

/*
 * Frees the closed processes that lived outside that range and have no descendant that stays. With
 * `folds`, their cost goes to their parents' `folded`.
 */
static int drop_processes(struct model *model, uint64_t from_ns, uint64_t to_ns, bool folds)
{
	int result = model_relink(model);
	size_t kept = 0;

	if (result == 0)
		result = mark_for_dropping(model, from_ns, to_ns, folds);
	VECTOR_FOR_EACH(link, &model->cut_links)
		if (!((link->child->flags | link->parent->flags) & PROCESS_MARKED))
			model->cut_links.items[kept++] = *link;
	model->cut_links.count = kept;
	free_marked_processes(model, 0);
	forget_recent_texts(model);
	return result;
}

int model_prune(struct model *model, uint64_t before_ns)
{
	return drop_processes(model, before_ns, UINT64_MAX, true);
}

/* Returns whether the process and that many ancestors all exited and closed before that time. */
static bool ends_a_long_chain(const struct process *process, uint64_t before_ns, uint32_t ancestors)
{
	for (uint32_t step = 0; step <= ancestors; step++, process = process->parent)
		if (!process || !(process->flags & PROCESS_EXITED) ||
		    (process->flags & PROCESS_OPEN) || process->exit_info.end_ns >= before_ns)
			return false;
	return true;
}

/*
 * Makes the nearest unmarked ancestor the process's parent. The marked ancestors on the way move as
 * well, so that no path is walked twice.
 */
static void move_to_unmarked_ancestor(struct process *process)
{
	struct process *ancestor = process->parent;

	while (ancestor && (ancestor->flags & PROCESS_MARKED))
		ancestor = ancestor->parent;
	for (struct process *parent; (parent = process->parent) != ancestor; process = parent)
		set_parent(process, ancestor);
}

int model_prune_chains(struct model *model, uint64_t before_ns, uint32_t kept)
{
	VECTOR_FOR_EACH(process, &model->processes)
		if (ends_a_long_chain(*process, before_ns, kept))
			(*process)->flags |= PROCESS_MARKED;
	VECTOR_FOR_EACH(process, &model->processes)
		move_to_unmarked_ancestor(*process);
	clear_flags(model, PROCESS_MARKED);
	/* Those that were marked have no children now. */
	return model_prune(model, before_ns);
}

int drop_outside_window(struct model *model)
{
	return drop_processes(model, model->since_ns, model->until_ns, false);
}

static int drop_ended_processes(struct model *model)
{
	const uint64_t wanted_ns = model->options.forgets_after_ns;
	const uint64_t age_ns = wanted_ns ? MAX(wanted_ns, late_event_ns(model)) : UINT64_MAX;
	const uint64_t before_ns = MIN(saturating_sub(model->last_ns, age_ns), model->until_ns);

	return drop_processes(model, MAX(before_ns, model->since_ns), model->until_ns, false);
}

/*
 * Processes are dropped or merged as the events come, so that a long recording, or a short window
 * of one, needs little memory.
 */
int shrink_table_if_due(struct model *model, const struct event *event)
{
	if (model->options.forgets_after_ns)
		return model->in_keyframe ? 0 : drop_ended_processes(model);
	if (is_narrowed(model))
		return event->kind == EVENT_SWEEP ? drop_ended_processes(model) : 0;
	const enum merge_kind kind = model->options.merging.kind;

	if (kind == MERGE_NONE || model->loss.gaps || model->cut_links.count ||
	    (keeps(model, MODEL_KEEP_FILES) && (model->capture.flags & CAPTURE_FILES))) {
		ingest_of(model)->crowded_count *= 2;
		ingest_of(model)->marks_inner = false;
		return 0;
	}
	if (model->in_keyframe)
		return 0;
	return kind == MERGE_SIBLINGS ? merge_siblings(model) : merge_inner_processes(model);
}

/*
 * Drops the processes outside the window and forgets the exits after it, so that the table shows
 * the state at the window's end.
 */
static int apply_window(struct model *model)
{
	int result = 0;

	for (size_t at = model->open.count; result == 0 && at-- > 0;) {
		struct process *process = model->open.items[at];

		if (lived_outside(process, model->since_ns, model->until_ns))
			result = close_process(model, process, model->last_ns);
	}
	if (result == 0)
		result = drop_outside_window(model);
	VECTOR_FOR_EACH(process, &model->processes) {
		if ((*process)->exit_info.end_ns > model->until_ns) {
			(*process)->exit_info = (struct exit_info){ 0 };
			(*process)->flags &= ~(uint32_t)(PROCESS_EXITED | PROCESS_LEFT);
		}
	}
	return result;
}

int model_finish(struct model *model)
{
	int result = end_silent_processes(model);

	for (size_t at = 0; result == 0 && at < model->open.count; at++)
		result = settle_held_charge(model, model->open.items[at]);
	if (result == 0 && model->options.merging.kind == MERGE_INNER)
		result = keep_inner_processes(model);
	if (result == 0)
		result = finish_waits(model);
	if (result == 0)
		result = model_relink(model);
	if (result == 0 && is_narrowed(model))
		result = apply_window(model);
	if (result == 0)
		result = finish_files(model);
	sort_by_birth(model);
	return result < 0 ? result : find_peak_and_last_end(model);
}
