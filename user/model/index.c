/*
 * Finding a process by its identity. Events are nearly always about open processes, whose table is
 * small enough to stay in the cache. The closed join it only once something asks for one of them.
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

int index_add(struct model *model, struct process *process)
{
	model->is_sorted = false;
	return hash_set_add(&model->by_id, process_hash(process->id), process);
}

void index_remove(struct model *model, const struct process *process)
{
	hash_set_remove(&model->by_id, process_hash(process->id), process);
}

void index_note_closed(struct model *model, const struct process *process)
{
	uint64_t *latest_ns = &model->closed_starts_ns[process->id.pid % CLOSED_START_SLOTS];

	*latest_ns = MAX(*latest_ns, process->id.start_ns);
	/* One that did not exit can come back, and is then opened where it is. */
	if (!model->indexes_closed && (process->flags & PROCESS_EXITED))
		index_remove(model, process);
}

int compare_births(struct process_id a, struct process_id b)
{
	return COMPARE(a.start_ns, b.start_ns) ?: COMPARE(a.pid, b.pid);
}

static int compare_with_birth(const void *id, const void *process)
{
	return compare_births(*(const struct process_id *)id,
			      (*(struct process *const *)process)->id);
}

static inline struct process *find_indexed(const struct model *model, struct process_id id)
{
	return hash_set_find(&model->by_id, process_hash(id), has_id, &id);
}

/* If memory runs out, the next call tries again. */
static void index_the_closed(struct model *model)
{
	for (size_t at = 0; at < model->processes.count; at++) {
		struct process *process = model->processes.items[at];

		if (!find_indexed(model, process->id) && index_add(model, process) < 0)
			return;
	}
	model->indexes_closed = true;
}

struct process *model_find(const struct model *model, struct process_id id)
{
	struct process *process = find_indexed(model, id);

	if (process || model->indexes_closed || !model->processes.count ||
	    id.start_ns > model->closed_starts_ns[id.pid % CLOSED_START_SLOTS])
		return process;
	if (model->is_sorted) {
		struct process **found =
			bsearch(&id, model->processes.items, model->processes.count,
				sizeof(struct process *), compare_with_birth);

		return found ? *found : NULL;
	}
	/* The index is only a cache, so this changes nothing that a reader can see. */
	index_the_closed((struct model *)model);
	return find_indexed(model, id);
}
