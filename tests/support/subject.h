/* A shell that is running before a capture begins, does as it is told, and is otherwise idle. */
#ifndef TESTS_SUPPORT_SUBJECT_H
#define TESTS_SUPPORT_SUBJECT_H

#include "support/capture.h"

struct shell {
	struct job *job;
	pid_t pid;
	const char *pid_text;
	struct cgroup cgroup; /* fresh, and holds the shell and all that it starts */
};

struct shell shell_start(const char *cgroup_name);

/* Returns what the command printed, once the shell has left the CPU again. */
char *shell_do(struct shell *shell, const char *command);

/* Starts the command in the background, and returns its pid once that is blocked in `program`. */
pid_t shell_leave(struct shell *shell, const char *program, const char *arguments);

void await_off_cpu(pid_t pid);

/* `ptally record ARGUMENTS -o FILE`, once it is ready. */
struct job *recorder_start(const char *file, const char *const *arguments);

/* Stops it where it stands, as an overloaded host might. */
void recorder_pause(const struct job *recorder);
void recorder_finish(struct job *recorder);

/* A recording that may have losses and several roots. Rows plus loss must equal the totals. */
struct capture recording_read(const char *file);

/* Within 0.1%. */
void assert_cpu_is(const struct capture *capture, int64_t truth_ns);

#endif
