/*
 * MERGE_SIBLINGS. Among the children of one process that have ended with all their descendants, and
 * that have the same name, the first stays and stands for the others. It also takes their children,
 * which are then merged in the same way.
 */
#include "model/internal.h"

/* A process's path is a hash of its name and of those of all its ancestors. */
struct path_record {
	uint64_t path;
	uint64_t most; /* the largest own cost of a process on that path so far */
};

static const struct text *name_of(const struct process *process)
{
	return process->image ? process->image->name : NULL;
}

/* Returns whether the process has ended, and has nothing that a sum of counters could not hold. */
static bool is_mergeable(const struct model *model, const struct process *process)
{
	return has_ended_plainly(model, process) && (!process->detail || process->detail->merged) &&
	       process->parent && process->parent->index < process->index;
}

static bool has_path(const void *record, const void *path)
{
	return ((const struct path_record *)record)->path == *(const uint64_t *)path;
}

/* Sets PROCESS_COSTLIEST if the process is the first on its path, or costs more than all before. */
static int compare_with_record(struct model *model, struct process *process, uint64_t path)
{
	struct ingest *ingest = ingest_of(model);
	struct path_record *record = hash_set_find(&ingest->path_records, path, has_path, &path);
	const uint64_t cost = process_cost(process, model->options.merging.counter);

	if (record && cost <= record->most)
		return 0;
	process->flags |= PROCESS_COSTLIEST;
	if (record) {
		record->most = cost;
		return 0;
	}
	record = arena_alloc(&ingest->memory, sizeof(*record));
	if (!record)
		return -ENOMEM;
	*record = (struct path_record){ path, cost };
	return hash_set_add(&ingest->path_records, path, record);
}

static int mark_costliest(struct model *model)
{
	CLEANUP_FREE uint64_t *paths = malloc(model->processes.count * sizeof(*paths));

	if (!paths)
		return -ENOMEM;
	for (size_t at = 0; at < model->processes.count; at++) {
		struct process *process = model->processes.items[at];
		const struct process *parent = process->parent;

		paths[at] = hash_pair(parent && parent->index < at ? paths[parent->index] : 0,
				      (uintptr_t)name_of(process));
		if ((process->flags & (PROCESS_OPEN | PROCESS_COMPARED)))
			continue;
		process->flags |= PROCESS_COMPARED;
		if (compare_with_record(model, process, paths[at]) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Sets PROCESS_CHECKED on the processes that must stay as they are, and on their ancestors. */
static void mark_staying(struct model *model)
{
	/* The second loop needs parents to precede their children. Any other parent just stays. */
	VECTOR_FOR_EACH(item, &model->processes)
		if ((*item)->parent && (*item)->parent->index > (*item)->index)
			(*item)->parent->flags |= PROCESS_CHECKED;
	for (size_t at = model->processes.count; at-- > 0;) {
		struct process *process = model->processes.items[at];

		if (!(process->flags & (PROCESS_CHECKED | PROCESS_COSTLIEST)) &&
		    is_mergeable(model, process))
			continue;
		process->flags |= PROCESS_CHECKED;
		if (process->parent && process->parent->index < at)
			process->parent->flags |= PROCESS_CHECKED;
	}
}

/* Returns what the process stands for besides itself, or NULL if memory ran out. */
static struct merged_siblings *get_merged(struct model *model, struct process *process)
{
	struct arena *memory = &ingest_of(model)->memory;

	if (!process->detail)
		process->detail = arena_alloc(memory, sizeof(*process->detail));
	if (process->detail && !process->detail->merged)
		process->detail->merged = arena_alloc(memory, sizeof(*process->detail->merged));
	return process->detail ? process->detail->merged : NULL;
}

/* Moves the shorter list to the end of the longer, so that no value is moved often. */
static int join_merged(struct merged_siblings *merged, struct merged_siblings *more)
{
	if (more->values.count > merged->values.count) {
		const typeof(merged->values) shorter = merged->values;

		merged->values = more->values;
		more->values = shorter;
	}
	merged->count += more->count;
	merged->most = MAX(merged->most, more->most);
	counters_add(&merged->cost, &more->cost);
	VECTOR_FOR_EACH(value, &more->values)
		if (vector_push(&merged->values, *value) < 0)
			return -ENOMEM;
	return 0;
}

/* Marks the process to be freed. Until then, its parent link leads its children to `first`. */
static int merge_into(struct model *model, struct process *first, struct process *process)
{
	const struct model_merging *rules = &model->options.merging;
	struct merged_siblings *merged = get_merged(model, first);
	const uint64_t cost = process_cost(process, rules->counter);

	if (!merged || (rules->keeps_values && vector_push(&merged->values, cost) < 0) ||
	    (process->detail && join_merged(merged, process->detail->merged) < 0))
		return -ENOMEM;
	merged->count++;
	merged->most = MAX(merged->most, cost);
	if (process->flags & PROCESS_WIDE_COST)
		counters_add(&merged->cost, process->wide_cost);
	else
		add_narrow_cost(merged->cost.value, process->narrow_cost);
	process->parent->children--;
	first->children += process->children;
	process->parent = first;
	process->flags |= PROCESS_MARKED;
	return 0;
}

/* Stacks count those with children apart from those without. */
static bool is_like(const void *item, const void *wanted)
{
	const struct process *first = item;
	const struct process *process = wanted;

	return first->parent == process->parent && name_of(first) == name_of(process) &&
	       !first->children == !process->children;
}

int merge_siblings(struct model *model)
{
	CLEANUP(hash_set_done) struct hash_set firsts = { 0 };
	int result = model_relink(model);

	/* Merging would free processes that the cut links refer to. */
	if (model->cut_links.count)
		return result;
	if (result == 0 && model->options.merging.keeps_costliest)
		result = mark_costliest(model);
	mark_staying(model);
	VECTOR_FOR_EACH(item, &model->processes) {
		struct process *process = *item;
		const bool stays = process->flags & PROCESS_CHECKED;

		process->flags &= ~(uint32_t)PROCESS_CHECKED;
		if (stays || result < 0)
			continue;
		if (process->parent->flags & PROCESS_MARKED) {
			process->parent = process->parent->parent;
			process->flags |= PROCESS_ADOPTED;
		}
		const uint64_t hash =
			hash_pair((uintptr_t)process->parent, (uintptr_t)name_of(process));
		struct process *first = hash_set_find(&firsts, hash, is_like, process);

		result = first ? merge_into(model, first, process) :
				 hash_set_add(&firsts, hash, process);
	}
	free_marked_processes(model, 0);
	return result;
}
