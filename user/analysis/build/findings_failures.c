#include "analysis/build/findings_failures.h"

#include "analysis/build/findings_internal.h"

static uint64_t life_ns(const struct report *report, const struct process *process)
{
	return metric_read(report->model, process, METRIC_WALL).value;
}

static uint64_t peak_bytes(const struct report *report, const struct process *process)
{
	return metric_read(report->model, process, METRIC_RSS).value;
}

void find_oom_kills(const struct report *report, struct findings *findings)
{
	struct finding finding = { .kind = FINDING_OOM };

	VECTOR_FOR_EACH(failed, &report->failed) {
		if (!((*failed)->exit_info.flags & EXIT_OOM))
			continue;
		finding.count++;
		finding.amount = MAX(finding.amount, peak_bytes(report, *failed));
		finding_add_evidence(&finding, *failed, peak_bytes(report, *failed), 1);
	}
	/* Time is lost only if the command failed, and has to run again. */
	if (report->root && process_failed(report->root))
		finding.stake_ns = report->wall_ns;
	if (finding.count)
		findings_add(findings, &finding);
}

bool shared_memory_with_jobs(const struct report *report, const struct process *victim)
{
	const uint64_t killed_ns = saturating_sub(victim->exit_info.end_ns, 1);
	uint64_t beside_bytes = 0;

	if (!report->is_build)
		return false;
	/* A process with children is left out, because it would run with one job too. */
	VECTOR_FOR_EACH(process, &report->model->processes)
		if (*process != victim && !(*process)->children &&
		    process_is_alive_at(*process, killed_ns))
			beside_bytes = saturating_add(beside_bytes, peak_bytes(report, *process));
	return beside_bytes > peak_bytes(report, victim) / 4;
}

void find_failures(const struct report *report, struct findings *findings)
{
	struct finding finding = { .kind = FINDING_FAILED,
				   .stake_ns = report->wall_ns,
				   .count = report->failures.causes.count };

	finding.evidence_count = MIN(report->failures.causes.count, (size_t)EVIDENCE_LIMIT);
	for (size_t at = 0; at < finding.evidence_count; at++) {
		const struct process *cause = report->failures.causes.items[at];

		finding.evidence[at] = (struct evidence){ cause, life_ns(report, cause), 1 };
	}
	if (finding.count)
		findings_add(findings, &finding);
}
