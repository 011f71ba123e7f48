#include "capture/self_test.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"

#define CHILD_CPU_NS (10 * NS_PER_MS)

enum {
	CHILDREN = 10
};

__attribute__((noreturn)) static void run_workload(int start_fd)
{
	char go;

	if (read_all(start_fd, &go, sizeof(go)) < 0)
		_exit(EXIT_FAILURE);
	for (uint32_t child = 0; child < CHILDREN; child++) {
		const pid_t pid = fork();

		while (pid == 0)
			if (clock_ns(CLOCK_PROCESS_CPUTIME_ID) >= CHILD_CPU_NS)
				_exit(EXIT_SUCCESS);
		if (pid < 0 || waitpid(pid, NULL, 0) < 0)
			_exit(EXIT_FAILURE);
	}
	_exit(EXIT_SUCCESS);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

int self_test_run(struct capture *capture, struct self_test *ret_result, struct failure *failure)
{
	struct rusage usage = { 0 };
	int status = 0;
	int start_pipe[2];

	(void)signal(SIGCHLD, SIG_DFL);
	if (pipe(start_pipe) < 0)
		return -errno;
	const pid_t pid = fork();

	if (pid == 0) {
		(void)close(start_pipe[1]);
		run_workload(start_pipe[0]);
	}
	int result = pid < 0 ? -errno : capture_add_command(capture, (uint32_t)pid, failure);

	if (result == 0)
		result = write_all(start_pipe[1], "", 1);
	(void)close(start_pipe[0]);
	(void)close(start_pipe[1]);
	if (pid > 0 && (wait4(pid, &status, 0, &usage) < 0 || status) && result == 0)
		result = fail(failure, -ECHILD,
			      "the trial workload could not fork; check 'ulimit -u'");
	*ret_result = (struct self_test){ CHILDREN + 1,
					  timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime) };
	return result < 0 ? result : capture_finish(capture, failure);
}
