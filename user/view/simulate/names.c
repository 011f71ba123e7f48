/* This file finds the processes that a name on the command line stands for. */
#include "analysis/build/args_summary.h"
#include "base/paths.h"
#include "view/describe.h"
#include "view/report/report.h"
#include "view/simulate/simulate.h"

struct search {
	const struct graph *graph;
	struct bytes name;
	struct buffer text; /* scratch space */
};

/* Returns whether the name is the path, or its last components. */
static bool names_path(struct bytes name, struct bytes path)
{
	return bytes_end_with(path, name) &&
	       (path.length == name.length || path.data[path.length - name.length - 1] == '/');
}

/* A process goes by its program, by its target, or by both with a space between them. */
static bool names_process(const struct search *search, const struct process *process)
{
	const struct bytes program = program_label(process);
	const struct bytes target = target_of(search->graph->steps, process);
	const struct bytes name = search->name;

	if (name.length > program.length + 1 && bytes_start_with(name, program) &&
	    name.data[program.length] == ' ' &&
	    names_path(bytes_after(name, program.length + 1), target))
		return true;
	return bytes_equal(name, program) || bytes_equal(name, process_name(process)) ||
	       names_path(name, target);
}

/* Returns whether the name is that of the file which the process's command says that it makes. */
static bool names_output(struct search *search, const struct process *process)
{
	if (!has_own_command(process))
		return false;
	struct target target = target_of_image(process->image);

	if (target.kind == TARGET_SOURCE && target.detail.length)
		target.word = target.detail;
	else if (target.kind != TARGET_OUTPUT)
		return false;
	search->text.length = 0;
	target_resolve(&search->text, target, text_bytes(process->image->cwd));
	return names_path(search->name, buffer_bytes(&search->text));
}

static bool names_label(struct search *search, uint32_t node, bool is_brief)
{
	search->text.length = 0;
	describe_listed_step(&search->text, search->graph, &node, 1, 0, is_brief);
	return bytes_equal(search->name, buffer_bytes(&search->text));
}

/* A step goes by the names of its main process, by its printed labels, and by its id. */
static bool names_step(struct search *search, uint32_t node)
{
	const struct graph_node *step = &search->graph->nodes.items[node];

	return names_process(search, step->main_process) ||
	       names_path(search->name, node_target(search->graph, step)) ||
	       names_label(search, node, true) || names_label(search, node, false) ||
	       bytes_is(search->name, format_process_id(step->process->id).text);
}

static bool is_in_step(const struct graph *graph, size_t process)
{
	const uint32_t node = graph->of_process[process];

	return node != NO_INDEX && graph->nodes.items[node].kind == NODE_STEP;
}

/* Marks the first process of each step that has the name, and of each command that makes that file.
 */
static void mark_heads(struct search *search, bool *is_named)
{
	const struct graph *graph = search->graph;

	for (uint32_t at = 0; at < graph->nodes.count; at++)
		if (graph->nodes.items[at].kind == NODE_STEP && names_step(search, at))
			is_named[graph->nodes.items[at].process->index] = true;
	for (size_t at = 0; at < graph->model->processes.count; at++) {
		const struct process *process = graph->model->processes.items[at];
		const struct step *step = commanded_step_at(graph->steps, at);

		if (step && is_in_step(graph, at) && names_output(search, process))
			is_named[step->head->index] = true;
	}
}

int speed_up_named(const struct graph *graph, struct bytes name, double factor, double *factors)
{
	CLEANUP_FREE bool *is_named = calloc(graph->model->processes.count + 1, sizeof(*is_named));
	struct search search = { graph, name };
	int result = -ENOENT;

	if (!is_named)
		return -ENOMEM;
	mark_heads(&search, is_named);
	for (size_t at = 0; at < graph->model->processes.count; at++) {
		const struct process *process = graph->model->processes.items[at];
		const struct process *parent = older_parent(process);
		const uint32_t node = graph->of_process[at];

		if (!is_in_step(graph, at))
			continue;
		is_named[at] = is_named[at] || is_named[graph->nodes.items[node].process->index] ||
			       (parent && graph->of_process[parent->index] == node &&
				is_named[parent->index]) ||
			       names_process(&search, process);
		if (is_named[at]) {
			factors[at] *= factor;
			result = 0;
		}
	}
	if (search.text.failed)
		result = -ENOMEM;
	buffer_done(&search.text);
	return result;
}
