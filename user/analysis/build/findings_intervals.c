/* Finds the intervals in which the build was idle. */
#include "analysis/activity.h"
#include "analysis/build/findings_blocked.h"
#include "analysis/build/findings_internal.h"

/*
 * Demand is measured in CPUs. It includes the time spent in a run queue, so that a build which
 * other load keeps from the CPUs does not look serial.
 */
#define IDLE_DEMAND 0.15

#define MIN_INTERVAL_NS (400 * NS_PER_MS)
#define MAX_BURST_NS (50 * NS_PER_MS)

struct interval_search {
	const struct report *report;
	const struct activity *activity;
	bool is_in_interval[ACTIVITY_BINS];
	struct interval intervals[ACTIVITY_BINS];
	size_t count;
};

/*
 * Returns whether the bin's demand is at most `demand`, and no earlier interval includes the bin.
 */
static bool is_quiet(const struct interval_search *search, size_t at, double demand)
{
	return !search->is_in_interval[at] &&
	       search->activity->bins[at].amount <=
		       demand * (double)activity_bin_ns(search->activity);
}

/* Records the bins from `first` to `last` as an interval, unless it is too short to matter. */
static void add_interval(struct interval_search *search, size_t first, size_t last)
{
	const struct report *report = search->report;
	const uint64_t bin_ns = activity_bin_ns(search->activity);
	const uint64_t origin_ns = search->activity->origin_ns;
	const struct interval interval = {
		MAX(saturating_add(origin_ns, scale(first, bin_ns, 1)), report->start_ns),
		MIN(saturating_add(origin_ns, scale(last + 1, bin_ns, 1)),
		    report->start_ns + report->wall_ns),
	};

	if (saturating_sub(interval.end_ns, interval.start_ns) <
	    MAX(MIN_INTERVAL_NS, report->wall_ns / 200))
		return;
	search->intervals[search->count++] = interval;
	for (size_t at = first; at <= last; at++)
		search->is_in_interval[at] = true;
}

/*
 * Finds the intervals whose demand is at most `demand`. An interval continues through a short
 * burst, such as a pipeline in a script, if three quarters of its bins are quiet.
 */
static void gather_intervals(struct interval_search *search, double demand)
{
	const struct report *report = search->report;
	const size_t end = activity_bin_at(search->activity, report->start_ns + report->wall_ns);
	const size_t burst_bins = MAX_BURST_NS / activity_bin_ns(search->activity);

	search->count = 0;
	for (size_t first = activity_bin_at(search->activity, report->start_ns); first <= end;
	     first++) {
		size_t last = first;
		size_t quiet = 0;

		if (!is_quiet(search, first, demand))
			continue;
		for (size_t at = first; at <= MIN(end, last + burst_bins + 1); at++) {
			if (is_quiet(search, at, demand)) {
				last = at;
				quiet++;
			}
		}
		if (quiet * 4 >= (last - first + 1) * 3)
			add_interval(search, first, last);
		first = last;
	}
}

static uint64_t overlap_ns(const struct interval *interval, uint64_t start_ns, uint64_t end_ns)
{
	return saturating_sub(MIN(interval->end_ns, end_ns), MAX(interval->start_ns, start_ns));
}

/*
 * Replaces the evidence with the nearest ancestor that spans half of the longest interval. Where
 * many brief steps fill that interval, the process that ran them says more than any of them.
 */
static void use_ancestor_as_evidence(const struct report *report, struct finding *finding)
{
	const struct interval longest = { finding->start_ns, finding->end_ns };
	const uint64_t length_ns = longest.end_ns - longest.start_ns;
	const struct process *process = NULL;

	VECTOR_FOR_EACH(step, &report->graph.path) {
		if (report->graph.nodes.items[*step].start_ns <= longest.start_ns + length_ns / 2)
			process = report->graph.nodes.items[*step].main_process;
	}
	for (; process; process = process->parent) {
		const uint64_t covered_ns = overlap_ns(&longest, process->id.start_ns,
						       process->exit_info.end_ns ?: UINT64_MAX);

		if (covered_ns >= length_ns / 2) {
			finding->evidence_count = 0;
			finding_add_evidence(finding, process, covered_ns, 1);
			return;
		}
	}
}

/* Fills the finding from the intervals. Its evidence is what the critical path ran during them. */
static int summarize_intervals(const struct interval_search *search, struct finding *finding)
{
	CLEANUP(tallies_done) struct hash_set by_process = { 0 };
	const struct graph *graph = &search->report->graph;
	size_t first = 0;

	finding->count = search->count;
	for (const struct interval *interval = search->intervals;
	     interval < search->intervals + search->count; interval++) {
		finding->amount += interval->end_ns - interval->start_ns;
		if (interval->end_ns - interval->start_ns > finding->end_ns - finding->start_ns) {
			finding->start_ns = interval->start_ns;
			finding->end_ns = interval->end_ns;
		}
		while (first < graph->path.count &&
		       graph->nodes.items[graph->path.items[first]].end_ns <= interval->start_ns)
			first++;
		for (size_t at = first;
		     at < graph->path.count &&
		     graph->nodes.items[graph->path.items[at]].start_ns < interval->end_ns;
		     at++) {
			const struct graph_node *link = &graph->nodes.items[graph->path.items[at]];
			struct tally *tally =
				tally_get(&by_process, link->main_process, 0, link->main_process);

			if (!tally)
				return -ENOMEM;
			tally->evidence.count = 1;
			tally->evidence.amount +=
				overlap_ns(interval, link->start_ns, link->end_ns);
		}
	}
	tallies_add_evidence(&by_process, finding);
	while (finding->evidence_count &&
	       finding->evidence[finding->evidence_count - 1].amount < finding->amount / 50)
		finding->evidence_count--;
	if (finding->count &&
	    (!finding->evidence_count ||
	     finding->evidence[0].amount < (finding->end_ns - finding->start_ns) / 8))
		use_ancestor_as_evidence(search->report, finding);
	return 0;
}

/* A build has a wrapped command, or else only one process without a parent. */
static const struct process *top_of(const struct report *report)
{
	const struct process *process = report->root ?: report->model->processes.items[0];

	while (!report->root && process->parent)
		process = process->parent;
	return process;
}

int find_quiet_intervals(const struct report *report, struct findings *findings)
{
	const struct activity *activity = activity_of(report->model);
	struct finding idle = { .kind = FINDING_IDLE };

	/* In an incomplete recording, cost that was never measured would look like idleness. */
	if (!activity || !model_is_of_job(report->model) || model_is_incomplete(report->model))
		return 0;
	CLEANUP_FREE struct interval_search *search = calloc(1, sizeof(*search));

	if (!search)
		return -ENOMEM;
	search->report = report;
	search->activity = activity;
	gather_intervals(search, IDLE_DEMAND);
	if (summarize_intervals(search, &idle) < 0)
		return -ENOMEM;
	idle.stake_ns = idle.amount;
	return explain_idle_time(
		report, &(struct idle_time){ top_of(report), search->intervals, search->count },
		&idle, findings);
}
