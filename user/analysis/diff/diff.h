/* Compares a new recording with one or more baselines, group by group. */
#pragma once

#include "analysis/diff/conditions.h"
#include "analysis/groups.h"

enum diff_total {
	DIFF_WALL,
	DIFF_CPU,
	DIFF_PEAK_RSS,
	DIFF_FOOTPRINT, /* it has no value if a recording lacks it */
	DIFF_PROCESSES,
	/*
	 * The total of the metric that is compared. Lifetimes and peaks do not add up, so their
	 * totals are the elapsed time and the footprint or, failing that, the peak sum of RSS.
	 */
	DIFF_METRIC,
	DIFF_TOTALS,
};

/* One recording's groups and totals. They stay valid after its model is freed. */
struct diff_side {
	const char *path;
	struct grouping grouping;
	struct measurement totals[DIFF_TOTALS];
	struct conditions conditions;
	bool has_failed; /* the wrapped command failed */
	bool is_cut;	 /* the recording stops before the window or the work ends */
	bool is_wait4_only;
	bool is_damaged; /* parts of the recording were skipped */
};

enum diff_change {
	DIFF_SAME, /* or within the baselines' spread */
	DIFF_GREW,
	DIFF_SHRANK,
	DIFF_APPEARED,
	DIFF_VANISHED,
	DIFF_CHANGES,
};

/* The least and the most that a value was in the baselines. */
struct spread {
	uint64_t low;
	uint64_t high;
};

/* Wherever there are several baselines, `old` is their median. */
struct diff_row {
	struct bytes key;
	const struct sum *old; /* NULL where the group is absent */
	const struct sum *new;
	struct spread spread;
	int64_t delta;
	enum diff_change change;
};

typedef VECTOR(struct diff_row) diff_rows;

struct total_change {
	struct measurement old;
	struct measurement new;
	struct spread spread;
};

/* Call diff_init(), then diff_side_fill() for each side, and then diff_finish(). */
struct diff {
	struct diff_side *sides; /* the baselines, and then the new recording */
	size_t baseline_count;
	struct diff_side *new;
	struct total_change totals[DIFF_TOTALS];
	diff_rows rows; /* largest change first, whatever its sign; those that are the same last */
	uint64_t changes[DIFF_CHANGES];
};

/* Each of the next three that returns a number returns 0 or -ENOMEM. */
int diff_init(struct diff *diff, struct group_rules rules, size_t baseline_count);
/* The model must have these options. */
struct model_options diff_model_options(struct diff_side *side);
int diff_side_fill(struct diff_side *side, const struct model *model);
int diff_finish(struct diff *diff);
void diff_done(struct diff *diff);

/* Joins the two rows of a path whose directory was renamed. diff_finish() calls it. */
int diff_pair_moved(diff_rows *rows);

/* Returns new - old, clamped to the range of the type. */
int64_t signed_difference(uint64_t old, uint64_t new);

/* Returns whether the new value differs from the baselines' median by more than they spread. */
bool is_beyond_spread(uint64_t old, uint64_t new, struct spread spread);

/*
 * Returns whether a limit can apply. A build that failed or was not recorded whole may have done
 * less work, and the one row of wait4 matches none of a capture.
 */
bool diff_is_comparable(const struct diff *diff);

/* Returns whether the total grew by more than that and the spread. Any growth from zero is more. */
bool diff_exceeds(const struct diff *diff, double percent);

/* Likewise for a group that is in both. Its growth must also reach least_group_growth(). */
bool diff_row_exceeds(const struct diff *diff, const struct diff_row *row, double percent);

/* Small groups vary by large factors, so a growth below this many of the unit is not counted. */
uint64_t least_group_growth(enum unit unit);
