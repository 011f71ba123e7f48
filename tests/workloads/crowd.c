/*
 * Many things at once, for a daemon to keep count of.
 *
 *   crowd names COUNT                 runs COUNT programs, each noop under a name of its own
 *   crowd idle COUNT                  starts COUNT sleeping processes, and prints "idle"
 *   crowd threads COUNT MS            starts threads that burn MS and print "burned" once all have;
 *                                     a line of input ends them, and it prints "joined"
 *   crowd containers COUNT EACH DIR   makes and removes COUNT cgroups named like Docker's, and runs
 *                                     EACH processes in each, of which one in 20 execs
 *
 * `idle` and `threads` end with their input.
 */
#include <limits.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "workload.h"

static char noop[PATH_MAX];
static pthread_barrier_t barrier;
static int thread_ms;

/* vfork, which lets a benchmark start millions. Without a path the child just ends. */
static void run(const char *path)
{
	pid_t child = vfork();

	if (child == 0) {
		if (path)
			execl(path, path, NULL);
		_exit(path ? BROKEN : 0);
	}
	if (reap(must(child)) != 0)
		errx(BROKEN, "%s failed", path);
}

static void run_names(int count)
{
	for (int i = 0; i < count; i++) {
		char name[64];

		snprintf(name, sizeof(name), "./program-%d-%d", getpid(), i);
		must(symlink(noop, name));
		run(name);
		must(unlink(name));
	}
}

static void run_idle(int count)
{
	for (int i = 0; i < count; i++) {
		if (must(fork()) == 0) {
			await_end_of_file(STDIN_FILENO);
			_exit(0);
		}
	}
	dprintf(STDOUT_FILENO, "idle\n");
	while (wait(NULL) > 0)
		continue;
}

static void *burn_and_wait(void *unused)
{
	burn_ms(thread_ms);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return unused;
}

static void run_threads(int count)
{
	pthread_t threads[count];
	char line[16];

	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int i = 0; i < count; i++)
		threads[i] = start_thread(burn_and_wait, NULL);
	pthread_barrier_wait(&barrier);
	dprintf(STDOUT_FILENO, "burned\n");
	must(read(STDIN_FILENO, line, sizeof(line)));
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	dprintf(STDOUT_FILENO, "joined\n");
	await_end_of_file(STDIN_FILENO);
}

static void run_container(const char *parent, int processes)
{
	unsigned long long id[4];
	char path[PATH_MAX];

	must(getrandom(id, sizeof(id), 0));
	snprintf(path, sizeof(path), "%s/docker-%016llx%016llx%016llx%016llx.scope", parent, id[0],
		 id[1], id[2], id[3]);
	must(mkdir(path, 0755));
	pid_t child = fork_into_cgroup(path);

	if (child == 0) {
		for (int i = 1; i < processes; i++)
			run(i % 20 == 0 ? noop : NULL);
		_exit(0);
	}
	if (reap(child) != 0)
		errx(BROKEN, "a container failed");
	must(rmdir(path));
}

int main(int argc, char **argv)
{
	need_arguments(argc, 2, "KIND COUNT");
	must(readlink("/proc/self/exe", noop, sizeof(noop) - 1));
	memcpy(strrchr(noop, '/'), "/noop", sizeof("/noop"));

	if (strcmp(argv[1], "names") == 0) {
		run_names(number(argv[2]));
	} else if (strcmp(argv[1], "idle") == 0) {
		run_idle(number(argv[2]));
	} else if (strcmp(argv[1], "threads") == 0) {
		need_arguments(argc, 3, "threads COUNT MS");
		thread_ms = number(argv[3]);
		run_threads(number(argv[2]));
	} else {
		need_arguments(argc, 4, "containers COUNT EACH DIRECTORY");
		for (int i = 0; i < number(argv[2]); i++)
			run_container(argv[4], number(argv[3]));
	}
	return 0;
}
