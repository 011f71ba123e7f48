/* `ptally tree` prints who started whom, with the cost of each process and subtree. */
#include "view/tree/tree.h"

#include <inttypes.h>

#include "analysis/build/args_summary.h"
#include "cli/commands.h"
#include "cli/input.h"

struct tree_options {
	int32_t format;
	const char *root;
	struct instant at;
	uint64_t depth;
	bool is_unfolded;
	struct input_options input;
};

static struct label offset_of(const struct model *model, uint64_t time_ns)
{
	return format_duration(saturating_sub(time_ns, model->first_ns));
}

/*
 * Checks that the instant of --at is within the recording and within the life of the root. After
 * the root has ended, a sum would describe only its surviving descendants, which is not what was
 * asked for.
 */
static int check_instant(const struct model *model, const struct process *root, uint64_t time_ns,
			 struct failure *failure)
{
	if (root && root->exit_info.end_ns && time_ns >= root->exit_info.end_ns)
		return fail(failure, -ESRCH,
			    "the subtree of %s ended at %s (%" PRIu64
			    " ns on the boot clock); give an "
			    "earlier --at, or none for its account",
			    format_process_id(root->id).text,
			    offset_of(model, root->exit_info.end_ns).text, root->exit_info.end_ns);
	if (time_ns < model_start_ns(model) || time_ns > model_end_ns(model))
		return fail(failure, -ERANGE,
			    "--at is outside the recording, which covers %s to %s from %s",
			    offset_of(model, model_start_ns(model)).text,
			    offset_of(model, model_end_ns(model)).text,
			    format_wall_time(model_unix_ns(model, model->first_ns)).text);
	if (root && time_ns < root->id.start_ns)
		return fail(failure, -ESRCH, "%s was not born until %s; give a later --at",
			    format_process_id(root->id).text,
			    offset_of(model, root->id.start_ns).text);
	return 0;
}

/* Returns the wrapped command, or NULL if there is none or --include added other trees. */
static const struct process *default_root(const struct model *model)
{
	const struct process *command = model->root.pid ? model_find(model, model->root) : NULL;

	VECTOR_FOR_EACH(process, &model->processes)
		if (!(*process)->parent && *process != command)
			return NULL;
	return command;
}

static int print_tree(const struct model *model, const struct tree_options *options,
		      struct failure *failure)
{
	static int (*const renderers[])(const struct output *, const struct tree_view *) = {
		render_tree_table, render_tree_json, render_tree_csv
	};
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	const struct output output = output_for(stdout);
	struct tree_view view = { &tree, NULL, options->depth, !options->is_unfolded };
	const struct process *root = default_root(model);
	int result = options->root ? input_find_process(model, options->root, &root, failure) : 0;
	struct snapshot snapshot;

	if (result == 0 && options->at.kind != INSTANT_NONE) {
		snapshot = snapshot_at(model, model_resolve(model, options->at));
		view.snapshot = &snapshot;
		result = check_instant(model, root, snapshot.time_ns, failure);
	}
	if (result == 0)
		result = subtree_build(model, root, &tree);
	return result < 0 ? result : renderers[options->format](&output, &view);
}

static int tree_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	struct tree_options *options = values;

	if (check_one_input(&tree_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	const bool shows_only_sums = options->format == FORMAT_TABLE && !options->is_unfolded &&
				     !options->root && options->at.kind == INSTANT_NONE;
	const struct model_options wanted = {
		.keep = (options->format == FORMAT_TABLE ? MODEL_KEEP_ARGS | MODEL_KEEP_FILES :
							   0U) |
			(options->at.kind == INSTANT_NONE ? 0U :
							    MODEL_KEEP_SAMPLES | MODEL_KEEP_IMAGES),
		.args_truncation = options->is_unfolded ? (struct args_truncation){ 0 } :
							  args_summary_truncation(),
		.merging = shows_only_sums ? tree_table_merging() : (struct model_merging){ 0 },
		.is_read_at_end = true,
	};
	int result = input_focus(operands->items[0], &options->input, &options->at, failure);

	if (result == 0)
		result = input_load(operands->items[0], &options->input, wanted, &model, failure);
	return result != 0 ? result : print_tree(model, options, failure);
}

static const struct option_spec specs[] = {
	{ "root", 0, OPTION_TEXT, offsetof(struct tree_options, root), "ID",
	  .help = "only this process and its descendants: PID, or PID@START_NS" },
	{ "at", 0, OPTION_INSTANT, offsetof(struct tree_options, at), "TIME",
	  .help = "show CPU percent, RSS and I/O rates of those alive at that instant" },
	{ "depth", 0, OPTION_COUNT, offsetof(struct tree_options, depth), "N",
	  .help = "show N levels below the root; deeper ones still count" },
	{ "no-fold", 0, OPTION_FLAG, offsetof(struct tree_options, is_unfolded),
	  .help = "give each process a line, not each name" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct tree_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command tree_command = {
	.name = "tree",
	.summary = "show who started whom, with own and subtree cost",
	.operands = "FILE",
	.description =
		"Prints each process under the one that created it, whoever adopted it later, "
		"costliest first. Siblings of one name share a line.",
	.examples = (const char *const[]){ "ptally tree --depth 3 build.ptally",
					   "ptally tree --at 1.5s build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct tree_options, input) } },
	.defaults = &(const struct tree_options){ .depth = UINT64_MAX },
	.values_bytes = sizeof(struct tree_options),
	.main = tree_main,
};
