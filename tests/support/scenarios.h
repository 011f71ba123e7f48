/* Checks that `run` is a transparent wrapper, shared by the tests with and without sudo. */
#ifndef TESTS_SUPPORT_SCENARIOS_H
#define TESTS_SUPPORT_SCENARIOS_H

#include "support/capture.h"

#define CTRL_C "\x03"
#define CTRL_Z "\x1a"

/* For job_options.prepare: changes all that a child inherits from its defaults. */
void make_surroundings_unusual(void);

/* Runs the surroundings workload with and without ptally, and compares what it prints. */
struct capture assert_same_surroundings(void (*prepare)(void));

/* For `job-shell ptally run -- converse` on a terminal: input, Ctrl-Z, fg, Ctrl-C and exit. */
void assert_job_control_works(struct job *shell);

/* For `job-shell ptally run -- storm endless 20` on a terminal. */
void assert_ctrl_c_ends_the_loop(struct job *shell);

#endif
