/*
 * The task iterator, which user space runs at the start and after a drop. It tracks the tasks in
 * scope that no hook saw born, and sends the image of each process whose exec was not reported.
 * User space repeats it until it adds nothing, since it may visit a child before its parent.
 */
#pragma once

#include "core/image.h"
#include "core/track.h"

static __always_inline bool is_by_lineage(__u64 address)
{
	const struct process *process = find_process(address);

	return process && process->by_lineage;
}

/* Returns whether the task belongs to a process that was given as --pid, or to the command. */
static __always_inline bool is_root(const struct task_struct *task)
{
	const struct process_id id = process_id_of(task);
	const __u64 *born_by_ns = bpf_map_lookup_elem(&root_pids, &id.pid);

	return born_by_ns && id.start_ns <= *born_by_ns;
}

/* Tracks the task if it is in scope and not yet tracked. */
__noinline int adopt_task(__u64 address)
{
	const struct task_struct *task = task_at(address);
	const bool by_lineage = is_root(task) || is_by_lineage(address) ||
				is_by_lineage(address_of(KREAD(task, group_leader, real_parent)));
	__u32 flags = by_lineage ? TRACK_BY_LINEAGE : 0;

	/*
	 * The order matters. In the other, a task finalized between the tests would be added again.
	 */
	if (find_thread(address) || task_is_exiting(task))
		return false;
	if (!by_lineage && !SETTING(all) && !in_watched_cgroup(address))
		return false;
	if (!ring_has_room(PRIORITY_BULK)) {
		control.seed_unfinished = true;
		return false;
	}
	/*
	 * A task that is first seen in a watched cgroup later on may have used its CPU in another,
	 * so it counts only from now.
	 */
	if (KREAD(task, start_boottime) >= control.start_ns &&
	    (by_lineage || SETTING(all) || control.phase == WIRE_PHASE_SEEDING))
		flags |= TRACK_FROM_BIRTH;
	if (track_running_task(address, flags))
		control.seed_adopted++;
	return true;
}

static __always_inline struct process *find_process_without_exec_info(__u64 address)
{
	const struct thread *thread = find_thread(address);
	struct process *process = process_of(thread);

	if (!process || !process->needs_exec_info || thread->outside ||
	    task_is_exiting(task_at(address)))
		return NULL;
	if (process->info.flags & INFO_KERNEL) {
		process->needs_exec_info = false;
		return NULL;
	}
	if (!ring_has_room(PRIORITY_BULK)) {
		control.seed_unfinished = true;
		return NULL;
	}
	return process;
}

/* This program may sleep, which it needs to read another process's arguments. */
SEC("iter.s/task")
int seed_task(struct bpf_iter__task *context)
{
	struct task_struct *typed_task = context->task;
	struct process *process;
	struct scratch *scratch;

	if (!typed_task)
		return 0;
	const __u64 address = address_of(typed_task);
	const struct task_struct *task = task_at(address);

	adopt_task(address);
	process = find_process_without_exec_info(address);
	if (!process)
		return 0;
	const __u32 slot = (__u32)alloc_scratch();

	scratch = scratch_at(slot);
	if (!scratch)
		return 0;
	process->needs_exec_info = false;
	begin_image(scratch, process, bpf_ktime_get_boot_ns());
	scratch->image.process.header.flags = IMAGE_PREEXISTING;
	read_task_name(task, scratch->image.thread.name);
	append_paths(scratch, slot, task, NULL);
	if (SETTING(args))
		append_args(scratch, task, typed_task, true);
	/* The process may have ended while this slept, and another may have its slot. */
	if (has_identity(process, &scratch->image.process.info.id) && !task_is_exiting(task))
		send_image(scratch, process);
	scratch->busy = 0;
	return 0;
}
