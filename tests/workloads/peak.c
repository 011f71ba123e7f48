/*
 * peak MIB [CHILD_MIB]: touches MIB of memory, and frees it before it exits. With CHILD_MIB it
 * meanwhile starts noop by fork, noop by vfork, and `peak CHILD_MIB`, and prints their pids.
 */
#include "workload.h"

static pid_t start(char *const *argv, bool share_memory)
{
	pid_t child;

	if (share_memory)
		child = vfork();
	else
		child = fork();
	if (child == 0) {
		execvp(argv[0], argv);
		_exit(BROKEN);
	}
	if (reap(must(child)) != 0)
		errx(BROKEN, "%s failed", argv[0]);
	return child;
}

int main(int argc, char **argv)
{
	char *memory;

	need_arguments(argc, 1, "MIB [CHILD_MIB]");
	memory = touch_memory(number(argv[1]) * MIB);
	if (argc > 2) {
		printf("{\"fork\": %d", start((char *[]){ "noop", NULL }, false));
		printf(", \"vfork\": %d", start((char *[]){ "noop", NULL }, true));
		printf(", \"medium\": %d}\n", start((char *[]){ "peak", argv[2], NULL }, true));
	}
	must(munmap(memory, number(argv[1]) * MIB));
	return 0;
}
