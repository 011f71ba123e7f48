#include "view/diff/diff.h"

#include "encode/table.h"
#include "view/json_model.h"

static const char *const change_names[DIFF_CHANGES] = { "same", "grew", "shrank", "appeared",
							"vanished" };

static const struct group_rules *rules_of(const struct diff_view *view)
{
	return &view->diff->old.grouping.rules;
}

/* Formats the change as a percentage, or as a factor if it is over a hundredfold. */
static struct label format_growth(uint64_t old, uint64_t new)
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

static const char *total_name(enum metric metric)
{
	if (metric_is_summable(metric))
		return metric == METRIC_CPU ? "CPU" : metrics[metric].name;
	return metric == METRIC_WALL ? "wall" : "memory peak";
}

/* Appends the reason why the limit cannot be applied to this recording, if there is one. */
static void describe_why_incomparable(struct buffer *out, const struct diff_side *side,
				      const char *name)
{
	if (side->has_failed)
		buffer_printf(out, "the %s command failed, and ", name);
	else if (side->is_cut || side->is_damaged)
		buffer_printf(out, "the %s recording is %s, and ", name,
			      side->is_cut ? "cut short" : "damaged");
}

static const char *limit_result_name(const struct diff_view *view)
{
	if (!diff_is_comparable(view->diff))
		return "Not comparable";
	return diff_exceeds(view->diff, view->limit_percent) ? "Failed" : "Passed";
}

void describe_limit_result(struct buffer *out, const struct diff_view *view)
{
	const enum metric metric = rules_of(view)->metric;
	const struct measurement old = diff_total(&view->diff->old);
	const struct measurement new = diff_total(&view->diff->new);
	const bool is_exceeded = diff_exceeds(view->diff, view->limit_percent);

	if (!diff_is_comparable(view->diff)) {
		describe_why_incomparable(out, &view->diff->old, "old");
		describe_why_incomparable(out, &view->diff->new, "new");
		buffer_add_string(out, "the limit applies only to two whole, successful builds");
		return;
	}
	buffer_printf(out, "%s went from %s to %s", total_name(metric),
		      format_measurement(old, metrics[metric].unit).text,
		      format_measurement(new, metrics[metric].unit).text);
	if (old.value)
		buffer_printf(out, " (%s)", format_growth(old.value, new.value).text);
	buffer_printf(out, ", %s the limit of +%g%%", is_exceeded ? "above" : "within",
		      view->limit_percent);
	if (is_exceeded ? old.is_lower_bound : new.is_lower_bound)
		buffer_printf(out, ", but the %s total is only a lower bound",
			      is_exceeded ? "old" : "new");
}

static void add_total(struct table *table, const char *name, struct measurement old,
		      struct measurement new, enum unit unit)
{
	table_string(table, name);
	table_measurement(table, old, unit);
	table_measurement(table, new, unit);
	table_signed(table, signed_difference(old.value, new.value), unit);
	table_string(table, format_growth(old.value, new.value).text);
}

static int print_totals(const struct output *output, enum format format,
			const struct diff_view *view)
{
	static const struct column columns[] = {
		{ .heading = "TOTAL" },
		{ .heading = "OLD", .is_number = true, .drop_order = 2 },
		{ .heading = "NEW", .is_number = true, .drop_order = 1 },
		{ .heading = "DELTA", .is_number = true },
		{ .heading = "CHANGE", .is_number = true, .drop_order = 3 },
	};
	const struct diff_side *old = &view->diff->old;
	const struct diff_side *new = &view->diff->new;
	const enum metric metric = rules_of(view)->metric;
	struct table *table = table_new(output, format, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	add_total(table, total_name(METRIC_WALL), old->wall, new->wall, UNIT_NS);
	add_total(table, total_name(METRIC_CPU), old->cpu, new->cpu, UNIT_NS);
	add_total(table, total_name(METRIC_RSS), old->peak_rss, new->peak_rss, UNIT_BYTES);
	add_total(table, "processes", old->processes, new->processes, UNIT_COUNT);
	if (metric != METRIC_CPU && metric_is_summable(metric))
		add_total(table, total_name(metric), diff_total(old), diff_total(new),
			  metrics[metric].unit);
	return table_finish(table);
}

/* In these three functions, `sum` is NULL if the row is missing from that recording. */
static uint64_t value_of(const struct sum *sum)
{
	return sum ? sum->total.value : 0;
}

static uint64_t members_of(const struct sum *sum)
{
	return sum ? sum->members : 0;
}

static struct measurement measurement_or_none(const struct sum *sum)
{
	return sum ? sum_measurement(sum) :
		     (struct measurement){ .state = MEASUREMENT_UNAVAILABLE };
}

static void add_row(struct table *table, const struct diff_row *row, enum unit unit)
{
	const bool is_in_both = row->old && row->new;

	table_signed(table, row->delta, unit);
	table_text(table,
		   bytes_of(is_in_both ?
				    format_growth(value_of(row->old), value_of(row->new)).text :
				    change_names[row->change]),
		   row->delta > 0 ? STYLE_BAD : STYLE_GOOD);
	table_measurement(table, measurement_or_none(row->old), unit);
	table_measurement(table, measurement_or_none(row->new), unit);
	if (is_in_both && row->old->members != row->new->members)
		table_printf(table, STYLE_PLAIN, "%s to %s", format_count(row->old->members).text,
			     format_count(row->new->members).text);
	else
		table_string(table, format_count(members_of(row->old ?: row->new)).text);
	table_key(table, row->key);
}

static uint64_t changed_rows(const struct diff *diff)
{
	return diff->rows.count - diff->changes[DIFF_SAME];
}

static int print_rows(const struct output *output, enum format format, const struct diff_view *view)
{
	const struct metric_info *metric = &metrics[rules_of(view)->metric];
	struct label key_heading;
	struct label delta_heading;
	const struct column columns[] = {
		{ .heading = delta_heading.text, .is_number = true },
		{ .heading = "CHANGE", .is_number = true, .drop_order = 1 },
		{ .heading = "OLD", .is_number = true, .drop_order = 3 },
		{ .heading = "NEW", .is_number = true, .drop_order = 2 },
		{ .heading = "COUNT", .is_number = true, .drop_order = 4 },
		{ .heading = key_heading.text, .can_shrink = true },
	};

	(void)snprintf(delta_heading.text, sizeof(delta_heading.text), "%s DELTA", metric->heading);
	(void)snprintf(key_heading.text, sizeof(key_heading.text), "%s",
		       group_by_names[rules_of(view)->by]);
	for (char *letter = key_heading.text; *letter; letter++)
		*letter = (char)(*letter - 'a' + 'A');
	struct table *table = table_new(output, format, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(view->top, changed_rows(view->diff)); at++)
		add_row(table, &view->diff->rows.items[at], metric->unit);
	return table_finish(table);
}

static void describe_side_warnings(struct buffer *out, const struct diff_side *side,
				   const char *name)
{
	if (side->has_failed)
		buffer_printf(out, " The %s command failed, so it may have done less.", name);
	if (side->grouping.lost.members)
		buffer_printf(out, " The %s totals hold %s lost processes that no row does.", name,
			      format_count(side->grouping.lost.members).text);
}

static void describe_footer(struct buffer *out, const struct diff_view *view)
{
	const struct diff *diff = view->diff;

	for (size_t change = DIFF_GREW; change < DIFF_CHANGES; change++)
		buffer_printf(out, "%s %s%s", format_count(diff->changes[change]).text,
			      change_names[change], change + 1 < DIFF_CHANGES ? ", " : ".");
	if (changed_rows(diff) > view->top)
		buffer_printf(out, " %s more rows need --top.",
			      format_count(changed_rows(diff) - view->top).text);
	if (!metric_is_summable(rules_of(view)->metric))
		buffer_printf(out, " A row adds up its processes' %s, which can overlap.",
			      rules_of(view)->metric == METRIC_WALL ? "lifetimes" : "peaks");
	describe_side_warnings(out, &diff->old, "old");
	describe_side_warnings(out, &diff->new, "new");
}

static int render_for_people(const struct output *output, enum format format,
			     const struct diff_view *view)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	if (format == FORMAT_MARKDOWN)
		(void)fputs("## ptally diff\n\n", output->file);
	if (format == FORMAT_MARKDOWN && view->has_limit) {
		describe_limit_result(&text, view);
		(void)fprintf(output->file, "**%s:** %s.\n\n", limit_result_name(view),
			      buffer_string(&text));
		text.length = 0;
	}
	int result = print_totals(output, format, view);

	if (result == 0 && view->top && changed_rows(view->diff)) {
		(void)fputc('\n', output->file);
		result = print_rows(output, format, view);
	}
	describe_footer(&text, view);
	if (format == FORMAT_MARKDOWN)
		(void)fprintf(output->file, "\n%s\n", buffer_string(&text));
	else
		output_paragraph(output, buffer_string(&text), STYLE_DIM);
	return text.failed ? -ENOMEM : result;
}

static int render_csv(const struct output *output, const struct diff_view *view)
{
	static const struct column columns[] = {
		{ .key = "key" },	{ .key = "old" },    { .key = "new" },
		{ .key = "delta" },	{ .key = "change" }, { .key = "old_count" },
		{ .key = "new_count" },
	};
	struct table *table = table_new(output, FORMAT_CSV, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(view->top, view->diff->rows.count); at++) {
		const struct diff_row *row = &view->diff->rows.items[at];

		table_text(table, row->key, STYLE_PLAIN);
		table_number(table, value_of(row->old), UNIT_COUNT);
		table_number(table, value_of(row->new), UNIT_COUNT);
		table_signed(table, row->delta, UNIT_COUNT);
		table_string(table, change_names[row->change]);
		table_number(table, members_of(row->old), UNIT_COUNT);
		table_number(table, members_of(row->new), UNIT_COUNT);
	}
	return table_finish(table);
}

static void json_change(struct json *json, uint64_t old, uint64_t new)
{
	json_u64(json, "old", old);
	json_u64(json, "new", new);
	json_i64(json, "delta", signed_difference(old, new));
}

static void json_total(struct json *json, const char *key, struct measurement old,
		       struct measurement new)
{
	json_begin_object(json, key);
	json_change(json, old.value, new.value);
	json_bool(json, "partial", old.is_lower_bound || new.is_lower_bound);
	json_end_object(json);
}

static void json_rows(struct json *json, const struct diff_view *view)
{
	json_begin_array(json, "groups");
	for (size_t at = 0; at < MIN(view->top, view->diff->rows.count); at++) {
		const struct diff_row *row = &view->diff->rows.items[at];

		json_begin_object(json, NULL);
		json_bytes(json, "key", row->key);
		json_change(json, value_of(row->old), value_of(row->new));
		json_text(json, "change", change_names[row->change]);
		json_u64(json, "old_count", members_of(row->old));
		json_u64(json, "new_count", members_of(row->new));
		json_bool(json, "partial",
			  measurement_or_none(row->old).is_lower_bound ||
				  measurement_or_none(row->new).is_lower_bound);
		json_end_object(json);
	}
	json_end_array(json);
}

static int render_json(FILE *file, const struct diff_view *view)
{
	const struct diff_side *old = &view->diff->old;
	const struct diff_side *new = &view->diff->new;
	struct loss both = old->grouping.loss;
	struct json json;

	json_begin_document(&json, file);
	json_text(&json, "by", group_by_names[rules_of(view)->by]);
	json_text(&json, "metric", metrics[rules_of(view)->metric].name);
	json_total(&json, "total", diff_total(old), diff_total(new));
	json_total(&json, "wall_ns", old->wall, new->wall);
	json_total(&json, "cpu_ns", old->cpu, new->cpu);
	json_total(&json, "peak_tree_bytes", old->peak_rss, new->peak_rss);
	json_total(&json, "processes", old->processes, new->processes);
	if (view->has_limit) {
		json_double(&json, "fail_above_percent", view->limit_percent);
		json_bool(&json, "comparable", diff_is_comparable(view->diff));
		json_bool(&json, "exceeded",
			  diff_is_comparable(view->diff) &&
				  diff_exceeds(view->diff, view->limit_percent));
	}
	json_rows(&json, view);
	json_begin_object(&json, "old_loss");
	json_loss_members(&json, &old->grouping.loss);
	json_end_object(&json);
	json_begin_object(&json, "new_loss");
	json_loss_members(&json, &new->grouping.loss);
	json_end_object(&json);
	loss_merge(&both, &new->grouping.loss);
	json_loss(&json, &both);
	return json_end_document(&json);
}

int render_diff(const struct output *output, enum format format, const struct diff_view *view)
{
	if (format == FORMAT_JSON)
		return render_json(output->file, view);
	return format == FORMAT_CSV ? render_csv(output, view) :
				      render_for_people(output, format, view);
}
