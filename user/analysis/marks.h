/* Builds the series that `ptally mark` made. The model needs MODEL_KEEP_MARKS. */
#pragma once

#include "analysis/subtree.h"
#include "model/series.h"

/*
 * A mark is rejected if it is invalid or contradicts an earlier one of its name. It is then in no
 * series.
 */
struct rejected_mark {
	const struct mark *mark;
	const char *problem;
};

struct marks {
	VECTOR(struct series) all_series; /* by name */
	VECTOR(struct rejected_mark) rejected;
};

/*
 * With a tree, only its members' marks become entries, but all marks decide a series' type. Returns
 * 0 or -ENOMEM; either way `marks`, which starts zeroed, needs marks_done().
 */
int marks_build(const struct model *model, const struct subtree *tree, uint64_t capacity,
		struct marks *marks);
void marks_done(struct marks *marks);
