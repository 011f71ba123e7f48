/*
 * The one program that finalizes threads. That code is a large part of what the verifier checks at
 * every start, and each program that called it would get its own copy. So this program has three
 * callers, which it tells apart by its argument:
 *
 * - The kernel runs it from RCU with a dead task, whose counters are final.
 * - The exit hook jumps to it with its own, living task.
 * - sweep_maps() jumps to it with 0, for a sweep.
 */
#pragma once

#include "core/exiting.h"
#include "core/sweep.h"

SEC("raw_tp/sched_process_free")
int on_free(const __u64 *arguments)
{
	/*
	 * The map has no entry 1, so this call does nothing. From 6.13, a program without a tail
	 * call may get one stack for each CPU. A free would then overwrite the stack of a hook that
	 * it interrupted here.
	 */
	bpf_tail_call((void *)arguments, &finalizer, 1);
	const __u64 address = arguments[0];

	if (!address)
		return sweep_tables();
	struct thread *thread = find_thread(address);

	if (!thread)
		return 0;
	stop_preemption();
	if (KREAD(task_at(address), __state) & TASK_DEAD)
		finalize_freed(thread, address);
	else
		finalize_earlier_exits(thread);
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
	return end_by_finalizing(arguments);
}
