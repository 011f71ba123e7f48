/* Prints what it inherited, so that runs with and without a wrapper can be compared. */
#include <sys/resource.h>

#include "workload.h"

#define MAX_DESCRIPTOR 1024

static void print_status(void)
{
	static const char *const keys[] = {
		"\nUmask:",  "\nUid:",	      "\nGid:",		 "\nGroups:",
		"\nSigBlk:", "\nSigIgn:",     "\nCapPrm:",	 "\nCapEff:",
		"\nCapAmb:", "\nNoNewPrivs:", "\nCpus_allowed:",
	};
	const char *status = read_proc(getpid(), "status");

	for (size_t i = 0; i < sizeof(keys) / sizeof(keys[0]); i++) {
		const char *line = strstr(status, keys[i]);

		if (!line)
			errx(BROKEN, "no %s in /proc/self/status", keys[i] + 1);
		printf("%.*s\n", (int)strcspn(line + 1, "\n"), line + 1);
	}
}

int main(void)
{
	char directory[4096];

	for (int fd = 0; fd < MAX_DESCRIPTOR; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d, flags %#x\n", fd, fcntl(fd, F_GETFL));
	print_status();
	printf("%s", read_proc(getpid(), "limits"));
	printf("%s", read_proc(getpid(), "cgroup"));
	printf("nice %d\n", getpriority(PRIO_PROCESS, 0));
	printf("directory %s\n", getcwd(directory, sizeof(directory)));
	for (char **variable = environ; *variable; variable++)
		printf("%s\n", *variable);
	return 0;
}
