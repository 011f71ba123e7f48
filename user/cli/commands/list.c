/* `ptally list` prints a row for each process in a recording. */
#include "view/list/list.h"

#include "cli/commands.h"
#include "cli/input.h"
#include "view/row.h"

struct list_options {
	int32_t format;
	int32_t sort;
	uint64_t top;
	bool shows_threads;
	bool shows_segments;
	struct input_options input;
};

struct ranking {
	const struct model *model;
	enum metric metric;
};

static int largest_first(const void *left, const void *right, void *context)
{
	const struct ranking *ranking = context;
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;
	const uint64_t of_a = metric_read(ranking->model, a, ranking->metric).value;
	const uint64_t of_b = metric_read(ranking->model, b, ranking->metric).value;

	return COMPARE(of_b, of_a) ?: COMPARE(a->index, b->index);
}

static int print_list(const struct model *model, const struct list_options *options,
		      struct failure *failure)
{
	const size_t count = model->processes.count;
	CLEANUP_FREE const struct process **rows =
		calloc(count + 1, sizeof(const struct process *));
	struct ranking ranking = { model,
				   options->sort < 0 ? METRIC_CPU : (enum metric)options->sort };
	const struct output output = output_for(stdout);
	const struct listing listing = {
		.model = model,
		.rows = rows,
		.count = MIN(count, options->top),
		.featured = ranking.metric,
		.parts = (options->shows_threads ? ROW_THREADS : 0U) |
			 (options->shows_segments ? ROW_SEGMENTS : 0U),
	};
	const int result = rows ? require_metric(model, ranking.metric, failure) : -ENOMEM;

	if (result < 0)
		return result;
	for (size_t at = 0; at < count; at++)
		rows[at] = model->processes.items[at];
	if (options->sort >= 0 || options->top != UINT64_MAX)
		qsort_r(rows, count, sizeof(const struct process *), largest_first, &ranking);
	return render_list(&output, (enum format)options->format, &listing);
}

static int list_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	const struct list_options *options = values;

	if (check_one_input(&list_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	if (options->shows_segments && options->format != FORMAT_JSON)
		return usage_error(&list_command, "--segments needs --format json");
	if (options->shows_threads && options->format == FORMAT_CSV)
		return usage_error(&list_command, "--threads needs --format table or json");
	const struct model_options wanted = {
		.keep = MODEL_KEEP_ARGS | MODEL_KEEP_IMAGES |
			(options->format == FORMAT_TABLE ? MODEL_KEEP_FILES : 0U) |
			(options->shows_threads ? MODEL_KEEP_THREADS : 0U) |
			(options->shows_segments ? MODEL_KEEP_SEGMENTS : 0U),
	};
	const int result = input_load(operands->items[0], &options->input, wanted, &model, failure);

	return result < 0 ? result : print_list(model, options, failure);
}

static const struct option_spec specs[] = {
	{ "sort", 0, OPTION_METRIC, offsetof(struct list_options, sort), "METRIC",
	  .help = "largest first, not in order of birth" },
	{ "top", 0, OPTION_COUNT, offsetof(struct list_options, top), "N",
	  .help = "only the N largest, by CPU unless --sort says otherwise" },
	{ "threads", 0, OPTION_FLAG, offsetof(struct list_options, shows_threads),
	  .help = "add each thread's name and cost" },
	{ "segments", 0, OPTION_FLAG, offsetof(struct list_options, shows_segments),
	  .help = "add the cost in each image and cgroup (JSON)" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct list_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ 0 },
};

const struct command list_command = {
	.name = "list",
	.summary = "list every process with its own cost",
	.operands = "FILE",
	.description =
		"Prints a row for each process in a recording, with the cost of its own threads "
		"and none of its children's. JSON and CSV have every field.",
	.examples = (const char *const[]){ "ptally list --sort rss --top 10 build.ptally",
					   "ptally list --format csv build.ptally", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct list_options, input) } },
	.defaults = &(const struct list_options){ .sort = -1, .top = UINT64_MAX },
	.values_bytes = sizeof(struct list_options),
	.main = list_main,
};
