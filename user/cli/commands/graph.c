/* `ptally graph` prints the steps of a build, and what each one waited for. */
#include "view/graph/graph.h"

#include "analysis/build/args_summary.h"
#include "cli/build_input.h"
#include "cli/commands.h"

enum {
	DEFAULT_TABLE_ROWS = 20,
	FORMAT_DOT = FORMAT_CSV + 1
};

struct graph_options {
	int32_t format;
	uint64_t top;
	struct input_options input;
};

static int print_graph(const struct graph *graph, const struct graph_options *options)
{
	const struct output output = output_for(stdout);

	if (options->format == FORMAT_JSON)
		return render_graph_json(stdout, graph);
	if (options->format == FORMAT_DOT)
		return render_graph_dot(stdout, graph);
	if (options->format == FORMAT_CSV)
		return render_graph_csv(&output, graph, options->top);
	return render_graph_table(&output, graph,
				  options->top == UINT64_MAX ? DEFAULT_TABLE_ROWS : options->top,
				  options->top != UINT64_MAX);
}

static int graph_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(build_input_done) struct build_input build = { 0 };
	const struct graph_options *options = values;
	const struct model_options wanted = { .args_truncation = args_summary_truncation() };

	if (check_one_input(&graph_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	const int result =
		build_input_load(operands->items[0], &options->input, wanted, &build, failure);

	return result < 0 ? result : print_graph(&build.graph, options);
}

static const struct option_spec specs[] = {
	{ "top", 0, OPTION_COUNT, offsetof(struct graph_options, top), "N",
	  .help = "at most N steps in each table (20, no minor ones; all in CSV)" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct graph_options, format), "FORMAT",
	  .help = "how to print it",
	  .choices = (const char *const[]){ "table", "json", "csv", "dot", NULL } },
	{ 0 },
};

const struct command graph_command = {
	.name = "graph",
	.summary = "show a build's steps, what each waited for, and the critical path",
	.operands = "FILE",
	.description =
		"Prints the critical path, and how much longer each other step could take without "
		"lengthening it. JSON and DOT have every step and edge. Record the build with "
		"--files: without it, edges are found only where a job slot was free.",
	.examples = (const char *const[]){ "ptally graph build.ptally",
					   "ptally graph --format dot build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct graph_options, input) } },
	.defaults = &(const struct graph_options){ .top = UINT64_MAX },
	.values_bytes = sizeof(struct graph_options),
	.main = graph_main,
};
