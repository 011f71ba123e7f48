/*
 * Finds the failures that probably made the wrapped command fail. Builds run many commands that are
 * allowed to fail, and nothing recorded says which those are, so this is inferred from what each
 * parent did next. Under -j or -k, and where make then fails by itself, an error that make ignored
 * can look exactly like a real one, so views must not present the result as certain.
 */
#pragma once

#include "analysis/build/target.h"

struct failures {
	/* The probable causes, likeliest first. It is empty unless the command failed. */
	VECTOR(const struct process *) causes;
	/*
	 * The other failures, latest first. A parent that only passed on a child's failure is left
	 * out, and so is everything in a step except the outermost process that failed.
	 */
	VECTOR(const struct process *) others;
};

/* `root` may be NULL. Returns 0 or -ENOMEM; either way the result needs failures_done(). */
int failures_build(const struct steps *steps, const struct process *root,
		   struct failures *failures);
void failures_done(struct failures *failures);
