/* Gives the steps real paths, and a target to each whose command names none. */
#include "analysis/build/args_summary.h"
#include "analysis/graph/internal.h"
#include "base/paths.h"

struct namer {
	const struct graph *graph;
	const struct file_log *log;
	struct steps *steps;
	bool *is_read_by_another; /* by file */
	uint32_t *writers;	  /* by file: how many steps wrote it */
	uint32_t *new_steps;	  /* by node: the index of the step that was added for it, plus 1 */
};

static void namer_done(struct namer *namer)
{
	free(namer->is_read_by_another);
	free(namer->writers);
	free(namer->new_steps);
}

static bool has_written(const struct graph *graph, uint32_t node, uint32_t file)
{
	FOR_EACH_INDEX(written, &graph->writes, node)
		if (*written == file)
			return true;
	return false;
}

/* Returns the one source that the step read and did not make itself, or NULL. */
static const struct text *only_source(const struct namer *namer, uint32_t node)
{
	const struct text *source = NULL;
	uint32_t tries = 0;

	FOR_EACH_INDEX(read, &namer->graph->reads, node) {
		const struct file_version *version = &namer->log->versions.items[*read];

		if (version->path == source || !is_compiled_source(text_bytes(version->path)))
			continue;
		/* A compiler's own temporary files look like sources too. There are only a few. */
		if (++tries > 8)
			return NULL;
		if (has_written(namer->graph, node, version->file))
			continue;
		if (source)
			return NULL;
		source = version->path;
	}
	return source;
}

/* Returns the file that the step left behind. Of several, it prefers one that another step
 * read, then one that no other step wrote, and then the last. */
static const struct text *main_output(const struct namer *namer, uint32_t node)
{
	const struct text *best = NULL;
	uint32_t best_rank = 0;

	FOR_EACH_INDEX(written, &namer->graph->writes, node) {
		const struct file *file = &namer->log->files.items[*written];
		const uint32_t kept = 2U * namer->is_read_by_another[*written] + !file->is_removed;
		const uint32_t rank = 2 * kept + (namer->writers[*written] == 1);

		if (kept && rank >= best_rank) {
			best = file->path;
			best_rank = rank;
		}
	}
	return best;
}

/* Returns the program or script of a step that wrote nothing, such as a test, if it is the build's
 * own. */
static const struct text *own_program(const struct namer *namer, uint32_t node)
{
	const struct process *process = namer->graph->nodes.items[node].main_process;
	const struct bytes script = script_of_image(process->image).name;
	const struct bytes name = script.data ? script : process_name(process);

	FOR_EACH_INDEX(read, &namer->graph->reads, node) {
		const struct text *path = namer->log->versions.items[*read].path;

		if (bytes_equal(bytes_base_name(text_bytes(path)), name) &&
		    !path_is_within(text_bytes(path), bytes_of("/usr")) &&
		    !path_is_within(text_bytes(path), bytes_of("/bin")))
			return path;
	}
	return NULL;
}

static int add_step(struct namer *namer, uint32_t at)
{
	const struct graph_node *node = &namer->graph->nodes.items[at];
	const bool is_configure = is_configuring(node->main_process);
	struct steps *steps = namer->steps;
	struct step step = { .head = node->process,
			     .last = node->process,
			     .target = is_configure ? NULL : only_source(namer, at),
			     .start_ns = node->start_ns,
			     .kind = TARGET_SOURCE,
			     .is_named_by_files = true };

	if (!step.target) {
		step.kind = TARGET_OUTPUT;
		step.target = is_configure ? NULL : main_output(namer, at);
		step.target = step.target ?: own_program(namer, at);
	}
	if (!step.target || !node->process->image)
		return 0;
	namer->new_steps[at] = (uint32_t)steps->all.count + 1;
	return vector_push(&steps->all, step);
}

/* Returns the file that a command meant, whose path may have led through symbolic links. */
static const struct text *real_path(const struct namer *namer, const struct step *step,
				    uint32_t node)
{
	const struct bytes name = bytes_base_name(text_bytes(step->target));
	const struct node_lists *lists =
		step->kind == TARGET_SOURCE ? &namer->graph->reads : &namer->graph->writes;
	const struct text *same_named = NULL;

	FOR_EACH_INDEX(item, lists, node) {
		const struct text *path = step->kind == TARGET_SOURCE ?
						  namer->log->versions.items[*item].path :
						  namer->log->files.items[*item].path;

		if (bytes_equal(text_bytes(path), text_bytes(step->target)))
			return step->target;
		if (!same_named && bytes_equal(bytes_base_name(text_bytes(path)), name))
			same_named = path;
	}
	if (same_named || step->part != PART_NONE)
		return same_named ?: step->target;
	/* The source was itself a link, or the output was renamed. */
	return (step->kind == TARGET_SOURCE ? only_source(namer, node) : main_output(namer, node)) ?:
		       step->target;
}

int graph_name_steps(const struct graph *graph, struct steps *steps)
{
	const struct file_log *log = &graph->model->files;
	CLEANUP(namer_done)
	struct namer namer = { graph,
			       log,
			       steps,
			       calloc(log->files.count + 1, sizeof(bool)),
			       calloc(log->files.count + 1, sizeof(uint32_t)),
			       calloc(graph->nodes.count + 1, sizeof(uint32_t)) };

	if (!namer.is_read_by_another || !namer.writers || !namer.new_steps)
		return -ENOMEM;
	for (uint32_t at = 0; at < graph->nodes.count; at++)
		FOR_EACH_INDEX(file, &graph->writes, at)
			namer.writers[*file]++;
	VECTOR_FOR_EACH(edge, &graph->edges)
		namer.is_read_by_another[edge->file] |= edge->kind == EDGE_FILE;
	for (uint32_t at = 0; at < graph->nodes.count; at++) {
		const struct graph_node *node = &graph->nodes.items[at];
		const struct step *step = step_of(steps, node->main_process);

		if (node->kind != NODE_STEP)
			continue;
		if (step && step->kind != TARGET_PACKAGE)
			steps->all.items[step - steps->all.items].target =
				real_path(&namer, step, at);
		if (!step && add_step(&namer, at) < 0)
			return -ENOMEM;
	}
	for (size_t at = 0; at < graph->model->processes.count; at++) {
		const uint32_t node = graph->of_process[at];

		if (node != NO_INDEX && namer.new_steps[node] &&
		    steps->of_process[at] >= steps->all.count)
			steps->of_process[at] = namer.new_steps[node] - 1;
	}
	return 0;
}
