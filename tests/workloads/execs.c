/*
 * execs STEP PROGRAM PROGRAM PROGRAM SCRIPT: from step 0, goes through copies of itself in the
 * working directory by execve, execveat, fexecve and a #! line, with a failed exec before each and
 * after the last. Then forks a child that exits with 11.
 */
#include "workload.h"

#define OWN_ARGUMENTS 5

static void fail_to_exec(char **argv)
{
	execve("./missing", argv, environ);
	/* This one exists and may be executed, so it fails later, for want of a known format. */
	execve("./not-a-program", argv, environ);
	if (errno != ENOEXEC)
		err(BROKEN, "./not-a-program");
}

int main(int argc, char **argv)
{
	char **own, next_step[16];
	pid_t child;
	int step;

	/* A script's interpreter gets the script's path as one more argument. */
	need_arguments(argc, OWN_ARGUMENTS, "STEP PROGRAM PROGRAM PROGRAM SCRIPT");
	own = argv + argc - OWN_ARGUMENTS - 1;
	step = number(own[1]);
	snprintf(next_step, sizeof(next_step), "%d", step + 1);
	own[0] = "misleading";
	own[1] = next_step;

	fail_to_exec(own);
	if (step == 0 || step == 3)
		must(execve(own[2 + step], own, environ));
	if (step == 1)
		must(syscall(SYS_execveat, open(".", O_PATH), own[3], own, environ, 0));
	if (step == 2)
		must(fexecve(open(own[4], O_RDONLY | O_CLOEXEC), own, environ));

	child = must(fork());
	if (child == 0)
		_exit(11);
	reap(child);
	return 0;
}
