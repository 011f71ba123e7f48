/* Usage: pause. Sleeps until SIGTERM, as the first process of a pod's sandbox does. */
#include <signal.h>
#include <unistd.h>

static void stop(int number)
{
	(void)number;
	_exit(0);
}

int main(void)
{
	(void)signal(SIGTERM, stop);
	for (;;)
		pause();
}
