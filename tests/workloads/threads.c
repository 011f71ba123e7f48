/*
 * threads KIND MS: three threads that each burn at least MS.
 *
 *   exec           the third execs `burn MS 9` while the other two are blocked
 *   leader-first   the leader exits first, and the last thread ends the process with 9
 *   named          the two new ones take names, and print their tid and their CPU so far
 */
#include "workload.h"

static char *ms_text;
static int ms;
static pthread_barrier_t all_burned;
static pthread_t leader;

static void *burn_and_block(void *unused)
{
	burn_ms(ms);
	pthread_barrier_wait(&all_burned);
	pause();
	return unused;
}

static void *burn_and_exec(void *unused)
{
	(void)unused;
	burn_ms(ms);
	pthread_barrier_wait(&all_burned);
	become((char *[]){ "burn", ms_text, "9", NULL });
}

static void *burn_and_return(void *unused)
{
	burn_ms(ms);
	return unused;
}

static void *outlive_leader(void *unused)
{
	pthread_join(leader, NULL);
	pthread_join(start_thread(burn_and_return, unused), NULL);
	burn_ms(ms);
	_exit(9);
}

static void *take_name(void *name)
{
	pthread_setname_np(pthread_self(), name);
	burn_ms(ms);
	printf("\"%s\": {\"tid\": %d, \"cpu_ns\": %lld}, ", (char *)name, gettid(),
	       thread_cpu_ns());
	return NULL;
}

int main(int argc, char **argv)
{
	need_arguments(argc, 2, "KIND MS");
	ms_text = argv[2];
	ms = number(ms_text);

	if (strcmp(argv[1], "exec") == 0) {
		pthread_barrier_init(&all_burned, NULL, 3);
		start_thread(burn_and_block, NULL);
		start_thread(burn_and_exec, NULL);
		burn_and_block(NULL);
	} else if (strcmp(argv[1], "leader-first") == 0) {
		leader = pthread_self();
		start_thread(outlive_leader, NULL);
		burn_ms(ms);
		syscall(SYS_exit, 3);
	} else {
		printf("{");
		pthread_join(start_thread(take_name, "alpha"), NULL);
		pthread_join(start_thread(take_name, "beta worker"), NULL);
		burn_ms(ms);
		printf("\"leader\": {\"tid\": %d, \"cpu_ns\": %lld}}\n", gettid(), thread_cpu_ns());
	}
	return 0;
}
