/* Finds the longest pieces of a build's work, among its steps and the jobs that name no target. */
#pragma once

#include "analysis/build/critical_path.h"

enum {
	LONGEST_LIMIT = 10
};

struct longest_jobs {
	struct path_link links[LONGEST_LIMIT]; /* longest first */
	size_t count;
};

/* `root` may be NULL. Returns 0 or -ENOMEM. */
int longest_jobs_find(const struct steps *steps, const struct process *root,
		      struct longest_jobs *longest);

/* Inserts a link into `best`, which is sorted longest first and keeps at most `limit` links. */
void rank_link(struct path_link link, struct path_link *best, size_t *count, size_t limit);
