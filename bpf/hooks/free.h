/*
 * The program that tracks, samples and finalizes threads. That code is most of what the
 * verifier checks at every start, and each program that called a part of it would get its own copy.
 * So other programs jump here, and this one tells them apart by its argument:
 *
 * - The kernel runs it from RCU with a dead task, whose counters are final.
 * - on_move() passes the cgroup of `pending_move`.
 * - sweep_maps() passes 0, for a sweep.
 * - on_exit() passes the running task, which is exiting.
 * - on_prepare_exec() passes the running task, which is not exiting.
 * - on_birth() passes a new task, which is neither dead nor the running one.
 *
 * A jump costs time, so births and exits that are clearly outside the scope do not come here. With
 * FAVOURS_FAST_HOOKS the last three do their own work, and on_exit() comes here only to finalize a
 * full batch.
 */
#pragma once

#include "core/exiting.h"
#include "core/moves.h"
#include "core/prefetch.h"
#include "core/sweep.h"

SEC("raw_tp/sched_process_free")
int on_free(const __u64 *arguments)
{
	keep_stack_of_task(arguments);
	const __u64 address = arguments[0];

	if (!address)
		return sweep_tables();
	const bool is_running = address == bpf_get_current_task();

	if (!is_running && address == READ_ONCE(pending_move.cgroup))
		return handle_pending_move();
	if (is_running && !FAVOURS_FAST_HOOKS)
		prefetch_for_exit(address);
	const struct task_struct *task = task_at(address);
	const bool is_dead = KREAD(task, __state) & TASK_DEAD;

	if (!is_dead && !is_running && !FAVOURS_FAST_HOOKS)
		return handle_birth(address);
	struct thread *thread = find_thread_by_call(address);

	if (!thread)
		return 0;
	stop_preemption();
	if (is_dead) {
		finalize_freed(thread, address);
	} else if (FAVOURS_FAST_HOOKS) {
		finalize_earlier_exits(thread);
	} else if (task_is_exiting(task)) {
		end_thread(thread, address);
		finalize_earlier_exits(thread);
	} else {
		note_last_peak(process_of(thread), address, true);
	}
	allow_preemption();
	return 0;
}

/*
 * User space runs this, with the argument 0. If it ran on_free() itself, some kernels would skip
 * that hook for the tasks that are freed on this CPU meanwhile.
 */
SEC("raw_tp")
int sweep_maps(const __u64 *arguments)
{
	return jump_to_on_free(arguments);
}
