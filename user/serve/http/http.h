/* This is the HTTP server. It handles paths, methods, compression and error responses. */
#pragma once

#include "base/buffer.h"

struct event_base;

struct http_page {
	const char *path; /* NULL ends a list */
	const char *content_type;
	int (*write)(void *context, struct buffer *body); /* returns the HTTP status */
	bool is_large; /* refused while too many answers are unread */
};

enum {
	STATUS_OK = 200,
	STATUS_UNAVAILABLE = 503
};

/* The caller sets the first two members, and zeroes the others. */
struct http_server {
	const struct http_page *pages;
	void *context; /* for the pages' `write` */
	struct evhttp *http;
	struct clients *clients;
};

/* Takes over the listening socket. Returns 0 or -ENOMEM. Call http_server_done() either way. */
int http_server_start(struct http_server *server, struct event_base *base, int *listener_fd);
void http_server_done(struct http_server *server);
