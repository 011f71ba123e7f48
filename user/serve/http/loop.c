#include "serve/http/loop.h"

#include <errno.h>
#include <event2/event.h>

#include "base/failure.h"

struct loop {
	const struct loop_options *options;
	struct event_base *base;
	int result;
};

static void on_capture(evutil_socket_t fd, short what, void *context)
{
	struct loop *loop = context;

	(void)fd;
	(void)what;
	loop->result = loop->options->pump(loop->options->context);
	if (loop->result < 0)
		(void)event_base_loopbreak(loop->base);
}

static void on_stop(evutil_socket_t fd, short what, void *base)
{
	(void)fd;
	(void)what;
	(void)event_base_loopbreak(base);
}

/*
 * Logs only libevent's errors. Its warnings are about clients, who must not be able to fill the
 * log.
 */
static void log_library(int severity, const char *message)
{
	if (severity == EVENT_LOG_ERR)
		log_message("libevent: %s", message);
}

int loop_run(const struct loop_options *options)
{
	event_set_log_callback(log_library);
	struct loop loop = { options, event_base_new() };

	if (!loop.base)
		return -ENOMEM;
	struct event *capture =
		event_new(loop.base, options->capture_fd, EV_READ | EV_PERSIST, on_capture, &loop);
	struct http_server server = { options->pages, options->context };

	if (!capture || http_server_start(&server, loop.base, options->listener_fd) < 0 ||
	    event_add(capture, NULL) < 0 ||
	    event_base_once(loop.base, options->stop_fd, EV_READ, on_stop, loop.base, NULL) < 0 ||
	    event_base_dispatch(loop.base) < 0)
		loop.result = -ENOMEM;
	http_server_done(&server);
	if (capture)
		event_free(capture);
	event_base_free(loop.base);
	return loop.result;
}
