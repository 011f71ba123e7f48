/* Figures for a frame, and their narrow forms. */
#include "base/clock.h"
#include "encode/table.h"
#include "model/metric.h"
#include "top/draw.h"

struct figure rate_figure(const struct rows *rows, enum use use, uint64_t amount, bool is_bound)
{
	static const enum metric sources[USE_COUNT] = { METRIC_CPU, METRIC_RUNQUEUE, METRIC_READ,
							METRIC_WRITE };
	struct figure figure = metric_support(rows->reel->model, sources[use]);

	if (!figure_has_value(figure))
		return figure;
	if (rows->frame->is_warming)
		return (struct figure){ .state = FIGURE_WARMING_UP };
	figure.value = use <= USE_WAIT_NS ?
			       frame_percent(rows->frame, amount) :
			       frame_rate(rows->frame, amount,
					  use >= USE_BIRTHS ? 1000 * NS_PER_S : NS_PER_S);
	figure.is_lower_bound = is_bound;
	return figure;
}

struct figure rss_figure(const struct load *load, bool is_bound)
{
	if (!load->living)
		return (struct figure){ .state = FIGURE_UNAVAILABLE, .reason = "ended" };
	if (load->unsampled == load->living)
		return (struct figure){ .state = FIGURE_WARMING_UP };
	return (struct figure){ .value = load->rss_bytes,
				.is_lower_bound = is_bound || load->unsampled };
}

bool frame_is_partial(const struct frame *frame, bool is_whole)
{
	return frame->is_short || (frame->has_spill && !is_whole);
}

static struct label format_scaled(struct figure figure, double value, const char *suffix)
{
	struct label label;

	if (!figure_has_value(figure) || !figure.value)
		return format_figure(figure, UNIT_COUNT);
	(void)snprintf(label.text, sizeof(label.text), "%s%.*f%.1s",
		       figure.is_lower_bound ? ">=" : "", value < 99.95 && *suffix != 'B', value,
		       suffix);
	return label;
}

struct label format_brief_size(struct figure figure)
{
	const char *suffix = "BKMGTPE";
	double value = (double)figure.value;

	for (; value >= 999.5; suffix++)
		value /= 1024;
	return format_scaled(figure, value, suffix);
}

struct label format_births(struct figure figure)
{
	return format_scaled(figure, (double)figure.value / 1000, "");
}

struct label format_time_of_day(uint64_t unix_ns)
{
	const struct label whole = format_wall_time(unix_ns);
	const char *space = strchr(whole.text, ' ');
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), "%s", space ? space + 1 : whole.text);
	return label;
}

enum ink ending_ink(const struct ending *ending)
{
	if (ending->outcome.flags & OUTCOME_OOM)
		return INK_ALARM;
	return ending_is_failure(ending) ? INK_BAD : INK_DIM;
}
