#include "cli/top_viewer.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "recording/reader.h"
#include "top/frame_builder.h"
#include "top/player.h"
#include "top/terminal.h"

/*
 * This result stops the source of events, and is no failure. The frame builder returns it at
 * --until.
 */
#define STOPPED (-ECANCELED)

struct viewer {
	const struct viewer_options *options;
	struct failure *failure;
	struct frame_builder builder;
	struct screen screen;
	struct player player;
	struct canvas canvas;
	struct terminal *terminal; /* opened for the first frame that is shown */
	int stop_fd;
	/* The loop polls one of these two. With a file both are NULL; see on_frame(). */
	struct capture *capture;
	struct recording_reader *pipe;
	uint64_t frames; /* how many have counted towards --iterations */
	uint64_t drawn_frame;
	bool needs_drawing;
	bool has_printed_totals;
	int write_error;
};

/* Returns the node of the process that --pid names if that is the whole scope, or else NULL. */
static struct process_node *only_root_node(const struct viewer *viewer)
{
	const struct scope *scope = &viewer->options->capture.scope;

	if (scope->pid_count != 1 || scope->cgroup_count)
		return NULL;
	VECTOR_FOR_EACH(node, &viewer->screen.history->nodes)
		if ((*node)->id.pid == scope->pids[0] && !(*node)->parent)
			return *node;
	return NULL;
}

static int print_frame(struct viewer *viewer)
{
	struct screen *screen = &viewer->screen;
	struct canvas *canvas = &viewer->canvas;
	struct process_node *root = viewer->has_printed_totals ? NULL : only_root_node(viewer);

	screen->query.frame = next_frame_number(screen->history) - 1;
	if (screen_draw(screen, canvas) < 0)
		return -ENOMEM;
	if (root && !vector_last(&root->samples)->is_alive) {
		viewer->has_printed_totals = true;
		if (screen_add_final_totals(screen, canvas, root) < 0)
			return -ENOMEM;
	}
	if (viewer->frames++)
		(void)fputc('\n', stdout);
	(void)fwrite(canvas->text.data, 1, canvas->text.length, stdout);
	if (fflush(stdout) != 0 || ferror(stdout))
		viewer->write_error = -errno;
	screen->wants_quit = viewer->write_error || viewer->frames == viewer->options->iterations;
	return screen->wants_quit ? STOPPED : 0;
}

static int open_terminal(struct viewer *viewer)
{
	if (viewer->stop_fd < 0)
		viewer->stop_fd = open_stop_signals();
	if (viewer->stop_fd < 0)
		return viewer->stop_fd;
	return terminal_open(&viewer->terminal, viewer->failure);
}

/* Redraws if anything has changed, and reports the time until a replay's next frame is due. */
static int show(struct viewer *viewer, uint64_t *ret_wait_ns)
{
	struct screen *screen = &viewer->screen;

	if (screen->is_batch || !screen->history->frames.count)
		return 0;
	int result = viewer->terminal ? 0 : open_terminal(viewer);

	*ret_wait_ns = player_advance(&viewer->player, clock_ns(CLOCK_MONOTONIC));
	const bool is_new = viewer->drawn_frame != screen->query.frame;

	if (result < 0 || !(is_new || viewer->needs_drawing))
		return result;
	terminal_measure(viewer->terminal, &viewer->canvas);
	result = screen_draw(screen, &viewer->canvas);
	terminal_show(viewer->terminal, &viewer->canvas);
	viewer->needs_drawing = false;
	viewer->drawn_frame = screen->query.frame;
	viewer->frames += is_new && !screen->rows.frame->is_warming;
	screen->wants_quit |= viewer->frames == viewer->options->iterations;
	return result;
}

static int read_keys(struct viewer *viewer)
{
	int result = 0;

	viewer->needs_drawing = true;
	for (int key; result == 0 && !viewer->screen.wants_quit &&
		      (key = terminal_read_key(viewer->terminal));) {
		if (key < 0)
			viewer->screen.wants_quit = true;
		else
			result = screen_press(&viewer->screen, (uint32_t)key);
	}
	return result;
}

/*
 * Handles the end of the events, given the source's last result. It makes the last frame, and fails
 * if the source failed or there is nothing to show.
 */
static int end_source(struct viewer *viewer, int result)
{
	struct screen *screen = &viewer->screen;
	struct frame_history *history = screen->history;

	screen->is_complete = viewer->needs_drawing = true;
	if (result == 0)
		result = frame_builder_finish(&viewer->builder);
	if (result < 0 && result != STOPPED)
		return result;
	*viewer->failure = (struct failure){ "" };
	if (history->frames.count || screen->wants_quit)
		return 0;
	return fail(viewer->failure, -ENODATA, "%s",
		    viewer->options->input.since.kind == INSTANT_NONE ?
			    "the recording holds no processes" :
			    "the recording has nothing in that window; change --since");
}

static int pump_pipe(struct viewer *viewer)
{
	struct reader_summary summary;
	int result = recording_reader_pull_file(viewer->pipe, STDIN_FILENO, viewer->failure);

	if (result > 0)
		return 0;
	if (result == 0)
		result = recording_reader_finish(viewer->pipe, &summary, viewer->failure);
	if (result < 0 && result != STOPPED)
		return fail(viewer->failure, result, "standard input: %s",
			    failure_text(viewer->failure, result));
	return end_source(viewer, result);
}

static int pump_capture(struct viewer *viewer)
{
	const int result = capture_pump(viewer->capture, viewer->failure);

	return result == STOPPED ? end_source(viewer, result) : result;
}

/* Returns the descriptor to poll for more events, or -1 if none are wanted now. */
static int source_fd(const struct viewer *viewer)
{
	if (viewer->screen.is_complete)
		return -1;
	if (viewer->capture)
		return capture_fd(viewer->capture);
	return viewer->pipe && !player_is_full(&viewer->player) ? STDIN_FILENO : -1;
}

/*
 * Draws, waits for a key, a signal or events, and handles them. With `awaits_room` it returns
 * without waiting once the history has room for more frames.
 */
static int run_loop_once(struct viewer *viewer, bool awaits_room)
{
	uint64_t wait_ns = UINT64_MAX;
	int result = show(viewer, &wait_ns);
	const struct timespec wait = timespec_of(wait_ns);
	struct pollfd ready[] = {
		{ .fd = viewer->stop_fd, .events = POLLIN },
		{ .fd = viewer->terminal ? terminal_fd(viewer->terminal) : -1, .events = POLLIN },
		{ .fd = source_fd(viewer), .events = POLLIN },
	};

	if (result < 0 || viewer->screen.wants_quit ||
	    (awaits_room && !player_is_full(&viewer->player)))
		return result;
	if (ppoll(ready, ARRAY_SIZE(ready), wait_ns == UINT64_MAX ? NULL : &wait, NULL) < 0) {
		/* After Ctrl-Z the terminal may have another size. */
		viewer->needs_drawing = true;
		return errno == EINTR ? 0 : -errno;
	}
	viewer->screen.wants_quit = ready[0].revents;
	if (ready[1].revents)
		result = read_keys(viewer);
	if (result == 0 && ready[2].revents)
		result = viewer->capture ? pump_capture(viewer) : pump_pipe(viewer);
	return result;
}

static bool scope_has_ended(const struct viewer *viewer)
{
	const struct event sweep = { .kind = EVENT_SWEEP,
				     .sweep = viewer->screen.history->model->sweep_stats };

	return viewer->capture && ends_scope(&viewer->options->capture.scope, &sweep);
}

/*
 * This runs after each new frame. A file is read ahead until the history is full. The main loop
 * then runs from here, inside the reader, until the user has moved far enough to drop the oldest
 * frames.
 */
static int on_frame(void *context)
{
	struct viewer *viewer = context;
	struct screen *screen = &viewer->screen;
	const bool is_file = !viewer->capture && !viewer->pipe;
	int result = 0;

	viewer->needs_drawing = true;
	if (!screen->is_batch && next_frame_number(screen->history) == 1)
		screen_follow(screen, only_root_node(viewer));
	if (screen->is_batch && !vector_last(&screen->history->frames)->is_warming)
		result = print_frame(viewer);
	while (is_file && !screen->is_batch && result == 0 && player_is_full(&viewer->player)) {
		result = run_loop_once(viewer, true);
		if (result == 0 && screen->wants_quit)
			result = STOPPED;
	}
	if (!viewer->pipe || !player_is_full(&viewer->player))
		player_trim(&viewer->player);
	return result == 0 && scope_has_ended(viewer) ? STOPPED : result;
}

static bool is_piped(const struct viewer_options *options)
{
	struct stat status;

	return !strcmp(options->path, "-") && fstat(STDIN_FILENO, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* Starts the capture or prepares to read a pipe. A file is read to its end in here. */
static int start_source(struct viewer *viewer)
{
	const struct viewer_options *options = viewer->options;
	const struct event_sink sink = frame_builder_sink(&viewer->builder);

	if (!options->path) {
		viewer->stop_fd =
			options->is_batch ? open_stop_event(STDOUT_FILENO) : open_stop_signals();
		if (viewer->stop_fd < 0)
			return viewer->stop_fd;
		int result = capture_open(&options->capture, &viewer->capture, viewer->failure);

		if (result == 0)
			result = capture_start(viewer->capture, sink, viewer->failure);
		return result == STOPPED ? end_source(viewer, result) : result;
	}
	if (options->is_batch || options->input.has_copy || options->input.redactor ||
	    !is_piped(options))
		return end_source(
			viewer, input_read(options->path, &options->input, sink, viewer->failure));
	viewer->pipe = recording_reader_new(sink, options->input.keeps_going);
	return viewer->pipe ? 0 : -ENOMEM;
}

static void prepare(struct viewer *viewer)
{
	const struct viewer_options *options = viewer->options;
	const struct output output = output_for(stdout);
	struct screen *screen = &viewer->screen;

	*screen = (struct screen){ .history = &viewer->builder.history,
				   .query = { .view = options->view,
					      .sort = options->sort,
					      .wants_one_frame = options->is_batch },
				   .is_replay = options->path,
				   .is_batch = options->is_batch,
				   .page_rows = options->row_limit };
	(void)snprintf(screen->query.filter, QUERY_BYTES, "%s", options->filter ?: "");
	viewer->player = (struct player){ .screen = screen,
					  .history_ns = options->is_batch ? 0 : options->history_ns,
					  .history_bytes = options->history_bytes };
	viewer->canvas = (struct canvas){ .columns = output.columns,
					  .lines = SIZE_MAX,
					  .is_ascii = output.is_ascii };
}

int viewer_run(const struct viewer_options *options, struct failure *failure)
{
	struct viewer viewer = { options, failure, .stop_fd = -1, .drawn_frame = UINT64_MAX };
	const struct screen *screen = &viewer.screen;

	if (!options->is_batch && !terminal_check)
		return fail(
			failure, -ENOTSUP,
			"this ptally was built without ncursesw; install libncurses-dev and run make "
			"again, or use --batch");
	int result = options->is_batch ? 0 : terminal_check(failure);

	if (result < 0)
		return result;
	const struct frame_builder_options frames = { options->interval_ns,
						      options->input.since,
						      options->input.until,
						      on_frame,
						      &viewer,
						      input_selection(&options->input) };

	if (frame_builder_init(&viewer.builder, &frames) < 0)
		return -ENOMEM;
	prepare(&viewer);
	result = start_source(&viewer);
	while (result == 0 && !screen->wants_quit && !(screen->is_batch && screen->is_complete)) {
		result = run_loop_once(&viewer, false);
		/*
		 * With --iterations, quit after the last frame even if there were fewer than asked
		 * for.
		 */
		viewer.screen.wants_quit |=
			options->iterations != UINT64_MAX && screen->is_complete &&
			viewer.drawn_frame + 1 == next_frame_number(screen->history);
	}
	if (viewer.terminal)
		terminal_free(viewer.terminal);
	if (result == 0)
		warn_of_loss(screen->history->model, options->path);
	if (viewer.write_error && viewer.write_error != -EPIPE)
		result = fail(failure, viewer.write_error, "cannot write to standard output: %s",
			      strerror(-viewer.write_error));
	clearerr(stdout);
	capture_free(viewer.capture);
	recording_reader_free(viewer.pipe);
	closep(&viewer.stop_fd);
	canvas_done(&viewer.canvas);
	screen_done(&viewer.screen);
	frame_builder_done(&viewer.builder);
	return result;
}
