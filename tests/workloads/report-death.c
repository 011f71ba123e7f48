/* report-death COMMAND...: tells a death by a signal from an exit, as a shell does after Ctrl-C. */
#include "workload.h"

int main(int argc, char **argv)
{
	int status;

	need_arguments(argc, 1, "COMMAND...");
	const pid_t child = must(fork());

	if (child == 0)
		become(argv + 1);
	signal(SIGINT, SIG_IGN);
	must(waitpid(child, &status, 0));
	if (WIFSIGNALED(status))
		printf("died of signal %d\n", WTERMSIG(status));
	else
		printf("exited with %d\n", WEXITSTATUS(status));
	return 0;
}
