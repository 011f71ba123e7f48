/*
 * Follows what happens to containers: their starts and exits, their cgroups' figures, and what
 * their runtime spent to start them. A container runs from when it gets its first process until it
 * has none.
 */
#include "model/internal.h"

bool image_is_runtime(const struct image *image)
{
	const struct bytes name = image_name(image);

	return bytes_is(name, "runc") || bytes_is(name, "crun") || bytes_is(name, "youki");
}

/*
 * Notes the exit if it may be the one that gives the container its status. That is the exit of the
 * oldest process which is not the runtime's or, if the runtime never got that far, its failure.
 */
static void note_exit(struct model *model, struct container_run *run, const struct process *process)
{
	const bool is_runtime = image_is_runtime(process->image);

	if (run->exit_info.end_ns && !run->is_runtime_exit &&
	    (is_runtime || process->id.start_ns > run->main.start_ns))
		return;
	if (is_runtime && run->exit_info.wait_status && !process->exit_info.wait_status)
		return;
	text_release(&model->texts, run->program);
	run->program = text_ref(process->image ? process->image->name : NULL);
	run->main = process->id;
	run->exit_info = process->exit_info;
	run->is_runtime_exit = is_runtime;
}

static int leave_container(struct model *model, struct container *container,
			   const struct process *process)
{
	const bool has_exited = process->flags & PROCESS_EXITED;

	if (has_exited)
		note_exit(model, &container->run, process);
	if (--container->living || !has_exited || model->in_keyframe ||
	    process->cgroup->in_container != container)
		return 0;
	return NOTIFY(model, CHANGE_CONTAINER_EXITED, .time_ns = container->run.exit_info.end_ns,
		      .cgroup = process->cgroup);
}

static int enter_container(struct model *model, struct container *container,
			   const struct process *process, uint64_t time_ns)
{
	/* The processes that were running when the capture began come before its first sweep. */
	const bool is_start = !model->in_keyframe &&
			      (model->sweep_count || !(process->flags & PROCESS_PREEXISTING));

	if (container->living++)
		return 0;
	text_release(&model->texts, container->run.program);
	container->run =
		(struct container_run){ .start_ns = is_start ? time_ns : process->id.start_ns };
	return is_start ? NOTIFY(model, CHANGE_CONTAINER_STARTED, .time_ns = time_ns,
				 .cgroup = process->cgroup) :
			  0;
}

int move_to_container(struct model *model, struct process *process, struct container *container,
		      uint64_t time_ns)
{
	struct container *left = process->detail->container;
	const int result = left ? leave_container(model, left, process) : 0;

	process->detail->container = container;
	return result < 0 || !container ? result :
					  enter_container(model, container, process, time_ns);
}

int note_runtime_cost(struct model *model, struct process *process, const struct charge *charge)
{
	struct process_detail *detail = process->detail;

	if (!detail->runtime_cost)
		detail->runtime_cost =
			arena_alloc(&ingest_of(model)->memory, sizeof(*detail->runtime_cost));
	if (!detail->runtime_cost)
		return -ENOMEM;
	if (!detail->runtime_cost->name)
		detail->runtime_cost->name = text_ref(charge->image->name);
	counters_add(&detail->runtime_cost->cost, &charge->cost);
	return 0;
}

void free_runtime_cost(struct model *model, struct process_detail *detail)
{
	struct runtime_cost *cost = MOVE_POINTER(detail->runtime_cost);

	if (cost)
		text_release(&model->texts, cost->name);
	arena_give(&ingest_of(model)->memory, cost, sizeof(*cost));
}

struct container *model_find_container(const struct model *model, struct bytes id)
{
	return hash_set_find(&model->cgroups.containers, hash_bytes(id), container_has_id, &id);
}

void apply_cgroup_usage(struct model *model, const struct cgroup_usage_event *usage)
{
	struct container *container = model_find_container(model, usage->container_id);

	if (!container)
		return;
	uint64_t *values = container->figures.value;

	container->figures.known = usage->figures.known;
	for (size_t figure = 0; figure < FIGURE_COUNT; figure++)
		values[figure] = saturating_add(figure < FIGURE_FIRST_LEVEL ? values[figure] : 0,
						usage->figures.value[figure]);
}
