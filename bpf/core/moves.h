/*
 * Handles a task's move between cgroups. The task's counters are reported at the move, so that each
 * cgroup is charged its part. A move can also take a task into or out of the scope.
 */
#pragma once

#include "core/track.h"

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
 * Called when a thread leaves the scope and its counters did not fit in the ring. Its process keeps
 * the part that was not reported, and sends it later.
 */
__noinline int keep_unreported(struct thread *thread, __u64 now_ns)
{
	/* The stack has no room for this, and there is only one move at a time. */
	static struct wire_thread usage;

	if (!thread)
		return 0;
	const __u64 token = lock_thread(thread);

	if (!token)
		return 0;
	read_thread_usage(thread, now_ns, &usage);
	add_to_unreported(process_of(thread), thread, &usage);
	thread->outside = true;
	unlock_thread(thread, token);
	return 0;
}

/*
 * Reports the thread's counters at a move, and stops or resumes counting if it left or came back.
 */
KEEPS_ARGUMENTS int move_thread(__u64 address, int is_inside, __u64 now_ns)
{
	struct thread *thread = find_thread_by_call(address);

	if (!thread || task_is_exiting(task_at(address)))
		return 0;
	/* Only a scope of cgroups can be left. Saying so spares the verifier the rest. */
	if (!SETTING(cgroups)) {
		report_thread(thread, now_ns);
	} else if (!thread->outside) {
		if (!report_thread(thread, now_ns) && !is_inside)
			keep_unreported(thread, now_ns);
		if (!is_inside)
			set_outside(thread, address, true);
	} else if (is_inside) {
		rebase_thread(thread, now_ns);
		set_outside(thread, address, false);
	}
	return 0;
}

/* The state of a loop over all threads of a process that moved. */
struct move_walk {
	const struct list_head *head;
	const struct list_head *node;
	__u64 now_ns;
	int is_inside;
};

static __always_inline struct move_walk move_walk_of(__u64 address)
{
	const char *signal =
		(const char *)BPF_CORE_READ((const struct task_struct *)address, signal);
	const struct list_head *head =
		(const void *)(signal +
			       bpf_core_field_offset(((struct signal_struct *)0)->thread_head));

	return (struct move_walk){ head, head, bpf_ktime_get_boot_ns() };
}

static __always_inline __u64 next_moved_thread(struct move_walk *walk)
{
	const struct list_head *node = walk->node;

	node = BPF_CORE_READ(node, next);
	walk->node = node;
	if (!node || node == walk->head)
		return 0;
	return (__u64)CONTAINER_OF(node, struct task_struct, thread_node);
}

static long move_next_thread(__u32 step, struct move_walk *walk)
{
	const __u64 address = next_moved_thread(walk);

	if (!address)
		return 1;
	move_thread(address, walk->is_inside, walk->now_ns);
	return 0;
}

/* Gives the process its new cgroup, or marks it as outside the scope, and reports that. */
static __always_inline void relabel_process(struct process *process, __u64 address,
					    const struct move_walk *walk)
{
	if (walk->is_inside) {
		process->info.flags &= ~(__u32)INFO_OUTSIDE;
		place_in_cgroup(process, address);
	} else {
		process->info.flags |= INFO_OUTSIDE;
		/*
		 * Its first thread may be gone when it comes back, so it must be findable without
		 * that.
		 */
		if (!task_is_exiting(task_at(address)))
			index_process(process);
	}
	report_process(process, walk->now_ns);
}

/*
 * on_move() leaves its arguments here for on_free(). The kernel holds one global lock around that
 * tracepoint, so there is only one move at a time.
 */
static struct {
	__u64 cgroup; /* 0 between moves */
	__u64 task;
	bool is_whole_process;
} pending_move;

/* A process is listed under the cgroup of its leader. */
__noinline int handle_pending_move(void)
{
	const __u64 address = pending_move.task;
	const bool is_whole_process = pending_move.is_whole_process;
	struct process *process = find_process(address);

	WRITE_ONCE(pending_move.cgroup, 0);
	if (!process || !accepts_new_tasks())
		return 0;
	const bool was_outside = is_outside(process);
	struct move_walk walk = move_walk_of(address);

	walk.is_inside = !SETTING(cgroups) || SETTING(all) || process->by_lineage ||
			 in_watched_cgroup(address);
	if (is_whole_process)
		bpf_loop(THREADS_PER_PROCESS, move_next_thread, &walk, 0);
	else
		move_thread(address, walk.is_inside, walk.now_ns);
	if ((walk.is_inside || !was_outside) &&
	    (is_whole_process || task_is_leader(task_at(address))))
		relabel_process(process, address, &walk);
	return 0;
}
