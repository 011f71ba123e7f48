/*
 * starve MS: for that long, keeps one CPU busy while a child of the lowest priority wants it too.
 * Prints the child's pid, and the time that it waited for a CPU by the kernel's own count.
 */
#include <sched.h>
#include <sys/resource.h>

#include "workload.h"

static long long monotonic_ms(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	const struct sched_param no_priority = { 0 };
	cpu_set_t one_cpu;

	need_arguments(argc, 1, "MS");
	CPU_ZERO(&one_cpu);
	CPU_SET(must(sched_getcpu()), &one_cpu);
	must(sched_setaffinity(0, sizeof(one_cpu), &one_cpu));
	const pid_t child = must(fork());

	if (!child)
		for (;;)
			burn_ms(1000);
	must(sched_setscheduler(child, SCHED_IDLE, &no_priority));
	/* With these two weights, the child runs less than once a second. */
	must(setpriority(PRIO_PROCESS, 0, -6));
	for (const long long end_ms = monotonic_ms() + number(argv[1]); monotonic_ms() < end_ms;)
		burn_ms(1);
	/* The child needs the CPU to exit, and a busy machine would keep it waiting. */
	must(sched_setscheduler(child, SCHED_OTHER, &no_priority));
	must(kill(child, SIGKILL));
	await_zombie(child);
	const char *after_cpu = strchr(read_proc(child, "schedstat"), ' ');

	printf("{\"pid\": %d, \"runqueue_ns\": %lld}\n", child, strtoll(after_cpu, NULL, 10));
	reap(child);
	return 0;
}
