/* `ptally waits` says what each process waited for, from a recording or as it happens. */
#include "view/waits/waits.h"

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/live.h"

#define DEFAULT_DURATION_NS (500 * NS_PER_MS)
#define LIVE_INTERVAL_NS (100 * NS_PER_MS)

enum {
	DEFAULT_TABLE_ROWS = 20
};

struct waits_options {
	int32_t format;
	const char *root;
	uint64_t top;
	bool by_thread;
	struct text_list pids;
	uint64_t duration_ns;
	bool has_states;
	struct input_options input;
};

static struct model_options wanted_for(const struct waits_options *options)
{
	return (struct model_options){
		.keep = MODEL_KEEP_ARGS | MODEL_KEEP_WAIT_TOTALS |
			(options->root ? MODEL_KEEP_WAIT_SPANS : MODEL_KEEP_JOB_WAIT_SPANS) |
			(options->by_thread ? MODEL_KEEP_THREADS : 0U),
	};
}

static int print_waits(const struct model *model, const struct waits_options *options,
		       struct failure *failure)
{
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	CLEANUP(wait_rows_done) struct wait_rows rows = { 0 };
	CLEANUP(wait_rows_done) struct wait_rows contention = { 0 };
	CLEANUP(wait_chains_done) struct wait_chains chains = { 0 };
	const struct output output = output_for(stdout);
	const bool has_default_top = options->top == UINT64_MAX && options->format == FORMAT_TABLE;
	const struct waits_view view = { .tree = &tree,
					 .rows = &rows,
					 .contention = &contention,
					 .chains = &chains,
					 .top = has_default_top ? DEFAULT_TABLE_ROWS : options->top,
					 .by_thread = options->by_thread,
					 .is_now = options->pids.count };
	const struct process *root = NULL;
	const int result =
		options->root ? input_find_process(model, options->root, &root, failure) : 0;

	if (result < 0)
		return result;
	if (model->capture.flags & CAPTURE_WAIT4_ONLY)
		return fail(
			failure, -ENODATA,
			"this has only what wait4 reported, and no waits; record it with privileges");
	if (!(model->capture.flags & CAPTURE_WAIT_REASONS))
		log_warning("the ptally that made this recording kept no reasons, so all sleep is "
			    "'other'; record it again");
	if (subtree_build(model, root, &tree) < 0 ||
	    wait_rows_build(&tree, options->by_thread, &rows) < 0 ||
	    contention_rows_build(&tree, &contention) < 0 ||
	    wait_chains_build(&tree, last_sampled_ns(model), &chains) < 0)
		return -ENOMEM;
	return render_waits(&output, (enum format)options->format, &view);
}

/* Captures the scope into the model for a moment. */
static int watch(const struct capture_options *options, uint64_t duration_ns, struct model *model,
		 struct failure *failure)
{
	CLEANUP(capture_freep) struct capture *capture = NULL;
	CLEANUP_CLOSE int stop_fd = open_stop_event(STDOUT_FILENO);
	int result = stop_fd < 0 ? stop_fd : capture_open(options, &capture, failure);

	if (result == 0)
		result = capture_start(capture, model_sink(model), failure);
	if (result == 0)
		result = live_loop_run(&(struct live_loop){ capture, stop_fd, -1, duration_ns },
				       failure);
	return result < 0 ? result : model_finish(model);
}

static int print_live_waits(const struct waits_options *options, struct failure *failure)
{
	struct capture_options capture = { .has_args = true,
					   .has_states = options->has_states,
					   .interval_ns = LIVE_INTERVAL_NS };
	struct model_options wanted = wanted_for(options);

	wanted.selection = input_selection(&options->input);
	CLEANUP(model_freep) struct model *model = model_new(&wanted);

	if (options->input.since.kind != INSTANT_NONE || options->input.until.kind != INSTANT_NONE)
		return usage_error(&waits_command,
				   "--since and --until are for a recording; give --duration");
	int result = model ? apply_pids(&waits_command, &options->pids, &capture.scope) : -ENOMEM;

	if (result == 0)
		result = watch(&capture, options->duration_ns ?: DEFAULT_DURATION_NS, model,
			       failure);
	if (result != 0)
		return result;
	warn_of_loss(model, NULL);
	return print_waits(model, options, failure);
}

static int waits_main(void *values, const struct operands *operands, struct failure *failure)
{
	CLEANUP(model_freep) struct model *model = NULL;
	const struct waits_options *options = values;

	if (options->pids.count && operands->count)
		return usage_error(&waits_command, "--pid watches a running process; for one in a "
						   "recording, give --root");
	if (options->pids.count)
		return print_live_waits(options, failure);
	if (!operands->count)
		return usage_error(&waits_command, "give a recording, or --pid PID");
	if (options->has_states || options->duration_ns)
		return usage_error(&waits_command,
				   "--states and --duration need --pid; a recording has its own");
	if (check_one_input(&waits_command, &options->input, operands) != 0)
		return EXIT_USAGE;
	const int result = input_load(operands->items[0], &options->input, wanted_for(options),
				      &model, failure);

	return result < 0 ? result : print_waits(model, options, failure);
}

static const struct option_spec specs[] = {
	{ "root", 0, OPTION_TEXT, offsetof(struct waits_options, root), "ID",
	  .help = "only this process and its descendants: PID or PID@START_NS" },
	{ "top", 0, OPTION_COUNT, offsetof(struct waits_options, top), "N",
	  .help = "only the N longest (20 in a table, else all)" },
	{ "threads", 0, OPTION_FLAG, offsetof(struct waits_options, by_thread),
	  .help = "rows for each thread, not each process" },
	{ "format", 0, OPTION_CHOICE, offsetof(struct waits_options, format), "FORMAT",
	  .help = "how to print it", .choices = row_formats },
	{ "pid", 0, OPTION_TEXTS, offsetof(struct waits_options, pids), "PID",
	  .help = "watch this running process and its descendants now; repeats" },
	{ "duration", 0, OPTION_DURATION, offsetof(struct waits_options, duration_ns), "TIME",
	  .help = "with --pid, watch for this long (500ms)" },
	{ "states", 0, OPTION_FLAG, offsetof(struct waits_options, has_states),
	  .help = "with --pid, trace every wait instead of sampling" },
	{ 0 },
};

const struct command waits_command = {
	.name = "waits",
	.summary = "say what each process waited for, and for whom",
	.operands = "FILE | --pid PID",
	.description =
		"Prints each process's waits by reason, with the object and the peer that held it "
		"or ended the wait. For a job that has not ended, it first follows who waits for "
		"whom. The recording may still be being written. --pid needs root, or CAP_BPF and "
		"CAP_PERFMON.",
	.examples = (const char *const[]){ "ptally waits build.ptally",
					   "ptally waits --top 5 --format json build.ptally",
					   "sudo ptally waits --pid $$", NULL },
	.groups = { { specs }, { input_specs, offsetof(struct waits_options, input) } },
	.defaults = &(const struct waits_options){ .top = UINT64_MAX },
	.values_bytes = sizeof(struct waits_options),
	.main = waits_main,
};
