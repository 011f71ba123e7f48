#include "analysis/diff/diff.h"

#include "analysis/build/report.h"
#include "analysis/footprint.h"
#include "base/clock.h"

/*
 * Returns whether the recording stops before the command, or an orphan that it waited for, has
 * ended.
 */
static bool is_unfinished(const struct model *model, const struct process *root)
{
	if (model->capture.flags & CAPTURE_WAITS_FOR_ORPHANS)
		VECTOR_FOR_EACH(process, &model->processes)
			if (!(*process)->exit_info.end_ns)
				return true;
	return !model->has_end || (root && !(root->flags & PROCESS_EXITED));
}

int diff_init(struct diff *diff, struct group_rules rules, size_t baseline_count)
{
	*diff = (struct diff){ .sides = calloc(baseline_count + 1, sizeof(*diff->sides)),
			       .baseline_count = baseline_count };
	if (!diff->sides)
		return -ENOMEM;
	diff->new = &diff->sides[baseline_count];
	for (struct diff_side *side = diff->sides; side <= diff->new; side++)
		side->grouping.rules = rules;
	return 0;
}

struct model_options diff_model_options(struct diff_side *side)
{
	struct model_options options = grouping_model_options(&side->grouping);

	options.keep |= MODEL_KEEP_ARGS;
	options.observers[options.observers[0].notice != NULL] = footprint_observer();
	return options;
}

static struct measurement measure_footprint(const struct model *model)
{
	const struct footprint *footprint = footprint_of(model);

	if (!footprint)
		return (struct measurement){ .state = MEASUREMENT_UNSUPPORTED };
	return (struct measurement){ .value = footprint->bytes,
				     .is_lower_bound = footprint->is_partial };
}

int diff_side_fill(struct diff_side *side, const struct model *model)
{
	const struct process *root = model->root.pid ? model_find(model, model->root) : NULL;
	const struct sum cpu = metric_total(model, METRIC_CPU);
	const bool is_incomplete = model_is_incomplete(model) || !model->has_end;
	const struct sum *total = &side->grouping.total;
	struct measurement *totals = side->totals;

	totals[DIFF_WALL] =
		(struct measurement){ elapsed_ns(model, root), .is_lower_bound = !model->has_end };
	totals[DIFF_CPU] = cpu.members ? sum_measurement(&cpu) : measurement_of(0);
	totals[DIFF_PEAK_RSS] =
		(struct measurement){ model->peak.rss_bytes, .is_lower_bound = is_incomplete };
	totals[DIFF_FOOTPRINT] = measure_footprint(model);
	totals[DIFF_PROCESSES] = (struct measurement){ saturating_add(model->processes.count,
								      model->loss.lost.processes),
						       .is_lower_bound = is_incomplete };
	side->has_failed = root && process_failed(root);
	side->is_cut = is_unfinished(model, root) && model->until_ns > model->last_ns;
	side->is_wait4_only = model->capture.flags & CAPTURE_WAIT4_ONLY;
	side->is_damaged = model->loss.skipped_bytes;
	if (conditions_find(model, &side->conditions) < 0 ||
	    grouping_add(&side->grouping, model) < 0)
		return -ENOMEM;
	totals[DIFF_METRIC] = total->members ? sum_measurement(total) : measurement_of(0);
	totals[DIFF_METRIC].is_lower_bound |= !model->has_end;
	return grouping_finish(&side->grouping);
}

int64_t signed_difference(uint64_t old, uint64_t new)
{
	const int64_t size = (int64_t)MIN(MAX(old, new) - MIN(old, new), (uint64_t)INT64_MAX);

	return new < old ? -size : size;
}

bool is_beyond_spread(uint64_t old, uint64_t new, struct spread spread)
{
	return MAX(old, new) - MIN(old, new) > spread.high - spread.low;
}

bool diff_is_comparable(const struct diff *diff)
{
	for (const struct diff_side *side = diff->sides; side <= diff->new; side++)
		if (side->has_failed || side->is_cut || side->is_damaged || side->is_wait4_only)
			return false;
	return true;
}

static bool grew_by_more_than(uint64_t old, uint64_t new, double percent)
{
	return (double)saturating_sub(new, old) * 100 > (double)old * percent;
}

bool diff_exceeds(const struct diff *diff, double percent)
{
	const struct total_change *total = &diff->totals[DIFF_METRIC];

	/* The kernel's counts of pages are too coarse to show a smaller change. */
	if (diff->new->grouping.rules.metric == METRIC_RSS &&
	    saturating_sub(total->new.value, total->old.value) < least_group_growth(UNIT_BYTES))
		return false;
	return is_beyond_spread(total->old.value, total->new.value, total->spread) &&
	       grew_by_more_than(total->old.value, total->new.value, percent);
}

uint64_t least_group_growth(enum unit unit)
{
	return unit == UNIT_NS ? 50 * NS_PER_MS : unit == UNIT_BYTES ? UINT64_C(1) << 20 : 100;
}

bool diff_row_exceeds(const struct diff *diff, const struct diff_row *row, double percent)
{
	const enum unit unit = metrics[diff->new->grouping.rules.metric].unit;

	return row->change == DIFF_GREW && (uint64_t)row->delta >= least_group_growth(unit) &&
	       grew_by_more_than(row->old->total.value, row->new->total.value, percent);
}

static int smaller_first(const void *left, const void *right)
{
	return COMPARE(((const struct measurement *)left)->value,
		       ((const struct measurement *)right)->value);
}

/* Of an even number of values, the median here is the larger of the two in the middle. */
static int compare_totals(struct diff *diff)
{
	const size_t count = diff->baseline_count;
	const enum metric metric = diff->new->grouping.rules.metric;
	CLEANUP_FREE struct measurement *values = calloc(count, sizeof(*values));

	if (!values)
		return -ENOMEM;
	for (enum diff_total total = 0; total < DIFF_TOTALS; total++) {
		struct total_change *change = &diff->totals[total];

		for (size_t at = 0; at < count; at++)
			values[at] = diff->sides[at].totals[total];
		qsort(values, count, sizeof(*values), smaller_first);
		*change = (struct total_change){ values[count / 2],
						 diff->new->totals[total],
						 { values[0].value, values[count - 1].value } };
	}
	struct total_change *footprint = &diff->totals[DIFF_FOOTPRINT];

	for (const struct diff_side *side = diff->sides; side <= diff->new; side++)
		if (!measurement_has_value(side->totals[DIFF_FOOTPRINT]))
			footprint->old = footprint->new = side->totals[DIFF_FOOTPRINT];
	if (metric == METRIC_WALL)
		diff->totals[DIFF_METRIC] = diff->totals[DIFF_WALL];
	else if (metric == METRIC_RSS)
		diff->totals[DIFF_METRIC] = measurement_has_value(footprint->old) ?
						    *footprint :
						    diff->totals[DIFF_PEAK_RSS];
	return 0;
}

/* Fills `rows` with a row for each group of either recording. */
static int pair_groups(const struct grouping *old, const struct grouping *new, diff_rows *rows)
{
	rows->count = 0;
	VECTOR_FOR_EACH(before, &old->groups) {
		const struct group *after = grouping_find(new, text_bytes((*before)->key));
		const struct diff_row row = { text_bytes((*before)->key), &(*before)->sum,
					      after ? &after->sum : NULL };

		if (vector_push(rows, row) < 0)
			return -ENOMEM;
	}
	VECTOR_FOR_EACH(after, &new->groups) {
		const struct diff_row row = { text_bytes((*after)->key), NULL, &(*after)->sum };

		if (!grouping_find(old, row.key) && vector_push(rows, row) < 0)
			return -ENOMEM;
	}
	if (old->rules.is_relative &&
	    (old->rules.by == GROUP_BY_DIR || old->rules.by == GROUP_BY_TARGET))
		return diff_pair_moved(rows);
	return 0;
}

/* A row without an old value comes before the others of its key. */
static int by_key_then_old(const void *left, const void *right)
{
	const struct diff_row *a = left;
	const struct diff_row *b = right;

	return bytes_compare(a->key, b->key) ?:
		       a->old && b->old	     ? COMPARE(a->old->total.value, b->old->total.value) :
					       COMPARE(!b->old, !a->old);
}

/*
 * Replaces the sorted rows of each key, one from each baseline, with one row. A group that is new
 * in some baselines is compared with those that have it. One that is gone counts only if most
 * baselines had it, which leaves out names that are random in each run.
 */
static void merge_baselines(struct diff *diff)
{
	struct diff_row *rows = diff->rows.items;
	size_t kept = 0;

	for (size_t first = 0, end; first < diff->rows.count; first = end) {
		for (end = first + 1;
		     end < diff->rows.count && bytes_equal(rows[end].key, rows[first].key);)
			end++;
		while (first + 1 < end && !rows[first].old)
			first++;
		struct diff_row row = rows[first + (end - first) / 2];

		if (row.old)
			row.spread = (struct spread){ rows[first].old->total.value,
						      rows[end - 1].old->total.value };
		if (row.new || 2 * (end - first) > diff->baseline_count)
			rows[kept++] = row;
	}
	diff->rows.count = kept;
}

static void classify(struct diff_row *row)
{
	row->delta = signed_difference(row->old ? row->old->total.value : 0,
				       row->new ? row->new->total.value : 0);
	if (!row->old || !row->new)
		row->change = row->old ? DIFF_VANISHED : DIFF_APPEARED;
	else if (is_beyond_spread(row->old->total.value, row->new->total.value, row->spread))
		row->change = row->delta > 0 ? DIFF_GREW : DIFF_SHRANK;
}

static int larger_change_first(const void *left, const void *right)
{
	const struct diff_row *a = left;
	const struct diff_row *b = right;

	return COMPARE(a->change == DIFF_SAME, b->change == DIFF_SAME) ?:
		       COMPARE(llabs(b->delta), llabs(a->delta))       ?:
		       bytes_compare(a->key, b->key);
}

int diff_finish(struct diff *diff)
{
	diff_rows pairs = { 0 };
	int result = compare_totals(diff);

	for (const struct diff_side *old = diff->sides; result == 0 && old < diff->new; old++) {
		result = pair_groups(&old->grouping, &diff->new->grouping, &pairs);
		for (size_t at = 0; result == 0 && at < pairs.count; at++)
			result = vector_push(&diff->rows, pairs.items[at]);
	}
	vector_done(&pairs);
	if (result < 0)
		return result;
	vector_sort(&diff->rows, by_key_then_old);
	merge_baselines(diff);
	VECTOR_FOR_EACH(row, &diff->rows) {
		classify(row);
		diff->changes[row->change]++;
	}
	vector_sort(&diff->rows, larger_change_first);
	return 0;
}

void diff_done(struct diff *diff)
{
	for (size_t at = 0; diff->sides && at <= diff->baseline_count; at++)
		grouping_done(&diff->sides[at].grouping);
	free(diff->sides);
	vector_done(&diff->rows);
}
