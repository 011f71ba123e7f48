/*
 * in-namespace (time | pid) COMMAND...: runs the command with a boot clock that is a day ahead, or
 * as the first process of a pid namespace with its own /proc.
 */
#include <sched.h>
#include <sys/mount.h>

#include "workload.h"

int main(int argc, char **argv)
{
	need_arguments(argc, 2, "(time | pid) COMMAND...");
	const bool is_time = strcmp(argv[1], "time") == 0;

	must(unshare(is_time ? CLONE_NEWTIME : CLONE_NEWPID | CLONE_NEWNS));
	if (is_time) {
		const int fd = must(open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC));

		must(dprintf(fd, "boottime 86400 0\n"));
	}
	const pid_t child = must(fork());

	if (child)
		return reap(child);
	if (!is_time) {
		must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		must(mount("proc", "/proc", "proc", 0, NULL));
	}
	become(argv + 2);
}
