/* retitle NAME...: forks a worker for each name, which renames itself twice and burns 5 ms. */
#include <sys/prctl.h>

#include "workload.h"

static void *rename_thread(void *unused)
{
	must(prctl(PR_SET_NAME, "only-a-thread"));
	return unused;
}

static void *rename_main_thread(void *main_thread)
{
	errno = pthread_setname_np(*(pthread_t *)main_thread, "by-a-thread");
	must(errno ? -1 : 0);
	return rename_thread(NULL);
}

int main(int argc, char **argv)
{
	pthread_join(start_thread(rename_thread, NULL), NULL);
	for (int at = 1; at < argc; at++) {
		const pid_t worker = must(fork());

		if (worker) {
			reap(worker);
			continue;
		}
		must(prctl(PR_SET_NAME, "starting"));
		must(prctl(PR_SET_NAME, strcmp(argv[at], "then-wait") ? argv[at] : "waiter"));
		burn_ms(5);
		if (!strcmp(argv[at], "then-thread"))
			pthread_join(
				start_thread(rename_main_thread, &(pthread_t){ pthread_self() }),
				NULL);
		if (!strcmp(argv[at], "then-exec"))
			become((char *[]){ "noop", NULL });
		if (!strcmp(argv[at], "then-wait") && dprintf(STDOUT_FILENO, "renamed\n"))
			pause();
		return 0;
	}
	return 0;
}
