/* Finds which of make's jobs are lines of one recipe. */
#include "analysis/graph/internal.h"

static bool has_pid(const void *process, const void *pid)
{
	return ((const struct process *)process)->id.pid == *(const uint32_t *)pid;
}

static struct process *find_job(const struct hash_set *by_pid, uint32_t pid)
{
	return hash_set_find(by_pid, hash_pair(pid, 0), has_pid, &pid);
}

/* Makes the process the one that its pid stands for. */
static int add_job(struct hash_set *by_pid, struct process *process)
{
	const uint32_t pid = process->id.pid;
	const struct process *earlier = find_job(by_pid, pid);

	if (earlier)
		hash_set_remove(by_pid, hash_pair(pid, 0), earlier);
	return hash_set_add(by_pid, hash_pair(pid, 0), process);
}

int find_previous_lines(const struct model *model, uint32_t *previous)
{
	CLEANUP(hash_set_done) struct hash_set by_pid = { 0 };
	size_t born = 0;

	VECTOR_FOR_EACH(line, &model->files.next_lines) {
		for (; born < model->processes.count &&
		       model->processes.items[born]->id.start_ns <= line->time_ns;
		     born++) {
			struct process *process = model->processes.items[born];

			if (process->parent && is_make(process->parent) &&
			    add_job(&by_pid, process) < 0)
				return -ENOMEM;
		}
		const struct process *ended = find_job(&by_pid, line->pids.ended_pid);
		const struct process *next = find_job(&by_pid, line->pids.next_pid);

		/* A make in a pid namespace of its own knows its children by other numbers. */
		if (ended && next && ended->index < next->index && ended->parent == next->parent &&
		    process_id_equal(next->parent->id, line->make))
			previous[next->index] = ended->index;
	}
	return 0;
}
