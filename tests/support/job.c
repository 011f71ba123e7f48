#include "support/job.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/deadline.h"
#include "support/files.h"
#include "support/suite.h"
#include "support/text.h"

#define READ_BYTES 65536
#define TERMINAL_ROWS 24

/* Neither ptally nor any workload exits with this status. */
#define STATUS_NOT_STARTED 99

static void open_pipes(struct job *job, int child_ends[3])
{
	int in[2], out[2], errors[2];

	assert_succeeds(pipe2(in, O_CLOEXEC));
	assert_succeeds(pipe2(out, O_CLOEXEC));
	assert_succeeds(pipe2(errors, O_CLOEXEC));
	job->input = in[1];
	job->out.fd = out[0];
	job->err.fd = errors[0];
	child_ends[0] = in[0];
	child_ends[1] = out[1];
	child_ends[2] = errors[1];
}

static void open_terminal(struct job *job, unsigned short columns, int child_ends[3])
{
	struct winsize size = { .ws_row = TERMINAL_ROWS, .ws_col = columns };
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	assert_succeeds(master);
	assert_succeeds(unlockpt(master));
	assert_succeeds(ioctl(master, TIOCSWINSZ, &size));
	for (int i = 0; i < 3; i++) {
		child_ends[i] = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
		assert_succeeds(child_ends[i]);
	}
	job->input = fcntl(master, F_DUPFD_CLOEXEC, 0);
	job->out.fd = master;
	job->err.fd = -1;
}

static _Noreturn void exec_child(const char *const *argv, const struct job_options *options,
				 const int ends[3])
{
	for (int i = 0; i < 3; i++)
		dup2(ends[i], i);
	closefrom(3);
	/* Without a session of its own, sudo would find the terminal of whoever runs the tests. */
	if (setsid() >= 0 && (!options->terminal_columns || ioctl(0, TIOCSCTTY, 0) == 0)) {
		if (options->prepare)
			options->prepare();
		execvp(argv[0], (char *const *)argv);
	}
	warn("cannot start %s", argv[0]);
	_exit(STATUS_NOT_STARTED);
}

struct job *job_start(const char *const *argv, const struct job_options *options)
{
	static const struct job_options defaults;
	struct job *job = calloc(1, sizeof(*job));
	int child_ends[3];

	ck_assert_ptr_nonnull(job);
	options = options ? options : &defaults;
	job->name = text_format("'%s %s'", argv[0], argv[1] ? argv[1] : "");
	job->out.text = strdup("");
	job->err.text = strdup("");
	if (options->terminal_columns)
		open_terminal(job, options->terminal_columns, child_ends);
	else
		open_pipes(job, child_ends);

	job->pid = fork();
	if (job->pid == 0)
		exec_child(argv, options, child_ends);
	assert_succeeds(job->pid);
	job->pidfd = (int)syscall(SYS_pidfd_open, job->pid, 0);
	assert_succeeds(job->pidfd);
	for (int i = 0; i < 3; i++)
		close(child_ends[i]);
	return job;
}

void job_send(struct job *job, const char *text)
{
	ck_assert_int_eq(write(job->input, text, strlen(text)), strlen(text));
}

void job_close_input(struct job *job)
{
	assert_succeeds(close(job->input));
	job->input = -1;
}

static void read_stream(struct job_stream *stream)
{
	char *text = realloc(stream->text, stream->size + READ_BYTES + 1);
	ssize_t size;

	ck_assert_ptr_nonnull(text);
	stream->text = text;
	size = read(stream->fd, text + stream->size, READ_BYTES);
	if (size > 0) {
		stream->size += size;
		text[stream->size] = '\0';
	} else {
		/*
		 * The descriptor stays open, because closing a pty's master sends SIGHUP to its
		 * users.
		 */
		stream->fd = -1;
	}
}

/*
 * Waits for output and reads it. Returns false once the process has ended and nothing is left to
 * read. `goal` says what the caller waits for, in the message for a timeout.
 */
static bool read_output(struct job *job, int64_t give_up_ns, const char *goal)
{
	struct pollfd watched[] = {
		{ .fd = job->out.fd, .events = POLLIN },
		{ .fd = job->err.fd, .events = POLLIN },
		{ .fd = job->pidfd, .events = POLLIN },
	};
	int64_t left_ms = (give_up_ns - boot_clock_ns()) / NS_PER_MS;

	if (left_ms <= 0 || poll(watched, COUNT_OF(watched), (int)left_ms) <= 0)
		ck_abort_msg("%s: waited %d s for %s; it printed:\n%.4000s%.4000s", job->name,
			     WAIT_TIMEOUT_S, goal, job->err.text, job->out.text);
	/* Poll the streams again, since the process may have written after poll() checked them. */
	if (watched[2].revents)
		assert_succeeds(poll(watched, 2, 0));
	if (watched[0].revents)
		read_stream(&job->out);
	if (watched[1].revents)
		read_stream(&job->err);
	return watched[0].revents || watched[1].revents;
}

void job_await(struct job *job, struct job_stream *stream, const char *text)
{
	const char *goal = text_format("'%s'", text), *found;
	int64_t give_up_ns = deadline_ns();

	while (!(found = strstr(stream->text + stream->awaited, text)))
		ck_assert_msg(read_output(job, give_up_ns, goal),
			      "%s ended without %s:\n%.4000s%.4000s", job->name, goal,
			      job->err.text, job->out.text);
	stream->awaited = found - stream->text + strlen(text);
}

void job_await_ready(struct job *job)
{
	job_await(job, &job->err, "ptally: ready");
	job_await(job, &job->err, "\n");
}

void job_finish(struct job *job)
{
	int64_t give_up_ns = deadline_ns();
	int status;

	while (read_output(job, give_up_ns, "its end"))
		continue;
	assert_succeeds(waitpid(job->pid, &status, 0));
	job->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

struct job *job_run(const char *const *argv, const struct job_options *options)
{
	struct job *job = job_start(argv, options);

	job_finish(job);
	return job;
}

char *output_of(const char *const *argv)
{
	struct job *job = job_run(argv, NULL);

	assert_status(job, 0);
	return job->out.text;
}
