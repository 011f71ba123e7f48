/* A move between cgroups: it ends a segment, and can take a task into or out of the scope. */
#pragma once

#include "track.h"

enum {
	THREADS_PER_PROCESS = 1 << 22
};

static __always_inline void set_outside(struct thread *thread, __u64 address, bool outside)
{
	struct thread_states *entry = find_states(address);

	thread->outside = outside;
	thread->sampled = false;
	if (entry)
		entry->muted = outside;
}

/*
 * If the thread's reading does not fit, the base still moves with it on re-entry, and its process
 * keeps the difference.
 */
__noinline int keep_unreported(__u64 address, __u64 now_ns)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &address);
	struct process *process = thread ? bpf_map_lookup_elem(&processes, &thread->process) : NULL;
	struct wire_thread reading;

	if (!thread || !process)
		return 0;
	const __u64 token = lock_thread(thread);

	if (!token)
		return 0;
	take_reading(thread, address, now_ns, &reading);
	keep_as_rest(process, thread, &reading);
	thread->outside = true;
	unlock_thread(thread, token);
	return 0;
}

__noinline int move_thread(__u64 address, int is_inside, __u64 now_ns)
{
	struct thread *thread = find_thread(address);

	if (task_is_exiting((const void *)address))
		return 0;
	if (!thread) {
		if (is_inside && settings.cgroups)
			track_task(address, 0, 0);
		return 0;
	}
	if (!thread->outside) {
		if (!report_thread(address, now_ns) && !is_inside)
			keep_unreported(address, now_ns);
		if (!is_inside)
			set_outside(thread, address, true);
	} else if (is_inside) {
		rebase_thread(address, now_ns);
		set_outside(thread, address, false);
	}
	return 0;
}

struct move_walk {
	const struct list_head *head;
	const struct list_head *node;
	__u64 now_ns;
	int is_inside;
};

static long move_next_thread(__u32 step, struct move_walk *walk)
{
	const struct list_head *node = walk->node;

	node = BPF_CORE_READ(node, next);
	walk->node = node;
	if (!node || node == walk->head)
		return 1;
	move_thread((__u64)OWNER_OF(node, struct task_struct, thread_node), walk->is_inside,
		    walk->now_ns);
	return 0;
}

static __always_inline void relabel_process(struct process *process, const struct task_struct *task,
					    const struct move_walk *walk)
{
	if (walk->is_inside) {
		process->subject.flags &= ~(__u32)WIRE_SUBJECT_OUTSIDE;
		place_in_cgroup(process, task);
	} else {
		process->subject.flags |= WIRE_SUBJECT_OUTSIDE;
	}
	announce_process(process, walk->now_ns);
}

/* Fires after the move, once for a whole process. A process is labelled by its leader's cgroup. */
SEC("raw_tp/cgroup_attach_task")
int on_move(const __u64 *arguments)
{
	const __u64 address = arguments[2];
	const struct task_struct *task = (const void *)address;
	const bool is_whole_process = arguments[3] & 0xff;
	const struct wire_id id = process_id_of(task);
	struct process *process = bpf_map_lookup_elem(&processes, &id);
	const char *signal = (const char *)BPF_CORE_READ(task, signal);
	struct move_walk walk = { .now_ns = bpf_ktime_get_boot_ns() };

	if (control.phase == WIRE_PHASE_IDLE || control.phase == WIRE_PHASE_STOPPING)
		return 0;
	walk.is_inside =
		(process && (settings.all || process->by_lineage)) || in_watched_cgroup(address);
	if (!walk.is_inside && !process)
		return 0;
	const bool was_outside = process && is_outside(process);

	walk.head = (const void *)(signal +
				   bpf_core_field_offset(((struct signal_struct *)0)->thread_head));
	walk.node = walk.head;
	if (is_whole_process)
		bpf_loop(THREADS_PER_PROCESS, move_next_thread, &walk, 0);
	else
		move_thread(address, walk.is_inside, walk.now_ns);
	if (process && (walk.is_inside || !was_outside) &&
	    (is_whole_process || task_is_leader(task)))
		relabel_process(process, task, &walk);
	return 0;
}
