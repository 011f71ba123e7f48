/* Child processes, on pipes or on a terminal. A wait that never ends fails the test. */
#ifndef TESTS_SUPPORT_JOB_H
#define TESTS_SUPPORT_JOB_H

#include <check.h>
#include <stddef.h>
#include <sys/types.h>

struct job_options {
	void (*prepare)(void);		 /* runs in the child, just before exec */
	unsigned short terminal_columns; /* if set, a pty is all three streams and fills `out` */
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

/* Options may be NULL. The job's input stays open until job_close_input(). */
struct job *job_start(const char *const *argv, const struct job_options *options);

void job_send(struct job *job, const char *text);
void job_close_input(struct job *job);

/* Reads until the text appears on that stream, after whatever was awaited there before. */
void job_await(struct job *job, struct job_stream *stream, const char *text);

/* Waits for the line with which `record` and `serve` say that they are capturing. */
void job_await_ready(struct job *job);

/* Waits for the process itself, and not for descendants that hold its streams open. */
void job_finish(struct job *job);

/* Starts and finishes. */
struct job *job_run(const char *const *argv, const struct job_options *options);

/* The standard output of a command that has to succeed. */
char *output_of(const char *const *argv);

#endif
