#include "cli/wrap.h"

#include <poll.h>

#include "base/clock.h"
#include "launch/wait4_events.h"

/* Notes whether any descendant is still alive, and passes the event on to the caller's sink. */
static int on_event(void *context, const struct event *event)
{
	struct wrap *wrap = context;

	if (event->kind == EVENT_START && wrap->waits_for_orphans) {
		struct event start = *event;

		start.start.flags |= CAPTURE_WAITS_FOR_ORPHANS;
		return wrap->sink.handle(wrap->sink.context, &start);
	}
	if (event->kind == EVENT_SWEEP)
		wrap->is_tree_empty = wrap->has_started && !event->sweep.living_threads;
	wrap->saw_exit |= event->kind == EVENT_EXIT || event->kind == EVENT_UNREPORTED;
	return send_redacted(wrap->redactor, wrap->sink, event);
}

static int forward_idle(void *context)
{
	const struct wrap *wrap = context;

	/* Flush only once the command has started, or a closed pipe would prevent its start. */
	return wrap->has_started && wrap->sink.idle ? wrap->sink.idle(wrap->sink.context) : 0;
}

static bool is_waiting(const struct wrap *wrap)
{
	return !wrap->job->has_ended ||
	       (wrap->waits_for_orphans && !wrap->is_tree_empty && !wrap->job->is_interrupted);
}

static int capture_until_done(struct wrap *wrap, struct failure *failure)
{
	const uint64_t end_ns =
		saturating_add(clock_ns(CLOCK_BOOTTIME), wrap->duration_ns ?: UINT64_MAX);
	int result = 0;

	while (result == 0 && is_waiting(wrap) && clock_ns(CLOCK_BOOTTIME) < end_ns) {
		struct pollfd ready[] = { { .fd = session_fd(wrap->session), .events = POLLIN },
					  { .fd = wrap->job->signal_fd, .events = POLLIN } };
		const struct timespec left =
			timespec_of(saturating_sub(end_ns, clock_ns(CLOCK_BOOTTIME)));

		(void)ppoll(ready, ARRAY_SIZE(ready), wrap->duration_ns ? &left : NULL, NULL);
		if (ready[1].revents)
			job_watch_signals(wrap->job);
		if (ready[0].revents)
			result = session_pump(wrap->session, failure);
		/*
		 * To learn whether orphans remain, ask the kernel for a sweep. Only an exit can
		 * change the answer, so ask again only after one.
		 */
		if (result == 0 && wrap->job->has_ended && is_waiting(wrap) &&
		    (wrap->saw_exit || ready[1].revents)) {
			wrap->saw_exit = false;
			result = session_sweep(wrap->session, failure);
		}
	}
	return result < 0 ? result : session_finish(wrap->session, failure);
}

/* Adds the forked child to the capture before it calls exec, so that nothing it does is missed. */
static int start_command(struct wrap *wrap, const struct capture_options *options,
			 struct failure *failure)
{
	const struct event_sink sink = { on_event, forward_idle, wrap };
	struct capture_options unredacted = *options;

	/* The redacting is done here, so that a helper need not run the user's pattern as root. */
	wrap->redactor = MOVE_POINTER(unredacted.redactor);
	int result = session_open(&unredacted, &wrap->session, failure);

	if (result == 0)
		result = session_start(wrap->session, sink, failure);
	if (result == 0)
		result = job_fork(wrap->job, wrap->argv, failure);
	if (result == 0)
		result = session_add_command(wrap->session, (uint32_t)wrap->job->pid, failure);
	if (result < 0 && wrap->is_best_effort) {
		log_warning("%s (running the command with only what wait4 reports)",
			    failure_text(failure, result));
		session_free(MOVE_POINTER(wrap->session));
		*failure = (struct failure){ "" };
		wrap->is_uncaptured = true;
		result = wrap->job->pid ? 0 : job_fork(wrap->job, wrap->argv, failure);
	}
	return result < 0 ? result : job_exec(wrap->job, wrap->argv[0], failure);
}

int wrap_run(struct wrap *wrap, const struct capture_options *options, struct failure *failure)
{
	int result = start_command(wrap, options, failure);

	if (result == 0) {
		wrap->has_started = true;
		job_close_shared_fds(wrap->job, wrap->keeps_stdout);
		if (wrap->on_running)
			result = wrap->on_running(wrap->sink.context, failure);
	}
	if (result == 0 && !wrap->is_uncaptured)
		result = capture_until_done(wrap, failure);
	session_free(MOVE_POINTER(wrap->session));
	if (result < 0)
		wrap->on_failure(wrap->sink.context, result, failure);
	while (wrap->has_started && !wrap->job->has_ended) {
		(void)poll(&(struct pollfd){ .fd = wrap->job->signal_fd, .events = POLLIN }, 1, -1);
		job_watch_signals(wrap->job);
	}
	if (result < 0 || !wrap->is_uncaptured)
		return result;
	wrap->waits_for_orphans = false;
	result = send_wait4_events(
		(struct event_sink){ on_event, wrap->sink.idle ? forward_idle : NULL, wrap },
		wrap->job, wrap->argv, options->has_args);
	if (result < 0)
		wrap->on_failure(wrap->sink.context, result, failure);
	return result;
}
