/* `ptally diff` compares a recording with its baselines. */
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
	const char *fail_group_above;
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
 * Reads one of the recordings into `side`. Its model is freed before the next is read, so
 * comparing takes little more memory than reading one.
 */
static int load_side(const char *path, const struct diff_options *options, struct diff_side *side,
		     struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	struct failure reason = { "" };

	side->path = path;
	int result = input_load(path, &options->input, diff_model_options(side), &model, failure);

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

/* Prints whether a limit was exceeded, and returns the exit status for that. */
static int check_limits(const struct diff_view *view)
{
	CLEANUP(buffer_done) struct buffer message = { 0 };
	const enum verdict verdict = verdict_of(view);

	describe_verdict(&message, view);
	log_message("%s%s", verdict == VERDICT_NOT_COMPARABLE ? "not comparable: " : "",
		    buffer_string(&message));
	if (verdict == VERDICT_NOT_COMPARABLE)
		return EXIT_NOT_COMPARABLE;
	return verdict == VERDICT_FAILED ? EXIT_REGRESSED : 0;
}

/* Says on standard error how the builds differ in kind, since CSV has no place for that. */
static void warn_of_differences(const struct diff *diff)
{
	for (enum condition condition = 0; condition < CONDITION_COUNT; condition++) {
		CLEANUP(buffer_done) struct buffer text = { 0 };

		if (describe_difference(&text, diff, condition))
			log_warning("%s", buffer_string(&text));
	}
}

static int compare(const struct operands *paths, const struct diff_options *options,
		   struct diff_view view, struct failure *failure)
{
	CLEANUP(diff_done) struct diff diff = { 0 };
	const struct output output = output_for(stdout);
	const enum format format = (enum format)options->format;
	const struct group_rules rules = { .by = (enum group_by)options->by,
					   .metric = (enum metric)options->metric,
					   .is_relative = !options->is_absolute };
	int result = diff_init(&diff, rules, paths->count - 1);

	view.diff = &diff;
	if (view.top == UINT64_MAX && (format == FORMAT_TABLE || format == FORMAT_MARKDOWN))
		view.top = DEFAULT_TABLE_ROWS;
	for (size_t at = 0; result == 0 && at < paths->count; at++)
		result = load_side(paths->items[at], options, &diff.sides[at], failure);
	if (result == 0)
		result = diff_finish(&diff);
	if (result == 0)
		result = render_diff(&output, format, &view);
	if (result == 0 && format == FORMAT_CSV)
		warn_of_differences(&diff);
	const int status = finish_command(result, failure);

	return status || !has_limit(&view) ? status : check_limits(&view);
}

/* Returns 0, or EXIT_USAGE after printing an error. `text` is NULL if the option was not given. */
static int parse_limit(const char *option, const char *text, struct growth_limit *limit)
{
	limit->is_set = text != NULL;
	if (!text || parse_percent(text, &limit->percent))
		return 0;
	return usage_error(&diff_command, "%s takes a percentage, such as 5 or 2.5%%, not '%s'",
			   option, text);
}

static int diff_main(void *values, const struct operands *operands, struct failure *failure)
{
	const struct diff_options *options = values;
	struct diff_view view = { .top = options->top };
	size_t piped = 0;

	if (check_input_options(&diff_command, &options->input) != 0)
		return EXIT_USAGE;
	if (operands->count < 2)
		return usage_error(
			&diff_command,
			"give two recordings or more: the baselines, and then the new one");
	for (size_t at = 0; at < operands->count; at++)
		piped += !strcmp(operands->items[at], "-");
	if (piped > 1)
		return usage_error(&diff_command,
				   "only one recording can come from standard input");
	if (parse_limit("--fail-above", options->fail_above, &view.total_limit) != 0 ||
	    parse_limit("--fail-group-above", options->fail_group_above, &view.group_limit) != 0)
		return EXIT_USAGE;
	return compare(operands, options, view, failure);
}

static const struct option_spec specs[] = {
	{ "by", 0, OPTION_CHOICE, offsetof(struct diff_options, by), "KEY",
	  .help = "what makes a group (program)", .choices = group_by_names },
	{ "metric", 0, OPTION_METRIC, offsetof(struct diff_options, metric), "METRIC",
	  .help = "the cost to compare (cpu)" },
	{ "fail-above", 0, OPTION_TEXT, offsetof(struct diff_options, fail_above), "PERCENT",
	  .help = "exit with 3 if the metric's total grew by more, 4 if a build is not whole" },
	{ "fail-group-above", 0, OPTION_TEXT, offsetof(struct diff_options, fail_group_above),
	  "PERCENT", .help = "likewise if any one group grew by more; see --by" },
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
	.summary = "compare recordings, and fail CI when a build gets slower",
	.operands = "BASELINE... NEW",
	.description =
		"Shows what grew, shrank, appeared and vanished, largest change first, also between "
		"builds made in different directories. With several baselines it compares with their "
		"median, and counts a change only if it is larger than their spread. The total of wall "
		"is the elapsed time, and that of rss the footprint.",
	.examples =
		(const char *const[]){
			"ptally diff --by target build.ptally build.ptally",
			"ptally diff --fail-above 5 --format markdown build.ptally build.ptally",
			"ptally diff --by target --fail-group-above 100 build.ptally build.ptally build.ptally",
			NULL },
	.groups = { { specs }, { input_specs, offsetof(struct diff_options, input) } },
	.defaults = &(const struct diff_options){ .metric = METRIC_CPU, .top = UINT64_MAX },
	.values_bytes = sizeof(struct diff_options),
	.main = diff_main,
};
