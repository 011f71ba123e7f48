#include "view/summary/summary.h"

#include "analysis/build/target.h"
#include "encode/table.h"
#include "view/json_model.h"

const char *const summary_column_names[] = { "key", "count", "min",  "median", "p90", "p99",
					     "max", "sum",   "mean", "start",  NULL };

static struct measurement read_column(const struct group *group, enum summary_column column)
{
	const struct distribution *distribution = &group->distribution;
	const uint64_t values[] = {
		[SUMMARY_MIN] = distribution->min, [SUMMARY_MEDIAN] = distribution->median,
		[SUMMARY_P90] = distribution->p90, [SUMMARY_P99] = distribution->p99,
		[SUMMARY_MAX] = distribution->max, [SUMMARY_MEAN] = distribution->mean,
	};
	struct measurement measurement = group->quality;

	if (column == SUMMARY_COUNT)
		return measurement_of(group->sum.members);
	if (column == SUMMARY_SUM)
		return sum_measurement(&group->sum);
	if (!distribution->count)
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE,
					     .reason = "no_members" };
	measurement.value = values[column];
	return measurement;
}

static int by_column(const void *left, const void *right, void *context)
{
	const enum summary_column column = *(const enum summary_column *)context;
	const struct group *a = *(struct group *const *)left;
	const struct group *b = *(struct group *const *)right;
	int order = 0;

	if (column == SUMMARY_START) {
		order = COMPARE(a->first_ns, b->first_ns);
	} else if (column != SUMMARY_KEY) {
		const uint64_t of_a = read_column(a, column).value;
		const uint64_t of_b = read_column(b, column).value;

		order = COMPARE(of_b, of_a);
	}
	return order ?: bytes_compare(text_bytes(a->key), text_bytes(b->key));
}

void summary_sort(struct grouping *grouping, enum summary_column column)
{
	if (grouping->groups.count > 1 && column != SUMMARY_SUM)
		qsort_r(grouping->groups.items, grouping->groups.count, sizeof(struct group *),
			by_column, &column);
}

static size_t shown_count(const struct summary_view *view)
{
	return MIN(view->grouping->groups.count, view->top);
}

static void json_group(struct json *json, const struct group *group, enum unit unit)
{
	json_begin_object(json, NULL);
	json_bytes(json, "key", text_bytes(group->key));
	for (enum summary_column column = SUMMARY_COUNT; column <= SUMMARY_MEAN; column++)
		json_measurement(json, summary_column_names[column], read_column(group, column),
				 unit);
	if (group->lost_processes) {
		json_u64(json, "lost_count", group->lost_processes);
		json_u64(json, "lost_sum", group->lost_value);
	}
	json_begin_object(json, "inexact");
	for (enum summary_column column = SUMMARY_MIN; column <= SUMMARY_MEAN; column++) {
		const char *quality_note = measurement_quality(read_column(group, column));

		if (quality_note)
			json_text(json, summary_column_names[column], quality_note);
	}
	json_end_object(json);
	json_end_object(json);
}

static int render_json(FILE *file, const struct summary_view *view)
{
	const struct grouping *grouping = view->grouping;
	const struct metric_info *metric = &metrics[grouping->rules.metric];
	struct json json;

	json_begin_document(&json, file);
	json_text(&json, "by", group_by_names[grouping->rules.by]);
	json_text(&json, "metric", metric->key);
	json_begin_array(&json, "groups");
	for (size_t at = 0; at < shown_count(view); at++)
		json_group(&json, grouping->groups.items[at], metric->unit);
	json_end_array(&json);
	json_sum(&json, "total", &grouping->total, metric->unit);
	json_sources(&json, view->sources, &grouping->loss);
	return json_end_document(&json);
}

static void add_cells(struct table *table, const struct group *group, enum unit unit)
{
	table_number(table, group->sum.members, UNIT_COUNT);
	for (enum summary_column column = SUMMARY_MIN; column <= SUMMARY_SUM; column++)
		table_measurement(table, read_column(group, column), unit);
}

static int render_csv(const struct output *output, const struct summary_view *view)
{
	const enum unit unit = metrics[view->grouping->rules.metric].unit;
	struct column columns[SUMMARY_MEAN + 2] = { [SUMMARY_MEAN + 1] = { .key = "inexact" } };

	for (size_t column = 0; column <= SUMMARY_MEAN; column++)
		columns[column].key = summary_column_names[column];
	struct table *table = table_new(output, FORMAT_CSV, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < shown_count(view); at++) {
		const struct group *group = view->grouping->groups.items[at];

		table_text(table, text_bytes(group->key), STYLE_PLAIN);
		add_cells(table, group, unit);
		table_measurement(table, read_column(group, SUMMARY_MEAN), unit);
		table_string(table, measurement_quality(sum_measurement(&group->sum)) ?: "");
	}
	return table_finish(table);
}

static void add_row(struct table *table, const struct grouping *grouping, struct bytes key,
		    const struct group *group, enum style style)
{
	if (style == STYLE_PLAIN)
		table_key(table, key);
	else
		table_text(table, key, style);
	add_cells(table, group, metrics[grouping->rules.metric].unit);
	table_share(table, group->sum.total.value, grouping->total.total.value);
}

/*
 * Adds rows for the groups beyond --top and for lost processes, so that the sums add up to the
 * total.
 */
static void add_hidden_and_lost_rows(struct table *table, const struct summary_view *view)
{
	const struct grouping *grouping = view->grouping;
	const size_t hidden = grouping->groups.count - shown_count(view);
	struct group hidden_groups = { 0 };
	char label[64];

	for (size_t at = shown_count(view); at < grouping->groups.count; at++)
		sum_merge(&hidden_groups.sum, &grouping->groups.items[at]->sum);
	(void)snprintf(label, sizeof(label), "(%s more)", format_count(hidden).text);
	if (hidden)
		add_row(table, grouping, bytes_of(label), &hidden_groups, STYLE_DIM);
	if (grouping->lost.members)
		add_row(table, grouping, bytes_of("(lost)"),
			&(struct group){ .sum = grouping->lost }, STYLE_WARNING);
}

/* Returns the word for what the total counts. */
static const char *members_noun(const struct grouping *grouping)
{
	const bool is_one = grouping->total.members == 1;

	if (grouping->rules.by != GROUP_BY_TARGET)
		return is_one ? "process" : "processes";
	if (grouping->lost.members || grouping_find(grouping, bytes_of(NO_TARGET_NAME)))
		return is_one ? "process" : "steps and other processes";
	return is_one ? "step" : "steps";
}

static void print_total(const struct output *output, const struct summary_view *view)
{
	const struct grouping *grouping = view->grouping;
	const struct metric_info *metric = &metrics[grouping->rules.metric];
	char line[256];

	(void)snprintf(line, sizeof(line), "Total %s: %s in %s %s%s", metric->name,
		       format_measurement(sum_measurement(&grouping->total), metric->unit).text,
		       format_count(grouping->total.members).text, members_noun(grouping),
		       metric_is_summable(grouping->rules.metric) ?
			       "" :
		       grouping->rules.metric == METRIC_WALL ?
			       "; lifetimes overlap, so this is not elapsed time" :
			       "; a sum of peaks is not a peak");
	output_paragraph(output, line, STYLE_BOLD);
	if (grouping->has_unfinished && sum_measurement(&grouping->total).is_lower_bound)
		output_paragraph(output,
				 ">= includes processes that were still running at the end.",
				 STYLE_DIM);
	print_skipped(output, view->sources, &grouping->loss);
}

static int render_table(const struct output *output, const struct summary_view *view)
{
	static const char *const headings[GROUP_BY_COUNT] = { "PROGRAM",   "USER",	"CGROUP",
							      "CONTAINER", "DIRECTORY", "TARGET",
							      "PHASE",	   "SCRIPT",	"POD",
							      "NAMESPACE", "UNIT" };
	const struct grouping *grouping = view->grouping;
	const struct column columns[] = {
		{ headings[grouping->rules.by], .can_shrink = true },
		{ "COUNT", .is_number = true },
		{ "MIN", .is_number = true, .drop_order = 5 },
		{ "MEDIAN", .is_number = true, .drop_order = 1 },
		{ "P90", .is_number = true, .drop_order = 4 },
		{ "P99", .is_number = true, .drop_order = 3 },
		{ "MAX", .is_number = true, .drop_order = 2 },
		{ "SUM", .is_number = true },
		{ "SHARE", .is_number = true, .drop_order = 6 },
	};
	struct table *table = table_new(output, FORMAT_TABLE, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < shown_count(view); at++) {
		const struct group *group = grouping->groups.items[at];

		add_row(table, grouping, text_bytes(group->key), group, STYLE_PLAIN);
	}
	add_hidden_and_lost_rows(table, view);
	const int result = table_finish(table);

	print_total(output, view);
	return result;
}

int render_summary(const struct output *output, enum format format, const struct summary_view *view)
{
	if (format == FORMAT_JSON)
		return render_json(output->file, view);
	return format == FORMAT_CSV ? render_csv(output, view) : render_table(output, view);
}
