/* `ptally files` prints what each file of a build costs to change. */
#include "analysis/build/args_summary.h"
#include "cli/build_input.h"
#include "cli/commands.h"
#include "view/rebuilds/rebuilds.h"

enum {
	DEFAULT_TABLE_ROWS = 20
};

struct files_options {
	int32_t format;
	uint64_t top;
	bool has_all_files;
	struct input_options input;
};

static int files_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(build_input_done) struct build_input build = { 0 };
	CLEANUP(file_costs_done) struct file_costs costs = { 0 };
	const struct files_options *options = values;
	const struct model_options wanted = { .args_truncation = args_summary_truncation() };
	const struct output output = output_for(stdout);
	const bool is_cut = options->top == UINT64_MAX && options->format == FORMAT_TABLE;

	if (check_one_input(&files_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	int result = build_input_load(operands->items[0], &options->input, wanted, &build, failure);

	if (result == 0)
		result = require_files(operands->items[0], &build, failure);
	if (result == 0)
		result = file_costs_build(&build.graph, options->has_all_files, &costs);
	if (result < 0)
		return result;
	return render_file_costs(&output, (enum format)options->format, &costs,
				 is_cut ? DEFAULT_TABLE_ROWS : options->top);
}

static const struct option_spec specs[] = {
	{ "top", 0, OPTION_COUNT, offsetof(struct files_options, top), "N",
	  .help = "only the N costliest files (20; all in JSON and CSV)" },
	{ "all", 0, OPTION_FLAG, offsetof(struct files_options, has_all_files),
	  .help = "include system files and the inputs of configure" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct files_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command files_command = {
	.name = "files",
	.summary = "show what each header or source costs to change",
	.operands = "FILE",
	.description =
		"For each file of a build that was recorded with --files, counts the steps that read "
		"it and all that depend on those, and adds up their CPU time.",
	.examples = (const char *const[]){ "ptally files --top 10 build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct files_options, input) } },
	.defaults = &(const struct files_options){ .top = UINT64_MAX },
	.values_bytes = sizeof(struct files_options),
	.main = files_main,
};
