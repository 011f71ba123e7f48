#include "analysis/build/jobs.h"

#include "analysis/build/args_summary.h"

/* This sums up the descendants of one process. Processes are given by index. */
struct descendants {
	uint64_t children_ns;	/* the sum of its children's lifetimes */
	uint32_t longest_child; /* 0 if it has none */
	bool runs_jobs; /* it is the command, a build tool or a step, or an ancestor of one */
};

static bool is_longer(const struct path_link *a, const struct path_link *b)
{
	if (path_link_ns(a) != path_link_ns(b))
		return path_link_ns(a) > path_link_ns(b);
	return a->start_ns < b->start_ns;
}

void rank_link(struct path_link link, struct path_link *best, size_t *count, size_t limit)
{
	size_t at = *count;

	for (; at && is_longer(&link, &best[at - 1]); at--)
		if (at < limit)
			best[at] = best[at - 1];
	if (at < limit)
		best[at] = link;
	*count = MIN(*count + 1, limit);
}

static struct path_link life_of(const struct model *model, const struct process *process)
{
	const uint64_t start_ns = MAX(process->id.start_ns, model_start_ns(model));
	const uint64_t end_ns = process->exit_info.end_ns ?: model_end_ns(model);

	return (struct path_link){ process, start_ns, MAX(start_ns, end_ns) };
}

static uint64_t life_ns(const struct model *model, size_t index)
{
	const struct path_link life = life_of(model, model->processes.items[index]);

	return path_link_ns(&life);
}

static void gather_children(const struct steps *steps, const struct process *root,
			    struct descendants *descendants)
{
	const struct model *model = steps->model;

	for (size_t at = model->processes.count; at-- > 0;) {
		const struct step *step = step_at(steps, at);
		const struct process *process = model->processes.items[at];

		if (step && step->head != process)
			continue;
		descendants[at].runs_jobs |=
			step || process == root || (process->children && is_build_tool(process));
		if (!older_parent(process))
			continue;
		struct descendants *parent = &descendants[process->parent->index];

		parent->runs_jobs |= descendants[at].runs_jobs;
		parent->children_ns = saturating_add(parent->children_ns, life_ns(model, at));
		if (!parent->longest_child ||
		    life_ns(model, at) > life_ns(model, parent->longest_child))
			parent->longest_child = (uint32_t)at;
	}
}

/*
 * Returns whether the process is one piece of the build's work, and does not merely run other
 * pieces.
 */
static bool is_job(const struct steps *steps, const struct process *root,
		   const struct descendants *descendants, const struct process *process)
{
	const struct process *parent = older_parent(process);
	const struct descendants *own = &descendants[process->index];

	if (!parent || !descendants[parent->index].runs_jobs || is_probe(steps, process))
		return false;
	/* Without a command there is no build, except where a build tool runs. */
	if (!root && !is_build_tool(parent))
		return false;
	/* A daemon that outlives the command did not delay it. */
	if (root && root->exit_info.end_ns && !process->exit_info.end_ns)
		return false;
	/* A generator may run a compiler briefly, and still do most of the work itself. */
	return !own->runs_jobs || (!is_build_tool(process) &&
				   own->children_ns < life_ns(steps->model, process->index) / 2);
}

/*
 * Returns the process to name the job after. `sh -c` says little, so it gives way to the command
 * that took most of its time.
 */
static const struct process *naming_process(const struct model *model,
					    const struct descendants *descendants,
					    const struct process *job)
{
	const uint64_t half_ns = life_ns(model, job->index) / 2;

	while (descendants[job->index].longest_child &&
	       life_ns(model, descendants[job->index].longest_child) > half_ns &&
	       (!(job->flags & PROCESS_OWN_IMAGE) || (tool_role(process_name(job)) == ROLE_SHELL &&
						      !script_of_image(job->image).name.data)))
		job = model->processes.items[descendants[job->index].longest_child];
	return job;
}

int longest_jobs_find(const struct steps *steps, const struct process *root,
		      struct longest_jobs *longest)
{
	const struct model *model = steps->model;
	CLEANUP_FREE struct descendants *descendants =
		calloc(model->processes.count + 1, sizeof(*descendants));

	longest->count = 0;
	if (!descendants)
		return -ENOMEM;
	gather_children(steps, root, descendants);
	VECTOR_FOR_EACH(step, &steps->all) {
		const struct path_link link = { step->head, step_start_ns(steps, step),
						step_end_ns(steps, step) };

		rank_link(link, longest->links, &longest->count, LONGEST_LIMIT);
	}
	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model->processes.items[at];

		if (step_at(steps, at) || !is_job(steps, root, descendants, process))
			continue;
		struct path_link link = life_of(model, process);

		link.process = naming_process(model, descendants, process);
		rank_link(link, longest->links, &longest->count, LONGEST_LIMIT);
	}
	return 0;
}
