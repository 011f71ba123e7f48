/*
 * Prints "pid N listening", then answers each line of input with "heard LINE" and each SIGINT with
 * "interrupted". The line "quit" ends it, with status 6.
 */
#include "workload.h"

static void answer_interrupt(int signal_number)
{
	static const char answer[] = "interrupted\n";

	if (write(STDOUT_FILENO, answer, sizeof(answer) - 1) < 0)
		_exit(128 + signal_number);
}

int main(void)
{
	char line[256];

	signal(SIGINT, answer_interrupt);
	dprintf(STDOUT_FILENO, "pid %d listening\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "quit\n") == 0)
			return 6;
		dprintf(STDOUT_FILENO, "heard %s", line);
	}
	return BROKEN;
}
