/* `ptally top` checks its options here, and then runs the viewer in top_viewer.c. */
#include "base/clock.h"
#include "base/memory_limit.h"
#include "cli/commands.h"
#include "cli/top_viewer.h"

#define LIVE_HISTORY_NS (600 * NS_PER_S)

enum {
	LIVE_HISTORY_BYTES = 64 << 20,
	REPLAY_HISTORY_BYTES = 192 << 20,
};

struct top_options {
	struct viewer_options viewer;
	struct scope_options scope;
	struct tuning_options tuning;
	int32_t view;
	int32_t sort;
};

/* Checks the options for replaying a recording, and fills in their defaults. */
static int apply_replay(struct top_options *options)
{
	const struct tuning_options *tuning = &options->tuning;
	struct viewer_options *viewer = &options->viewer;

	move_containers_to_filter(&options->scope, &viewer->input);
	if (scope_is_given(&options->scope))
		return usage_error(&top_command, "give a scope or a recording, not both");
	if (tuning->has_states || tuning->has_files || tuning->has_network || tuning->omits_args ||
	    tuning->ring_bytes != TUNING_DEFAULT || tuning->max_tasks != TUNING_DEFAULT)
		return usage_error(
			&top_command,
			"--states, --files, --network, --no-args, --buffer-size and --max-tasks "
			"are for a live capture, not a recording");
	viewer->interval_ns = tuning->interval_ns;
	viewer->history_ns = viewer->history_ns ?: UINT64_MAX;
	return check_input_options(&top_command, &viewer->input) ?:
		       apply_redaction(&top_command, tuning->redact, &viewer->input.redactor);
}

static int prepare_replay(struct viewer_options *viewer, struct failure *failure)
{
	const int result = memory_limit_enforce(failure);

	if (result < 0)
		return result;
	/* With little memory, keep a shorter history rather than refuse the recording. */
	if (!viewer->history_bytes)
		viewer->history_bytes =
			MIN(memory_ceiling_bytes() / 2, (uint64_t)REPLAY_HISTORY_BYTES);
	return input_resolve_window(viewer->path, &viewer->input, failure);
}

/* Checks the options for a live capture, and fills in their defaults. */
static int apply_live(struct top_options *options, struct failure *failure)
{
	struct viewer_options *viewer = &options->viewer;
	const struct input_options *input = &viewer->input;

	if (input->keeps_going || input->since.kind != INSTANT_NONE ||
	    input->until.kind != INSTANT_NONE)
		return usage_error(&top_command, "--since, --until and -k need a recording");
	if (options->tuning.has_files)
		return usage_error(&top_command,
				   "--files is for a recording; use it with run or record");
	options->scope.is_all |= !scope_is_given(&options->scope);
	options->tuning.interval_ns = options->tuning.interval_ns ?: HOST_INTERVAL_NS;
	viewer->history_ns = viewer->history_ns ?: LIVE_HISTORY_NS;
	viewer->history_bytes = viewer->history_bytes ?: LIVE_HISTORY_BYTES;
	const int status = apply_tuning(&top_command, &options->tuning, &viewer->capture);

	return status != 0 ?
		       status :
		       apply_scope(&top_command, &options->scope, &viewer->capture.scope, failure);
}

static int top_main(void *values, const struct operands *operands, struct failure *failure)
{
	struct top_options *options = values;
	struct viewer_options *viewer = &options->viewer;

	if (operands->count > 1)
		return usage_error(&top_command,
				   "give one recording or store, or none to watch live");
	if (!viewer->iterations)
		return usage_error(&top_command, "--iterations must be at least 1");
	if (viewer->filter && strlen(viewer->filter) >= QUERY_BYTES)
		return usage_error(&top_command, "--filter takes %d bytes at most",
				   QUERY_BYTES - 1);
	viewer->path = operands->items[0];
	viewer->view = (enum view)options->view;
	viewer->sort = (enum sort)options->sort;
	viewer->is_batch |= !isatty(STDOUT_FILENO);
	int result = viewer->path ? apply_replay(options) : apply_live(options, failure);

	if (result == 0 && viewer->path)
		result = prepare_replay(viewer, failure);
	return result != 0 ? result : viewer_run(viewer, failure);
}

static const struct option_spec specs[] = {
	{ "batch", 'b', OPTION_FLAG, offsetof(struct top_options, viewer.is_batch),
	  .help = "print plain frames, as happens when the output is no terminal" },
	{ "iterations", 'n', OPTION_COUNT, offsetof(struct top_options, viewer.iterations), "N",
	  .help = "stop after N frames" },
	{ "view", 0, OPTION_CHOICE, offsetof(struct top_options, view), "VIEW",
	  .help = "what the rows are", .choices = view_names },
	{ "sort", 0, OPTION_CHOICE, offsetof(struct top_options, sort), "COLUMN",
	  .help = "their order", .choices = sort_names },
	{ "filter", 0, OPTION_TEXT, offsetof(struct top_options, viewer.filter), "TEXT",
	  .help = "only rows with this command, title, pid, user, pod or container, and their ancestors" },
	{ "top", 0, OPTION_COUNT, offsetof(struct top_options, viewer.row_limit), "N",
	  .help = "with --batch, print N rows of each frame" },
	{ "history", 0, OPTION_DURATION, offsetof(struct top_options, viewer.history_ns), "TIME",
	  .help = "how far back you can step (10m when live)" },
	{ "history-size", 0, OPTION_SIZE, offsetof(struct top_options, viewer.history_bytes),
	  "SIZE", .help = "the most memory that this may take (64M when live, else 192M)" },
	{ 0 },
};

const struct command top_command = {
	.name = "top",
	.summary = "watch a live process tree in which nothing is too brief to see",
	.operands = "[SCOPE | FILE]",
	.description =
		"Shows each process's own CPU and its subtree's, which includes the descendants that "
		"were born and died since the last refresh. Press ? for the keys. Watching needs "
		"root, or CAP_BPF and CAP_PERFMON, and the scope defaults to --all. Replaying a "
		"recording or a store directory needs no privileges.",
	.examples = (const char *const[]){ "sudo ptally top", "ptally top build.ptally",
					   "ptally top --batch --iterations 2 build.ptally", NULL },
	.groups = { { specs },
		    { scope_specs, offsetof(struct top_options, scope) },
		    { tuning_specs, offsetof(struct top_options, tuning) },
		    { input_specs, offsetof(struct top_options, viewer.input) } },
	.defaults = &(const struct top_options){ .viewer = { .iterations = UINT64_MAX,
							     .row_limit = UINT64_MAX },
						 .tuning = TUNING_WITH_INTERVAL(0),
						 .sort = SORT_TREE },
	.values_bytes = sizeof(struct top_options),
	.main = top_main,
};
