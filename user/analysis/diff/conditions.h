/* The conditions under which a build ran. Builds that differ in them are not alike in cost. */
#pragma once

#include "model/model.h"

struct conditions {
	char cpu_model[96]; /* arbitrary bytes; empty if it is not known */
	uint32_t cpus;
	uint32_t jobs;	    /* what -j said, JOBS_UNLIMITED, or 0 if no build tool was given one */
	uint32_t most_jobs; /* the most children that a build tool had at once */
	uint64_t read_bytes;
	uint64_t compilations;
	bool lacks_processes; /* the recording has only what wait4 reported */
};

#define JOBS_UNLIMITED UINT32_MAX

enum condition {
	CONDITION_CPU_MODEL,
	CONDITION_CPUS,
	CONDITION_JOBS,
	CONDITION_PAGE_CACHE,
	CONDITION_BUILD_CACHE,
	CONDITION_COUNT,
};

/* The model must be finished. Returns 0 or -ENOMEM. */
int conditions_find(const struct model *model, struct conditions *ret_conditions);

bool conditions_differ(const struct conditions *a, const struct conditions *b,
		       enum condition condition);
