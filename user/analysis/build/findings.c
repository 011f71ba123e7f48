#include "analysis/build/findings_cpu.h"
#include "analysis/build/findings_failures.h"
#include "analysis/build/findings_internal.h"
#include "base/sort.h"

/* A saving is reported only if it reaches both this time and this share of the wall time. */
#define MIN_STAKE_NS (250 * NS_PER_MS)
#define MIN_STAKE_PERCENT 5

/* A step is long if it reaches this time, this share of the wall time and this many medians. */
#define LONG_STEP_NS (500 * NS_PER_MS)
#define LONG_STEP_PERCENT 15
#define LONG_STEP_MEDIANS 3

void finding_add_evidence(struct finding *finding, const struct process *process, uint64_t amount,
			  uint64_t count)
{
	size_t at = finding->evidence_count;

	for (; at; at--) {
		const struct evidence *above = &finding->evidence[at - 1];

		if (above->amount > amount ||
		    (above->amount == amount && above->process->index < process->index))
			break;
		if (at < EVIDENCE_LIMIT)
			finding->evidence[at] = *above;
	}
	if (at < EVIDENCE_LIMIT)
		finding->evidence[at] = (struct evidence){ process, amount, count };
	finding->evidence_count = MIN(finding->evidence_count + 1, (size_t)EVIDENCE_LIMIT);
}

void findings_add(struct findings *findings, const struct finding *finding)
{
	findings->items[findings->count++] = *finding;
}

void findings_add_if_significant(struct findings *findings, const struct report *report,
				 const struct finding *finding)
{
	if (finding->stake_ns >= MAX(MIN_STAKE_NS, scale(report->wall_ns, MIN_STAKE_PERCENT, 100)))
		findings_add(findings, finding);
}

static bool has_keys(const void *item, const void *wanted)
{
	const struct tally *a = item;
	const struct tally *b = wanted;

	return a->key == b->key && a->second_key == b->second_key;
}

struct tally *tally_get(struct hash_set *tallies, const void *key, uint64_t second_key,
			const struct process *process)
{
	const struct tally fresh = { key, second_key, { .process = process } };
	const uint64_t hash = hash_pair((uintptr_t)key, second_key);
	struct tally *tally = hash_set_find(tallies, hash, has_keys, &fresh);

	if (tally)
		return tally;
	tally = malloc(sizeof(*tally));
	if (!tally || hash_set_add(tallies, hash, tally) < 0) {
		free(tally);
		return NULL;
	}
	*tally = fresh;
	return tally;
}

void tallies_add_evidence(const struct hash_set *tallies, struct finding *finding)
{
	size_t position = 0;

	for (const struct tally *tally; (tally = hash_set_next(tallies, &position));)
		if (tally->evidence.amount)
			finding_add_evidence(finding, tally->evidence.process,
					     tally->evidence.amount, tally->evidence.count);
}

void tallies_done(struct hash_set *tallies)
{
	size_t position = 0;

	for (struct tally *tally; (tally = hash_set_next(tallies, &position));)
		free(tally);
	hash_set_done(tallies);
}

static uint64_t life_ns(const struct report *report, const struct process *process)
{
	return metric_read(report->model, process, METRIC_WALL).value;
}

static uint64_t cpus_of(const struct report *report)
{
	return model_whole_cpus(report->model);
}

/*
 * Returns the most time that better scheduling could save. No order of the same work ends sooner
 * than its CPU time divided among the CPUs.
 */
static uint64_t slack_ns(const struct report *report)
{
	return saturating_sub(report->wall_ns,
			      report->totals[METRIC_CPU].total.value / cpus_of(report));
}

/*
 * Returns the median duration of a sample of the compilations or, in a build that has few, of the
 * childless processes that are not tiny. Returns 0 if there are too few of those as well.
 */
static uint64_t median_length_ns(const struct report *report)
{
	enum {
		SAMPLE_LIMIT = 1024,
		FEWEST = 3
	};
	const struct steps *steps = &report->steps;
	const size_t processes = report->model->processes.count;
	uint64_t lengths_ns[SAMPLE_LIMIT];
	size_t count = 0;

	for (size_t at = 0; at < steps->all.count; at += steps->all.count / SAMPLE_LIMIT + 1)
		if (steps->all.items[at].kind != TARGET_OUTPUT)
			lengths_ns[count++] = life_ns(report, steps->all.items[at].head);
	const bool has_few = count < FEWEST;

	count = has_few ? 0 : count;
	for (size_t at = 0; has_few && at < processes; at += processes / SAMPLE_LIMIT + 1) {
		const struct process *process = report->model->processes.items[at];

		if (!process->children && process_cost(process, COUNTER_CPU_NS) >= TINY_CPU_NS)
			lengths_ns[count++] = life_ns(report, process);
	}
	if (count < FEWEST)
		return 0;
	sort_numbers(lengths_ns, count);
	return lengths_ns[count / 2];
}

/* Reports the steps on the critical path that took far longer than a typical step. */
static void find_long_steps(const struct report *report, struct findings *findings)
{
	struct finding finding = { .kind = FINDING_LONG_STEP };
	uint64_t excess_ns = 0;

	finding.amount = median_length_ns(report);
	if (!finding.amount)
		return;
	const uint64_t least_ns =
		MAX(MAX(LONG_STEP_NS, scale(report->wall_ns, LONG_STEP_PERCENT, 100)),
		    scale(finding.amount, LONG_STEP_MEDIANS, 1));

	VECTOR_FOR_EACH(link, &report->critical_path.links) {
		const struct process *process = link->process;
		const bool is_work =
			step_of(&report->steps, process) ||
			process_cost(process, COUNTER_CPU_NS) >= path_link_ns(link) / 10;

		if (path_link_ns(link) < least_ns || !is_work)
			continue;
		finding_add_evidence(&finding, process, path_link_ns(link), 1);
		finding.count++;
		excess_ns += path_link_ns(link) - finding.amount;
		if (path_link_ns(link) > finding.end_ns - finding.start_ns) {
			finding.start_ns = link->start_ns;
			finding.end_ns = link->end_ns;
		}
	}
	finding.stake_ns =
		MIN(excess_ns, saturating_add(slack_ns(report), excess_ns / cpus_of(report)));
	findings_add_if_significant(findings, report, &finding);
}

static int by_stake(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	return COMPARE(b->stake_ns, a->stake_ns) ?: COMPARE(a->kind, b->kind);
}

static int find_build_advice(const struct report *report, struct findings *findings)
{
	find_long_steps(report, findings);
	if (find_quiet_intervals(report, findings) < 0 || find_repeats(report, findings) < 0 ||
	    find_tiny_processes(report, findings) < 0 || find_memory_peak(report, findings) < 0)
		return -ENOMEM;
	return 0;
}

int findings_build(const struct report *report, struct findings *findings)
{
	findings->count = 0;
	if (report->model->capture.flags & CAPTURE_WAIT4_ONLY)
		return 0;
	find_oom_kills(report, findings);
	find_failures(report, findings);
	find_cpu_shortage(report, findings);
	if (report->is_build && find_build_advice(report, findings) < 0)
		return -ENOMEM;
	qsort(findings->items, findings->count, sizeof(*findings->items), by_stake);
	return 0;
}
