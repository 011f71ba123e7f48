/* A wrapped command, started and supervised so that it cannot tell. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/failure.h"
#include "base/vector.h"

enum {
	STATUS_OWN_FAILURE = 125,
	STATUS_NOT_RUNNABLE = 126,
	STATUS_NOT_FOUND = 127
};

struct job_user {
	uid_t uid;
	gid_t gid;
	char *name; /* NULL to run as ourselves */
	char *home;
};

struct job {
	pid_t pid;
	bool has_ended;
	int status;		     /* as a shell would give it, once it has ended */
	bool is_interrupted;	     /* a signal asked ptally to end as soon as the command has */
	int signal_fd;		     /* call job_watch_signals() when this is readable */
	bool sends_stdout_to_stderr; /* the caller may set this before job_fork() */
	int start_fd;
	struct job_user user;
	VECTOR(int) inherited_fds;
	sigset_t inherited_mask;
	struct sigaction inherited_on_child;
	int end_request; /* the latest signal that asked to end, or 0 */
	bool was_told_to_stop;
	bool took_terminal; /* for a process group of its own, as an interactive shell does */
	bool saw_ctrl_c;
	bool died_of_sigint;
};

/* Call this before opening anything. `user` is a name or number, or NULL. */
int job_prepare(struct job *job, const char *user, struct failure *failure);

/* Forks the command, which waits. From here on signals are the job's, not ptally's. */
int job_fork(struct job *job, char *const *argv, struct failure *failure);

/* Lets it call exec. If that fails, the job has ended with status 125, 126 or 127. */
int job_exec(struct job *job, const char *program, struct failure *failure);

/* Closes our copies of the command's descriptors, so that its own closing them is seen. */
void job_close_shared_fds(struct job *job, bool keeps_stdout);

/* Forwards signals, stops when the command stops, and reaps it. */
void job_watch_signals(struct job *job);

/* Gives ptally its own signals back. A command that was never released does not run. */
void job_done(struct job *job);

/*
 * The status to exit with; the command's own failure counts for more than ptally's. After a Ctrl-C
 * that killed the command it does not return: only a death by SIGINT stops the shell's loop.
 */
int job_exit_status(const struct job *job, bool has_failed);
