#include "analysis/activity.h"

enum {
	NARROWEST_SHIFT = 23 /* 8 ms */
};

uint64_t activity_bin_ns(const struct activity *activity)
{
	return UINT64_C(1) << (NARROWEST_SHIFT + activity->doublings);
}

static uint64_t position_of(const struct activity *activity, uint64_t time_ns)
{
	return saturating_sub(time_ns, activity->origin_ns) >>
	       (NARROWEST_SHIFT + activity->doublings);
}

size_t activity_bin_at(const struct activity *activity, uint64_t time_ns)
{
	return MIN(position_of(activity, time_ns), (uint64_t)ACTIVITY_BINS - 1);
}

/* Moves what the rate changes stand for into the bins' amounts. */
static void apply_rates(struct activity *activity)
{
	const double bin_ns = (double)activity_bin_ns(activity);
	double rate = 0;

	for (struct time_bin *bin = activity->bins; bin < activity->bins + ACTIVITY_BINS; bin++) {
		rate += bin->rate_change;
		*bin = (struct time_bin){ .amount = bin->amount + rate * bin_ns };
	}
}

/* Merges neighbouring bins until the last bin reaches that time. */
static __attribute__((noinline)) void widen_to(struct activity *activity, uint64_t time_ns)
{
	for (; position_of(activity, time_ns) >= ACTIVITY_BINS; activity->doublings++) {
		apply_rates(activity);
		for (size_t at = 1; at < ACTIVITY_BINS; at++) {
			activity->bins[at / 2].amount += activity->bins[at].amount;
			activity->bins[at].amount = 0;
		}
	}
}

static void add_cost(struct activity *activity, uint64_t from_ns, uint64_t to_ns,
		     const struct counters *cost)
{
	const double demand_ns =
		(double)cost->value[COUNTER_CPU_NS] + (double)cost->value[COUNTER_RUNQUEUE_NS];

	from_ns = MAX(from_ns, activity->origin_ns);
	to_ns = MAX(to_ns, from_ns);
	if (position_of(activity, to_ns) >= ACTIVITY_BINS)
		widen_to(activity, to_ns);
	const size_t first = position_of(activity, from_ns);

	if (first == position_of(activity, to_ns))
		activity->bins[first].amount += demand_ns;
	else
		time_bins_add(activity->bins, activity_bin_ns(activity),
			      from_ns - activity->origin_ns, to_ns - activity->origin_ns,
			      demand_ns / (double)(to_ns - from_ns));
}

static void set_origin(struct activity *activity, const struct model *model)
{
	if (!activity->has_origin)
		activity->origin_ns = model->first_ns;
	activity->has_origin = true;
}

static int on_change(void *context, const struct change *change)
{
	struct activity *activity = context;

	set_origin(activity, change->model);
	if (change->kind == CHANGE_CHARGED)
		add_cost(activity, change->charge->from_ns, change->charge->to_ns,
			 &change->charge->cost);
	else if (change->kind == CHANGE_LOST)
		add_cost(activity, change->lost_delta->from_ns, change->lost_delta->to_ns,
			 &change->lost_delta->totals.counters);
	return 0;
}

struct model_observer activity_observer(void)
{
	const uint32_t wanted = 1U << CHANGE_CHARGED | 1U << CHANGE_LOST;

	return (struct model_observer){ on_change, .ignored = ~wanted,
					.context_bytes = sizeof(struct activity) };
}

const struct activity *activity_of(const struct model *model)
{
	struct activity *activity = model_observer_context(model, on_change);

	if (activity) {
		set_origin(activity, model);
		widen_to(activity, model_end_ns(model));
		apply_rates(activity);
	}
	return activity;
}
