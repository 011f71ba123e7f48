#include "analysis/build/findings_cpu.h"
#include "analysis/build/findings_failures.h"
#include "analysis/build/findings_internal.h"

/* A saving is reported only if it reaches both this time and this share of the wall time. */
#define MIN_STAKE_NS (250 * NS_PER_MS)
#define MIN_STAKE_PERCENT 5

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

uint64_t unloaded_wall_ns(const struct report *report)
{
	return saturating_sub(report->wall_ns, report->model->cpu_supply.delay_by_other_ns);
}

bool is_significant(const struct report *report, uint64_t stake_ns)
{
	return stake_ns >=
	       MAX(MIN_STAKE_NS, scale(unloaded_wall_ns(report), MIN_STAKE_PERCENT, 100));
}

void findings_add_if_significant(struct findings *findings, const struct report *report,
				 const struct finding *finding)
{
	if (is_significant(report, finding->stake_ns))
		findings_add(findings, finding);
}

static bool has_keys(const void *item, const void *wanted)
{
	const struct tally *a = item;
	const struct tally *b = wanted;

	return a->key == b->key && a->second_key == b->second_key;
}

struct tally *tally_find(const struct hash_set *tallies, const void *key, uint64_t second_key)
{
	return hash_set_find(tallies, hash_pair((uintptr_t)key, second_key), has_keys,
			     &(const struct tally){ key, second_key });
}

struct tally *tally_get(struct hash_set *tallies, const void *key, uint64_t second_key,
			const struct process *process)
{
	struct tally *tally = tally_find(tallies, key, second_key);

	if (tally)
		return tally;
	tally = malloc(sizeof(*tally));
	if (!tally || hash_set_add(tallies, hash_pair((uintptr_t)key, second_key), tally) < 0) {
		free(tally);
		return NULL;
	}
	*tally = (struct tally){ key, second_key, { .process = process } };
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

/* Reports the first race for each file. */
static int find_races(const struct report *report, struct findings *findings)
{
	CLEANUP(tallies_done) struct hash_set by_file = { 0 };
	struct finding finding = { .kind = FINDING_RACE };

	VECTOR_FOR_EACH(race, &report->graph.races) {
		const struct process *process =
			report->graph.nodes.items[race->second].main_process;
		struct tally *tally = tally_get(&by_file, race->path, 0, process);

		if (!tally)
			return -ENOMEM;
		if (tally->evidence.count++)
			continue;
		if (finding.count++ < EVIDENCE_LIMIT)
			finding.evidence[finding.evidence_count++] =
				(struct evidence){ process, .count = 1, .race = race };
	}
	if (finding.count)
		findings_add(findings, &finding);
	return 0;
}

static int by_stake(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	if (a->is_hang != b->is_hang)
		return a->is_hang ? -1 : 1;
	/* A race saves no time, but it can break the build, so it comes before any saving. */
	const uint64_t of_a = a->kind == FINDING_RACE ? UINT64_MAX : a->stake_ns;
	const uint64_t of_b = b->kind == FINDING_RACE ? UINT64_MAX : b->stake_ns;

	return COMPARE(of_b, of_a) ?: COMPARE(a->kind, b->kind);
}

static int find_build_advice(const struct report *report, struct findings *findings)
{
	if (find_races(report, findings) < 0 || find_unused_capacity(report, findings) < 0 ||
	    find_duplicate_work(report, findings) < 0 || find_cache_misses(report, findings) < 0 ||
	    find_quiet_intervals(report, findings) < 0 || find_repeats(report, findings) < 0 ||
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
