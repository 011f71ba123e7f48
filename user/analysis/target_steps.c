/* Which step each process belongs to. */
#include "analysis/gist.h"
#include "analysis/paths.h"

/* In `of_process`, beside the indexes of steps. */
#define OUTSIDE_STEPS UINT32_MAX
#define INSIDE_PROBE (UINT32_MAX - 1)

static bool may_start_step(const struct steps *steps, const struct process *process)
{
	const struct process *parent = elder_parent(process);

	if (!parent)
		return true;
	/* A child that never called exec only repeats its parent's command. */
	if (!(process->flags & (PROCESS_OWN_IMAGE | PROCESS_ADOPTED)) ||
	    steps->of_process[parent->index] == INSIDE_PROBE)
		return false;
	const struct step *outer = step_of(steps, parent);

	return !outer || outer->has_several_sources ||
	       !process_is_alive_at(outer->head, process->id.start_ns);
}

static int place_process(struct steps *steps, const struct process *process, struct buffer *path)
{
	const struct process *parent = elder_parent(process);
	const struct step *outer = parent ? step_of(steps, parent) : NULL;
	uint32_t *place = &steps->of_process[process->index];

	*place = parent ? steps->of_process[parent->index] : OUTSIDE_STEPS;
	if (!may_start_step(steps, process))
		return 0;
	const struct target target = target_of_image(process->image);

	if (target.kind == TARGET_PROBE && !outer)
		*place = INSIDE_PROBE;
	if (!target.word.length || (outer && target.kind == TARGET_OUTPUT))
		return 0;
	path->length = 0;
	target_resolve(path, target, text_bytes(process->image->cwd));
	const struct step step = {
		.head = process,
		.target = path->failed ? NULL : text_copy(&steps->targets, buffer_bytes(path)),
		.kind = target.kind,
		.has_several_sources = target.has_several_sources,
	};

	*place = (uint32_t)steps->all.count;
	return step.target ? vector_push(&steps->all, step) : -ENOMEM;
}

static int by_bytes(const void *left, const void *right)
{
	return bytes_compare(*(const struct bytes *)left, *(const struct bytes *)right);
}

/* In sorted order, what the first and the last decile share is shared by all between them. */
static struct bytes find_source_directory(const struct steps *steps)
{
	enum {
		SAMPLE_LIMIT = 512
	};
	struct bytes sample[SAMPLE_LIMIT];
	size_t count = 0;

	for (size_t at = 0; at < steps->all.count; at += steps->all.count / SAMPLE_LIMIT + 1) {
		struct bytes path = text_bytes(steps->all.items[at].target);

		if (steps->all.items[at].kind == TARGET_SOURCE && path_is_absolute(path)) {
			path.length -= bytes_base_name(path).length + 1;
			sample[count++] = path;
		}
	}
	if (!count)
		return bytes_of("");
	qsort(sample, count, sizeof(*sample), by_bytes);
	return path_common(sample[count / 10], sample[count - 1 - count / 10]);
}

int steps_build(const struct model *model, struct steps *steps)
{
	CLEANUP(buffer_done) struct buffer path = { 0 };
	const struct process *root = model->root.pid ? model_find(model, model->root) : NULL;

	*steps = (struct steps){
		.model = model,
		.of_process = calloc(model->processes.count + 1, sizeof(*steps->of_process)),
		.command_directory = text_bytes(root && root->image ? root->image->cwd : NULL),
	};
	int result = steps->of_process ? 0 : -ENOMEM;

	for (size_t at = 0; result == 0 && at < model->processes.count; at++)
		result = place_process(steps, model_visit(model, at), &path);
	steps->source_directory = find_source_directory(steps);
	return result;
}

int steps_share_targets(struct steps *steps)
{
	VECTOR_FOR_EACH(step, &steps->all) {
		const struct text *shared = text_intern(&steps->targets, text_bytes(step->target));

		if (!shared)
			return -ENOMEM;
		step->target = shared;
	}
	return 0;
}

void steps_done(struct steps *steps)
{
	vector_done(&steps->all);
	free(TAKE_POINTER(steps->of_process));
	text_pool_done(&steps->targets);
}

struct bytes step_label(const struct steps *steps, const struct step *step)
{
	if (!step)
		return (struct bytes){ 0 };
	const struct bytes path = text_bytes(step->target);
	const struct bytes bases[] = { steps->command_directory, steps->source_directory,
				       text_bytes(step->head->image->cwd) };

	for (size_t at = 0; at < ARRAY_SIZE(bases); at++)
		if (path_is_within(path, bases[at]))
			return path_relative(path, bases[at]);
	return path;
}

bool is_probe(const struct steps *steps, const struct process *process)
{
	return steps->of_process[process->index] == INSIDE_PROBE;
}

bool is_make(const struct process *process)
{
	return bytes_is(process_name(process), "make") || bytes_is(process_name(process), "gmake");
}

bool is_build_tool(const struct process *process)
{
	static const char *const names[] = { "make", "gmake", "ninja", "samu",	  "cargo",
					     "go",   "scons", "xargs", "parallel" };

	for (size_t at = 0; at < ARRAY_SIZE(names); at++)
		if (bytes_is(process_name(process), names[at]))
			return true;
	return false;
}
