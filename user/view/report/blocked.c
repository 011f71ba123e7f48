#include "view/report/blocked.h"

#include "view/waits/words.h"

/* The recording of a job that hangs now has no end yet. */
static bool is_blocked_now(const struct report *report)
{
	return report->findings.items[0].is_hang && !report->model->has_end;
}

void describe_blockage(struct buffer *out, const struct report *report,
		       const struct finding *finding)
{
	const struct blockage *blockage = &report->findings.blockage;
	const struct label amount = format_duration(finding->amount);

	if (vector_last(&blockage->chain.links)->is_deadlock)
		buffer_printf(out, "Deadlocked for %s.", amount.text);
	else if (finding->is_hang)
		buffer_printf(out, "Still blocked%s, after %s.",
			      is_blocked_now(report) ? "" : " at the end", amount.text);
	else if (finding->amount < scale(blockage->idle_ns, 3, 4))
		buffer_printf(out, "Blocked for %s of the %s in which nothing ran.", amount.text,
			      format_duration(blockage->idle_ns).text);
	else if (finding->count > 1)
		buffer_printf(out, "Blocked for %s in %s waits.", amount.text,
			      format_count(finding->count).text);
	else
		buffer_printf(out, "Blocked for %s, from %.1fs.", amount.text,
			      (double)saturating_sub(finding->start_ns, report->model->first_ns) /
				      1e9);
}

/* A program that finds a database locked, or a child unfinished, often waits in many short sleeps.
 */
static bool is_retrying(const struct chain_link *link)
{
	enum {
		LEAST_RETRIES = 15
	};

	return link->wait->since_ns > link->wait->from_ns &&
	       process_cost(link->process, COUNTER_VOLUNTARY_SWITCHES) >= LEAST_RETRIES;
}

void describe_blockage_remedy(struct buffer *out, const struct report *report)
{
	const struct chain_link *last = vector_last(&report->findings.blockage.chain.links);
	const struct wait *wait = last->wait;
	const bool has_outside_peer = wait->peer.pid && !model_find(report->model, wait->peer);

	if (last->is_deadlock)
		return;
	if (wait->reason == WAIT_TIMER && is_retrying(last))
		buffer_add_string(out, "It sleeps and retries, so find what it polls for.");
	else if (wait->reason == WAIT_TIMER)
		buffer_add_string(out, "Shorten the sleep, or overlap it.");
	else if (wait->reason == WAIT_FILE_LOCK && has_outside_peer && is_blocked_now(report))
		buffer_printf(out, "See the holder: ptally waits --pid %u", wait->peer.pid);
	else if (wait->reason == WAIT_FILE_LOCK)
		buffer_add_string(out, "Give each job its own lock, if that is safe.");
	else if (wait->reason == WAIT_TERMINAL && wait->action == ACTION_READ)
		buffer_add_string(out, "Give it its input in a file.");
	else if (wait->reason == WAIT_STOPPED && is_blocked_now(report))
		buffer_printf(out, "If a signal stopped it: kill -CONT %u", last->process->id.pid);
	else if ((wait->reason == WAIT_SOCKET || wait->reason == WAIT_POLL) && has_outside_peer)
		buffer_printf(out, "--include %u counts that process's work.", wait->peer.pid);
}

void describe_blockage_chain(struct buffer *out, const struct report *report, size_t link_limit)
{
	describe_chain(out, report->model, &report->findings.blockage.chain, link_limit,
		       is_blocked_now(report));
}
