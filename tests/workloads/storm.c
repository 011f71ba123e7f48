/*
 * storm KIND COUNT [MS [LANES]]: starts COUNT brief tasks, a few at a time. Each burns MS of CPU.
 * With LANES, that many children each do all of this at once.
 *
 *   exec       processes that then exec noop
 *   fork       processes that do not exec
 *   unwaited   the same, with SIGCHLD ignored, so that no rusage ever counts them
 *   threads    threads
 *   signed     processes that each write as many bytes as their pid, from four parents at once
 *   endless    as fork, but then prints "looping" and goes on for ever
 */
#include "workload.h"

#define AT_ONCE 4

static int task_ms;

static void *run_thread(void *unused)
{
	burn_ms(task_ms);
	return unused;
}

static void start_threads(int count)
{
	pthread_t threads[AT_ONCE];

	for (int i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			pthread_join(threads[i % AT_ONCE], NULL);
		if (i < count)
			threads[i % AT_ONCE] = start_thread(run_thread, NULL);
	}
}

/* With SIGCHLD ignored, wait() returns ECHILD once every child is gone. */
static void await_children(void)
{
	int status;

	while (wait(&status) > 0)
		if (status != 0)
			errx(BROKEN, "a child ended with wait status %#x", status);
}

static void start_processes(int count, bool exec)
{
	for (int i = 1; i <= count; i++) {
		if (must(fork()) == 0) {
			burn_ms(task_ms);
			if (exec)
				become((char *[]){ "noop", NULL });
			_exit(0);
		}
		if (i % AT_ONCE == 0 || i == count)
			await_children();
	}
}

static void start_signed(int count)
{
	static char bytes[1 << 16];
	const int fd = must(open("/dev/null", O_WRONLY));

	for (int parent = 0; parent < AT_ONCE; parent++) {
		if (must(fork()))
			continue;
		for (int i = 0; i < count / AT_ONCE; i++) {
			if (must(fork()) == 0)
				_exit(write(fd, bytes, getpid() % sizeof(bytes)) < 0);
			await_children();
		}
		_exit(0);
	}
	await_children();
}

/* Returns only in the children. */
static void split_into_lanes(int lanes)
{
	for (int lane = 0; lane < lanes; lane++)
		if (must(fork()) == 0)
			return;
	await_children();
	exit(0);
}

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	int count;

	need_arguments(argc, 2, "KIND COUNT [MS [LANES]]");
	count = number(argv[2]);
	task_ms = argc > 3 ? number(argv[3]) : 0;
	if (argc > 4)
		split_into_lanes(number(argv[4]));
	if (strcmp(kind, "unwaited") == 0)
		signal(SIGCHLD, SIG_IGN);

	if (strcmp(kind, "threads") == 0)
		start_threads(count);
	else if (strcmp(kind, "signed") == 0)
		start_signed(count);
	else
		start_processes(count, strcmp(kind, "exec") == 0);

	if (strcmp(kind, "endless") == 0) {
		dprintf(STDOUT_FILENO, "looping\n");
		for (;;)
			start_processes(count, false);
	}
	return 0;
}
