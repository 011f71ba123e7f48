/*
 * `ptally history` prints series of states and numbers over time. Its output calls them recorders.
 */
#include "view/history/history.h"

#include "cli/commands.h"
#include "cli/input.h"

enum {
	TABLE_PROCESSES = 25,
	MIN_STEPS = 100,
	MAX_STEPS = 100000
};

struct history_options {
	int32_t format;
	const char *root;
	struct text_list names;
	uint64_t capacity;
	uint64_t top;
	struct input_options input;
};

static int stop_at_first(void *context, const struct series *series)
{
	(void)context;
	(void)series;
	return 1;
}

/* Fails if a pattern given with --name matches no series. */
static int check_names(const struct history *history, struct failure *failure)
{
	const bool has_states = history->tree->model->capture.flags & CAPTURE_STATES;
	struct history one = *history;

	one.pattern_count = 1;
	for (size_t at = 0; at < history->pattern_count; at++) {
		const char *pattern = history->patterns[at];

		one.patterns = &pattern;
		const int result = history_visit(&one, (struct series_visitor){ stop_at_first });

		if (result < 0)
			return result;
		if (!result)
			return fail(failure, -ENOENT, "no recorder is named '%s'; %s", pattern,
				    !has_states && strstr(pattern, "/state") ?
					    "threads have states only in a capture with --states" :
					    "'ptally history' without --name shows them");
	}
	return 0;
}

/* Returns how many steps the timeline gets: one for each sample, but enough to fill a chart. */
static uint32_t count_steps(const struct model *model)
{
	const uint64_t samples =
		scale(model_end_ns(model) - model_start_ns(model), 1, model->capture.interval_ns);

	return (uint32_t)MIN(MAX(samples, (uint64_t)MIN_STEPS), (uint64_t)MAX_STEPS);
}

static int print_history(const struct subtree *tree, const struct history_options *options,
			 struct failure *failure)
{
	static int (*const renderers[])(const struct output *, const struct history *) = {
		render_history_table, render_history_json, render_history_csv,
		render_history_inspect
	};
	const bool is_overview = options->format == FORMAT_TABLE && !options->names.count;
	const uint64_t top = options->top ?: is_overview ? TABLE_PROCESSES : UINT64_MAX;
	CLEANUP_FREE bool *is_shown = history_choose_costliest(tree, top);
	CLEANUP(timeline_done) struct timeline timeline = { 0 };
	CLEANUP(marks_done) struct marks marks = { 0 };
	const struct output output = output_for(stdout);
	const struct history history = { .tree = tree,
					 .marks = &marks,
					 .timeline = &timeline,
					 .is_shown = is_shown,
					 .patterns = options->names.items,
					 .pattern_count = options->names.count,
					 .capacity = options->capacity };

	if (!is_shown || timeline_build(tree, count_steps(tree->model), &timeline) < 0 ||
	    marks_build(tree->model, subtree_is_whole(tree) ? NULL : tree, options->capacity,
			&marks) < 0)
		return -ENOMEM;
	const int result = check_names(&history, failure);

	return result < 0 ? result : renderers[options->format](&output, &history);
}

static int history_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	const struct history_options *options = values;
	const struct process *root = NULL;

	if (check_one_input(&history_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	if (!options->capacity)
		return usage_error(&history_command, "--capacity must be at least 1");
	int result = input_load(operands->items[0], &options->input,
				(struct model_options){ .keep = HISTORY_KEEP }, &model, failure);

	if (result == 0 && options->root)
		result = input_find_process(model, options->root, &root, failure);
	if (result == 0)
		result = subtree_build(model, root, &tree);
	if (result != 0)
		return result;
	/* If the wrapped command's tree is the only one, name the series after that command. */
	if (!root && tree.top_count == 1 &&
	    process_id_equal(tree.nodes.items->process->id, model->root))
		tree.root = tree.nodes.items->process;
	return print_history(&tree, options, failure);
}

static const struct option_spec specs[] = {
	{ "root", 0, OPTION_TEXT, offsetof(struct history_options, root), "ID",
	  .help = "only this process and its descendants: PID, or PID@START_NS" },
	{ "name", 0, OPTION_TEXTS, offsetof(struct history_options, names), "RECORDER",
	  .help = "only this recorder, or those that match a pattern such as '*/state'" },
	{ "capacity", 0, OPTION_COUNT, offsetof(struct history_options, capacity), "N",
	  .help = "keep the latest N entries of each recorder" },
	{ "top", 0, OPTION_COUNT, offsetof(struct history_options, top), "N",
	  .help = "only the N processes that used most CPU (25 in a table, otherwise all)" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct history_options, format), "FORMAT",
	  .help = "how to print it",
	  .choices = (const char *const[]){ "table", "json", "csv", "inspect", NULL } },
	{ 0 },
};

const struct command history_command = {
	.name = "history",
	.summary = "show what each process and thread was doing, and when",
	.operands = "FILE",
	.description =
		"Prints the recorders of a capture: your marks, the tree's CPU and memory, each "
		"process's lifecycle, CPU and RSS, and with --states each thread's scheduler states. "
		"A table of one recorder lists its entries too.",
	.examples =
		(const char *const[]){
			"ptally history build.ptally",
			"ptally history build.ptally --name '*/tree_rss' --format csv", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct history_options, input) } },
	.defaults = &(const struct history_options){ .capacity = UINT64_MAX },
	.values_bytes = sizeof(struct history_options),
	.main = history_main,
};
