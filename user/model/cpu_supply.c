/* Sets what the CPUs offered in each interval against what the processes used and waited for. */
#include "model/internal.h"

enum {
	MILLI = 1000
};

/*
 * Returns the time that an interval's work would have saved with `more_ns` of CPU time in it. Work
 * that mostly sleeps saves no more than it waited.
 */
static uint64_t delay_ns(uint64_t length_ns, uint64_t cpu_ns, uint64_t more_ns, uint64_t queue_ns)
{
	return MIN(queue_ns, scale(length_ns, more_ns, saturating_add(cpu_ns, more_ns)));
}

/* Returns the sums for one interval, in which the processes used and waited for that much. */
static struct cpu_supply measure_interval(const struct cpu_supply_event *event, uint64_t length_ns,
					  uint64_t cpu_ns, uint64_t queue_ns)
{
	const uint64_t allowed_ns = scale(length_ns, event->cpus, 1);
	const uint64_t quota_ns = event->quota_millicpus ?
					  scale(length_ns, event->quota_millicpus, MILLI) :
					  UINT64_MAX;
	const uint64_t other_ns =
		saturating_sub(allowed_ns, saturating_add(event->idle_ns, cpu_ns));
	/* Waiting beyond what the allowed CPUs could give is waiting behind the scope's own work.
	 */
	const uint64_t short_ns = MIN(queue_ns, saturating_sub(allowed_ns, cpu_ns));
	const uint64_t withheld_ns = MIN(short_ns, event->throttled_ns);
	const uint64_t taken_ns = MIN(short_ns - withheld_ns, other_ns);

	/*
	 * Removing one cause leaves the other. The quota still limits what other load gives back,
	 * and other load takes its share of what a larger quota gives.
	 */
	return (struct cpu_supply){
		.allowed_ns = allowed_ns,
		.usable_ns = MIN(allowed_ns, quota_ns),
		.other_ns = other_ns,
		.delay_by_other_ns =
			delay_ns(length_ns, cpu_ns, MIN(taken_ns, saturating_sub(quota_ns, cpu_ns)),
				 queue_ns),
		.delay_by_quota_ns = delay_ns(length_ns, saturating_add(cpu_ns, taken_ns),
					      withheld_ns, queue_ns),
	};
}

static void add_to(uint64_t *sum_ns, uint64_t more_ns)
{
	*sum_ns = saturating_add(*sum_ns, more_ns);
}

int apply_cpu_supply(struct model *model, const struct event *event)
{
	struct cpu_supply *supply = &model->cpu_supply;
	struct cpu_supply_event clipped = event->cpu_supply;
	const uint64_t whole_ns = saturating_sub(event->time_ns, clipped.since_ns);
	const uint64_t length_ns = saturating_sub(MIN(event->time_ns, model->until_ns),
						  MAX(clipped.since_ns, model_start_ns(model)));
	const uint64_t cpu_ns = supply->pending_cpu_ns;
	const uint64_t queue_ns = supply->pending_queue_ns;

	supply->pending_cpu_ns = supply->pending_queue_ns = 0;
	if (!length_ns || !clipped.cpus)
		return 0;
	clipped.idle_ns = scale(clipped.idle_ns, length_ns, whole_ns);
	clipped.throttled_ns = scale(clipped.throttled_ns, length_ns, whole_ns);
	const struct cpu_supply more = measure_interval(&clipped, length_ns, cpu_ns, queue_ns);

	add_to(&supply->measured_ns, length_ns);
	add_to(&supply->allowed_ns, more.allowed_ns);
	add_to(&supply->usable_ns, more.usable_ns);
	add_to(&supply->idle_ns, clipped.idle_ns);
	add_to(&supply->other_ns, more.other_ns);
	add_to(&supply->throttled_ns, clipped.throttled_ns);
	add_to(&supply->delay_by_other_ns, more.delay_by_other_ns);
	add_to(&supply->delay_by_quota_ns, more.delay_by_quota_ns);
	if (more.usable_ns == more.allowed_ns && !clipped.throttled_ns)
		return 0;
	supply->quota_millicpus = clipped.quota_millicpus;
	return replace_text(model, &supply->quota_cgroup, clipped.quota_cgroup) ? 0 : -ENOMEM;
}

double model_usable_cpus(const struct model *model)
{
	const struct cpu_supply *supply = &model->cpu_supply;

	if (!supply->usable_ns)
		return MAX(model->capture.cpus, 1U);
	/* This rounds up to thousandths, in which a quota is given. */
	return (double)(scale(supply->usable_ns - 1, MILLI, supply->measured_ns) + 1) / MILLI;
}

uint32_t model_whole_cpus(const struct model *model)
{
	/* A moment with more CPUs, such as before taskset narrows them, does not add a whole one.
	 */
	return MAX((uint32_t)MIN(model_usable_cpus(model) + 0.9, (double)UINT32_MAX), 1U);
}
