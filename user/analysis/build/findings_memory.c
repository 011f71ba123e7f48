/* The finding about a large peak of memory. */
#include "analysis/build/findings_internal.h"
#include "analysis/footprint.h"

#define LARGE_PEAK_BYTES (UINT64_C(512) << 20)
/* Fewer jobs are advised only if one at a time needs at most this share of the peak. */
#define WORTHWHILE_PERCENT 75

static const struct process *head_of(const struct report *report, const struct process *process)
{
	const struct step *step = step_of(&report->steps, process);

	return step ? step->head : process;
}

/* Adds up the holders by step. A process outside any step stands for itself. */
static int tally_by_step(const struct report *report, const memory_holders *holders,
			 struct hash_set *by_step)
{
	VECTOR_FOR_EACH(holder, holders) {
		const struct process *process = model_find(report->model, holder->id);

		if (!process)
			continue;
		const struct process *head = head_of(report, process);
		struct tally *tally = tally_get(by_step, head, 0, head);

		if (!tally)
			return -ENOMEM;
		tally->evidence.count = 1;
		tally->evidence.amount = saturating_add(tally->evidence.amount, holder->bytes);
	}
	return 0;
}

/*
 * Returns the footprint with one job at a time, or 0 if memory ran out. That is the largest sum of
 * peaks along any line of descent, because a parent keeps its memory while its child runs.
 */
static uint64_t one_job_bytes(const struct model *model, const struct footprint *footprint)
{
	CLEANUP_FREE uint64_t *bytes = calloc(model->processes.count, sizeof(*bytes));
	uint64_t most_bytes = 1;

	if (!bytes)
		return 0;
	VECTOR_FOR_EACH(holder, &footprint->peaks) {
		const struct process *process = model_find(model, holder->id);

		if (process)
			bytes[process->index] = MAX(bytes[process->index], holder->bytes);
	}
	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *parent = older_parent(model_visit(model, at));

		bytes[at] = saturating_add(bytes[at], parent ? bytes[parent->index] : 0);
		most_bytes = MAX(most_bytes, bytes[at]);
	}
	return most_bytes;
}

/* Without a footprint, only one process's peak is known not to count a page twice. */
static int find_large_process(const struct report *report, struct findings *findings)
{
	struct finding finding = { .kind = FINDING_MEMORY,
				   .count = 1,
				   .amount = report->largest_bytes };

	if (report->largest_bytes < LARGE_PEAK_BYTES)
		return 0;
	finding.start_ns = finding.end_ns =
		report->model->peak.members.count == 1 ? report->model->peak.time_ns : 0;
	finding_add_evidence(&finding, head_of(report, report->largest), finding.amount, 1);
	findings->items[findings->count++] = finding;
	return 0;
}

int find_memory_peak(const struct report *report, struct findings *findings)
{
	CLEANUP(tallies_done) struct hash_set by_step = { 0 };
	const struct footprint *footprint = footprint_of(report->model);

	if (!report->root || (footprint && footprint->bytes < LARGE_PEAK_BYTES))
		return 0;
	if (!footprint)
		return find_large_process(report, findings);
	const uint64_t alone_bytes = one_job_bytes(report->model, footprint);

	if (!alone_bytes || tally_by_step(report, &footprint->at_peak, &by_step) < 0)
		return -ENOMEM;
	struct finding finding = { .kind = FINDING_MEMORY,
				   .count = by_step.count,
				   .amount = footprint->bytes,
				   .start_ns = footprint->time_ns,
				   .end_ns = footprint->time_ns };

	if (alone_bytes <= scale(footprint->bytes, WORTHWHILE_PERCENT, 100))
		finding.remedied_bytes = alone_bytes;
	tallies_add_evidence(&by_step, &finding);
	findings->items[findings->count++] = finding;
	return 0;
}
