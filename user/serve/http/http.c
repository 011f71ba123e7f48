#include "serve/http/http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <strings.h>
#include <zlib.h>

#include "serve/http/clients.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum {
	HEADER_LIMIT_BYTES = 8 << 10,
	GZIP_WINDOW_BITS = 15 + 16,
	GZIP_MEMORY_LEVEL = 8,
	PIECE_BYTES = 60 << 10,
};

/* Returns whether an Accept-Encoding header names gzip, other than with a weight of zero. */
static bool accepts_gzip(const char *codings)
{
	while (codings && *codings) {
		codings += strspn(codings, ", \t");
		const size_t length = strcspn(codings, ",");
		const char *weight = memchr(codings, '=', length);

		if (strcspn(codings, ",; \t") == strlen("gzip") &&
		    !strncasecmp(codings, "gzip", strlen("gzip")))
			return !weight || strtod(weight + 1, NULL) > 0;
		codings += length;
	}
	return false;
}

/* Uses the fastest level, because the capture waits meanwhile and the text is very repetitive. */
static bool add_compressed(struct evbuffer *out, const struct buffer *body)
{
	z_stream deflater = { .next_in = (Bytef *)body->data, .avail_in = (uInt)body->length };
	int result = deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
				  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	while (result == Z_OK) {
		Bytef piece[PIECE_BYTES];

		deflater.next_out = piece;
		deflater.avail_out = sizeof(piece);
		result = deflate(&deflater, Z_FINISH);
		if (evbuffer_add(out, piece, sizeof(piece) - deflater.avail_out) < 0)
			result = Z_MEM_ERROR;
	}
	(void)deflateEnd(&deflater);
	return result == Z_STREAM_END;
}

/* Adds the body in pieces, so that its memory is freed as the client reads it. */
static bool add_plain(struct evbuffer *out, const struct buffer *body)
{
	for (size_t at = 0; at < body->length; at += PIECE_BYTES)
		if (evbuffer_add(out, body->data + at, MIN(body->length - at, (size_t)PIECE_BYTES)))
			return false;
	return true;
}

static void send_answer(struct evhttp_request *request, int status, const char *content_type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct evbuffer *out = evhttp_request_get_output_buffer(request);

	(void)evhttp_add_header(headers, "Content-Type", content_type);
	(void)evhttp_add_header(headers, "Connection", "close");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		(void)evbuffer_drain(out, evbuffer_get_length(out));
	evhttp_send_reply(request, status, NULL, NULL);
}

static void refuse(struct evhttp_request *request, int status, const char *reason)
{
	struct evbuffer *out = evhttp_request_get_output_buffer(request);

	(void)evbuffer_drain(out, evbuffer_get_length(out));
	(void)evbuffer_add_printf(out, "%s\n", reason);
	send_answer(request, status, PLAIN_TEXT);
}

static void send_page(const struct http_server *server, struct evhttp_request *request,
		      const struct http_page *page)
{
	CLEANUP(buffer_done) struct buffer body = { 0 };
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct evbuffer *out = evhttp_request_get_output_buffer(request);
	const int status = page->write(server->context, &body);
	const bool compresses = accepts_gzip(
		evhttp_find_header(evhttp_request_get_input_headers(request), "Accept-Encoding"));

	if (body.failed || !(compresses ? add_compressed(out, &body) : add_plain(out, &body))) {
		refuse(request, STATUS_UNAVAILABLE, "out of memory");
		return;
	}
	if (compresses)
		(void)evhttp_add_header(headers, "Content-Encoding", "gzip");
	(void)evhttp_add_header(headers, "Vary", "Accept-Encoding");
	send_answer(request, status, page->content_type ?: PLAIN_TEXT);
}

static void on_request(struct evhttp_request *request, void *context)
{
	const struct http_server *server = context;
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	const struct http_page *page = server->pages;

	clients_note_request(server->clients, request);
	while (page->path && strcmp(page->path, path) != 0)
		page++;
	if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
		(void)evhttp_add_header(evhttp_request_get_output_headers(request), "Allow",
					"GET, HEAD");
		refuse(request, HTTP_BADMETHOD, "only GET and HEAD are served");
	} else if (!page->path) {
		refuse(request, HTTP_NOTFOUND, "no such page; try /metrics or /healthz");
	} else if (page->is_large && !clients_make_room(server->clients)) {
		refuse(request, STATUS_UNAVAILABLE, "too many answers are unread; try again");
	} else {
		send_page(server, request, page);
	}
}

int http_server_start(struct http_server *server, struct event_base *base, int *listener_fd)
{
	server->http = evhttp_new(base);
	server->clients = server->http ? clients_new(server->http) : NULL;
	if (!server->clients || evhttp_accept_socket(server->http, *listener_fd) < 0)
		return -ENOMEM;
	*listener_fd = -1;
	evhttp_set_max_headers_size(server->http, HEADER_LIMIT_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	/* Let every method through, because libevent would answer 501 where 405 is right. */
	evhttp_set_allowed_methods(server->http, UINT16_MAX);
	evhttp_set_gencb(server->http, on_request, server);
	return 0;
}

void http_server_done(struct http_server *server)
{
	if (server->http)
		evhttp_free(server->http);
	clients_free(server->clients);
}
