/*
 * Starts and supervises a wrapped command. Its signals, descriptors and job control behave as if
 * the shell had started it directly.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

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
	char *name; /* If this is NULL, the user is not changed. */
	char *home;
};

struct job {
	pid_t pid;
	bool has_ended;
	int status;		     /* The exit status as a shell would give it. */
	bool is_interrupted;	     /* A signal asked ptally not to wait for orphans. */
	int signal_fd;		     /* Call job_watch_signals() when this is readable. */
	bool sends_stdout_to_stderr; /* The caller may set this before job_fork(). */
	int start_fd; /* The child waits for a byte on this socket before it calls exec. */
	struct job_user user;
	VECTOR(int) inherited_fds;
	sigset_t inherited_mask;
	struct sigaction inherited_on_child;
	int end_request;       /* The latest signal that asked for termination, or 0. */
	bool was_told_to_stop; /* ptally received a stop signal, such as SIGTSTP. */
	bool took_terminal;    /* The command gave the terminal to its own process group. */
	bool saw_ctrl_c;
	bool died_of_sigint;
	/* When the command ran, on the boot clock, and what wait4() then reported. */
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t wait_status;
	struct rusage usage;
};

/*
 * Saves the descriptors and signal settings that the command is to inherit, so call it before
 * opening anything. `user` is the name or uid to run the command as, or NULL.
 */
int job_prepare(struct job *job, const char *user, struct failure *failure);

/*
 * Forks the child, which waits for job_exec(). From here on ptally blocks signals, and
 * job_watch_signals() handles them.
 */
int job_fork(struct job *job, char *const *argv, struct failure *failure);

/* Lets the child call exec. If that fails, the job has ended with status 125, 126 or 127. */
int job_exec(struct job *job, const char *program, struct failure *failure);

/*
 * Closes ptally's copies of the descriptors that the command inherited, so that the other end of a
 * pipe notices when the command closes it.
 */
void job_close_shared_fds(struct job *job, bool keeps_stdout);

/* Forwards pending signals to the command, stops ptally if it has stopped, and reaps it. */
void job_watch_signals(struct job *job);

/* Unblocks signals and frees the job. A child that still waits for job_exec() exits. */
void job_done(struct job *job);

/*
 * Returns the status for ptally to exit with. A failure of the command takes precedence over one of
 * ptally (`has_failed`). If Ctrl-C killed the command, this raises SIGINT and does not return,
 * because a shell leaves a loop only when its child dies of that signal.
 */
int job_exit_status(const struct job *job, bool has_failed);
