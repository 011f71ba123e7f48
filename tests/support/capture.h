/* `ptally run` around a command, and the recording read back as JSON. */
#ifndef TESTS_SUPPORT_CAPTURE_H
#define TESTS_SUPPORT_CAPTURE_H

#include "support/cgroup.h"
#include "support/document.h"
#include "support/job.h"

#define RECORDING "capture.ptally"

/* The start of a command line: ARGS(RUN, "--no-args", "--", "make"). */
#define RUN "ptally", "run", "-o", RECORDING

struct capture {
	struct job *job;
	json_t *report;
	json_t *rows; /* with their thread_rows */
	json_t *root; /* the command's own row */
};

/* Reads RECORDING, and checks that nothing was lost and that rows, totals and lineage agree. */
struct capture capture_read(struct job *finished);

/* Runs a command line that starts with RUN, expects success, and reads the recording. */
struct capture capture_run(const char *const *argv);

/* The JSON in which the workload printed what it knows about itself. */
json_t *capture_facts(const struct capture *capture);

int64_t capture_total(const struct capture *capture, const char *metric);

/* For a command started through the in-cgroup workload: all but the root, within 0.1%. */
void assert_cpu_matches_cgroup(const struct capture *capture, const struct cgroup *cgroup);

/* The only row with that value; none, or more than one, fails the test. */
json_t *row_where(const struct capture *capture, const char *key, int64_t value);
json_t *row_named(const struct capture *capture, const char *name);
size_t count_rows_named(const struct capture *capture, const char *name);

#define assert_child_of(child, parent)                                                             \
	ck_assert_str_eq(string_at(child, "parent"), string_at(parent, "id"))

#endif
