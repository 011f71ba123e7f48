/*
 * Holds memory in a way that a sum of RSS counts wrongly. Sizes are in MiB.
 *
 *   share workers SIZE COUNT WRITTEN  forks workers, each of which rewrites WRITTEN of its copy
 *   share orphans SIZE COUNT WRITTEN  the same, but the workers' parent, itself a fork, has exited
 *   share mapping SIZE COUNT          starts programs that all map one file in memory
 *   share spawn SIZE COUNT            forks and executes noop COUNT times
 *   share brief SIZE COUNT            starts programs that hold SIZE at one moment, and then exit
 *   share replace SIZE OWN            a fork unmaps its copy, touches OWN, and executes noop
 *
 * The first three print the sum of the kernel's Pss_Anon and Pss_Shmem, in bytes, and then keep
 * their memory until standard input ends. `brief` prints that sum too.
 */
#include "workload.h"

enum {
	MOST_CHILDREN = 64,
	READY_FD = 20,	 /* each child writes its pid here when it has its memory */
	MAPPING_FD = 21, /* the file in memory */
};

static long long share_bytes(pid_t pid)
{
	const char *text = read_proc(pid, "smaps_rollup");

	return 1024 * (strtoll(strstr(text, "Pss_Anon:") + strlen("Pss_Anon:"), NULL, 10) +
		       strtoll(strstr(text, "Pss_Shmem:") + strlen("Pss_Shmem:"), NULL, 10));
}

static _Noreturn void report_and_hold(void)
{
	const pid_t pid = getpid();

	must(write(READY_FD, &pid, sizeof(pid)));
	await_end_of_file(STDIN_FILENO);
	_exit(0);
}

static void print_shares(int ready_fd, int count)
{
	pid_t pids[MOST_CHILDREN];
	long long bytes = 0;

	for (int at = 0; at < count; at++)
		must(read(ready_fd, &pids[at], sizeof(*pids)));
	for (int at = 0; at < count; at++)
		bytes += share_bytes(pids[at]);
	printf("%lld\n", bytes + share_bytes(getpid()));
	fflush(stdout);
}

static void fork_workers(long size_bytes, int count, long written_bytes)
{
	char *memory = touch_memory(size_bytes);

	for (int at = 0; at < count; at++) {
		if (must(fork()) == 0) {
			memset(memory, at + 1, written_bytes);
			report_and_hold();
		}
	}
}

static void start_programs(const char *mode, const char *size, int count)
{
	for (int at = 0; at < count; at++)
		if (must(fork()) == 0)
			become((char *[]){ "share", (char *)mode, (char *)size, "0", NULL });
}

static void run_noop_in_fork(char *memory, long size_bytes, long own_bytes)
{
	const pid_t child = must(fork());

	if (child == 0 && own_bytes) {
		must(munmap(memory, size_bytes));
		touch_memory(own_bytes);
	}
	if (child == 0)
		become((char *[]){ "noop", NULL });
	reap(child);
}

/* Returns whether the mode is one that needs no children to report. */
static bool run_alone(const char *mode, long size_bytes, int count)
{
	if (strcmp(mode, "map") == 0 &&
	    mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, MAPPING_FD,
		 0) != MAP_FAILED)
		report_and_hold();
	if (strcmp(mode, "touch") == 0 && touch_memory(size_bytes))
		report_and_hold();
	if (strcmp(mode, "spawn") == 0) {
		char *memory = touch_memory(size_bytes);

		while (count--)
			run_noop_in_fork(memory, size_bytes, 0);
		return true;
	}
	if (strcmp(mode, "replace") != 0)
		return false;
	run_noop_in_fork(touch_memory(size_bytes), size_bytes, count * MIB);
	return true;
}

int main(int argc, char **argv)
{
	int ready[2];
	int hold[2] = { -1, -1 };

	need_arguments(argc, 3, "MODE SIZE COUNT [WRITTEN]");
	const char *mode = argv[1];
	const long size_bytes = number(argv[2]) * MIB;
	const int count = number(argv[3]);
	const long written_bytes = argc > 4 ? number(argv[4]) * MIB : 0;

	if (run_alone(mode, size_bytes, count))
		return 0;
	must(pipe(ready));
	must(dup2(ready[1], READY_FD));
	if (strcmp(mode, "workers") == 0) {
		fork_workers(size_bytes, count, written_bytes);
	} else if (strcmp(mode, "orphans") == 0) {
		const pid_t parent = must(fork());

		if (parent == 0) {
			fork_workers(size_bytes, count, written_bytes);
			_exit(0);
		}
		reap(parent);
	} else if (strcmp(mode, "mapping") == 0) {
		const int fd = must(memfd_create("shared", 0));

		must(dup2(fd, MAPPING_FD));
		must(ftruncate(MAPPING_FD, size_bytes));
		start_programs("map", argv[2], count);
	} else {
		must(pipe2(hold, O_CLOEXEC));
		must(dup2(hold[0], STDIN_FILENO));
		start_programs("touch", argv[2], count);
	}
	print_shares(ready[0], count);
	close(hold[1]);
	await_end_of_file(STDIN_FILENO);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
