#include "view/diff/diff.h"

#include "encode/escape.h"
#include "encode/table.h"
#include "view/json_model.h"

static const char *const change_names[DIFF_CHANGES] = { "same", "grew", "shrank", "appeared",
							"vanished" };

static const struct group_rules *rules_of(const struct diff_view *view)
{
	return &view->diff->new->grouping.rules;
}

static bool has_spread(const struct diff *diff)
{
	return diff->baseline_count > 1;
}

/* The column SPREAD is the second to last, and is left out when there is only one baseline. */
static struct table *new_table(const struct output *output, enum format format,
			       const struct diff *diff, struct column *columns, size_t count)
{
	if (!has_spread(diff))
		columns[count - 2] = columns[count - 1];
	return table_new(output, format, columns, count - !has_spread(diff));
}

static void add_total(struct table *table, const struct diff *diff, enum diff_total which,
		      const char *name, enum unit unit)
{
	const struct total_change *total = &diff->totals[which];
	const uint64_t old = total->old.value;
	const uint64_t new = total->new.value;

	table_string(table, name);
	table_measurement(table, total->old, unit);
	table_measurement(table, total->new, unit);
	table_signed(table, signed_difference(old, new), unit);
	if (has_spread(diff))
		table_number(table, total->spread.high - total->spread.low, unit);
	table_string(table, old == new || is_beyond_spread(old, new, total->spread) ?
				    format_growth(old, new).text :
				    "noise");
}

static int print_totals(const struct output *output, enum format format,
			const struct diff_view *view)
{
	struct column columns[] = {
		{ .heading = "TOTAL" },
		{ .heading = "OLD", .is_number = true, .drop_order = 2 },
		{ .heading = "NEW", .is_number = true, .drop_order = 1 },
		{ .heading = "DELTA", .is_number = true },
		{ .heading = "SPREAD", .is_number = true, .drop_order = 4 },
		{ .heading = "CHANGE", .is_number = true, .drop_order = 3 },
	};
	const struct diff *diff = view->diff;
	const enum metric metric = rules_of(view)->metric;
	struct table *table = new_table(output, format, diff, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	add_total(table, diff, DIFF_WALL, "wall", UNIT_NS);
	add_total(table, diff, DIFF_CPU, "CPU", UNIT_NS);
	if (measurement_has_value(diff->totals[DIFF_FOOTPRINT].old))
		add_total(table, diff, DIFF_FOOTPRINT, "footprint", UNIT_BYTES);
	else
		add_total(table, diff, DIFF_PEAK_RSS, "memory peak", UNIT_BYTES);
	add_total(table, diff, DIFF_PROCESSES, "processes", UNIT_COUNT);
	if (metric != METRIC_CPU && metric_is_summable(metric))
		add_total(table, diff, DIFF_METRIC, metric_total_name(diff), metrics[metric].unit);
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

static void add_row(struct table *table, const struct diff *diff, const struct diff_row *row,
		    enum unit unit)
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
	if (has_spread(diff))
		table_number(table, row->spread.high - row->spread.low, unit);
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
	struct column columns[] = {
		{ .heading = delta_heading.text, .is_number = true },
		{ .heading = "CHANGE", .is_number = true, .drop_order = 1 },
		{ .heading = "OLD", .is_number = true, .drop_order = 3 },
		{ .heading = "NEW", .is_number = true, .drop_order = 2 },
		{ .heading = "COUNT", .is_number = true, .drop_order = 4 },
		{ .heading = "SPREAD", .is_number = true, .drop_order = 5 },
		{ .heading = key_heading.text, .can_shrink = true },
	};

	(void)snprintf(delta_heading.text, sizeof(delta_heading.text), "%s DELTA", metric->heading);
	(void)snprintf(key_heading.text, sizeof(key_heading.text), "%s",
		       group_by_names[rules_of(view)->by]);
	for (char *letter = key_heading.text; *letter; letter++)
		*letter = (char)(*letter - 'a' + 'A');
	struct table *table = new_table(output, format, view->diff, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < MIN(view->top, changed_rows(view->diff)); at++)
		add_row(table, view->diff, &view->diff->rows.items[at], metric->unit);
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
	/* A target has its own elapsed time, and the peak of its largest process. */
	if (!metric_is_summable(rules_of(view)->metric) && rules_of(view)->by != GROUP_BY_TARGET)
		buffer_printf(out, " A row adds up its processes' %s, which can overlap.",
			      rules_of(view)->metric == METRIC_WALL ? "lifetimes" : "peaks");
	if (has_spread(diff))
		buffer_printf(
			out,
			" OLD is the median of %zu baselines, and a change counts only beyond their spread.",
			diff->baseline_count);
	for (const struct diff_side *side = diff->sides; side <= diff->new; side++)
		describe_side_warnings(out, side, side == diff->new ? "new" : "old");
}

/* Prints the text as a paragraph after `markup`, and empties it. */
static void print_markdown(FILE *file, const char *markup, struct buffer *text)
{
	CLEANUP(buffer_done) struct buffer escaped = { 0 };

	escape_markdown(&escaped, buffer_bytes(text));
	(void)fprintf(file, "%s%s\n\n", markup, buffer_string(&escaped));
	text->failed |= escaped.failed;
	text->length = 0;
}

static void print_markdown_opening(FILE *file, const struct diff_view *view, struct buffer *text)
{
	static const char *const verdicts[] = { "**Passed:** ", "**Failed:** ",
						"**Not comparable:** " };

	(void)fputs("## ptally diff\n\n", file);
	if (has_limit(view)) {
		describe_verdict(text, view);
		buffer_add_char(text, '.');
		print_markdown(file, verdicts[verdict_of(view)], text);
	}
	for (enum condition condition = 0; condition < CONDITION_COUNT; condition++)
		if (describe_difference(text, view->diff, condition))
			print_markdown(file, "**Not alike:** ", text);
}

static int render_for_people(const struct output *output, enum format format,
			     const struct diff_view *view)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	if (format == FORMAT_MARKDOWN)
		print_markdown_opening(output->file, view, &text);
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
	for (enum condition condition = 0; format != FORMAT_MARKDOWN && condition < CONDITION_COUNT;
	     condition++) {
		text.length = 0;
		if (describe_difference(&text, view->diff, condition))
			output_paragraph(output, buffer_string(&text), STYLE_WARNING);
	}
	return text.failed ? -ENOMEM : result;
}

static int render_csv(const struct output *output, const struct diff_view *view)
{
	static const struct column columns[] = {
		{ .key = "key" },	{ .key = "old" },     { .key = "new" },
		{ .key = "delta" },	{ .key = "change" },  { .key = "old_count" },
		{ .key = "new_count" }, { .key = "old_low" }, { .key = "old_high" },
	};
	struct table *table = table_new(output, FORMAT_CSV, columns,
					ARRAY_SIZE(columns) - (has_spread(view->diff) ? 0 : 2));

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
		if (has_spread(view->diff)) {
			table_number(table, row->spread.low, UNIT_COUNT);
			table_number(table, row->spread.high, UNIT_COUNT);
		}
	}
	return table_finish(table);
}

static void json_change(struct json *json, uint64_t old, uint64_t new, struct spread spread)
{
	json_u64(json, "old", old);
	json_u64(json, "new", new);
	json_i64(json, "delta", signed_difference(old, new));
	json_u64(json, "old_low", spread.low);
	json_u64(json, "old_high", spread.high);
}

static void json_total(struct json *json, const char *key, const struct total_change *total)
{
	json_begin_object(json, key);
	json_change(json, total->old.value, total->new.value, total->spread);
	json_bool(json, "partial", total->old.is_lower_bound || total->new.is_lower_bound);
	json_end_object(json);
}

static void json_differences(struct json *json, const struct diff *diff)
{
	static const char *const kinds[CONDITION_COUNT] = { "cpu_model", "cpus", "jobs",
							    "page_cache", "build_cache" };
	CLEANUP(buffer_done) struct buffer text = { 0 };

	json_begin_array(json, "differences");
	for (enum condition condition = 0; condition < CONDITION_COUNT; condition++) {
		text.length = 0;
		if (!describe_difference(&text, diff, condition))
			continue;
		json_begin_object(json, NULL);
		json_text(json, "kind", kinds[condition]);
		json_text(json, "text", buffer_string(&text));
		json_end_object(json);
	}
	json_end_array(json);
	json->pending.failed |= text.failed;
}

static void json_rows(struct json *json, const struct diff_view *view)
{
	json_begin_array(json, "groups");
	for (size_t at = 0; at < MIN(view->top, view->diff->rows.count); at++) {
		const struct diff_row *row = &view->diff->rows.items[at];

		json_begin_object(json, NULL);
		json_bytes(json, "key", row->key);
		json_change(json, value_of(row->old), value_of(row->new), row->spread);
		json_text(json, "change", change_names[row->change]);
		if (view->group_limit.is_set)
			json_bool(json, "exceeded", is_row_exceeded(view, row));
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
	const struct diff *diff = view->diff;
	struct loss loss = diff->sides[0].grouping.loss;
	struct json json;

	json_begin_document(&json, file);
	json_text(&json, "by", group_by_names[rules_of(view)->by]);
	json_text(&json, "metric", metrics[rules_of(view)->metric].name);
	json_u64(&json, "baselines", diff->baseline_count);
	json_total(&json, "total", &diff->totals[DIFF_METRIC]);
	json_total(&json, "wall_ns", &diff->totals[DIFF_WALL]);
	json_total(&json, "cpu_ns", &diff->totals[DIFF_CPU]);
	json_total(&json, "peak_tree_bytes", &diff->totals[DIFF_PEAK_RSS]);
	if (measurement_has_value(diff->totals[DIFF_FOOTPRINT].old))
		json_total(&json, "footprint_bytes", &diff->totals[DIFF_FOOTPRINT]);
	else
		json_none(&json, "footprint_bytes");
	json_total(&json, "processes", &diff->totals[DIFF_PROCESSES]);
	if (view->total_limit.is_set)
		json_double(&json, "fail_above_percent", view->total_limit.percent);
	if (view->group_limit.is_set)
		json_double(&json, "fail_group_above_percent", view->group_limit.percent);
	if (has_limit(view)) {
		json_bool(&json, "comparable", diff_is_comparable(diff));
		json_bool(&json, "exceeded", verdict_of(view) == VERDICT_FAILED);
	}
	json_differences(&json, diff);
	json_rows(&json, view);
	for (const struct diff_side *side = diff->sides + 1; side < diff->new; side++)
		loss_merge(&loss, &side->grouping.loss);
	json_begin_object(&json, "old_loss");
	json_loss_members(&json, &loss);
	json_end_object(&json);
	json_begin_object(&json, "new_loss");
	json_loss_members(&json, &diff->new->grouping.loss);
	json_end_object(&json);
	loss_merge(&loss, &diff->new->grouping.loss);
	json_loss(&json, &loss);
	return json_end_document(&json);
}

int render_diff(const struct output *output, enum format format, const struct diff_view *view)
{
	if (format == FORMAT_JSON)
		return render_json(output->file, view);
	return format == FORMAT_CSV ? render_csv(output, view) :
				      render_for_people(output, format, view);
}
