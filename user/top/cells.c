/* This file works out a frame's measurements, and formats them for narrow columns. */
#include "base/clock.h"
#include "encode/table.h"
#include "model/metric.h"
#include "top/draw.h"

struct measurement rate_measurement(const struct rows *rows, enum usage_field field,
				    uint64_t amount, bool is_lower_bound)
{
	const bool is_counter = field < ARRAY_SIZE(frame_counters);
	const enum metric metric =
		is_counter ? (enum metric)frame_counters[field].counter : METRIC_CPU;
	struct measurement measurement = metric_support(rows->history->model, metric);

	if (!measurement_has_value(measurement))
		return measurement;
	if (rows->frame->is_warming)
		return (struct measurement){ .state = MEASUREMENT_WARMING_UP };
	if (is_counter && metrics[metric].unit == UNIT_NS)
		measurement.value = frame_percent(rows->frame, amount);
	else
		measurement.value =
			frame_rate(rows->frame, amount, is_counter ? NS_PER_S : 1000 * NS_PER_S);
	measurement.is_lower_bound |= is_lower_bound;
	return measurement;
}

struct measurement rss_measurement(const struct row_totals *totals, bool is_lower_bound)
{
	if (!totals->living)
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE, .reason = "ended" };
	if (totals->unsampled == totals->living)
		return (struct measurement){ .state = MEASUREMENT_WARMING_UP };
	return (struct measurement){ .value = totals->rss_bytes,
				     .is_lower_bound = is_lower_bound || totals->unsampled };
}

bool frame_is_partial(const struct frame *frame, bool is_whole)
{
	return frame->is_incomplete || (frame->has_lost && !is_whole);
}

static struct label format_scaled(struct measurement measurement, double value, const char *suffix)
{
	struct label label;

	if (!measurement_has_value(measurement) || !measurement.value)
		return format_measurement(measurement, UNIT_COUNT);
	(void)snprintf(label.text, sizeof(label.text), "%s%.*f%.1s",
		       measurement.is_lower_bound ? ">=" : "", value < 99.95 && *suffix != 'B',
		       value, suffix);
	return label;
}

struct label format_brief_size(struct measurement measurement)
{
	const char *suffix = "BKMGTPE";
	double value = (double)measurement.value;

	for (; value >= 999.5; suffix++)
		value /= 1024;
	return format_scaled(measurement, value, suffix);
}

struct label format_births(struct measurement measurement)
{
	return format_scaled(measurement, (double)measurement.value / 1000, "");
}

struct label format_time_of_day(uint64_t unix_ns)
{
	const struct label whole = format_wall_time(unix_ns);
	const char *space = strchr(whole.text, ' ');
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), "%s", space ? space + 1 : whole.text);
	return label;
}

void draw_count_if_any(struct canvas *canvas, enum attribute attr, const char *before,
		       uint64_t count, const char *after)
{
	if (count)
		canvas_printf(canvas, attr, "%s%s%s", before, format_count(count).text, after);
}

enum attribute end_state_attr(const struct end_state *end_state)
{
	if (end_state->exit_info.flags & EXIT_OOM)
		return ATTR_ALARM;
	return end_state_is_failure(end_state) ? ATTR_BAD : ATTR_DIM;
}
