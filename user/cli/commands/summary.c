/* `ptally summary` adds up the cost of processes by group. */
#include "view/summary/summary.h"

#include "analysis/build/target.h"
#include "cli/commands.h"
#include "cli/merge.h"

struct summary_options {
	int32_t by;
	int32_t metric;
	int32_t sort;
	int32_t format;
	uint64_t top;
	bool is_relative;
	struct input_options input;
};

static struct model_options model_options_for_grouping(void *grouping)
{
	return grouping_model_options(grouping);
}

static int add_to_grouping(void *grouping, const struct model *model)
{
	return grouping_add(grouping, model);
}

/* If no process had a value to be grouped by, says what the likely reason is. */
static void explain_if_empty(const struct grouping *grouping)
{
	static const char *const reasons[GROUP_BY_COUNT] = {
		[GROUP_BY_SCRIPT] = "no interpreter was given a script, or --no-args hid it",
		[GROUP_BY_CONTAINER] = "no process was in a container",
		[GROUP_BY_POD] = "no process was in a pod",
		[GROUP_BY_NAMESPACE] = "no process was in a pod whose name is known",
		[GROUP_BY_UNIT] = "no process was in a systemd unit",
		[GROUP_BY_TARGET] = "no command named a source or output file, or --no-args hid it",
		[GROUP_BY_PHASE] = "there are no phases; begin each with 'ptally mark phase NAME'",
	};
	const char *reason = reasons[grouping->rules.by];
	const char *fallback_group =
		grouping->rules.by == GROUP_BY_TARGET ? NO_TARGET_NAME : "(none)";

	if (reason && grouping->groups.count == 1 &&
	    grouping_find(grouping, bytes_of(fallback_group)))
		log_message("%s", reason);
}

static int summarize(const struct operands *operands, const struct summary_options *options,
		     struct failure *failure)
{
	CLEANUP(sources_done) struct sources sources = { 0 };
	CLEANUP(grouping_done)
	struct grouping grouping = {
		.rules = { (enum group_by)options->by, (enum metric)options->metric,
			   options->is_relative,
			   .adds_early = operands->count == 1 || !options->input.keeps_going },
	};
	const struct merge merge = { grouping.rules.metric, model_options_for_grouping,
				     add_to_grouping, &grouping };
	const struct summary_view view = { &grouping, &sources, options->top };
	const struct output output = output_for(stdout);
	int result = merge_inputs(operands, &options->input, &merge, &sources, failure);

	if (result == 0)
		result = grouping_finish(&grouping);
	if (result < 0)
		return result;
	if (grouping.rejected_marks)
		log_warning("phase marks that contradict earlier ones were ignored (%s); 'ptally "
			    "history' says why",
			    format_count(grouping.rejected_marks).text);
	if (options->format == FORMAT_TABLE)
		explain_if_empty(&grouping);
	summary_sort(&grouping, (enum summary_column)options->sort);
	return render_summary(&output, (enum format)options->format, &view);
}

static int summary_main(void *values, const struct operands *operands, struct failure *failure)
{
	const struct summary_options *options = values;

	if (check_many_inputs(&summary_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	if (options->is_relative && options->by != GROUP_BY_DIR && options->by != GROUP_BY_TARGET)
		return usage_error(&summary_command, "--relative needs --by dir or --by target");
	return summarize(operands, options, failure);
}

static const struct option_spec specs[] = {
	{ "by", 0, OPTION_CHOICE, offsetof(struct summary_options, by), "KEY",
	  .help = "what makes a group (program)", .choices = group_by_names },
	{ "metric", 0, OPTION_METRIC, offsetof(struct summary_options, metric), "METRIC",
	  .help = "the cost to account for (cpu)" },
	{ "sort", 0, OPTION_CHOICE, offsetof(struct summary_options, sort), "COLUMN",
	  .help = "the order of the rows (sum)", .choices = summary_column_names },
	{ "top", 0, OPTION_COUNT, offsetof(struct summary_options, top), "N",
	  .help = "only the first N groups" },
	{ "relative", 0, OPTION_FLAG, offsetof(struct summary_options, is_relative),
	  .help = "give paths from each build's top directory, so that builds merge" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct summary_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command summary_command = {
	.name = "summary",
	.summary = "add up cost by program, script, user, container, pod or target",
	.operands = "FILE...",
	.description = "Groups the processes of any number of recordings, and prints each group's "
		       "count, percentiles and sum of its members' own cost.",
	.examples = (const char *const[]){ "ptally summary build.ptally",
					   "ptally summary --by target --top 10 build.ptally",
					   "ptally summary --metric rss --sort max build.ptally",
					   NULL },
	.groups = { { specs }, { input_specs, offsetof(struct summary_options, input) } },
	.defaults = &(const struct summary_options){ .metric = METRIC_CPU,
						     .sort = SUMMARY_SUM,
						     .top = UINT64_MAX },
	.values_bytes = sizeof(struct summary_options),
	.main = summary_main,
};
