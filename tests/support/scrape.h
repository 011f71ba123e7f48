/* Runs `ptally serve` on loopback, sends it HTTP requests, and reads its metrics. */
#ifndef TESTS_SUPPORT_SCRAPE_H
#define TESTS_SUPPORT_SCRAPE_H

#include <stdint.h>

#include "support/job.h"

struct server {
	struct job *job;
	uint16_t port;
};

/* Starts `ptally serve ARGUMENTS` on a free port, and returns once it is ready. */
struct server server_start(const char *const *arguments);

/* Sends SIGTERM, and expects status 0. */
void server_stop(struct server *server);

/* Connects, sends as much of the text as the server accepts, and returns the socket. */
int http_send(const struct server *server, const char *text);

/* Reads until the server closes the connection. */
char *http_receive(int fd);

/* Returns the whole response, with its status line. */
char *http_get(const struct server *server, const char *path);

/* Returns the body of /metrics, and checks that no series appears twice. */
char *scrape(const struct server *server);

/*
 * These sum or count the series of that name whose labels contain every text in `labels`, which may
 * be NULL.
 */
double series_sum(const char *scrape, const char *name, const char *const *labels);
int series_count(const char *scrape, const char *name, const char *const *labels);

/* Checks that every counter of the earlier scrape is in the later one, and has not decreased. */
void assert_no_counter_decreased(const char *earlier, const char *later);

#endif
