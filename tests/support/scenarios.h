/* Checks that `run` is a transparent wrapper, shared by the tests with and without sudo. */
#ifndef TESTS_SUPPORT_SCENARIOS_H
#define TESTS_SUPPORT_SCENARIOS_H

#include "support/capture.h"

#define CTRL_C "\x03"
#define CTRL_Z "\x1a"

/* Changes everything that a child inherits from its default. Use it as job_options.prepare. */
void make_surroundings_unusual(void);

/*
 * Runs the `surroundings` workload, which prints what it inherited, with and without ptally, and
 * checks that the output is the same.
 */
struct capture assert_same_surroundings(void (*prepare)(void));

/*
 * Checks input, Ctrl-Z, fg, Ctrl-C and the exit status. The job must be `job-shell ptally run --
 * converse` on a terminal.
 */
void assert_job_control_works(struct job *shell);

/*
 * Checks that Ctrl-C ends the command and still gives a report. The job must be `job-shell ptally
 * run -- storm endless 20` on a terminal.
 */
void assert_ctrl_c_ends_the_loop(struct job *shell);

#endif
