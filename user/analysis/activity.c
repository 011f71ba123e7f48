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

static void add_scaled(struct activity_bin *bin, struct activity_bin more, double factor)
{
	bin->cpu_ns += more.cpu_ns * factor;
	bin->runqueue_ns += more.runqueue_ns * factor;
}

static void settle_slopes(struct activity *activity)
{
	struct activity_bin level = { 0 };

	for (size_t at = 0; at < ACTIVITY_BINS; at++) {
		add_scaled(&level, activity->slopes[at], 1);
		add_scaled(&activity->bins[at], level, 1);
	}
	memset(activity->slopes, 0, sizeof(activity->slopes));
}

static void reach(struct activity *activity, uint64_t time_ns)
{
	for (; position_of(activity, time_ns) >= ACTIVITY_BINS; activity->doublings++) {
		settle_slopes(activity);
		for (size_t at = 1; at < ACTIVITY_BINS; at++) {
			add_scaled(&activity->bins[at / 2], activity->bins[at], 1);
			activity->bins[at] = (struct activity_bin){ 0 };
		}
	}
}

/* Takes constant time, however many bins the stretch covers. */
static void spread(struct activity *activity, uint64_t from_ns, uint64_t to_ns, uint64_t cpu_ns,
		   uint64_t runqueue_ns)
{
	const struct activity_bin cost = { (double)cpu_ns, (double)runqueue_ns };

	from_ns = MAX(from_ns, activity->origin_ns);
	to_ns = MAX(to_ns, from_ns);
	reach(activity, to_ns);
	const size_t first = activity_bin_at(activity, from_ns);
	const size_t last = activity_bin_at(activity, to_ns);
	const uint64_t bin_ns = activity_bin_ns(activity);

	if (first == last) {
		add_scaled(&activity->bins[first], cost, 1);
		return;
	}
	const double per_ns = 1 / (double)(to_ns - from_ns);
	const uint64_t head_ns = bin_ns - ((from_ns - activity->origin_ns) & (bin_ns - 1));
	const uint64_t tail_ns = (to_ns - activity->origin_ns) & (bin_ns - 1);

	add_scaled(&activity->bins[first], cost, (double)head_ns * per_ns);
	add_scaled(&activity->bins[last], cost, (double)tail_ns * per_ns);
	add_scaled(&activity->slopes[first + 1], cost, (double)bin_ns * per_ns);
	add_scaled(&activity->slopes[last], cost, -(double)bin_ns * per_ns);
}

static void spread_counters(struct activity *activity, uint64_t from_ns, uint64_t to_ns,
			    const struct counters *cost)
{
	spread(activity, from_ns, to_ns, cost->value[COUNTER_CPU_NS],
	       cost->value[COUNTER_RUNQUEUE_NS]);
}

static int notice(void *context, const struct change *change)
{
	struct activity *activity = context;

	if (!activity->has_origin) {
		activity->has_origin = true;
		activity->origin_ns = change->time_ns;
	}
	if (change->kind == CHANGE_CHARGED)
		spread_counters(activity, change->charge->from_ns, change->charge->to_ns,
				&change->charge->cost);
	else if (change->kind == CHANGE_LOST)
		spread_counters(activity, change->lost_delta->from_ns, change->lost_delta->to_ns,
				&change->lost_delta->totals.counters);
	return 0;
}

struct model_observer activity_observer(void)
{
	/* The first event gives the origin. */
	const uint32_t heard = 1U << CHANGE_EVENT | 1U << CHANGE_CHARGED | 1U << CHANGE_LOST;

	return (struct model_observer){ notice, .ignored = ~heard,
					.context_bytes = sizeof(struct activity) };
}

static void add_process(struct activity *activity, const struct model *model,
			const struct process *process)
{
	spread(activity, MAX(process->id.start_ns, model_start_ns(model)),
	       process->exit_info.end_ns ?: model_end_ns(model),
	       process_cost(process, COUNTER_CPU_NS), process_cost(process, COUNTER_RUNQUEUE_NS));
}

void activity_measure(const struct model *model, struct activity *activity)
{
	const struct activity *observed = model_observer_context(model, notice);

	if (observed) {
		*activity = *observed;
	} else {
		activity->origin_ns = model->first_ns;
		for (size_t at = 0; at < model->processes.count; at++)
			add_process(activity, model, model->processes.items[at]);
		if (model->loss.lost.processes)
			spread_counters(activity, model->loss.from_ns, model->loss.to_ns,
					&model->loss.lost.counters);
	}
	reach(activity, model_end_ns(model));
	settle_slopes(activity);
}
