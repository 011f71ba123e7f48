/* Runs child processes on pipes or on a terminal. A wait that times out fails the test. */
#ifndef TESTS_SUPPORT_JOB_H
#define TESTS_SUPPORT_JOB_H

#include <check.h>
#include <stddef.h>
#include <sys/types.h>

struct job_options {
	void (*prepare)(void);		 /* runs in the child, just before exec */
	unsigned short terminal_columns; /* if set, it runs on a pty, whose output is `out` */
};

struct job_stream {
	char *text; /* all that has been read so far */
	size_t size;
	size_t awaited; /* where the next job_await() starts looking */
	int fd;
};

struct job {
	const char *name;
	pid_t pid;
	int pidfd;
	int input;
	struct job_stream out;
	struct job_stream err;
	int status; /* as a shell gives it: 128+N for signal N */
};

#define assert_status(job, expected)                                                               \
	ck_assert_msg((job)->status == (expected), "%s ended with %d, not %d:\n%.4000s%.4000s",    \
		      (job)->name, (job)->status, expected, (job)->err.text, (job)->out.text)

/* Starts a command. `options` may be NULL. Its input stays open until job_close_input(). */
struct job *job_start(const char *const *argv, const struct job_options *options);

void job_send(struct job *job, const char *text);
void job_close_input(struct job *job);

/* Reads until the text appears on that stream. The search begins after the previous match. */
void job_await(struct job *job, struct job_stream *stream, const char *text);

/* Waits for the line with which `record` and `serve` say that they are capturing. */
void job_await_ready(struct job *job);

/* Waits for the process itself, and not for descendants that hold its streams open. */
void job_finish(struct job *job);

/* Starts a command and waits for it to end. */
struct job *job_run(const char *const *argv, const struct job_options *options);

/* Runs a command that has to succeed, and returns its standard output. */
char *output_of(const char *const *argv);

#endif
