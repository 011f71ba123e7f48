/*
 * MERGE_INNER. A compiler driver takes over the cost of its cc1 and its assembler, and then looks
 * like a compiler that does all its work itself. If a shell only started that driver, the two then
 * become one process, as if the shell had called exec. model->inner_programs says what was moved.
 */
#include "model/internal.h"

enum {
	INNER_PROGRAM_LIMIT = 64,
	/* A process is looked at again until this many have been born after it. */
	PENDING_LIMIT = 16384
};

static struct inner_program *find_program(const struct model *model, const struct process *process,
					  const struct process *driver)
{
	VECTOR_FOR_EACH(program, &model->inner_programs)
		if (program->name == process->image->name &&
		    program->outer_name == driver->image->name)
			return program;
	return NULL;
}

/*
 * The first process of each program stays, and so does any with more memory or less CPU time than
 * all before it. So those extremes, and an example of each program, can still be read from the
 * table. Returns 1 for such a process, 0 for any other, or an error.
 */
static int sets_a_record(struct model *model, const struct process *process,
			 const struct process *driver)
{
	struct inner_program *program = find_program(model, process, driver);
	const uint64_t peak_bytes = process->exit_info.peak_rss_bytes;
	const uint64_t cpu_ns = process_cost(process, COUNTER_CPU_NS);

	if (program && peak_bytes <= program->peak_rss_bytes && cpu_ns >= program->least_cpu_ns)
		return 0;
	if (program) {
		program->peak_rss_bytes = MAX(program->peak_rss_bytes, peak_bytes);
		program->least_cpu_ns = MIN(program->least_cpu_ns, cpu_ns);
	}
	if (program || model->inner_programs.count == INNER_PROGRAM_LIMIT)
		return 1;
	const struct inner_program first = { text_ref(process->image->name),
					     text_ref(driver->image->name), peak_bytes, cpu_ns };

	return vector_push(&model->inner_programs, first) < 0 ? -ENOMEM : 1;
}

/* Notes that the process's cost will count as the driver's. */
static void note_moved_cost(struct model *model, const struct process *process,
			    const struct process *driver)
{
	struct inner_program *program = find_program(model, process, driver);

	program->processes++;
	program->execs += process->execs;
	program->cpu_ns = saturating_add(program->cpu_ns, process_cost(process, COUNTER_CPU_NS));
	program->runqueue_ns =
		saturating_add(program->runqueue_ns, process_cost(process, COUNTER_RUNQUEUE_NS));
}

static int merge_into_driver(struct model *model, struct process *process)
{
	note_moved_cost(model, process, process->parent);
	process->flags |= PROCESS_MARKED;
	process->parent->flags |= PROCESS_TOOK_INNER;
	return take_over_cost(model, process->parent, process);
}

static bool has_succeeded_plainly(const struct model *model, const struct process *process)
{
	return has_ended_plainly(model, process) && !process->detail &&
	       !process->exit_info.wait_status && !process->exit_info.flags;
}

/* The parent must still run the program that started the process. */
static bool is_mergeable(const struct model *model, const struct process *process)
{
	return process->parent && process->parent->image &&
	       has_ended_plainly(model, process->parent) && has_succeeded_plainly(model, process) &&
	       !process->children && process->parent->image->start_ns <= process->id.start_ns &&
	       model->options.merging.may_merge(model, process);
}

/* Sets PROCESS_CHECKED on those that could be merged, and takes them from their parents' counts. */
static int choose_candidates(struct model *model, size_t first)
{
	for (size_t at = first; at < model->processes.count; at++) {
		struct process *process = model_visit(model, at);

		if (!(process->flags & PROCESS_INNER) || !is_mergeable(model, process))
			continue;
		const int stays = sets_a_record(model, process, process->parent);

		if (stays < 0)
			return stays;
		if (!stays) {
			process->flags |= PROCESS_CHECKED;
			process->parent->children--;
		}
	}
	return 0;
}

/*
 * A driver takes all of its children or none. One that kept only some would be taken for another
 * kind of step, such as a cache's hit.
 */
static int merge_or_keep(struct model *model, struct process *process)
{
	const bool is_candidate = process->parent && (process->flags & PROCESS_CHECKED);

	process->flags &= ~(uint32_t)PROCESS_CHECKED;
	if (is_candidate && !process->parent->children)
		return merge_into_driver(model, process);
	if (is_candidate)
		process->parent->children++;
	return store_copied_args(model, process);
}

/*
 * Returns whether the shell did nothing but start the driver, and both have succeeded. A driver
 * with copied arguments is itself a shell, such as libtool, and stays.
 */
static bool has_only_started(const struct model *model, const struct process *shell,
			     const struct process *driver)
{
	return shell && shell->children == 1 && (shell->flags & PROCESS_OWN_IMAGE) &&
	       shell->execs == 1 && driver->execs == 1 && !(driver->flags & PROCESS_ARGS_COPIED) &&
	       has_succeeded_plainly(model, shell) && is_mergeable(model, driver) &&
	       model->options.merging.is_plain_shell(model, shell, driver);
}

/* A step is known by its first process, so the shell stays, and takes the driver's image. */
static int merge_with_shell(struct model *model, struct process *driver)
{
	struct process *shell = driver->parent;
	const int stays =
		has_only_started(model, shell, driver) ? sets_a_record(model, shell, driver) : 1;

	if (stays)
		return MIN(stays, 0);
	struct image *image = driver->image;

	note_moved_cost(model, shell, driver);
	driver->image = shell->image;
	driver->flags |= PROCESS_MARKED;
	shell->image = image;
	shell->flags &= ~(uint32_t)PROCESS_ARGS_COPIED;
	shell->children = 0;
	shell->exit_info.peak_rss_bytes = driver->exit_info.peak_rss_bytes;
	return take_over_cost(model, shell, driver);
}

static int merge_drivers_with_shells(struct model *model, size_t first)
{
	int result = 0;

	for (size_t at = first; result == 0 && at < model->processes.count; at++) {
		struct process *process = model->processes.items[at];

		if ((process->flags & (PROCESS_TOOK_INNER | PROCESS_INNER)) == PROCESS_TOOK_INNER)
			result = merge_with_shell(model, process);
		process->flags &= ~(uint32_t)PROCESS_TOOK_INNER;
	}
	return result;
}

/* Stores the copied arguments of the processes in that range, which no later pass visits. */
static int keep_processes(struct model *model, size_t first, size_t end)
{
	for (size_t at = first; at < end; at++) {
		struct process *process = model->processes.items[at];

		if ((process->flags & PROCESS_ARGS_COPIED) && store_copied_args(model, process) < 0)
			return -ENOMEM;
	}
	return 0;
}

int merge_inner_processes(struct model *model)
{
	struct ingest *ingest = ingest_of(model);
	const size_t first = ingest->first_pending;
	const struct process *first_pending = NULL; /* the first that needs a second look */
	int result = choose_candidates(model, first);

	for (size_t at = first; result == 0 && at < model->processes.count; at++) {
		struct process *process = model->processes.items[at];
		const size_t born_since = model->processes.count - at;
		const bool may_merge_later =
			(process->flags & (PROCESS_INNER | PROCESS_CHECKED)) == PROCESS_INNER &&
			process->parent && !has_ended_plainly(model, process->parent) &&
			born_since < PENDING_LIMIT;
		const bool may_call_exec = (process->flags & PROCESS_OPEN) && !process->execs &&
					   born_since < DROP_BATCH_PROCESSES;

		if (!first_pending && (may_merge_later || may_call_exec))
			first_pending = process;
		if (!may_merge_later && (process->flags & PROCESS_INNER))
			result = merge_or_keep(model, process);
	}
	if (result == 0)
		result = merge_drivers_with_shells(model, first);
	free_marked_processes(model, first);
	ingest->first_pending = first_pending ? first_pending->index : model->processes.count;
	/* The more processes need a second look, the longer the next pass waits. */
	ingest->crowded_count = model->processes.count + DROP_BATCH_PROCESSES +
				(model->processes.count - ingest->first_pending) / 2;
	ingest->marks_inner = true;
	return result < 0 ? result : keep_processes(model, first, ingest->first_pending);
}

/* Keeps those that are still waiting to be merged when the events end. */
int keep_inner_processes(struct model *model)
{
	return keep_processes(model, ingest_of(model)->first_pending, model->processes.count);
}
