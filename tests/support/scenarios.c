#include "support/scenarios.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "support/live.h"

static void lower_soft_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		err(EXIT_FAILURE, "getrlimit");
	limit.rlim_cur = value;
	if (setrlimit(resource, &limit) < 0)
		err(EXIT_FAILURE, "setrlimit");
}

void make_surroundings_unusual(void)
{
	int jobserver[2];
	sigset_t blocked;

	/* Open descriptors 3 and 4 as make's jobserver does, add a high one, and close stdin. */
	if (pipe(jobserver) < 0 || dup2(jobserver[0], 40) < 0 || close(STDIN_FILENO) < 0)
		err(EXIT_FAILURE, "cannot arrange descriptors");
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigaddset(&blocked, SIGTERM);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	signal(SIGHUP, SIG_IGN);
	signal(SIGCHLD, SIG_IGN);
	lower_soft_limit(RLIMIT_NOFILE, 200);
	lower_soft_limit(RLIMIT_MEMLOCK, 32 * KIB);
	umask(002);
	setenv("BUILD_FLAVOUR", "two words", 1);
}

struct capture assert_same_surroundings(void (*prepare)(void))
{
	const struct job_options options = { .prepare = prepare };
	struct job *bare = job_run(ARGS("surroundings"), &options);
	struct job *wrapped =
		job_run(ARGS(RUN, "--json", "report.json", "--", "surroundings"), &options);

	assert_status(bare, 0);
	assert_status(wrapped, 0);
	assert_contains(bare->out.text, "descriptor 40");
	ck_assert_str_eq(wrapped->out.text, bare->out.text);
	return capture_read(wrapped);
}

/* Waits until the `converse` workload is ready for input, and returns its pid. */
static long await_listener(struct job *shell)
{
	size_t pid_offset;

	job_await(shell, &shell->out, "pid ");
	pid_offset = shell->out.awaited;
	job_await(shell, &shell->out, "listening\r\n");
	return strtol(shell->out.text + pid_offset, NULL, 10);
}

static void assert_input_is_echoed(struct job *shell, const char *word)
{
	job_send(shell, text_format("%s\n", word));
	job_await(shell, &shell->out, text_format("heard %s\r\n", word));
}

void assert_job_control_works(struct job *shell)
{
	const char *status_path = text_format("/proc/%ld/status", await_listener(shell));
	struct capture capture;

	assert_input_is_echoed(shell, "one");

	job_send(shell, CTRL_Z);
	job_await(shell, &shell->out, text_format("stopped by signal %d\r\n", SIGTSTP));
	job_await(shell, &shell->out, "waiting\r\n");
	assert_eventually(strstr(file_read(status_path), "(stopped)"), "the command did not stop");
	assert_succeeds(kill(shell->pid, SIGUSR1));
	job_await(shell, &shell->out, "resumed\r\n");
	assert_input_is_echoed(shell, "two");

	job_send(shell, CTRL_C);
	job_await(shell, &shell->out, "interrupted\r\n");
	assert_input_is_echoed(shell, "three");

	job_send(shell, "quit\n");
	job_finish(shell);
	assert_status(shell, 6);
	ck_assert_uint_eq(text_count(shell->out.text, "interrupted\r\n"), 1);
	capture = capture_read(shell);
	assert_json(capture.report, "exit_code", "6");
	assert_json(capture.root, "exit_code", "6");
}

void assert_ctrl_c_ends_the_loop(struct job *shell)
{
	struct capture capture;

	job_await(shell, &shell->out, "looping\r\n");
	job_send(shell, CTRL_C);
	job_finish(shell);
	assert_status(shell, 128 + SIGINT);
	assert_contains(shell->out.text + shell->out.awaited, "storm");

	capture = capture_read(shell);
	ck_assert_int_eq(int_at(capture.report, "signal"), SIGINT);
	ck_assert_int_eq(int_at(capture.root, "signal"), SIGINT);
	ck_assert_int_gt(int_at(capture.report, "processes"), 20);
}
