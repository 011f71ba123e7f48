#include "analysis/exit_counts.h"

#include "base/macros.h"

struct exit_counts exit_counts_of_process(const struct process *process)
{
	const int32_t code = process_exit_code(process);
	const bool is_signalled = process_signal(process) >= 0;

	return (struct exit_counts){ .all = 1,
				     .succeeded = code == 0,
				     .failed = code > 0,
				     .signalled = is_signalled,
				     .unknown = code < 0 && !is_signalled,
				     .oom_kills = (process->exit_info.flags & EXIT_OOM) != 0 };
}

struct exit_counts exit_counts_of_lost(const struct lost_totals *totals)
{
	const uint64_t unsuccessful = saturating_add(totals->failures, totals->signalled);

	return (struct exit_counts){ .all = totals->processes,
				     .succeeded = saturating_sub(totals->processes, unsuccessful),
				     .failed = totals->failures,
				     .signalled = totals->signalled,
				     .oom_kills = totals->oom_kills };
}
