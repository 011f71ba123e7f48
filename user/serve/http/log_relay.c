#include "serve/http/log_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/thread.h"

#define CLOSING_TIMEOUT_NS (5 * NS_PER_S)

struct log_relay {
	pthread_t thread;
	int pipe_fd;
	int log_fd;
};

static void *copy_until_closed(void *context)
{
	const struct log_relay *relay = context;
	char text[PIPE_BUF];

	for (ssize_t length; (length = read(relay->pipe_fd, text, sizeof(text))) > 0;)
		(void)write_all(relay->log_fd, text, (size_t)length);
	return NULL;
}

static void destroy(struct log_relay *relay)
{
	closep(&relay->pipe_fd);
	closep(&relay->log_fd);
	free(relay);
}

static int connect_pipe(struct log_relay *relay)
{
	int ends[2];

	relay->log_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	if (relay->log_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	CLEANUP_CLOSE int write_fd = ends[1];

	relay->pipe_fd = ends[0];
	if (fcntl(write_fd, F_SETFL, O_NONBLOCK) < 0 || dup2(write_fd, STDERR_FILENO) < 0)
		return -errno;
	const int result = thread_start(&relay->thread, copy_until_closed, relay);

	if (result < 0)
		(void)dup2(relay->log_fd, STDERR_FILENO);
	return result;
}

int log_relay_start(struct log_relay **ret_relay)
{
	struct log_relay *relay = malloc(sizeof(*relay));

	if (!relay)
		return -ENOMEM;
	*relay = (struct log_relay){ .pipe_fd = -1, .log_fd = -1 };
	const int result = connect_pipe(relay);

	if (result < 0) {
		destroy(relay);
		return result;
	}
	*ret_relay = relay;
	return 0;
}

void log_relay_stop(struct log_relay *relay)
{
	const struct timespec deadline =
		timespec_of(clock_ns(CLOCK_MONOTONIC) + CLOSING_TIMEOUT_NS);

	/* This closes the pipe's only writing end, so the thread reads to the end and returns. */
	(void)dup2(relay->log_fd, STDERR_FILENO);
	if (pthread_clockjoin_np(relay->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
		destroy(relay);
}
