#include "analysis/snapshot.h"

#include "base/clock.h"

const struct metric_info gauges[GAUGE_COUNT] = {
	[GAUGE_CPU] = { "cpu", "cpu_percent", "CPU%", UNIT_MILLIPERCENT, "100 is one core" },
	[GAUGE_RSS] = { "rss", "rss_bytes", "RSS", UNIT_BYTES, "resident memory" },
	[GAUGE_READ] = { "read", "read_rate", "READ", UNIT_BYTES_PER_S, "reads from storage" },
	[GAUGE_WRITE] = { "write", "write_rate", "WRITE", UNIT_BYTES_PER_S, "writes to storage" },
};

struct snapshot snapshot_at(const struct model *model, uint64_t time_ns)
{
	struct snapshot snapshot = { .model = model, .time_ns = time_ns };

	while (snapshot.sweeps < model->sweeps.count &&
	       model->sweeps.items[snapshot.sweeps].time_ns <= time_ns)
		snapshot.sweeps++;
	if (!snapshot.sweeps)
		return snapshot;
	const uint64_t age_ns = time_ns - model->sweeps.items[snapshot.sweeps - 1].time_ns;
	const uint64_t interval_ns = model->sweeps.items[snapshot.sweeps - 1].interval_ns;

	/* A sweep counts as missed only when it is more than half an interval late. */
	if (age_ns > saturating_add(interval_ns, interval_ns / 2))
		snapshot.stale_ns = age_ns;
	return snapshot;
}

/* Returns the latest sample up to and including the snapshot's sweep, or NULL. */
static const struct sample *last_sample(const struct snapshot *snapshot,
					const struct process *process)
{
	size_t low = 0;
	size_t high = process->detail ? process->detail->samples.count : 0;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (process->detail->samples.items[middle].sweep < snapshot->sweeps)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &process->detail->samples.items[low - 1] : NULL;
}

static struct measurement read_rate(const struct snapshot *snapshot, const struct process *process,
				    const struct sample *sample, enum gauge gauge)
{
	const struct sweep *sweep = &snapshot->model->sweeps.items[snapshot->sweeps - 1];
	const bool is_first = sample == process->detail->samples.items;
	const uint64_t from_ns =
		MAX(snapshot->sweeps > 1 ? sweep[-1].time_ns : 0, process->id.start_ns);

	/*
	 * A process with no sample in the last sweep was idle. Otherwise a rate needs two readings.
	 * A new process starts from zero, but a preexisting one has nothing before its first
	 * sample.
	 */
	if (sample->sweep + 1 < snapshot->sweeps)
		return measurement_of(0);
	if ((is_first && (process->flags & PROCESS_PREEXISTING)) || from_ns >= sweep->time_ns)
		return (struct measurement){ .state = MEASUREMENT_WARMING_UP };
	const uint64_t span_ns = sweep->time_ns - from_ns;

	if (gauge == GAUGE_CPU)
		return measurement_of(scale(sample->cpu_ns, 100000, span_ns));
	return measurement_of(scale(gauge == GAUGE_READ ? sample->read_bytes : sample->write_bytes,
				    NS_PER_S, span_ns));
}

struct measurement snapshot_read(const struct snapshot *snapshot, const struct process *process,
				 enum gauge gauge)
{
	static const enum metric sources[] = { METRIC_CPU, METRIC_RSS, METRIC_READ, METRIC_WRITE };
	const struct sample *sample = last_sample(snapshot, process);
	struct measurement measurement = metric_support(snapshot->model, sources[gauge]);

	if (!measurement_has_value(measurement))
		return measurement;
	if (!sample || !sample->has_rss)
		return (struct measurement){ .state = MEASUREMENT_WARMING_UP };
	measurement = gauge == GAUGE_RSS ? measurement_of(sample->rss_bytes) :
					   read_rate(snapshot, process, sample, gauge);
	if (measurement_has_value(measurement) && snapshot->stale_ns) {
		measurement.state = MEASUREMENT_STALE;
		measurement.age_ns = snapshot->stale_ns;
	}
	return measurement;
}

struct gauge_at {
	const struct snapshot *snapshot;
	enum gauge gauge;
};

static void add_if_alive(const void *context, const struct process *process, struct sum *sum)
{
	const struct gauge_at *at = context;
	const struct model *model = at->snapshot->model;
	const uint64_t time_ns = at->snapshot->time_ns;

	if (!process_is_alive_at(process, time_ns))
		return;
	sum_add(sum, snapshot_read(at->snapshot, process, at->gauge));
	/*
	 * Processes in the lost totals lived only during the overload, but untracked ones may still
	 * be alive.
	 */
	if (may_have_lost_children(model, process) && time_ns >= model->loss.from_ns &&
	    (time_ns <= model->loss.to_ns || model_is_incomplete(model)))
		sum_mark_incomplete(sum);
}

struct sum snapshot_total(const struct snapshot *snapshot, const struct subtree *tree,
			  enum gauge gauge)
{
	return subtree_sum(tree, add_if_alive, &(struct gauge_at){ snapshot, gauge });
}

struct sum *snapshot_roll_up(const struct snapshot *snapshot, const struct subtree *tree,
			     enum gauge gauge)
{
	return subtree_roll_up(tree, add_if_alive, &(struct gauge_at){ snapshot, gauge });
}
