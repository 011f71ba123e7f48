/* Commands whose output nobody reads. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "support/live.h"

START_TEST(a_stalled_pipe_does_not_outlast_sigterm)
{
	const char *const commands[] = { "top --batch", "events", "record -o -" };
	struct cgroup cgroup = cgroup_create("stalled");
	struct job *jobs[COUNT_OF(commands)];

	assert_succeeds(mkfifo("pipe", 0600));
	const int fd = open("pipe", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	while (write(fd, "fill", 4) > 0)
		continue;
	for (size_t at = 0; at < COUNT_OF(commands); at++) {
		jobs[at] = job_start(ARGS("sh", "-c",
					  text_format("exec ptally %s --cgroup %s >pipe",
						      commands[at], cgroup.directory)),
				     NULL);
		const char *path = text_format("/proc/%d/syscall", jobs[at]->pid);

		while (strtol(file_read(path), NULL, 10) != SYS_write)
			job_run(ARGS("in-cgroup", cgroup.directory, "burn", "20"), NULL);
		assert_succeeds(kill(jobs[at]->pid, SIGTERM));
	}
	for (size_t at = 0; at < COUNT_OF(commands); at++) {
		job_finish(jobs[at]);
		assert_status(jobs[at], 128 + SIGALRM);
	}
}
END_TEST

HOST_SUITE(stalled, a_stalled_pipe_does_not_outlast_sigterm);
