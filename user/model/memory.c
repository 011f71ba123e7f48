/*
 * This file keeps each process's latest sample of RSS, and finds the peak of their sum. Only the
 * peak between --since and --until counts. `ingest_of(model)` is the model's private state.
 */
#include "model/internal.h"
#include "model/metric.h"

/*
 * Records a sample of the process's RSS. For a process that has ended, pass a time of UINT64_MAX.
 */
void set_rss(struct model *model, struct process *process, uint64_t rss_bytes, uint64_t time_ns)
{
	struct process_detail *detail = process->detail;

	/*
	 * RSS is taken to stay the same until the next sample, so the last one before --since
	 * counts.
	 */
	if (time_ns <= model->since_ns)
		detail->window_rss_bytes = rss_bytes;
	else if (time_ns <= model->until_ns)
		detail->window_rss_bytes = MAX(detail->window_rss_bytes, rss_bytes);
	if (!(process->flags & PROCESS_UNSELECTED))
		ingest_of(model)->rss_bytes += rss_bytes - detail->rss_bytes;
	detail->rss_bytes = rss_bytes;
	detail->rss_at_ns = time_ns;
}

/*
 * Returns whether a pass over the processes that are still running is allowed now. Each event adds
 * a little to the budget for such passes. Without that limit, a crafted file could force a pass
 * over very many processes at every event. Real recordings do not reach it.
 */
static bool may_scan_open(struct model *model)
{
	if (ingest_of(model)->scan_budget < model->open.count)
		return false;
	ingest_of(model)->scan_budget -= model->open.count;
	return true;
}

/*
 * Sets every RSS to zero after a gap in the recording, if the budget allows. Any process may have
 * ended in the gap, so none counts until it is sampled again.
 */
void reset_rss(struct model *model)
{
	if (!may_scan_open(model))
		return;
	for (size_t at = 0; at < model->open.count; at++)
		model->open.items[at]->detail->rss_bytes = 0;
	ingest_of(model)->rss_bytes = 0;
}

/*
 * Makes the current sum of RSS the peak if it is larger. If the budget allows, also lists the
 * processes in it.
 */
int raise_peak_to_sum(struct model *model, uint64_t time_ns)
{
	struct memory_peak *peak = &model->peak;

	if (!is_in_window(model, time_ns) || ingest_of(model)->rss_bytes <= peak->rss_bytes)
		return 0;
	peak->rss_bytes = ingest_of(model)->rss_bytes;
	peak->time_ns = time_ns;
	peak->members.count = 0;
	if (!may_scan_open(model))
		return 0;
	VECTOR_FOR_EACH(process, &model->open) {
		const struct peak_member member = { (*process)->id, (*process)->detail->rss_bytes };

		if (member.rss_bytes && !((*process)->flags & PROCESS_UNSELECTED) &&
		    vector_push(&peak->members, member) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int larger_first(const void *left, const void *right)
{
	const struct peak_member *a = left;
	const struct peak_member *b = right;

	return COMPARE(b->rss_bytes, a->rss_bytes) ?: process_id_compare(a->id, b->id);
}

/*
 * Samples can miss a spike, so a process's own exact peak becomes the overall one if it is larger.
 */
static int raise_peak_to_process(struct model *model, const struct process *process)
{
	struct memory_peak *peak = &model->peak;

	if (!process->detail && process->exit_info.peak_rss_bytes <= peak->rss_bytes)
		return 0;
	const struct peak_member member = { process->id,
					    metric_read(model, process, METRIC_RSS).value };

	if (member.rss_bytes <= peak->rss_bytes)
		return 0;
	peak->rss_bytes = member.rss_bytes;
	peak->time_ns = process->exit_info.end_ns ?: model_end_ns(model);
	peak->members.count = 0;
	return vector_push(&peak->members, member);
}

/*
 * Called after the last event. Completes the peak, and finds the latest time at which a process
 * ended.
 */
int find_peak_and_last_end(struct model *model)
{
	for (size_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);

		model->last_end_ns = MAX(model->last_end_ns, process->exit_info.end_ns);
		model->has_running |= !process->exit_info.end_ns;
		if (raise_peak_to_process(model, process) < 0)
			return -ENOMEM;
	}
	vector_sort(&model->peak.members, larger_first);
	return 0;
}
