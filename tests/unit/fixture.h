/* Makes a model from a table of jobs, for tests of the build analysis. */
#pragma once

#include "event_builder.h"

/*
 * One process of the build. Jobs are numbered from 1, and the number is also the pid. The first job
 * is the wrapped command.
 */
struct fixture_job {
	uint32_t parent; /* the parent's number, or 0 for none */
	const char *command;
	uint32_t start_ms;
	uint32_t end_ms; /* 0 if it never ends */
	uint32_t cpu_ms;
	uint32_t wait_ms;
	uint32_t status;
	uint32_t peak_mib;
	bool is_oom_killed;
	uint32_t workers;
	uint32_t workers_ms; /* the CPU time of that many more threads together, besides `cpu_ms` */
	/*
	 * What it does with files in /src, as words: <READ, >WRITTEN, +UPDATED, |INHERITED and
	 * OLD=RENAMED. A word can end in @MS; otherwise it happens just after the job starts.
	 */
	const char *files;
};

/* Returns a finished model of a host with 4 CPUs. The caller frees it. */
struct model *fixture_model(const struct model_options *options, const struct fixture_job *jobs,
			    size_t count);

#define FIXTURE(options, ...)                                                                      \
	fixture_model(options, (const struct fixture_job[]){ __VA_ARGS__ },                        \
		      ARRAY_SIZE(((const struct fixture_job[]){ __VA_ARGS__ })))
