#include "analysis/timeline.h"

#include "analysis/lanes.h"
#include "analysis/time_bins.h"

enum load {
	LOAD_RUNNING,
	LOAD_WAITING,
	LOAD_ALIVE,
	LOAD_COUNT
};

/* Spreads the amount evenly over its interval, and adds the part that lies in the window. */
static void spread(const struct timeline *timeline, struct time_bin *bins, uint64_t from_ns,
		   uint64_t to_ns, uint64_t amount_ns)
{
	if (!amount_ns || to_ns <= from_ns || to_ns <= timeline->start_ns ||
	    from_ns >= timeline->end_ns)
		return;
	time_bins_add(bins, timeline->step_ns, saturating_sub(from_ns, timeline->start_ns),
		      MIN(to_ns, timeline->end_ns) - timeline->start_ns,
		      (double)amount_ns / (double)(to_ns - from_ns));
}

static void spread_process(const struct timeline *timeline, struct time_bin *const bins[LOAD_COUNT],
			   const struct model *model, const struct process *process)
{
	const uint64_t start_ns = lifetime_start_ns(model, process);
	const uint64_t end_ns = lifetime_end_ns(model, process);

	spread(timeline, bins[LOAD_ALIVE], start_ns, end_ns, end_ns - start_ns);
	if (!process->detail)
		return;
	VECTOR_FOR_EACH(sample, &process->detail->samples) {
		/* The teardown after an exit can come with no span of its own. */
		const uint64_t from_ns = sample->from_ns < sample->to_ns ?
						 sample->from_ns :
						 saturating_sub(sample->to_ns, sample->cpu_ns);

		spread(timeline, bins[LOAD_RUNNING], from_ns, sample->to_ns, sample->cpu_ns);
		spread(timeline, bins[LOAD_WAITING], from_ns, sample->to_ns, sample->runqueue_ns);
	}
}

static int add_steps(const struct subtree *tree, size_t count, struct timeline *timeline)
{
	CLEANUP_FREE struct time_bin *all = calloc(LOAD_COUNT * count + 1, sizeof(*all));
	double rates[LOAD_COUNT] = { 0 };

	if (!all || vector_reserve(&timeline->steps, count) < 0)
		return -ENOMEM;
	struct time_bin *const bins[LOAD_COUNT] = { all, all + count, all + 2 * count };

	timeline->steps.count = count;
	VECTOR_FOR_EACH(node, &tree->nodes)
		spread_process(timeline, bins, tree->model, node->process);
	for (size_t step = 0; step < count; step++) {
		const double span_ns = (double)(timeline_step_start_ns(timeline, step + 1) -
						timeline_step_start_ns(timeline, step));
		double means[LOAD_COUNT];

		for (size_t load = 0; load < LOAD_COUNT; load++) {
			rates[load] += bins[load][step].rate_change;
			means[load] = rates[load] + bins[load][step].amount / span_ns;
			/*
			 * Rates that cancel each other leave a rounding error, which must not show
			 * as load.
			 */
			if (means[load] < 1e-9)
				means[load] = 0;
		}
		timeline->steps.items[step] =
			(struct timeline_step){ means[LOAD_RUNNING], means[LOAD_WAITING],
						means[LOAD_ALIVE] };
	}
	return 0;
}

/* Returns the index of the first sweep at or after that time. */
static size_t first_sweep_from(const struct model *model, uint64_t time_ns)
{
	size_t low = 0;
	size_t high = model->sweeps.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (model->sweeps.items[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Adds to `changes`, for each sweep, how much the process's RSS changed at that sweep. */
static void note_level_changes(const struct model *model, const struct process *process,
			       __int128 *changes)
{
	const size_t end = first_sweep_from(model, process->exit_info.end_ns ?: UINT64_MAX);
	uint64_t level_bytes = 0;

	if (!process->detail)
		return;
	VECTOR_FOR_EACH(sample, &process->detail->samples) {
		if (sample->sweep >= end)
			break;
		changes[sample->sweep] += (__int128)sample->rss_bytes - level_bytes;
		level_bytes = sample->rss_bytes;
	}
	changes[end] -= level_bytes;
}

static int add_memory(const struct subtree *tree, struct timeline *timeline)
{
	const struct model *model = tree->model;
	CLEANUP_FREE __int128 *changes = calloc(model->sweeps.count + 1, sizeof(*changes));
	const bool is_whole = subtree_is_whole(tree);
	uint64_t time_ns = timeline->start_ns;
	__int128 level_bytes = 0;

	if (!changes)
		return -ENOMEM;
	for (size_t at = 0; !is_whole && at < tree->nodes.count; at++)
		note_level_changes(model, tree->nodes.items[at].process, changes);
	for (size_t at = 0; at < model->sweeps.count; at++) {
		time_ns = MAX(time_ns, model->sweeps.items[at].time_ns);
		/*
		 * A whole tree uses the model's own sums, so that it agrees with the reported peak.
		 * The two ways can differ when a process exits during a sweep.
		 */
		level_bytes =
			is_whole ? model->sweeps.items[at].rss_bytes : level_bytes + changes[at];
		if (time_ns > timeline->end_ns)
			break;
		const struct sweep level = { time_ns, (uint64_t)MIN(level_bytes, UINT64_MAX) };

		if (time_ns == timeline->start_ns)
			timeline->memory.count = 0;
		if (vector_push(&timeline->memory, level) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void fill_step_memory(struct timeline *timeline)
{
	uint64_t level_bytes = 0;
	size_t next = 0;

	for (size_t at = 0; at < timeline->steps.count; at++) {
		const uint64_t until_ns = timeline_step_start_ns(timeline, at + 1);
		const bool is_last = at + 1 == timeline->steps.count;
		struct timeline_step *step = &timeline->steps.items[at];

		step->rss_bytes = level_bytes;
		while (next < timeline->memory.count &&
		       (is_last || timeline->memory.items[next].time_ns < until_ns)) {
			level_bytes = timeline->memory.items[next++].rss_bytes;
			step->rss_bytes = MAX(step->rss_bytes, level_bytes);
		}
	}
}

static uint64_t divide_up(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor != 0);
}

int timeline_build(const struct subtree *tree, uint32_t step_limit, struct timeline *timeline)
{
	timeline->start_ns = model_start_ns(tree->model);
	timeline->end_ns = model_end_ns(tree->model);
	const uint64_t span_ns = timeline->end_ns - timeline->start_ns;

	timeline->step_ns = divide_up(span_ns, step_limit ?: 1) ?: 1;
	if (add_steps(tree, divide_up(span_ns, timeline->step_ns), timeline) < 0 ||
	    add_memory(tree, timeline) < 0)
		return -ENOMEM;
	fill_step_memory(timeline);
	return 0;
}

void timeline_done(struct timeline *timeline)
{
	vector_done(&timeline->steps);
	vector_done(&timeline->memory);
}
