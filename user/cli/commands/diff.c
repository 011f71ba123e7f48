/* `ptally diff` compares two recordings. */
#include "view/diff/diff.h"

#include "cli/commands.h"
#include "cli/commands/report.h"
#include "cli/input.h"

enum {
	DEFAULT_TABLE_ROWS = 15
};

struct diff_options {
	int32_t by;
	int32_t metric;
	int32_t format;
	uint64_t top;
	const char *fail_above;
	bool is_absolute;
	struct input_options input;
};

/*
 * Parses digits with at most one decimal point, an optional "+" before and an optional "%" after.
 */
static bool parse_percent(const char *text, double *ret_percent)
{
	text = skip_spaces(text);
	text += *text == '+';
	const size_t length = strspn(text, "0123456789.");
	const char *rest = skip_spaces(text + length);
	char *end;

	*ret_percent = strtod(text, &end);
	return length && length < 20 && end == text + length &&
	       !*skip_spaces(rest + (*rest == '%'));
}

/*
 * Reads one of the two recordings into `side`. Its model is freed before the other is read, so
 * comparing takes little more memory than reading one.
 */
static int load_side(const char *path, const struct diff_options *options, struct diff_side *side,
		     struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	struct failure reason = { "" };

	side->grouping.rules = (struct group_rules){ .by = (enum group_by)options->by,
						     .metric = (enum metric)options->metric,
						     .is_relative = !options->is_absolute };
	int result = input_load(path, &options->input, grouping_model_options(&side->grouping),
				&model, failure);

	if (result < 0)
		return result;
	result = require_metric(model, side->grouping.rules.metric, &reason);
	if (result < 0)
		return fail(failure, result, "%s: %s", path, reason.text);
	if (options->by == GROUP_BY_TARGET && !(model->capture.flags & CAPTURE_ARGS))
		return fail(failure, -ENODATA,
			    "%s has no arguments to find targets in; record it without --no-args",
			    path);
	return diff_side_fill(side, model);
}

/* Prints whether the limit of --fail-above was exceeded, and returns the exit status for that. */
static int check_limit(const struct diff_view *view)
{
	CLEANUP(buffer_done) struct buffer message = { 0 };

	describe_limit_result(&message, view);
	if (!diff_is_comparable(view->diff)) {
		log_message("not comparable: %s", buffer_string(&message));
		return EXIT_NOT_COMPARABLE;
	}
	log_message("%s", buffer_string(&message));
	return diff_exceeds(view->diff, view->limit_percent) ? EXIT_REGRESSED : 0;
}

static int compare(char *const *paths, const struct diff_options *options, double limit_percent,
		   struct failure *failure)
{
	CLEANUP(diff_done) struct diff diff = { 0 };
	struct diff_view view = { &diff, options->top, options->fail_above != NULL, limit_percent };
	const struct output output = output_for(stdout);
	const enum format format = (enum format)options->format;
	int result = load_side(paths[0], options, &diff.old, failure);

	if (view.top == UINT64_MAX && (format == FORMAT_TABLE || format == FORMAT_MARKDOWN))
		view.top = DEFAULT_TABLE_ROWS;
	if (result == 0)
		result = load_side(paths[1], options, &diff.new, failure);
	if (result == 0)
		result = diff_finish(&diff);
	if (result == 0)
		result = render_diff(&output, format, &view);
	const int status = finish_command(result, failure);

	return status || !view.has_limit ? status : check_limit(&view);
}

static int diff_main(void *values, const struct operands *operands, struct failure *failure)
{
	const struct diff_options *options = values;
	double limit_percent = 0;

	if (check_input_options(&diff_command, &options->input) != 0)
		return EXIT_USAGE;
	if (operands->count != 2)
		return usage_error(&diff_command, "give two recordings, the old and then the new");
	if (!strcmp(operands->items[0], "-") && !strcmp(operands->items[1], "-"))
		return usage_error(&diff_command,
				   "only one recording can come from standard input");
	if (options->fail_above && !parse_percent(options->fail_above, &limit_percent))
		return usage_error(&diff_command,
				   "--fail-above takes a percentage, such as 5 or 2.5%%, not '%s'",
				   options->fail_above);
	return compare(operands->items, options, limit_percent, failure);
}

static const struct option_spec specs[] = {
	{ "by", 0, OPTION_CHOICE, offsetof(struct diff_options, by), "KEY",
	  .help = "what makes a group (program)", .choices = group_by_names },
	{ "metric", 0, OPTION_METRIC, offsetof(struct diff_options, metric), "METRIC",
	  .help = "the cost to compare (cpu)" },
	{ "fail-above", 0, OPTION_TEXT, offsetof(struct diff_options, fail_above), "PERCENT",
	  .help = "exit with 3 if the metric's total grew by more, 4 if a build is not whole" },
	{ "top", 0, OPTION_COUNT, offsetof(struct diff_options, top), "N",
	  .help = "only the N largest changes (15; all in JSON and CSV)" },
	{ "absolute", 0, OPTION_FLAG, offsetof(struct diff_options, is_absolute),
	  .help = "match whole paths, even if the builds' directories differ" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct diff_options, format), "FORMAT",
	  .help = "how to print it", .choices = report_formats },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two recordings, and fail CI when a build gets slower",
	.operands = "OLD NEW",
	.description =
		"Shows what grew, shrank, appeared and vanished, largest change first, also between "
		"builds made in different directories. The total of wall is the elapsed time, and "
		"that of rss the tree's peak.",
	.examples =
		(const char *const[]){
			"ptally diff --by target build.ptally build.ptally",
			"ptally diff --fail-above 5 --format markdown build.ptally build.ptally",
			NULL },
	.groups = { { specs }, { input_specs, offsetof(struct diff_options, input) } },
	.defaults = &(const struct diff_options){ .metric = METRIC_CPU, .top = UINT64_MAX },
	.values_bytes = sizeof(struct diff_options),
	.main = diff_main,
};
