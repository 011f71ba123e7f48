/* linger [MIB [THREADS [MS]]]: touches MIB, burns MS in each of THREADS, and waits to be killed. */
#include "workload.h"

static int thread_ms;

static _Noreturn void *idle(void *unused)
{
	(void)unused;
	burn_ms(thread_ms);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	thread_ms = argc > 3 ? number(argv[3]) : 0;
	if (argc > 1 && number(argv[1]))
		touch_memory(number(argv[1]) * MIB);
	for (int thread = 0; argc > 2 && thread < number(argv[2]); thread++)
		start_thread(idle, NULL);
	for (;;)
		pause();
}
