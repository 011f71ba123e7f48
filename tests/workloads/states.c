/*
 * states KIND: passes through known scheduler states, and prints what it measured as JSON.
 *
 *   duty    a child burns 20 ms and is then kept asleep on a pipe for 30, five times over
 *   stop    the same, but stopped by a signal
 *   vfork   the same, but waiting for a vfork child
 *   queue   two threads burn 500 ms each on one CPU, while the first sleeps
 *   chatter prints "ready PID", then naps 1,200 times for each line of input and prints "napped"
 *   stack   touches 100 MiB, frees it, and holds 25 while a child holds 100 until input ends
 */
#include <sched.h>
#include <sys/resource.h>

#include "workload.h"

#define ROUNDS 5

/*
 * The child's waits lasted at least as long as another process saw them last, and at most as long
 * as the child itself measured around them.
 */
static struct bounds {
	long long least_ns;
	long long most_ns;
	long long cpu_ns;
	long long on_cpu_ns;
} * bounds;

static long long now_ns(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_BOOTTIME, &now));
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long switch_count(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * Spins until the thread has used `ms` of CPU time and has also been on a CPU that long by the wall
 * clock. Returns the latter time, which is the sum of the intervals without a context switch.
 */
static long long spin_ms(int ms)
{
	const long long goal_ns = ms * 1000000LL, cpu_goal_ns = thread_cpu_ns() + goal_ns;
	long long on_cpu_ns = 0;

	while (on_cpu_ns < goal_ns || thread_cpu_ns() < cpu_goal_ns) {
		const long switches = switch_count();
		const long long start_ns = now_ns();
		long long end_ns;

		do
			end_ns = now_ns();
		while (end_ns - start_ns < 100000);
		if (switch_count() == switches)
			on_cpu_ns += end_ns - start_ns;
	}
	return on_cpu_ns;
}

static void hold(pid_t pid, const char *state)
{
	while (!strstr(read_proc(pid, "stat"), state))
		usleep(1000);
	await_off_cpu(pid);
	bounds->least_ns -= now_ns();
	usleep(30000);
	bounds->least_ns += now_ns();
}

static void wait_once(const char *kind, int from_holder)
{
	const pid_t self = getpid();
	char byte;

	if (!strcmp(kind, "duty")) {
		must(read(from_holder, &byte, 1));
	} else if (!strcmp(kind, "stop")) {
		raise(SIGSTOP);
	} else if (vfork() == 0) {
		hold(self, ") D "); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
}

static void cycle(const char *kind)
{
	int to_child[2], to_holder[2];
	pid_t child;
	char byte;

	bounds = mmap(NULL, sizeof(*bounds), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	must(pipe(to_child));
	must(pipe(to_holder));
	child = must(fork());
	for (int round = 0; round < ROUNDS && !child; round++) {
		bounds->on_cpu_ns += spin_ms(20);
		must(write(to_holder[1], "", 1));
		bounds->most_ns -= now_ns();
		wait_once(kind, to_child[0]);
		bounds->most_ns += now_ns();
		bounds->cpu_ns = thread_cpu_ns();
	}
	if (!child)
		_exit(0);
	for (int round = 0; round < ROUNDS && strcmp(kind, "vfork") != 0; round++) {
		must(read(to_holder[0], &byte, 1));
		hold(child, !strcmp(kind, "duty") ? ") S " : ") T ");
		must(!strcmp(kind, "duty") ? write(to_child[1], "", 1) : kill(child, SIGCONT));
	}
	reap(child);
	printf("{\"pid\": %d, \"least_ns\": %lld, \"most_ns\": %lld, \"cpu_ns\": %lld, "
	       "\"on_cpu_ns\": %lld}\n",
	       child, bounds->least_ns, bounds->most_ns, bounds->cpu_ns, bounds->on_cpu_ns);
}

struct spinner {
	pid_t tid;
	long long cpu_ns;
	long long on_cpu_ns;
	long long wall_ns;
};

static void *spin(void *argument)
{
	struct spinner *spinner = argument;

	spinner->tid = gettid();
	spinner->wall_ns = -now_ns();
	spinner->on_cpu_ns = spin_ms(500);
	spinner->wall_ns += now_ns();
	spinner->cpu_ns = thread_cpu_ns();
	return NULL;
}

static void queue(void)
{
	struct spinner spinners[2];
	pthread_t threads[2];
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(must(sched_getcpu()), &one);
	must(sched_setaffinity(0, sizeof(one), &one));
	for (int i = 0; i < 2; i++)
		threads[i] = start_thread(spin, &spinners[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	printf("{\"pid\": %d, \"threads\": [", getpid());
	for (int i = 0; i < 2; i++)
		printf("{\"tid\": %d, \"cpu_ns\": %lld, \"on_cpu_ns\": %lld, \"wall_ns\": %lld}%s",
		       spinners[i].tid, spinners[i].cpu_ns, spinners[i].on_cpu_ns,
		       spinners[i].wall_ns, i ? "]}\n" : ", ");
}

static void chatter(void)
{
	char byte;

	dprintf(STDOUT_FILENO, "ready %d\n", getpid());
	while (must(read(STDIN_FILENO, &byte, 1))) {
		for (int nap = 0; nap < 1200; nap++)
			usleep(100);
		dprintf(STDOUT_FILENO, "napped\n");
	}
}

static void stack(void)
{
	pid_t child;

	must(munmap(touch_memory(100 * MIB), 100 * MIB));
	touch_memory(25 * MIB);
	child = vfork();
	if (child == 0) {
		execlp("states", "states", "hold", NULL);
		_exit(BROKEN);
	}
	reap(must(child));
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "KIND");
	if (!strcmp(argv[1], "queue")) {
		queue();
	} else if (!strcmp(argv[1], "chatter")) {
		chatter();
	} else if (!strcmp(argv[1], "stack")) {
		stack();
	} else if (!strcmp(argv[1], "hold")) {
		touch_memory(100 * MIB);
		await_end_of_file(STDIN_FILENO);
	} else {
		cycle(argv[1]);
	}
	return 0;
}
