/*
 * This file finds a process by its identity. Events are nearly always about open processes, so the
 * index holds only those and stays small enough for the CPU's cache. Closed processes are added
 * only once something asks for one of them.
 *
 * A process is in the slot for its pid or, if another one has that slot, in the hash table.
 */
#include "model/internal.h"

static uint64_t process_hash(struct process_id id)
{
	return hash_pair(id.start_ns, id.pid);
}

static bool has_id(const void *process, const void *id)
{
	return process_id_equal(((const struct process *)process)->id,
				*(const struct process_id *)id);
}

static struct pid_slot *slot_of(const struct model *model, struct process_id id)
{
	return &ingest_of(model)->pid_slots[id.pid % PID_SLOTS];
}

int index_add(struct model *model, struct process *process)
{
	struct pid_slot *slot = slot_of(model, process->id);

	ingest_of(model)->is_sorted = false;
	if (slot->process)
		return hash_set_add(&ingest_of(model)->by_id, process_hash(process->id), process);
	slot->process = process;
	return 0;
}

void index_remove(struct model *model, const struct process *process)
{
	struct pid_slot *slot = slot_of(model, process->id);

	if (slot->process == process)
		slot->process = NULL;
	else if (ingest_of(model)->by_id.count)
		hash_set_remove(&ingest_of(model)->by_id, process_hash(process->id), process);
}

/*
 * Takes a closed process out of the index. Its start time is noted, so that model_find() can
 * tell quickly that a later process is new and not a closed one.
 */
void index_note_closed(struct model *model, const struct process *process)
{
	uint64_t *latest_ns = &slot_of(model, process->id)->closed_start_ns;

	*latest_ns = MAX(*latest_ns, process->id.start_ns);
	/* A process that did not exit can come back, so it stays in the index. */
	if (!ingest_of(model)->indexes_closed && (process->flags & PROCESS_EXITED))
		index_remove(model, process);
}

static int by_birth(const void *left, const void *right)
{
	const struct process_id *a = &(*(struct process *const *)left)->id;
	const struct process_id *b = &(*(struct process *const *)right)->id;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->pid, b->pid);
}

/*
 * Sorts the processes by birth. They arrive almost in order, so an insertion sort needs about one
 * pass. If it takes too many moves, qsort() finishes the job.
 */
void sort_by_birth(struct model *model)
{
	struct process **items = model->processes.items;
	size_t budget = 8 * model->processes.count;

	for (size_t next = 1; budget && next < model->processes.count; next++) {
		struct process *process = model_visit(model, next);
		size_t at = next;

		for (; budget && at && by_birth(&items[at - 1], &process) > 0; at--, budget--)
			set_process_index(model, items[at - 1], at);
		if (at != next)
			set_process_index(model, process, at);
	}
	if (!budget) {
		vector_sort(&model->processes, by_birth);
		for (size_t at = 0; at < model->processes.count; at++)
			set_process_index(model, items[at], at);
	}
	ingest_of(model)->is_sorted = true;
}

static inline struct process *find_indexed(const struct model *model, struct process_id id)
{
	struct process *process = slot_of(model, id)->process;

	if (process && process_id_equal(process->id, id))
		return process;
	return hash_set_find(&ingest_of(model)->by_id, process_hash(id), has_id, &id);
}

/* Adds the closed processes to the index. If memory runs out, the next call tries again. */
static void index_closed_processes(struct model *model)
{
	for (size_t at = 0; at < model->processes.count; at++) {
		struct process *process = model->processes.items[at];

		if (!find_indexed(model, process->id) && index_add(model, process) < 0)
			return;
	}
	ingest_of(model)->indexes_closed = true;
}

static __attribute__((noinline)) struct process *find_closed(const struct model *model,
							     struct process_id id)
{
	if (ingest_of(model)->is_sorted) {
		const struct process *key = &(const struct process){ .id = id };
		struct process **found =
			bsearch(&key, model->processes.items, model->processes.count,
				sizeof(struct process *), by_birth);

		return found ? *found : NULL;
	}
	/* The index is only a cache, so this changes nothing that a reader can see. */
	index_closed_processes((struct model *)model);
	return find_indexed(model, id);
}

struct process *model_find(const struct model *model, struct process_id id)
{
	struct process *process = find_indexed(model, id);

	if (process || ingest_of(model)->indexes_closed || !model->processes.count ||
	    id.start_ns > slot_of(model, id)->closed_start_ns)
		return process;
	return find_closed(model, id);
}
