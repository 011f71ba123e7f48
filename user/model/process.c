#include "model/process.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/macros.h"

const struct image *process_earlier_image_at(const struct process *process, uint64_t time_ns)
{
	/*
	 * Limit the search, so that a crafted file cannot make it quadratic. A real event is never
	 * more than a few execs late.
	 */
	enum {
		LOOK_BACK = 64
	};
	const struct image *image = process->image;

	for (uint32_t step = 0; image && image->start_ns > time_ns && step < LOOK_BACK; step++)
		image = image->previous;
	return !image && process->detail ? process->detail->first_image : image;
}

struct process_id process_creator(const struct process *process)
{
	if (process->flags & PROCESS_PARENT_LOST)
		return process->detail->lost_parent;
	return process->parent ? process->parent->id : (struct process_id){ 0 };
}

bool process_is_alive_at(const struct process *process, uint64_t time_ns)
{
	for (size_t at = 0; process->detail && at < process->detail->out_of_scope_spans.count; at++)
		if (time_ns >= process->detail->out_of_scope_spans.items[at].from_ns &&
		    time_ns < process->detail->out_of_scope_spans.items[at].to_ns)
			return false;
	return process->id.start_ns <= time_ns &&
	       (!process->exit_info.end_ns || time_ns < process->exit_info.end_ns);
}

static bool has_status(const struct process *process)
{
	return (process->flags & PROCESS_EXITED) && !(process->exit_info.flags & EXIT_NO_STATUS);
}

int32_t process_exit_code(const struct process *process)
{
	const int status = (int)(process->exit_info.wait_status & 0xffff);

	return has_status(process) && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int32_t process_signal(const struct process *process)
{
	const int status = (int)(process->exit_info.wait_status & 0xffff);

	return has_status(process) && !WIFEXITED(status) ? WTERMSIG(status) : -1;
}

bool process_failed(const struct process *process)
{
	return has_status(process) && process->exit_info.wait_status;
}

int process_id_compare(struct process_id a, struct process_id b)
{
	return COMPARE(a.pid, b.pid) ?: COMPARE(a.start_ns, b.start_ns);
}

struct label format_process_id(struct process_id id)
{
	struct label label;

	(void)snprintf(label.text, sizeof(label.text), "%" PRIu32 "@%" PRIu64, id.pid, id.start_ns);
	return label;
}

int parse_process_id(const char *text, struct process_id *ret_id, bool *ret_has_start)
{
	const size_t pid_length = strcspn(text, "@");
	const bool has_start = text[pid_length];
	uint64_t start_ns = 0;
	char digits[16] = { 0 };
	uint64_t pid;

	if (pid_length >= sizeof(digits))
		return -EINVAL;
	memcpy(digits, text, pid_length);
	if (parse_count(digits, &pid) < 0 || pid > UINT32_MAX ||
	    (has_start && parse_count(text + pid_length + 1, &start_ns) < 0))
		return -EINVAL;
	*ret_id = (struct process_id){ .pid = (uint32_t)pid, .start_ns = start_ns };
	*ret_has_start = has_start;
	return 0;
}

void counters_add(struct counters *total, const struct counters *more)
{
#pragma GCC unroll 32
	for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
		total->value[counter] = saturating_add(total->value[counter], more->value[counter]);
}

void lost_totals_add(struct lost_totals *total, const struct lost_totals *more)
{
	total->processes = saturating_add(total->processes, more->processes);
	total->execs = saturating_add(total->execs, more->execs);
	total->failures = saturating_add(total->failures, more->failures);
	total->signalled = saturating_add(total->signalled, more->signalled);
	total->oom_kills = saturating_add(total->oom_kills, more->oom_kills);
	counters_add(&total->counters, &more->counters);
}
