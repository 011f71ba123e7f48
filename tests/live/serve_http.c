/* What `ptally serve` refuses, and that it goes on counting meanwhile. */
#include <poll.h>
#include <sys/socket.h>

#include "support/live.h"
#include "support/scrape.h"

#define GET_METRICS "GET /metrics HTTP/1.1\r\nHost: localhost\r\n"

static void assert_answer(const struct server *server, const char *request, const char *pattern)
{
	const char *answer = http_receive(http_send(server, request));

	assert_matches(answer, pattern);
}

static char *filler(size_t length)
{
	return memset(text_format("%*s", (int)length, ""), 'a', length);
}

static void check_refusals(const struct server *server)
{
	assert_answer(server, "nonsense\r\n\r\n", "^HTTP/1.. 400 ");
	assert_answer(server, GET_METRICS "no colon\r\n\r\n", "^HTTP/1.. 400 ");
	assert_answer(server, "GET /nothing HTTP/1.0\r\n\r\n", "^HTTP/1.. 404 ");
	assert_answer(server, "DELETE /metrics HTTP/1.1\r\n\r\n", "^HTTP/1.. 405 ");
	assert_answer(server, "POST /metrics HTTP/1.1\r\nContent-Length: 1000000000\r\n\r\n",
		      "^HTTP/1.. 413 ");
	assert_answer(server, text_format("GET /%s HTTP/1.1\r\n\r\n", filler(10000)),
		      "^HTTP/1.. (400|413) ");
	assert_answer(server, text_format(GET_METRICS "Cookie: %s\r\n\r\n", filler(10000)),
		      "^HTTP/1.. (400|413) ");
	/* libevent sets no limit on the line that gives a chunk's size. */
	assert_answer(server,
		      text_format("POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%s",
				  filler(40000)),
		      "^HTTP/1.. 413 ");
}

static void check_variants(const struct server *server)
{
	const char *head = http_receive(http_send(server, "HEAD /metrics HTTP/1.1\r\n\r\n"));

	assert_contains(head, "200 OK");
	ck_assert_str_eq(strstr(head, "\r\n\r\n"), "\r\n\r\n");
	assert_answer(server, "GET /metrics?x=1 HTTP/1.0\r\n\r\n", "^ptally_healthy 1$");
	assert_answer(server, GET_METRICS "Accept-Encoding: br, GZIP;q=0.5\r\n\r\n",
		      "^Content-Encoding: gzip");
	assert_answer(server, GET_METRICS "Accept-Encoding: gzip;q=0, gzipped\r\n\r\n",
		      "^ptally_healthy 1$");
	/* A client that leaves before its answer. */
	close(http_send(server, GET_METRICS "\r\n"));
}

static void check_crowd(const struct server *server)
{
	int idle[200];

	for (size_t at = 0; at < COUNT_OF(idle); at++)
		idle[at] = http_send(server, "GET /");
	assert_contains(http_get(server, "/healthz"), "200 OK");
	const char *oldest = http_receive(idle[0]);

	assert_contains(oldest, "HTTP/1.1 503");
	for (size_t at = 1; at < COUNT_OF(idle); at++)
		close(idle[at]);
}

START_TEST(bad_requests_are_refused)
{
	const struct cgroup watched = cgroup_create("watched");
	struct server server = server_start(ARGS("--cgroup", watched.directory));

	check_refusals(&server);
	check_variants(&server);
	check_crowd(&server);

	/* A byte now and then defeats a timeout that counts from the last one. */
	struct pollfd slow = { http_send(&server, GET_METRICS "X: "), POLLIN };

	output_of(ARGS("in-cgroup", watched.directory, "noop"));
	ck_assert(series_sum(scrape(&server), "ptally_processes_started_total", NULL) == 1);
	assert_eventually(poll(&slow, 1, 0) || send(slow.fd, "a", 1, MSG_NOSIGNAL) < 0,
			  "the slow client was never dismissed");
	const char *dismissal = http_receive(slow.fd);

	assert_contains(dismissal, "HTTP/1.1 408");

	struct job *second = job_run(ARGS("ptally", "serve", "--cgroup", watched.directory,
					  "--listen", text_format("127.0.0.1:%d", server.port)),
				     NULL);

	assert_status(second, 1);
	assert_matches(second->err.text, "in use.*--listen");
	/* An open connection does not hold up the end. */
	(void)http_send(&server, "GET /");
	server_stop(&server);
	ck_assert_int_eq(text_count(server.job->err.text, "\n"), 1);
}
END_TEST

START_TEST(wrong_usage_names_the_option)
{
	const struct cgroup watched = cgroup_create("watched");
	const char *const cases[][2] = {
		{ "--listen", "9747" },	   { "--listen", "127.0.0.1:65536" },
		{ "--max-groups", "0" },   { "--retain-size", "1G" },
		{ "--retain-time", "1d" }, { "--linger", "soon" },
	};

	for (size_t at = 0; at < COUNT_OF(cases); at++) {
		struct job *job = job_run(ARGS("ptally", "serve", "--cgroup", watched.directory,
					       cases[at][0], cases[at][1]),
					  NULL);

		assert_status(job, 2);
		assert_contains(job->err.text, cases[at][0]);
	}
}
END_TEST

HOST_SUITE(serve_http, bad_requests_are_refused, wrong_usage_names_the_option);
