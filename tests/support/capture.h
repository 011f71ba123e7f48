/* Runs a command under `ptally run`, and reads the recording back as JSON. */
#ifndef TESTS_SUPPORT_CAPTURE_H
#define TESTS_SUPPORT_CAPTURE_H

#include "support/cgroup.h"
#include "support/document.h"
#include "support/job.h"

#define RECORDING "capture.ptally"

/* This begins a command line, as in ARGS(RUN, "--no-args", "--", "make"). */
#define RUN "ptally", "run", "-o", RECORDING

struct capture {
	struct job *job;
	json_t *report;
	json_t *rows; /* one for each process, with its thread_rows */
	json_t *root; /* the command's own row */
};

/* Reads RECORDING, and checks that nothing was lost and that rows, totals and lineage agree. */
struct capture capture_read(struct job *finished);

/* Runs a command line that starts with RUN, expects success, and reads the recording. */
struct capture capture_run(const char *const *argv);

/*
 * Like capture_run(), but holds the command back until the first waits have been sampled. Loading
 * the sampler can take seconds in a guest, and nothing is sampled meanwhile.
 */
struct capture capture_run_when_sampling(const char *const *options, const char *const *command);

/* Parses the JSON that the workload printed about itself. */
json_t *workload_json(const struct capture *capture);

/* Returns the total of one counter, such as "cpu_ns", from the report. */
int64_t capture_total(const struct capture *capture, const char *metric);

/* Returns the time from the start to the end of a process or thread that has ended. */
int64_t life_ns(json_t *row);

/* Returns the report's finding of that kind, or NULL. */
json_t *finding_of(json_t *report, const char *kind);

/*
 * Checks that the CPU time of all processes but the root is within 0.1% of the cgroup's. The root
 * must be the in-cgroup workload, which itself stays outside the cgroup.
 */
void assert_cpu_matches_cgroup(const struct capture *capture, const struct cgroup *cgroup);

/* These two return the row with that value. The test fails unless there is exactly one. */
json_t *row_where(const struct capture *capture, const char *key, int64_t value);
json_t *row_named(const struct capture *capture, const char *name);
size_t count_rows_named(const struct capture *capture, const char *name);

#define assert_child_of(child, parent)                                                             \
	ck_assert_str_eq(string_at(child, "parent"), string_at(parent, "id"))

#endif
