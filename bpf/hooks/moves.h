/* The hooks on a task's move between cgroups. */
#pragma once

#include "core/exiting.h"
#include "core/moves.h"

/* Runs after a move. Arguments: the cgroup, its path, the task, and whether its process moved. */
SEC("raw_tp/cgroup_attach_task")
int on_move(const __u64 *arguments)
{
	pending_move.task = arguments[2];
	pending_move.is_whole_process = arguments[3] & 0xff;
	WRITE_ONCE(pending_move.cgroup, arguments[0]);
	jump_to_on_free(arguments);
	/* The jump has failed, so nothing else will clear this. */
	WRITE_ONCE(pending_move.cgroup, 0);
	return 0;
}

static __always_inline void track_arriving_thread(__u64 address)
{
	/*
	 * The order matters. In the other, a task finalized between the tests would be added again.
	 */
	if (find_thread(address) || task_is_exiting(task_at(address)) ||
	    !track_running_task(address, 0))
		return;
	/*
	 * A sample carries its name. Without one now, it would have no name if it ended soon and
	 * its last record were lost.
	 */
	if (task_is_leader(task_at(address)))
		report_thread(find_thread(address), bpf_ktime_get_boot_ns());
}

static long track_next_arriving_thread(__u32 step, struct move_walk *walk)
{
	const __u64 address = next_moved_thread(walk);

	if (!address)
		return 1;
	track_arriving_thread(address);
	return 0;
}

/* Tracks tasks that move into a watched cgroup. It runs after on_move(). */
SEC("raw_tp/cgroup_attach_task")
int on_arrival(const __u64 *arguments)
{
	const __u64 address = arguments[2];

	if (!accepts_new_tasks() || !in_watched_cgroup(address))
		return 0;
	struct move_walk walk = move_walk_of(address);

	if (arguments[3] & 0xff)
		bpf_loop(THREADS_PER_PROCESS, track_next_arriving_thread, &walk, 0);
	else
		track_arriving_thread(address);
	return 0;
}
