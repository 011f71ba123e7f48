#include "support/scrape.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/deadline.h"
#include "support/files.h"
#include "support/text.h"

struct server server_start(const char *const *arguments)
{
	static const char url[] = "http://127.0.0.1:";
	struct server server = { job_start(
		args_join(ARGS("ptally", "serve", "--listen", "127.0.0.1:0"), arguments), NULL) };

	job_await_ready(server.job);
	server.port = (uint16_t)strtol(strstr(server.job->err.text, url) + strlen(url), NULL, 10);
	return server;
}

void server_stop(struct server *server)
{
	assert_succeeds(kill(server->job->pid, SIGTERM));
	job_finish(server->job);
	assert_status(server->job, 0);
}

int http_send(const struct server *server, const char *text)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(server->port),
					     .sin_addr = { htonl(INADDR_LOOPBACK) } };
	const struct timeval timeout = { .tv_sec = WAIT_TIMEOUT_S };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_succeeds(fd);
	assert_succeeds(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));
	assert_succeeds(connect(fd, (const struct sockaddr *)&address, sizeof(address)));
	(void)send(fd, text, strlen(text), MSG_NOSIGNAL);
	return fd;
}

char *http_receive(int fd)
{
	char piece[16384], *text;
	size_t size;
	FILE *answer = open_memstream(&text, &size);
	ssize_t got;

	while ((got = read(fd, piece, sizeof(piece))) > 0)
		fwrite(piece, 1, got, answer);
	ck_assert_msg(got == 0 || errno == ECONNRESET, "no end to the answer: %s", strerror(errno));
	fclose(answer);
	close(fd);
	return text;
}

char *http_get(const struct server *server, const char *path)
{
	return http_receive(
		http_send(server, text_format("GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)));
}

static const char *next_line(const char *line)
{
	return strchr(line, '\n') + 1;
}

/* Returns a pointer to the space before the line's value. */
static const char *value_of(const char *line)
{
	return memrchr(line, ' ', strcspn(line, "\n"));
}

/* Returns the line's name and labels after a newline, for finding that series with strstr(). */
static char *key_of(const char *line)
{
	return text_format("\n%.*s", (int)(value_of(line) + 1 - line), line);
}

char *scrape(const struct server *server)
{
	char *answer = http_get(server, "/metrics");

	assert_contains(answer, "HTTP/1.1 200 OK\r\n");
	assert_contains(answer, "Content-Type: text/plain; version=0.0.4");
	char *body = strstr(answer, "\r\n\r\n") + 4;

	for (const char *line = body; *line; line = next_line(line))
		if (*line != '#' && strstr(line, key_of(line)))
			ck_abort_msg("twice in one scrape: %s", key_of(line));
	return body;
}

static bool line_matches(const char *line, const char *name, const char *const *labels)
{
	if (strncmp(line, name, strlen(name)) != 0 || !strchr("{ ", line[strlen(name)]))
		return false;
	for (; labels && *labels; labels++)
		if (!memmem(line, value_of(line) - line, *labels, strlen(*labels)))
			return false;
	return true;
}

double series_sum(const char *scrape, const char *name, const char *const *labels)
{
	double sum = 0;

	for (const char *line = scrape; *line; line = next_line(line))
		if (line_matches(line, name, labels))
			sum += strtod(value_of(line), NULL);
	return sum;
}

int series_count(const char *scrape, const char *name, const char *const *labels)
{
	int count = 0;

	for (const char *line = scrape; *line; line = next_line(line))
		count += line_matches(line, name, labels);
	return count;
}

void assert_no_counter_decreased(const char *earlier, const char *later)
{
	for (const char *line = earlier; *line; line = next_line(line)) {
		if (*line == '#' || !memmem(line, strcspn(line, "{ "), "_total", strlen("_total")))
			continue;
		const char *again = strstr(later, key_of(line));

		if (!again || strtod(value_of(again + 1), NULL) < strtod(value_of(line), NULL))
			ck_abort_msg("this fell or went: %.*s", (int)strcspn(line, "\n"), line);
	}
}
