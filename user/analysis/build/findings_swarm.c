/* Finds large numbers of processes that did little more than start and end. */
#include "analysis/build/findings_internal.h"

/* No more than this is taken to be the cost of starting and ending a process. */
#define START_CPU_NS NS_PER_MS

enum {
	SWARM_PROCESSES = 200,
	SWARM_PERCENT = 10, /* the cost of starting them as a share of all CPU time */
	START_PERCENT = 35, /* the same as a share of their own CPU time */
};

/* Returns what starting the tally's processes cost. Its example is the cheapest of them. */
static uint64_t starting_ns(const struct tally *tally)
{
	return tally->evidence.count *
	       MIN(process_cost(tally->evidence.process, COUNTER_CPU_NS), START_CPU_NS);
}

/* The first shell of each name stays in the table, so it has a tally already. */
static void add_merged_shells(const struct model *model, const struct hash_set *by_name,
			      struct finding *finding)
{
	VECTOR_FOR_EACH(merged, &model->inner_programs) {
		struct tally *tally = tool_role(text_bytes(merged->name)) == ROLE_SHELL ?
					      tally_find(by_name, merged->name, 0) :
					      NULL;

		if (!tally)
			continue;
		tally->evidence.count += merged->processes;
		tally->evidence.amount += merged->cpu_ns;
		finding->count += merged->processes;
		finding->amount += merged->cpu_ns;
	}
}

int find_tiny_processes(const struct report *report, struct findings *findings)
{
	CLEANUP(tallies_done) struct hash_set by_name = { 0 };
	const uint64_t all_cpu_ns = report->totals[METRIC_CPU].total.value;
	struct finding finding = { .kind = FINDING_TINY_PROCESSES };
	struct tally *tally = NULL;
	uint64_t saved_ns = 0;

	if (scale(report->processes, START_CPU_NS, 1) < scale(all_cpu_ns, SWARM_PERCENT, 100))
		return 0;
	for (size_t at = 0; at < report->model->processes.count; at++) {
		if (commanded_step_at(&report->steps, at))
			continue;
		const struct process *process = model_visit(report->model, at);
		const uint64_t cpu_ns = process_cost(process, COUNTER_CPU_NS);

		if (cpu_ns >= TINY_CPU_NS || !(process->flags & PROCESS_EXITED))
			continue;
		const struct text *name = process->image ? process->image->name : NULL;

		if (!tally || tally->key != name)
			tally = tally_get(&by_name, name, 0, process);
		if (!tally)
			return -ENOMEM;
		if (cpu_ns < process_cost(tally->evidence.process, COUNTER_CPU_NS))
			tally->evidence.process = process;
		tally->evidence.count++;
		tally->evidence.amount += cpu_ns;
		finding.count++;
		finding.amount += cpu_ns;
	}
	add_merged_shells(report->model, &by_name, &finding);
	/* Batching saves the start of each process, and none of its work. */
	for (size_t position = 0; (tally = hash_set_next(&by_name, &position));)
		saved_ns += starting_ns(tally);
	if (finding.count < SWARM_PROCESSES || saved_ns < scale(all_cpu_ns, SWARM_PERCENT, 100) ||
	    saved_ns < scale(finding.amount, START_PERCENT, 100))
		return 0;
	tallies_add_evidence(&by_name, &finding);
	finding.stake_ns = MIN(saved_ns, scale(saved_ns, unloaded_wall_ns(report), all_cpu_ns));
	findings_add_if_significant(findings, report, &finding);
	return 0;
}
