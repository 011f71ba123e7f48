/*
 * Helpers for tests of `ptally record`: a shell that exists before the capture begins and is idle
 * except for the commands that the test sends, and functions that control the recorder.
 */
#ifndef TESTS_SUPPORT_RECORDING_H
#define TESTS_SUPPORT_RECORDING_H

#include "support/capture.h"

struct shell {
	struct job *job;
	pid_t pid;
	const char *pid_text;
	struct cgroup cgroup; /* new; holds the shell and all that it starts */
};

struct shell shell_start(const char *cgroup_name);

/* Runs a command in the shell. Returns its output once the shell is off the CPU again. */
char *shell_run(struct shell *shell, const char *command);

/* Starts a program in the background, and returns its pid once it is asleep. */
pid_t shell_start_sleeper(struct shell *shell, const char *program, const char *arguments);

void await_off_cpu(pid_t pid);

/*
 * Keeps the test, that process, and what either starts from now on, on one CPU. Their exits
 * then finalize the earlier ones among them.
 */
void share_one_cpu_with(pid_t pid);

/* Starts `ptally record -o FILE ARGUMENTS`, and returns once it is capturing. */
struct job *recorder_start(const char *file, const char *const *arguments);

/* Stops the recorder with SIGSTOP, as if an overloaded host gave it no CPU time. */
void recorder_pause(const struct job *recorder);
/* Ends the recorder with SIGTERM, even if it is paused, and expects status 0. */
void recorder_finish(struct job *recorder);

/*
 * Reads a recording that may have losses and several roots, and checks that the rows and the loss
 * add up to the totals.
 */
struct capture recording_read(const char *file);

/* Checks that the total CPU time is complete and within 0.1% of the truth. */
void assert_cpu_is(const struct capture *capture, int64_t truth_ns);

#endif
