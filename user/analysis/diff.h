/* Compares two recordings, group by group. */
#pragma once

#include "analysis/groups.h"

/* One recording's groups and totals. They stay valid after its model is freed. */
struct diff_side {
	struct grouping grouping;
	struct measurement wall;
	struct measurement cpu;
	struct measurement peak_rss;
	struct measurement processes;
	bool has_failed; /* the wrapped command failed */
	bool is_cut;	 /* the recording stops before the window or the work ends */
	bool is_damaged; /* parts of the recording were skipped */
};

enum diff_change {
	DIFF_SAME,
	DIFF_GREW,
	DIFF_SHRANK,
	DIFF_APPEARED,
	DIFF_VANISHED,
	DIFF_CHANGES,
};

struct diff_row {
	struct bytes key;
	const struct sum *old; /* NULL where the group is absent */
	const struct sum *new;
	int64_t delta;
	enum diff_change change;
};

/*
 * Start with a zeroed diff and set the rules of both groupings. Then call diff_side_fill() for each
 * side, and diff_finish().
 */
struct diff {
	struct diff_side old;
	struct diff_side new;
	VECTOR(struct diff_row) rows; /* largest change first, whatever its sign */
	uint64_t changes[DIFF_CHANGES];
};

/* The model must have the options of grouping_model_options(&side->grouping). Both return 0 or
 * -ENOMEM. */
int diff_side_fill(struct diff_side *side, const struct model *model);
int diff_finish(struct diff *diff);
void diff_done(struct diff *diff);

/* Joins the two rows of a path whose directory was renamed. diff_finish() calls it. */
int diff_pair_moved(struct diff *diff);

/*
 * Returns the side's total of the metric. Lifetimes and peaks do not add up, so their totals are
 * the elapsed time and the tree's peak.
 */
struct measurement diff_total(const struct diff_side *side);

/* Returns new - old, clamped to the range of the type. */
int64_t signed_difference(uint64_t old, uint64_t new);

/*
 * Returns whether --fail-above can apply. A build that failed or was not recorded whole may have
 * done less work.
 */
bool diff_is_comparable(const struct diff *diff);

/* Returns whether the total grew by more than that. Any growth from zero does. */
bool diff_exceeds(const struct diff *diff, double percent);
