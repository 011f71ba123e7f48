/* `ptally why` explains why the steps of a build ran again. */
#include "cli/build_input.h"
#include "cli/commands.h"
#include "view/rebuilds/rebuilds.h"

enum {
	DEFAULT_TABLE_ROWS = 10
};

struct why_options {
	int32_t format;
	uint64_t top;
	struct input_options input;
};

static int load(const char *path, const struct why_options *options, struct build_input *build,
		struct failure *failure)
{
	const int result = build_input_load(path, &options->input, (struct model_options){ 0 },
					    build, failure);

	if (result < 0)
		return result;
	if (build->graph.has_files && !(build->model->capture.flags & CAPTURE_ARGS))
		return fail(failure, -ENODATA,
			    "%s has no commands to compare; record it without --no-args", path);
	return require_files(path, build, failure);
}

static int why_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(build_input_done) struct build_input old = { 0 };
	CLEANUP(build_input_done) struct build_input new = { 0 };
	CLEANUP(why_done) struct why why = { 0 };
	const struct why_options *options = values;
	const struct output output = output_for(stdout);
	const bool is_cut = options->top == UINT64_MAX && options->format == FORMAT_TABLE;

	if (check_input_options(&why_command, &options->input) != 0)
		return EXIT_USAGE;
	if (operands->count != 2)
		return usage_error(&why_command, "give two recordings: the old build, and the new");
	if (!strcmp(operands->items[0], "-") && !strcmp(operands->items[1], "-"))
		return usage_error(&why_command, "only one recording can come from standard input");
	int result = load(operands->items[0], options, &old, failure);

	if (result == 0)
		result = load(operands->items[1], options, &new, failure);
	if (result == 0)
		result = why_build(&old.graph, &new.graph, &why);
	if (result != 0)
		return result;
	if (old.model->capture.unix_ns > new.model->capture.unix_ns)
		log_warning("%s was recorded after %s; the old build goes first",
			    operands->items[0], operands->items[1]);
	else if (why.reruns.count && why.by_reason[RERUN_NEW].steps == why.reruns.count)
		log_warning("no step is in both; %s should be a full build in the same directory",
			    operands->items[0]);
	return render_why(&output, (enum format)options->format, &why,
			  is_cut ? DEFAULT_TABLE_ROWS : options->top);
}

static const struct option_spec specs[] = {
	{ "top", 0, OPTION_COUNT, offsetof(struct why_options, top), "N",
	  .help = "at most N rows in each table (10; all in CSV)" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct why_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command why_command = {
	.name = "why",
	.summary = "show why a build's steps ran again",
	.operands = "OLD NEW",
	.description =
		"Compares two builds of one directory, both recorded with --files. Names the files and "
		"arguments at the root of all that ran in NEW, and the steps that ran although nothing "
		"had changed. JSON and CSV have the reason of every step.",
	.examples = (const char *const[]){ "ptally why build.ptally build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct why_options, input) } },
	.defaults = &(const struct why_options){ .top = UINT64_MAX },
	.values_bytes = sizeof(struct why_options),
	.main = why_main,
};
