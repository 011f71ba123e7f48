/*
 * Forces one pid onto two processes in turn, while the first one's child lives. The statuses tell
 * them apart: 11 for the first and 12 for its child, 21 for the second and 22 for its child.
 */
#include <sys/prctl.h>

#include "workload.h"

static int gate[2];

static _Noreturn void leave_child_behind(int status)
{
	if (must(fork()) > 0)
		_exit(status);
	close(gate[1]);
	await_end_of_file(gate[0]);
	_exit(status + 1);
}

int main(void)
{
	pid_t pid;

	must(prctl(PR_SET_CHILD_SUBREAPER, 1));
	must(pipe(gate));
	pid = must(fork());
	if (pid == 0)
		leave_child_behind(11);
	reap(pid);

	if (clone_with((struct clone_args){ .set_tid = (uintptr_t)&pid, .set_tid_size = 1 }) == 0)
		leave_child_behind(21);
	reap(pid);

	close(gate[1]);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
