/* The scheduler's hooks. They are loaded only for --states. */
#pragma once

#include "core/contention.h"
#include "core/wait_sums.h"

static __always_inline struct thread_states *find_begun_states(__u64 address)
{
	struct thread_states *entry = find_states(address);

	return entry && entry->since_ns ? entry : NULL;
}

/*
 * Records that a task began to run, when it leaves a CPU that it was never seen to get. A kernel
 * can skip the switch hook without counting the miss, but the scheduler knows how long the task
 * ran.
 */
__noinline int repair_arrival(__u64 address, __u64 now_ns)
{
	const struct task_struct *task = task_at(address);
	struct thread_states *entry = find_states(address);
	const __u64 ran_ns =
		KREAD(task, se.sum_exec_runtime) - KREAD(task, se.prev_sum_exec_runtime);
	const __u64 arrived_ns = ran_ns < now_ns ? now_ns - ran_ns : 0;

	if (entry)
		enter_state(entry, STATE_RUNNING,
			    entry->end_ns && entry->end_ns < arrived_ns ? entry->end_ns :
									  arrived_ns);
	return 0;
}

/*
 * Arguments: whether it is a preemption, the task that leaves, the task that arrives, and the state
 * of the one that leaves.
 */
SEC("tp_btf/sched_switch")
int on_switch(const __u64 *arguments)
{
	const struct task_struct *task = (const void *)arguments[1];
	/* If this is read later, clang may go through a pointer that the verifier refuses. */
	const struct task_struct *next = (const void *)READ_ONCE(arguments[2]);
	struct thread_states *leaving = find_begun_states(arguments[1]);
	struct thread_states *arriving = find_begun_states(arguments[2]);
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	if (leaving) {
		const __u32 state = (__u32)arguments[3];
		/*
		 * A pending signal cancels the sleep. On 6.1 only the task's own state shows that.
		 */
		const bool stays_queued = (arguments[0] & 0xff) || !state || !task->__state;

		if (leaving->state != STATE_RUNNING)
			repair_arrival(bpf_get_current_task(), now_ns);
		enter_state(leaving,
			    stays_queued ?
				    STATE_RUNNABLE :
				    blocked_state(state, BPF_CORE_READ_BITFIELD(task, frozen)),
			    now_ns);
		if (stays_queued)
			begin_queue_wait(leaving, bpf_get_current_task());
		if (state & TASK_DEAD)
			send_last_wait_sums(leaving, now_ns);
	}
	/* A kernel can skip the wake-up hook too. */
	if (arriving && arriving->state > STATE_RUNNABLE)
		end_wait(arriving, address_of(next), now_ns);
	if (arriving && arriving->state == STATE_RUNNABLE)
		end_queue_wait(arriving, now_ns);
	if (arriving)
		enter_state(arriving, STATE_RUNNING, now_ns);
	note_run(arriving, !next->pid, now_ns);
	return 0;
}

/* Notes who wakes a task. This runs in the waker, while on_wakeup() may run on another CPU. */
SEC("raw_tp/sched_waking")
int on_waking(const __u64 *arguments)
{
	struct thread_states *entry = find_states(arguments[0]);

	if (entry)
		entry->waker = waking_task(arguments);
	return 0;
}

/* Marks a blocked task as runnable. The tracepoint also fires for tasks that were not blocked. */
SEC("raw_tp/sched_wakeup")
int on_wakeup(const __u64 *arguments)
{
	struct thread_states *entry = find_begun_states(arguments[0]);

	if (!entry || entry->state <= STATE_RUNNABLE)
		return 0;
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	end_wait(entry, arguments[0], now_ns);
	enter_state(entry, STATE_RUNNABLE, now_ns);
	begin_queue_wait(entry, arguments[0]);
	return 0;
}
