/* Adds a task to the task tables, at its birth or later. Adding it twice changes nothing. */
#pragma once

#include "core/cgroups.h"
#include "core/finalize.h"

enum {
	GET_ATTEMPTS = 1024
};

enum track_flag {
	TRACK_BY_LINEAGE = 1 << 0,
	TRACK_FROM_BIRTH =
		1 << 1, /* it was born during the capture, so all that it has used counts */
};

static __always_inline bool accepts_new_tasks(void)
{
	return control.phase == WIRE_PHASE_SEEDING || control.phase == WIRE_PHASE_RUNNING;
}

/* Notes how much memory the process already has, which must not count as its own peak. */
static __always_inline void inherit_memory(struct process *process, const struct task_struct *task,
					   const struct task_struct *origin, __u32 flags)
{
	const struct mm_struct *mm = KREAD(task, mm);

	if (!mm)
		return;
	process->shares_memory = mm == KREAD(origin, mm);
	if (SETTING(footprint) && (KREAD(task, group_leader, flags) & PF_FORKNOEXEC))
		process->inherited_pages = task_resident_pages(task, mm).anon;
	if (flags & TRACK_FROM_BIRTH) {
		process->maxrss_floor_pages = KREAD(mm, hiwater_rss);
		return;
	}
	const __u64 maxrss_pages = KREAD(task, signal, maxrss);
	const __u64 floor_pages = high_water_pages(mm, task_rss_pages(task, mm)) ?: 1;

	process->peak_floor_pages = floor_pages;
	process->maxrss_floor_pages = maxrss_pages > floor_pages ? maxrss_pages : floor_pages;
}

/* Fills in a new process's parent, user and cgroup. `creator` is 0 if it is preexisting. */
static __always_inline void init_process(struct process *process, __u64 address, __u64 creator,
					 __u32 parent_slot, __u32 flags)
{
	const struct task_struct *task = task_at(address);
	const struct task_struct *origin =
		creator ? task_at(creator) : KREAD(task, group_leader, real_parent);
	const struct process_id parent_id = process_id_of(origin);

	process->info.parent = parent_id;
	process->info.known_ancestor = parent_id;
	read_task_uids(task, &process->info);
	process->info.flags = (creator ? 0 : INFO_PREEXISTING) |
			      (KREAD(task, flags) & PF_KTHREAD ? INFO_KERNEL : 0);
	process->by_lineage = flags & TRACK_BY_LINEAGE;
	inherit_memory(process, task, origin, flags);

	const struct process *parent =
		process_at(parent_slot ?: (__u32)find_process_slot(address_of(origin)));

	process->needs_exec_info =
		!creator || !parent || !parent->is_known_to_user_space || parent->needs_exec_info;
	if (parent && !parent->is_known_to_user_space)
		process->info.known_ancestor = parent->info.known_ancestor;
	if (parent && !parent->cgroup_unnamed && !is_outside(parent) &&
	    KREAD(task, cgroups) == KREAD(origin, cgroups))
		process->info.cgroup = parent->info.cgroup;
	else
		place_in_cgroup(process, address);
}

struct rebase_walk {
	const struct thread *thread;
	struct thread_base *base;
};

static long deduct_reported(__u64 counter, struct rebase_walk *walk)
{
	if (counter >= KEPT_COUNTERS)
		return 1;
	walk->base->counters[counter] -= walk->thread->reported[counter];
	return 0;
}

/*
 * Makes the thread's usage go on from what was last reported, leaving out all that it used since.
 */
KEEPS_ARGUMENTS int rebase_thread(struct thread *thread, __u64 now_ns)
{
	if (!thread)
		return 0;
	struct rebase_walk walk = { thread, base_of(thread) };

	if (!walk.base)
		return 0;
	read_raw_counters(thread, task_at(thread->address), now_ns, walk.base->counters);
	FOR_EACH_COUNTER(deduct_reported, &walk);
	thread->has_base = true;
	return 0;
}

/*
 * Counts a thread that could not be tracked, and marks its process's counters as incomplete. Only
 * -E2BIG means a full table.
 */
__noinline int note_untracked(__u64 address, int error)
{
	struct process *process = find_process(address);

	count_drop(error == -E2BIG ? DROP_MAP_FULL : DROP_BUSY);
	if (process)
		process->is_incomplete = process->has_unreported = process->must_send_unreported =
			true;
	return 0;
}

/* Makes the task's entry. Returns its slot, or 0 if it is tracked already or cannot be. */
static __always_inline int thread_create(__u64 address, __u64 process_start_ns)
{
	const struct task_struct *task = task_at(address);
	const __u32 slot = (__u32)alloc_slot(THREAD_TABLE);
	struct thread *thread = thread_at(slot);

	if (!thread)
		return find_thread_by_call(address) ? 0 : note_untracked(address, -E2BIG);
	__builtin_memset(thread, 0, sizeof(*thread));
	thread->address = address;
	thread->start_ns = KREAD(task, start_boottime);
	thread->process_start_ns = process_start_ns;
	thread->slot = slot;
	thread->tid = visible_tid(task);
	thread->exec_id = (__u32)KREAD(task, self_exec_id);
	reset_network(thread);
	const int error = index_thread(address, slot);

	if (!error)
		return (int)slot;
	free_slot(THREAD_TABLE, slot);
	return error == -EEXIST ? 0 : note_untracked(address, error);
}

struct get_attempt {
	struct process *process;
	__u64 has_reference;
};

static long try_process_get(__u32 attempt, struct get_attempt *state)
{
	if (!process_get(state->process))
		return !READ_ONCE(state->process->references);
	state->has_reference = true;
	return 1;
}

/* Enters the process in process_slots, so that it can be found without its first thread. */
static __always_inline bool index_process(struct process *process)
{
	const struct process_id id = process->info.id;
	const __u32 slot = process->slot;

	if (!process->indexed && !bpf_map_update_elem(&process_slots, &id, &slot, BPF_NOEXIST))
		process->indexed = true;
	return process->indexed;
}

/* Adds a thread to the task's process, if that is tracked. Returns the process's slot, or 0. */
__noinline int join_process(__u64 address, __u64 start_ns, __u32 pid)
{
	const struct process_id id = { .start_ns = start_ns, .pid = pid };
	struct process *process = find_process(address);

	if (!process)
		return 0;
	struct get_attempt state = { process, opaque_zero() };

	bpf_loop(GET_ATTEMPTS, try_process_get, &state, 0);
	if (!state.has_reference)
		return 0;
	/*
	 * Another process reused the slot before we took our reference. Drop the reference and, if
	 * it was the last, leave the entry for the sweep to close.
	 */
	if (!has_identity(process, &id)) {
		if (__sync_fetch_and_sub(&process->references, 1) == 1)
			process->close_pending = true;
		return 0;
	}
	index_process(process);
	__sync_fetch_and_add(&process->info.threads, 1);
	return (int)process->slot;
}

/* Makes an entry for the thread's process and reports it. Returns its slot, or an error. */
HOT_FUNCTION int process_create(const struct thread *thread, __u32 pid, __u64 creator,
				__u32 parent_slot, __u32 flags)
{
	if (!thread)
		return -EBUSY;
	const __u64 start_ns = thread->process_start_ns;
	const __u32 slot = (__u32)alloc_slot(PROCESS_TABLE);
	struct process *process = process_at(slot);

	if (!process)
		return -E2BIG;
	__builtin_memset(process, 0, sizeof(*process));
	process->info.id = (struct process_id){ .start_ns = start_ns, .pid = pid };
	process->info.threads = 1;
	process->slot = slot;
	init_process(process, thread->address, creator, parent_slot,
		     creator || start_ns >= control.start_ns ? flags : flags & TRACK_BY_LINEAGE);
	WRITE_ONCE(process->references, 1);
	/* Another CPU may have added the same process meanwhile, through another of its threads. */
	if (!creator && !index_process(process)) {
		if (__sync_fetch_and_sub(&process->references, 1) == 1)
			free_slot(PROCESS_TABLE, slot);
		return -EBUSY;
	}
	report_process(process, creator ? start_ns : bpf_ktime_get_boot_ns());
	return (int)slot;
}

/* Returns the slot of the process that the thread joins, which may be new, or an error. */
static __always_inline int join_or_adopt_process(const struct thread *thread, struct process_id id,
						 __u32 flags)
{
	int slot = join_process(thread->address, id.start_ns, id.pid);

	if (slot)
		return slot;
	slot = process_create(thread, id.pid, 0, 0, flags);
	if (slot != -EBUSY)
		return slot;
	return join_process(thread->address, id.start_ns, id.pid);
}

/*
 * Tracks a task, and returns whether it was new. At a birth, `creator` is the task that forked, and
 * `parent_slot` is the slot of the creator's process if that is tracked. Otherwise both are 0.
 * It is inlined so that a birth does not carry the code for running tasks.
 */
static __always_inline int track_task(__u64 address, __u64 creator, __u32 parent_slot, __u32 flags)
{
	const struct process_id id = process_id_of(task_at(address));

	if (!id.pid) {
		count_drop(DROP_INVISIBLE);
		return false;
	}
	struct thread *thread = thread_at((__u32)thread_create(address, id.start_ns));

	if (!thread)
		return false;
	thread->leader = thread->tid == id.pid;
	const int process_slot =
		creator && thread->leader ?
			process_create(thread, id.pid, creator, parent_slot, flags) :
			join_or_adopt_process(thread, id, flags);

	if (process_slot <= 0) {
		unindex_thread(address, thread->slot, 0);
		free_slot(THREAD_TABLE, thread->slot);
		return note_untracked(address, process_slot);
	}
	thread->process_slot = (__u32)process_slot;
	if (!(flags & TRACK_FROM_BIRTH))
		rebase_thread(thread, 0);
	if (SETTING(states))
		begin_states(thread, id.pid,
			     flags & TRACK_FROM_BIRTH ? thread->start_ns : bpf_ktime_get_boot_ns());
	__sync_lock_test_and_set(&thread->claim, (thread->start_ns + 1) << 1);
	return true;
}

__noinline int track_running_task(__u64 address, __u32 flags)
{
	return track_task(address, 0, 0, flags);
}

static __always_inline bool is_born_in_scope(__u64 address, const struct thread *creator,
					     __u64 creator_address)
{
	const struct task_struct *task = task_at(address);
	const struct task_struct *origin = task_at(creator_address);

	if (SETTING(all))
		return visible_tid(task);
	if (!SETTING(cgroups))
		return false;
	/*
	 * Once the running tasks have all been added, a child in the same cgroups as its creator is
	 * in scope exactly if its creator is.
	 */
	if (control.phase == WIRE_PHASE_RUNNING && KREAD(task, cgroups) == KREAD(origin, cgroups))
		return creator && !creator->outside;
	return in_watched_cgroup(address);
}

/* Returns false if a child of the running task is certainly outside the scope. */
static __always_inline bool may_be_born_in_scope(void)
{
	const __u64 creator_address = bpf_get_current_task();

	return SETTING(all) || SETTING(cgroups) || may_be_tracked(creator_address) ||
	       creator_address == control.own_task;
}

/* Tracks a task that the running one has just created, if it is in scope. */
HOT_FUNCTION int handle_birth(__u64 address)
{
	const __u64 creator_address = bpf_get_current_task();
	const struct thread *creator = find_thread_by_call(creator_address);
	const struct process *parent = process_of(creator);
	const bool is_command = creator_address == control.own_task && control.awaits_command &&
				task_is_leader(task_at(address));
	const bool by_lineage = is_command || (parent && parent->by_lineage);

	if (!accepts_new_tasks())
		return 0;
	if (is_command)
		control.awaits_command = false;
	if (!by_lineage && !is_born_in_scope(address, creator, creator_address))
		return 0;
	const __u32 flags = TRACK_FROM_BIRTH | (by_lineage ? TRACK_BY_LINEAGE : 0);

	/* The command counts as found running, because ptally is no part of its lineage. */
	track_task(address, is_command ? 0 : creator_address, parent ? parent->slot : 0, flags);
	return 0;
}
