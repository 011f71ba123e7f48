/*
 * This runs libevent's loop. It is apart from daemon.c because libevent and ptally each define a
 * `struct event`, so no file can include both.
 */
#pragma once

#include "serve/http/http.h"

struct loop_options {
	int *listener_fd; /* the loop takes it over, and sets it to -1 */
	const struct http_page *pages;
	int capture_fd;
	int stop_fd;
	int (*pump)(void *context); /* runs when `capture_fd` is readable */
	void *context;
};

/* Serves until `stop_fd` is readable or `pump` fails. Returns 0, -ENOMEM or the error of `pump`. */
int loop_run(const struct loop_options *options);
