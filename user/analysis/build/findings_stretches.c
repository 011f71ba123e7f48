/* Stretches in which the build wanted one CPU or none. */
#include "analysis/activity.h"
#include "analysis/build/findings_internal.h"

/* In CPUs, running or queued: a build that others keep from the CPUs is not thereby serial. */
#define IDLE_DEMAND 0.15
#define SERIAL_DEMAND 1.3

#define LEAST_STRETCH_NS (400 * NS_PER_MS)
#define BLIP_NS (50 * NS_PER_MS)

struct stretch {
	uint64_t start_ns;
	uint64_t end_ns;
};

struct survey {
	const struct report *report;
	const struct activity *activity;
	bool is_claimed[ACTIVITY_BINS];
	struct stretch stretches[ACTIVITY_BINS];
	size_t count;
};

static bool is_quiet(const struct survey *survey, size_t at, double demand)
{
	return !survey->is_claimed[at] &&
	       survey->activity->bins[at].amount <=
		       demand * (double)activity_bin_ns(survey->activity);
}

static void claim(struct survey *survey, size_t first, size_t last)
{
	const struct report *report = survey->report;
	const uint64_t bin_ns = activity_bin_ns(survey->activity);
	const uint64_t origin_ns = survey->activity->origin_ns;
	const struct stretch stretch = {
		MAX(saturating_add(origin_ns, scale(first, bin_ns, 1)), report->start_ns),
		MIN(saturating_add(origin_ns, scale(last + 1, bin_ns, 1)),
		    report->start_ns + report->wall_ns),
	};

	if (saturating_sub(stretch.end_ns, stretch.start_ns) <
	    MAX(LEAST_STRETCH_NS, report->wall_ns / 200))
		return;
	survey->stretches[survey->count++] = stretch;
	for (size_t at = first; at <= last; at++)
		survey->is_claimed[at] = true;
}

/* A stretch goes on through a blip, such as a pipeline in a script, if most of it stays quiet. */
static void gather_stretches(struct survey *survey, double demand)
{
	const struct report *report = survey->report;
	const size_t end = activity_bin_at(survey->activity, report->start_ns + report->wall_ns);
	const size_t blip = BLIP_NS / activity_bin_ns(survey->activity);

	survey->count = 0;
	for (size_t first = activity_bin_at(survey->activity, report->start_ns); first <= end;
	     first++) {
		size_t last = first;
		size_t quiet = 0;

		if (!is_quiet(survey, first, demand))
			continue;
		for (size_t at = first; at <= MIN(end, last + blip + 1); at++) {
			if (is_quiet(survey, at, demand)) {
				last = at;
				quiet++;
			}
		}
		if (quiet * 4 >= (last - first + 1) * 3)
			claim(survey, first, last);
		first = last;
	}
}

static uint64_t overlap_ns(const struct stretch *stretch, uint64_t start_ns, uint64_t end_ns)
{
	return saturating_sub(MIN(stretch->end_ns, end_ns), MAX(stretch->start_ns, start_ns));
}

/* Where many brief steps fill the longest stretch, what ran them says more than any of them. */
static void blame_runner(const struct report *report, struct finding *finding)
{
	const struct stretch longest = { finding->start_ns, finding->end_ns };
	const uint64_t length_ns = longest.end_ns - longest.start_ns;
	const struct process *process = NULL;

	VECTOR_FOR_EACH(link, &report->critical_path.links) {
		if (link->start_ns <= longest.start_ns + length_ns / 2)
			process = link->process;
	}
	for (; process; process = process->parent) {
		const uint64_t covered_ns = overlap_ns(&longest, process->id.start_ns,
						       process->exit_info.end_ns ?: UINT64_MAX);

		if (covered_ns >= length_ns / 2) {
			finding->evidence_count = 0;
			finding_offer(finding, process, covered_ns, 1);
			return;
		}
	}
}

static int sum_up(const struct survey *survey, struct finding *finding)
{
	CLEANUP(tallies_done) struct hash_set by_process = { 0 };
	const struct critical_path *path = &survey->report->critical_path;
	size_t first = 0;

	finding->count = survey->count;
	for (const struct stretch *stretch = survey->stretches;
	     stretch < survey->stretches + survey->count; stretch++) {
		finding->amount += stretch->end_ns - stretch->start_ns;
		if (stretch->end_ns - stretch->start_ns > finding->end_ns - finding->start_ns) {
			finding->start_ns = stretch->start_ns;
			finding->end_ns = stretch->end_ns;
		}
		while (first < path->links.count &&
		       path->links.items[first].end_ns <= stretch->start_ns)
			first++;
		for (size_t at = first;
		     at < path->links.count && path->links.items[at].start_ns < stretch->end_ns;
		     at++) {
			const struct path_link *link = &path->links.items[at];
			struct tally *tally =
				tally_get(&by_process, link->process, 0, link->process);

			if (!tally)
				return -ENOMEM;
			tally->evidence.count = 1;
			tally->evidence.amount += overlap_ns(stretch, link->start_ns, link->end_ns);
		}
	}
	tallies_offer(&by_process, finding);
	while (finding->evidence_count &&
	       finding->evidence[finding->evidence_count - 1].amount < finding->amount / 50)
		finding->evidence_count--;
	if (finding->count &&
	    (!finding->evidence_count ||
	     finding->evidence[0].amount < (finding->end_ns - finding->start_ns) / 8))
		blame_runner(survey->report, finding);
	return 0;
}

/* Either a known client, or most of the time spent waiting for neither a timer nor the disk. */
static bool suggests_daemon(const struct report *report, const struct finding *idle)
{
	static const char *const clients[] = { "bazel",	   "bazelisk", "buck",	    "buck2",
					       "buildctl", "distcc",   "docker",    "docker-buildx",
					       "gradle",   "gradlew",  "icecc",	    "mvnd",
					       "nerdctl",  "nix",      "nix-build", "pants",
					       "podman",   "sbt",      "sbtn",	    "sccache" };
	const uint64_t disk_bytes = UINT64_C(16) << 20;

	if (!idle->evidence_count)
		return false;
	const struct process *waiter = idle->evidence[0].process;

	if (is_named_any(waiter, clients, ARRAY_SIZE(clients)))
		return true;
	return idle->amount >= report->wall_ns / 2 && !bytes_is(process_name(waiter), "sleep") &&
	       !bytes_is(process_name(waiter), "sync") &&
	       process_cost(waiter, COUNTER_READ_BYTES) < disk_bytes &&
	       process_cost(waiter, COUNTER_WRITE_BYTES) < disk_bytes;
}

int find_stretches(const struct report *report, struct findings *findings)
{
	const uint64_t cpus = report->model->capture.cpus;
	const struct activity *activity = activity_of(report->model);
	struct finding idle = { .kind = FINDING_IDLE };
	struct finding serial = { .kind = FINDING_SERIAL };

	/* Cost that was never measured would pass for idleness. */
	if (!activity || !report->root || model_is_incomplete(report->model))
		return 0;
	CLEANUP_FREE struct survey *survey = calloc(1, sizeof(*survey));

	if (!survey)
		return -ENOMEM;
	survey->report = report;
	survey->activity = activity;
	gather_stretches(survey, IDLE_DEMAND);
	if (sum_up(survey, &idle) < 0)
		return -ENOMEM;
	idle.kind = suggests_daemon(report, &idle) ? FINDING_DAEMON : FINDING_IDLE;
	idle.stake_ns = idle.amount;
	findings_weigh(findings, report, &idle);
	/* A lone process has no steps to rearrange, and the report gives its parallelism. */
	if (report->processes < 2)
		return 0;
	gather_stretches(survey, SERIAL_DEMAND);
	if (sum_up(survey, &serial) < 0)
		return -ENOMEM;
	serial.stake_ns = scale(serial.amount, saturating_sub(cpus, 1), cpus);
	findings_weigh(findings, report, &serial);
	return 0;
}
