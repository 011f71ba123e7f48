/*
 * job-shell COMMAND...: runs the command as an interactive shell runs a foreground job, and exits
 * with its status. When the job stops it prints "stopped by signal N", then "waiting", and SIGUSR1
 * resumes it. Without such a parent a process group is an orphan, and the kernel ignores Ctrl-Z.
 */
#include "workload.h"

static void await_sigusr1(void)
{
	sigset_t resume;

	sigemptyset(&resume);
	sigaddset(&resume, SIGUSR1);
	must(sigprocmask(SIG_BLOCK, &resume, NULL));
	dprintf(STDOUT_FILENO, "waiting\n");
	must(sigwaitinfo(&resume, NULL));
}

int main(int argc, char **argv)
{
	int status;
	pid_t job;

	need_arguments(argc, 1, "COMMAND...");
	signal(SIGTTOU, SIG_IGN);
	job = must(fork());
	if (job == 0) {
		must(setpgid(0, 0));
		must(tcsetpgrp(STDIN_FILENO, getpid()));
		signal(SIGTTOU, SIG_DFL);
		become(argv + 1);
	}
	while (must(waitpid(job, &status, WUNTRACED)) && WIFSTOPPED(status)) {
		must(tcsetpgrp(STDIN_FILENO, getpgrp()));
		dprintf(STDOUT_FILENO, "stopped by signal %d\n", WSTOPSIG(status));
		await_sigusr1();
		must(tcsetpgrp(STDIN_FILENO, job));
		must(kill(-job, SIGCONT));
		dprintf(STDOUT_FILENO, "resumed\n");
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
