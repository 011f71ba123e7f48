/* Words whether the limits were exceeded, and how the builds differ in kind. */
#include <inttypes.h>

#include "base/printable.h"
#include "encode/table.h"
#include "view/diff/diff.h"

enum {
	NAMED_GROUPS = 3
};

struct label format_growth(uint64_t old, uint64_t new)
{
	struct label label = { "-" };

	if (old == new)
		return (struct label){ "0%" };
	if (old && new / old > 100)
		(void)snprintf(label.text, sizeof(label.text), "%.32sx",
			       format_count(new / old).text);
	else if (old)
		(void)snprintf(label.text, sizeof(label.text), "%+.1f%%",
			       100 * ((double)new - (double)old) / (double)old);
	return label;
}

const char *metric_total_name(const struct diff *diff)
{
	const enum metric metric = diff->new->grouping.rules.metric;

	if (metric == METRIC_RSS)
		return measurement_has_value(diff->totals[DIFF_FOOTPRINT].old) ? "footprint" :
										 "memory peak";
	return metric == METRIC_CPU ? "CPU" : metrics[metric].name;
}

bool is_row_exceeded(const struct diff_view *view, const struct diff_row *row)
{
	return view->group_limit.is_set && diff_is_comparable(view->diff) &&
	       diff_row_exceeds(view->diff, row, view->group_limit.percent);
}

enum verdict verdict_of(const struct diff_view *view)
{
	if (!diff_is_comparable(view->diff))
		return VERDICT_NOT_COMPARABLE;
	if (view->total_limit.is_set && diff_exceeds(view->diff, view->total_limit.percent))
		return VERDICT_FAILED;
	VECTOR_FOR_EACH(row, &view->diff->rows)
		if (view->group_limit.is_set &&
		    diff_row_exceeds(view->diff, row, view->group_limit.percent))
			return VERDICT_FAILED;
	return VERDICT_PASSED;
}

static void describe_why_incomparable(struct buffer *out, const struct diff *diff)
{
	for (const struct diff_side *side = diff->sides; side <= diff->new; side++) {
		const char *name = side == diff->new ? "new" : "old";

		if (side->has_failed)
			buffer_printf(out, "the %s command failed", name);
		else if (side->is_cut || side->is_damaged)
			buffer_printf(out, "the %s recording is %s", name,
				      side->is_cut ? "cut short" : "damaged");
		else if (side->is_wait4_only)
			buffer_printf(out, "the %s recording is from wait4", name);
		else
			continue;
		if (diff->baseline_count > 1 && side != diff->new)
			buffer_printf(out, " (%s)", side->path);
		buffer_add_string(out, ", and ");
	}
	buffer_printf(out, "the limit applies only to %swhole, successful builds",
		      diff->baseline_count == 1 ? "two " : "");
}

static void describe_total(struct buffer *out, const struct diff_view *view, enum unit unit)
{
	const struct total_change *total = &view->diff->totals[DIFF_METRIC];
	const double percent = view->total_limit.percent;
	const bool is_exceeded = diff_exceeds(view->diff, percent);
	const bool is_excused =
		!is_exceeded &&
		(double)total->new.value * 100 > (double)total->old.value *(100 + percent) &&
		view->diff->baseline_count > 1;

	buffer_printf(out, "%s went from %s to %s", metric_total_name(view->diff),
		      format_measurement(total->old, unit).text,
		      format_measurement(total->new, unit).text);
	if (total->old.value)
		buffer_printf(out, " (%s)", format_growth(total->old.value, total->new.value).text);
	if (is_excused)
		buffer_printf(
			out,
			", which passes the limit of +%g%% because the baselines themselves spread from %s to %s",
			percent, format_value(total->spread.low, unit).text,
			format_value(total->spread.high, unit).text);
	else
		buffer_printf(out, ", %s the limit of +%g%%", is_exceeded ? "above" : "within",
			      percent);
	if (is_exceeded ? total->old.is_lower_bound : total->new.is_lower_bound)
		buffer_printf(out, ", but the %s total is only a lower bound",
			      is_exceeded ? "old" : "new");
}

static void describe_groups(struct buffer *out, const struct diff_view *view, enum unit unit)
{
	const struct diff *diff = view->diff;
	const double percent = view->group_limit.percent;
	uint64_t count = 0;

	VECTOR_FOR_EACH(row, &diff->rows) {
		if (!diff_row_exceeds(diff, row, percent) || count++ >= NAMED_GROUPS)
			continue;
		buffer_add_string(out, count > 1 ? ", " : "");
		buffer_add_printable(out, row->key, false);
		buffer_printf(out, " (%s to %s)", format_value(row->old->total.value, unit).text,
			      format_value(row->new->total.value, unit).text);
	}
	if (count > NAMED_GROUPS)
		buffer_printf(out, " and %s more", format_count(count - NAMED_GROUPS).text);
	if (count) {
		buffer_printf(out, " grew above the limit of +%g%% for each %s", percent,
			      group_by_names[diff->new->grouping.rules.by]);
		return;
	}
	buffer_printf(out, "no %s grew by more than %g%%%s%s%s",
		      group_by_names[diff->new->grouping.rules.by], percent,
		      diff->baseline_count > 1 ? ", " : " and ",
		      format_value(least_group_growth(unit), unit).text,
		      diff->baseline_count > 1 ? " and its spread" : "");
}

void describe_verdict(struct buffer *out, const struct diff_view *view)
{
	const enum unit unit = metrics[view->diff->new->grouping.rules.metric].unit;

	if (!diff_is_comparable(view->diff)) {
		describe_why_incomparable(out, view->diff);
		return;
	}
	if (view->total_limit.is_set)
		describe_total(out, view, unit);
	if (view->total_limit.is_set && view->group_limit.is_set)
		buffer_add_string(out, "; ");
	if (view->group_limit.is_set)
		describe_groups(out, view, unit);
}

static void describe_condition(struct buffer *out, const struct conditions *conditions,
			       enum condition condition)
{
	if (condition == CONDITION_CPU_MODEL)
		buffer_add_printable(out, bytes_of(conditions->cpu_model), false);
	else if (condition == CONDITION_CPUS)
		buffer_printf(out, "%" PRIu32, conditions->cpus);
	else if (condition == CONDITION_PAGE_CACHE)
		buffer_printf(out, "%s read from storage",
			      format_size(conditions->read_bytes).text);
	else if (condition == CONDITION_BUILD_CACHE)
		buffer_printf(out, "%s compiler run%s", format_count(conditions->compilations).text,
			      conditions->compilations == 1 ? "" : "s");
	else if (conditions->jobs == JOBS_UNLIMITED)
		buffer_add_string(out, "-j without a limit");
	else if (conditions->jobs)
		buffer_printf(out, "-j%" PRIu32, conditions->jobs);
	else
		buffer_printf(out, "%" PRIu32 " at once", conditions->most_jobs);
}

bool describe_difference(struct buffer *out, const struct diff *diff, enum condition condition)
{
	static const char *const openings[CONDITION_COUNT] = {
		[CONDITION_CPU_MODEL] = "The CPU model differs",
		[CONDITION_CPUS] = "The number of CPUs differs",
		[CONDITION_JOBS] = "The number of jobs differs",
		[CONDITION_PAGE_CACHE] = "One build had a cold page cache",
		[CONDITION_BUILD_CACHE] = "One build had a warm cache or less to compile",
	};
	const struct diff_side *example = NULL;
	size_t count = 0;

	for (const struct diff_side *side = diff->sides; side < diff->new; side++) {
		if (conditions_differ(&side->conditions, &diff->new->conditions, condition)) {
			example = side;
			count++;
		}
	}
	if (!example)
		return false;
	buffer_printf(out, "%s: ", openings[condition]);
	describe_condition(out, &example->conditions, condition);
	buffer_add_string(out, " before, and ");
	describe_condition(out, &diff->new->conditions, condition);
	buffer_add_string(out, " now");
	if (count < diff->baseline_count)
		buffer_printf(out, " (%zu of %zu baselines differ%s)", count, diff->baseline_count,
			      count == 1 ? "s" : "");
	buffer_add_char(out, '.');
	return true;
}
