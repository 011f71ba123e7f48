/* late-daemon MS: double-forks a worker that burns MS only once this one's parent has ended. */
#include <poll.h>

#include "workload.h"

int main(int argc, char **argv)
{
	struct pollfd parent = { .fd = (int)must(syscall(SYS_pidfd_open, getppid(), 0)),
				 .events = POLLIN };
	pid_t middle;

	need_arguments(argc, 1, "MS");
	middle = must(fork());
	if (middle > 0)
		return reap(middle);
	must(setsid());
	if (must(fork()) > 0)
		return 0;
	must(poll(&parent, 1, -1));
	burn_ms(number(argv[1]));
	return 5;
}
