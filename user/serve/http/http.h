/* This is the HTTP server. It handles paths, methods, compression and error responses. */
#pragma once

#include "base/buffer.h"

struct event_base;
struct http_server;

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

/* Takes over the listening socket. The pages must outlive the server. Returns NULL on failure. */
struct http_server *http_server_new(struct event_base *base, int *listener_fd,
				    const struct http_page *pages, void *context);
void http_server_free(struct http_server *server);
