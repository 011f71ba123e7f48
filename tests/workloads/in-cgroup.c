/* in-cgroup DIRECTORY COMMAND...: runs the command in that cgroup, and stays outside it. */
#include "workload.h"

int main(int argc, char **argv)
{
	pid_t child;

	need_arguments(argc, 2, "DIRECTORY COMMAND...");
	child = fork_into_cgroup(argv[1]);
	if (child == 0)
		become(argv + 2);
	return reap(child);
}
