/* `ptally stacks` ranks chains of programs, such as make;sh;cc, by their cost. */
#include "view/stacks/stacks.h"

#include "cli/commands.h"
#include "cli/merge.h"

enum stack_format {
	STACKS_HUMAN,
	STACKS_FLAME,
	STACKS_JSON
};

enum {
	DEFAULT_TOP = 10
};

struct stacks_options {
	int32_t format;
	int32_t aggregation;
	int32_t metric;
	bool shows_all;
	bool splits_threads;
	bool merges_threads;
	const char *program;
	uint64_t top;
	struct input_options input;
};

static struct model_options model_options_for_trie(void *trie)
{
	return trie_model_options(&((const struct trie *)trie)->rules);
}

static int add_to_trie(void *trie, const struct model *model)
{
	return trie_add(trie, model, NULL);
}

static struct trie_rules rules_for(const struct stacks_options *options)
{
	struct trie_rules rules = {
		.metric = (enum metric)options->metric,
		.keeps_values = options->format != STACKS_FLAME || options->metric == METRIC_RSS,
	};

	if (options->splits_threads || options->merges_threads)
		rules.threads = options->splits_threads ? THREADS_EACH : THREADS_BY_NAME;
	return rules;
}

static int print_stacks(const struct operands *operands, const struct stacks_options *options,
			struct failure *failure)
{
	CLEANUP(sources_done) struct sources sources = { 0 };
	CLEANUP(trie_done) struct trie trie = { .rules = rules_for(options) };
	const struct merge merge = { trie.rules.metric, model_options_for_trie, add_to_trie,
				     &trie };
	const struct output output = output_for(stdout);
	const bool is_one_list = options->shows_all || options->program;
	const struct stacks_view view = {
		.trie = &trie,
		.sources = &sources,
		.program = options->program,
		.aggregation = (enum aggregation)options->aggregation,
		.top = is_one_list || options->top != UINT64_MAX ? options->top : DEFAULT_TOP,
		.is_one_list = is_one_list,
	};
	int result = merge_inputs(operands, &options->input, &merge, &sources, failure);

	if (result == 0)
		result = trie_finish(&trie);
	if (result < 0)
		return result;
	if (options->format == STACKS_HUMAN)
		return render_stacks_text(&output, &view);
	if (options->format == STACKS_JSON)
		return render_stacks_json(stdout, &view);
	if (!metric_is_summable(trie.rules.metric) && view.aggregation == AGGREGATE_TIME)
		log_warning("%s does not nest: each line is right alone, but a flame graph would "
			    "add them up",
			    metrics[trie.rules.metric].name);
	return render_stacks_folded(stdout, &view);
}

static int stacks_main(void *values, const struct operands *operands, struct failure *failure)
{
	const struct stacks_options *options = values;

	if (check_many_inputs(&stacks_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	if (options->splits_threads && options->merges_threads)
		return usage_error(&stacks_command,
				   "choose --per-thread-stacks or --aggregate-threads, not both");
	if ((options->splits_threads || options->merges_threads) && options->metric == METRIC_RSS)
		return usage_error(&stacks_command, "threads share their process's memory; choose "
						    "another --metric, or leave threads folded");
	if (options->format != STACKS_HUMAN && options->top != UINT64_MAX)
		return usage_error(&stacks_command,
				   "--top is for the human report; flame and json have every node");
	return print_stacks(operands, options, failure);
}

static const struct option_spec specs[] = {
	{ "all-stacks", 0, OPTION_FLAG, offsetof(struct stacks_options, shows_all),
	  .help = "every stack, not the top ones" },
	{ "stack-format", 0, OPTION_CHOICE, offsetof(struct stacks_options, format), "FORMAT",
	  .help = "a report, folded lines for flamegraph.pl, or the whole trie",
	  .choices = (const char *const[]){ "human", "flame", "json", NULL } },
	{ "aggregation-type", 0, OPTION_CHOICE, offsetof(struct stacks_options, aggregation),
	  "TYPE", .help = "weigh lines, and order all stacks, by own cost or by processes",
	  .choices = (const char *const[]){ "time", "count", NULL } },
	{ "metric", 0, OPTION_METRIC, offsetof(struct stacks_options, metric), "METRIC",
	  .help = "the cost to account for, or a reason for waiting (cpu)",
	  .allows_wait_reason = true },
	{ "per-thread-stacks", 0, OPTION_FLAG, offsetof(struct stacks_options, splits_threads),
	  .help = "add a frame for each thread" },
	{ "aggregate-threads", 0, OPTION_FLAG, offsetof(struct stacks_options, merges_threads),
	  .help = "add a frame for each thread name" },
	{ "program", 0, OPTION_TEXT, offsetof(struct stacks_options, program), "NAME",
	  .help = "every stack in which this program appears" },
	{ "top", 0, OPTION_COUNT, offsetof(struct stacks_options, top), "N",
	  .help = "how many stacks to show in each ranking (10)" },
	{ 0 },
};

const struct command stacks_command = {
	.name = "stacks",
	.summary = "show which chains of programs cost the most",
	.operands = "FILE...",
	.description =
		"Treats ancestry as a call stack (make;sh;gcc;cc1), merges any number of "
		"recordings, and ranks the stacks by the cost and the count of their leaves.",
	.examples =
		(const char *const[]){ "ptally stacks --top 3 build.ptally",
				       "ptally stacks --program cc1 build.ptally",
				       "ptally stacks --stack-format flame build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct stacks_options, input) } },
	.defaults = &(const struct stacks_options){ .metric = METRIC_CPU, .top = UINT64_MAX },
	.values_bytes = sizeof(struct stacks_options),
	.main = stacks_main,
};
