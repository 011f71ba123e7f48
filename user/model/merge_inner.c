/*
 * MERGE_INNER. A compiler driver takes over the cost of its cc1 and its assembler, and then looks
 * like a compiler that does all its work itself. model->inner_programs says what was moved.
 */
#include "model/internal.h"

enum {
	INNER_PROGRAM_LIMIT = 64,
	/* A process is looked at again until this many have been born after it. */
	PENDING_LIMIT = 8 * DROP_BATCH_PROCESSES
};

static struct inner_program *find_program(const struct model *model, const struct process *process)
{
	VECTOR_FOR_EACH(program, &model->inner_programs)
		if (program->name == process->image->name &&
		    program->outer_name == process->parent->image->name)
			return program;
	return NULL;
}

/*
 * The first process of each program stays, and so does any with more memory than all before it. So
 * the peaks, and an example of each program, can still be read from the table.
 */
static int merge_or_keep(struct model *model, struct process *process)
{
	struct inner_program *program = find_program(model, process);
	const uint64_t peak_bytes = process->exit_info.peak_rss_bytes;

	if (!program && model->inner_programs.count < INNER_PROGRAM_LIMIT)
		return vector_push(&model->inner_programs,
				   (struct inner_program){ text_ref(process->image->name),
							   text_ref(process->parent->image->name),
							   peak_bytes });
	if (!program || peak_bytes > program->peak_rss_bytes) {
		if (program)
			program->peak_rss_bytes = peak_bytes;
		return 0;
	}
	if (take_over_cost(model, process->parent, process) < 0)
		return -ENOMEM;
	program->processes++;
	program->execs += process->execs;
	program->cpu_ns = saturating_add(program->cpu_ns, process_cost(process, COUNTER_CPU_NS));
	program->runqueue_ns =
		saturating_add(program->runqueue_ns, process_cost(process, COUNTER_RUNQUEUE_NS));
	process->parent->children--;
	process->flags |= PROCESS_MARKED;
	return 0;
}

/* The parent must still run the program that started the process. */
static bool is_mergeable(const struct model *model, const struct process *process)
{
	return has_ended_plainly(model, process) && !process->detail && !process->children &&
	       !process->exit_info.wait_status && !process->exit_info.flags &&
	       process->parent->image->start_ns <= process->id.start_ns &&
	       model->options.merging.may_merge(model, process);
}

int merge_inner_processes(struct model *model)
{
	struct ingest *ingest = ingest_of(model);
	const size_t first = ingest->first_pending;
	size_t settled = 0; /* how many from `first` on stay, and need no second look */
	bool has_pending = false;
	int result = 0;

	for (size_t at = first; result == 0 && at < model->processes.count; at++) {
		struct process *process = model->processes.items[at];
		const bool is_inner = (process->flags & PROCESS_INNER) && process->parent &&
				      process->parent->image;

		if (is_inner && !has_ended_plainly(model, process->parent)) {
			has_pending |= model->processes.count - at < PENDING_LIMIT;
		} else if (is_inner) {
			process->flags &= ~(uint32_t)PROCESS_INNER;
			result = is_mergeable(model, process) ? merge_or_keep(model, process) : 0;
		}
		/* One that is open may not have called exec yet. */
		has_pending |= (process->flags & PROCESS_OPEN) && !process->execs &&
			       model->processes.count - at < DROP_BATCH_PROCESSES;
		settled += !has_pending && !(process->flags & PROCESS_MARKED);
	}
	free_marked_processes(model, first);
	ingest->first_pending = first + settled;
	ingest->crowded_count = model->processes.count + DROP_BATCH_PROCESSES;
	ingest->marks_inner = true;
	return result;
}
