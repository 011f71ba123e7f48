#include "analysis/diff.h"

#include "analysis/build/report.h"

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

int diff_side_fill(struct diff_side *side, const struct model *model)
{
	const struct process *root = model->root.pid ? model_find(model, model->root) : NULL;
	const struct sum cpu = metric_total(model, METRIC_CPU);
	const bool is_incomplete = model_is_incomplete(model) || !model->has_end;

	side->wall = measurement_of(elapsed_ns(model, root));
	side->wall.is_lower_bound = !model->has_end;
	side->cpu = cpu.members ? sum_measurement(&cpu) : measurement_of(0);
	side->peak_rss = measurement_of(model->peak.rss_bytes);
	side->peak_rss.is_lower_bound = is_incomplete;
	side->processes =
		measurement_of(saturating_add(model->processes.count, model->loss.lost.processes));
	side->processes.is_lower_bound = is_incomplete;
	side->has_failed = root && process_failed(root);
	side->is_cut = is_unfinished(model, root) && model->until_ns > model->last_ns;
	side->is_damaged = model->loss.skipped_bytes;
	const int result = grouping_add(&side->grouping, model);

	if (result < 0)
		return result;
	return grouping_finish(&side->grouping);
}

struct measurement diff_total(const struct diff_side *side)
{
	const struct grouping *grouping = &side->grouping;

	if (!metric_is_summable(grouping->rules.metric))
		return grouping->rules.metric == METRIC_WALL ? side->wall : side->peak_rss;
	struct measurement total =
		grouping->total.members ? sum_measurement(&grouping->total) : measurement_of(0);

	total.is_lower_bound |= side->wall.is_lower_bound;
	return total;
}

int64_t signed_difference(uint64_t old, uint64_t new)
{
	const int64_t size = (int64_t)MIN(MAX(old, new) - MIN(old, new), (uint64_t)INT64_MAX);

	return new < old ? -size : size;
}

static bool is_complete(const struct diff_side *side)
{
	return !side->has_failed && !side->is_cut && !side->is_damaged;
}

bool diff_is_comparable(const struct diff *diff)
{
	return is_complete(&diff->old) && is_complete(&diff->new);
}

bool diff_exceeds(const struct diff *diff, double percent)
{
	const uint64_t old = diff_total(&diff->old).value;
	const uint64_t growth = saturating_sub(diff_total(&diff->new).value, old);

	return (double)growth * 100 > (double)old * percent;
}

static void classify(struct diff_row *row)
{
	row->delta = signed_difference(row->old ? row->old->total.value : 0,
				       row->new ? row->new->total.value : 0);
	if (!row->old || !row->new)
		row->change = row->old ? DIFF_VANISHED : DIFF_APPEARED;
	else if (row->delta)
		row->change = row->delta > 0 ? DIFF_GREW : DIFF_SHRANK;
}

static int larger_change_first(const void *left, const void *right)
{
	const struct diff_row *a = left;
	const struct diff_row *b = right;

	return COMPARE(llabs(b->delta), llabs(a->delta))		       ?:
		       COMPARE(a->change == DIFF_SAME, b->change == DIFF_SAME) ?:
		       bytes_compare(a->key, b->key);
}

int diff_finish(struct diff *diff)
{
	const struct grouping *old = &diff->old.grouping;
	const struct grouping *new = &diff->new.grouping;

	for (size_t at = 0; at < old->groups.count; at++) {
		const struct group *before = old->groups.items[at];
		const struct group *after = grouping_find(new, text_bytes(before->key));
		const struct diff_row row = { text_bytes(before->key), &before->sum,
					      after ? &after->sum : NULL };

		if (vector_push(&diff->rows, row) < 0)
			return -ENOMEM;
	}
	for (size_t at = 0; at < new->groups.count; at++) {
		const struct group *after = new->groups.items[at];
		const struct diff_row row = { text_bytes(after->key), NULL, &after->sum };

		if (!grouping_find(old, row.key) && vector_push(&diff->rows, row) < 0)
			return -ENOMEM;
	}
	if (old->rules.is_relative &&
	    (old->rules.by == GROUP_BY_DIR || old->rules.by == GROUP_BY_TARGET) &&
	    diff_pair_moved(diff) < 0)
		return -ENOMEM;
	for (size_t at = 0; at < diff->rows.count; at++) {
		classify(&diff->rows.items[at]);
		diff->changes[diff->rows.items[at].change]++;
	}
	vector_sort(&diff->rows, larger_change_first);
	return 0;
}

void diff_done(struct diff *diff)
{
	vector_done(&diff->rows);
	grouping_done(&diff->old.grouping);
	grouping_done(&diff->new.grouping);
}
