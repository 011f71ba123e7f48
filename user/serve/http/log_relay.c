#include "serve/http/log_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/thread.h"

#define CLOSING_TIMEOUT_NS (5 * NS_PER_S)

/* A process has one standard error, so there is one relay. */
static struct {
	pthread_t thread;
	int pipe_fd; /* the reading end */
	int log_fd;  /* the original standard error */
} relay;

static void *copy_until_closed(void *unused)
{
	char text[PIPE_BUF];

	for (ssize_t length; (length = read(relay.pipe_fd, text, sizeof(text))) > 0;)
		(void)write_all(relay.log_fd, text, (size_t)length);
	return unused;
}

int log_relay_start(void)
{
	CLEANUP_CLOSE int log_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	int ends[2];

	if (log_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	CLEANUP_CLOSE int read_fd = ends[0];
	CLEANUP_CLOSE int write_fd = ends[1];

	if (fcntl(write_fd, F_SETFL, O_NONBLOCK) < 0 || dup2(write_fd, STDERR_FILENO) < 0)
		return -errno;
	relay.pipe_fd = read_fd;
	relay.log_fd = log_fd;
	const int result = thread_start(&relay.thread, copy_until_closed, NULL);

	if (result < 0) {
		(void)dup2(log_fd, STDERR_FILENO);
		return result;
	}
	/* The thread uses both descriptors until log_relay_stop(). */
	(void)move_fd(&read_fd);
	(void)move_fd(&log_fd);
	return 0;
}

void log_relay_stop(void)
{
	const struct timespec deadline =
		timespec_of(clock_ns(CLOCK_MONOTONIC) + CLOSING_TIMEOUT_NS);

	/* This closes the pipe's only writing end, so the thread reads to the end and returns. */
	(void)dup2(relay.log_fd, STDERR_FILENO);
	if (pthread_clockjoin_np(relay.thread, NULL, CLOCK_MONOTONIC, &deadline) != 0)
		return;
	closep(&relay.pipe_fd);
	closep(&relay.log_fd);
}
