/* Two recordings, group by group. */
#pragma once

#include "analysis/groups.h"

/* A recording's headline figures, which outlive its model. */
struct diff_side {
	struct grouping grouping;
	struct measurement wall;
	struct measurement cpu;
	struct measurement peak_rss;
	struct measurement processes;
	bool has_failed; /* the wrapped command */
	bool is_cut;	 /* the recording stops before the window or the command ends */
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

/* Set both groupings' rules in a zeroed one, give each side its model, then call diff_finish(). */
struct diff {
	struct diff_side old;
	struct diff_side new;
	VECTOR(struct diff_row) rows; /* largest change first, whatever its sign */
	uint64_t changes[DIFF_CHANGES];
};

/* The model comes from grouping_wants(&side->grouping). Both return 0 or -ENOMEM. */
int diff_side_fill(struct diff_side *side, const struct model *model);
int diff_finish(struct diff *diff);
void diff_done(struct diff *diff);

/* Part of diff_finish(): joins the rows of a path whose directory has another name. */
int diff_pair_moved(struct diff *diff);

/* Lifetimes and peaks do not add up, so their totals are the elapsed time and the tree's peak. */
struct measurement diff_total(const struct diff_side *side);

/* new - old, held within the type's range. */
int64_t signed_difference(uint64_t old, uint64_t new);

/* A build that failed or was not recorded whole may have done less, so no gate can judge it. */
bool diff_is_comparable(const struct diff *diff);

/* Whether the total grew by more than that. Any growth from nothing does. */
bool diff_exceeds(const struct diff *diff, double percent);
