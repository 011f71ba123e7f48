/* Taking a task into the books, at its birth or later. Doing so twice changes nothing. */
#pragma once

#include "cgroups.h"
#include "settle.h"

enum track_flag {
	TRACK_BY_LINEAGE = 1 << 0,
	TRACK_FROM_BIRTH = 1 << 1, /* all that it has used so far belongs to the capture */
};

static __always_inline void inherit_memory(struct process *process, const struct task_struct *task,
					   const struct task_struct *origin, __u32 flags)
{
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);

	if (!mm)
		return;
	process->shares_memory = mm == BPF_CORE_READ(origin, mm);
	if (flags & TRACK_FROM_BIRTH) {
		process->maxrss_floor_pages = BPF_CORE_READ(mm, hiwater_rss);
		return;
	}
	const __u64 maxrss_pages = BPF_CORE_READ(task, signal, maxrss);
	const __u64 floor_pages = high_water_pages(mm, task_rss_pages(task, mm)) ?: 1;

	process->peak_floor_pages = floor_pages;
	process->maxrss_floor_pages = maxrss_pages > floor_pages ? maxrss_pages : floor_pages;
}

/* Fills a new entry. `creator` is 0 for a process that was found running. */
__noinline int introduce_process(__u64 address, __u64 creator, __u32 flags)
{
	const struct task_struct *task = (const void *)address;
	const struct task_struct *origin =
		creator ? (const void *)creator : BPF_CORE_READ(task, group_leader, real_parent);
	const struct wire_id id = process_id_of(task);
	const struct wire_id parent_id = process_id_of(origin);
	struct process *process = bpf_map_lookup_elem(&processes, &id);
	const struct process *parent;

	if (!process)
		return false;
	process->subject.id = id;
	process->subject.parent = parent_id;
	process->subject.anchor = parent_id;
	process->subject.uid = task_uid(task);
	process->subject.flags =
		(creator ? 0 : WIRE_SUBJECT_ADOPTED) |
		(BPF_CORE_READ(task, flags) & PF_KTHREAD ? WIRE_SUBJECT_KERNEL : 0);
	process->by_lineage = flags & TRACK_BY_LINEAGE;
	inherit_memory(process, task, origin, flags);

	parent = bpf_map_lookup_elem(&processes, &parent_id);
	process->undescribed = !creator || !parent || !parent->announced || parent->undescribed;
	if (parent && !parent->announced)
		process->subject.anchor = parent->subject.anchor;
	if (parent && !parent->cgroup_unnamed && !is_outside(parent) &&
	    BPF_CORE_READ(task, cgroups) == BPF_CORE_READ(origin, cgroups))
		process->subject.cgroup = parent->subject.cgroup;
	else
		place_in_cgroup(process, task);
	return true;
}

__noinline int rebase_thread(__u64 address, __u64 now_ns)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &address);

	if (!thread)
		return false;
	read_raw_counters(address, now_ns, thread->base);
	for (__u32 counter = 0; counter < WIRE_COUNTERS; counter++)
		thread->base[counter] -= thread->reported[counter];
	return true;
}

/* Clears away the entry of an earlier task at this address, whose end no hook saw. */
static __always_inline bool evict_predecessor(__u64 address)
{
	const struct thread *thread = bpf_map_lookup_elem(&threads, &address);

	if (!thread || !thread->start_ns || thread_is_at(thread, (const void *)address))
		return false;
	if (!settle_thread(address, thread->claim))
		bpf_map_delete_elem(&threads, &address);
	return true;
}

static __always_inline struct thread *insert_thread(__u64 address, const struct wire_id *id)
{
	const int error = (int)bpf_map_update_elem(&threads, &address, &blank.thread, BPF_NOEXIST);
	struct process *process;

	if (!error)
		return bpf_map_lookup_elem(&threads, &address);
	if (error == -EEXIST)
		return NULL;
	count_fault(WIRE_FAULT_MAP_FULL);
	process = bpf_map_lookup_elem(&processes, id);
	if (process)
		process->is_short = process->has_rest = process->rest_pending = true;
	return NULL;
}

/* Returns whether the task is new to the books. */
__noinline int track_task(__u64 address, __u64 creator, __u32 flags)
{
	const struct task_struct *task = (const void *)address;
	const struct wire_id id = process_id_of(task);
	struct process *process;
	struct thread *thread;

	if (!id.pid) {
		count_fault(WIRE_FAULT_INVISIBLE);
		return false;
	}
	thread = insert_thread(address, &id);
	if (!thread)
		return false;
	const bool is_new = !bpf_map_update_elem(&processes, &id, &blank.process, BPF_NOEXIST);

	process = bpf_map_lookup_elem(&processes, &id);
	if (!process) {
		bpf_map_delete_elem(&threads, &address);
		count_fault(WIRE_FAULT_MAP_FULL);
		return false;
	}
	__sync_fetch_and_add(&process->references, 1);
	__sync_fetch_and_add(&process->subject.threads, 1);
	thread->address = address;
	thread->seat = (__u32)take_seat(address);
	if (!thread->seat)
		count_fault(WIRE_FAULT_MAP_FULL);
	thread->process = id;
	thread->tid = visible_tid(task);
	thread->leader = thread->tid == id.pid;
	thread->start_ns = BPF_CORE_READ(task, start_boottime);
	if (!(flags & TRACK_FROM_BIRTH))
		rebase_thread(address, 0);
	if (is_new) {
		const bool is_born = creator && thread->leader;
		const __u32 process_flags = is_born || id.start_ns >= control.start_ns ?
						    flags :
						    flags & TRACK_BY_LINEAGE;

		introduce_process(address, is_born ? creator : 0, process_flags);
		announce_process(process, is_born ? id.start_ns : bpf_ktime_get_boot_ns());
	}
	if (settings.states)
		begin_states(address,
			     flags & TRACK_FROM_BIRTH ? thread->start_ns : bpf_ktime_get_boot_ns());
	__sync_lock_test_and_set(&thread->claim, (thread->start_ns + 1) << 1);
	return true;
}
