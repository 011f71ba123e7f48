/*
 * survivors MS: leaves behind a double-forked worker, blocked on standard input, and a child of the
 * worker that stays a zombie with status 7. Each has burned MS. Prints the pids.
 */
#include "workload.h"

struct pids {
	pid_t worker;
	pid_t zombie;
};

static _Noreturn void work(int ms, int ready)
{
	struct pids pids = { .worker = getpid(), .zombie = must(fork()) };

	burn_ms(ms);
	if (pids.zombie == 0)
		_exit(7);
	await_zombie(pids.zombie);
	must(write(ready, &pids, sizeof(pids)));
	await_end_of_file(STDIN_FILENO);
	_exit(0);
}

int main(int argc, char **argv)
{
	struct pids pids;
	int ready[2];
	pid_t middle;

	need_arguments(argc, 1, "MS");
	must(pipe(ready));
	middle = must(fork());
	if (middle == 0) {
		must(setsid());
		if (must(fork()) == 0)
			work(number(argv[1]), ready[1]);
		_exit(0);
	}
	close(ready[1]);
	reap(middle);
	if (must(read(ready[0], &pids, sizeof(pids))) != sizeof(pids))
		errx(BROKEN, "the worker ended early");
	await_off_cpu(pids.worker);
	printf("{\"middle\": %d, \"worker\": %d, \"zombie\": %d}\n", middle, pids.worker,
	       pids.zombie);
	return 0;
}
