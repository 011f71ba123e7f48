/* A running `ptally serve` on loopback, a plain HTTP client for it, and a reader of its scrapes. */
#ifndef TESTS_SUPPORT_SCRAPE_H
#define TESTS_SUPPORT_SCRAPE_H

#include <stdint.h>

#include "support/job.h"

struct server {
	struct job *job;
	uint16_t port;
};

/* Takes the arguments after `serve`, and returns once it is ready on a free port. */
struct server server_start(const char *const *arguments);

/* Sends SIGTERM, and expects status 0. */
void server_stop(struct server *server);

/* Connects and sends as much of the text as the server takes. */
int http_send(const struct server *server, const char *text);

/* Reads until the server closes the connection. */
char *http_receive(int fd);

/* The whole answer, with its status line. */
char *http_get(const struct server *server, const char *path);

/* The body of /metrics, in which every series has to be unique. */
char *scrape(const struct server *server);

/* Over the series of that name whose labels hold each of the texts. The list may be NULL. */
double series_sum(const char *scrape, const char *name, const char *const *labels);
int series_count(const char *scrape, const char *name, const char *const *labels);

/* Every counter of the earlier scrape is in the later one, and is no smaller there. */
void assert_none_fell(const char *earlier, const char *later);

#endif
