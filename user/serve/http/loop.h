/* libevent's loop. Its `struct event` is not ours, so no file can include both. */
#pragma once

#include "serve/http/http.h"

struct loop_options {
	int *listener_fd; /* taken over */
	const struct http_page *pages;
	int capture_fd;
	int stop_fd;
	int (*pump)(void *context); /* a negative errno ends the loop */
	void *context;
};

/* Serves until `stop_fd` is readable. Returns 0, -ENOMEM or the pump's error. */
int loop_run(const struct loop_options *options);
