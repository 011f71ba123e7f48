/* Taking a task into the books, at its birth or later. Doing so twice changes nothing. */
#pragma once

#include "core/cgroups.h"
#include "core/settle.h"

enum {
	HOLD_ATTEMPTS = 1024
};

enum track_flag {
	TRACK_BY_LINEAGE = 1 << 0,
	TRACK_FROM_BIRTH = 1 << 1, /* all that it has used so far belongs to the capture */
};

static __always_inline bool takes_in_tasks(void)
{
	return control.phase == WIRE_PHASE_SEEDING || control.phase == WIRE_PHASE_RUNNING;
}

static __always_inline void inherit_memory(struct process *process, const struct task_struct *task,
					   const struct task_struct *origin, __u32 flags)
{
	const struct mm_struct *mm = PEEK(task, mm);

	if (!mm)
		return;
	process->shares_memory = mm == PEEK(origin, mm);
	if (flags & TRACK_FROM_BIRTH) {
		process->maxrss_floor_pages = PEEK(mm, hiwater_rss);
		return;
	}
	const __u64 maxrss_pages = PEEK(task, signal, maxrss);
	const __u64 floor_pages = high_water_pages(mm, task_rss_pages(task, mm)) ?: 1;

	process->peak_floor_pages = floor_pages;
	process->maxrss_floor_pages = maxrss_pages > floor_pages ? maxrss_pages : floor_pages;
}

/* Fills a new entry. `creator` is 0 for a process that was found running. */
static __always_inline void introduce_process(struct process *process, __u64 address, __u64 creator,
					      __u32 parent_seat, __u32 flags)
{
	const struct task_struct *task = task_at(address);
	const struct task_struct *origin =
		creator ? task_at(creator) : PEEK(task, group_leader, real_parent);
	const struct wire_id parent_id = process_id_of(origin);

	process->subject.parent = parent_id;
	process->subject.anchor = parent_id;
	process->subject.uid = task_uid(task);
	process->subject.flags = (creator ? 0 : WIRE_SUBJECT_ADOPTED) |
				 (PEEK(task, flags) & PF_KTHREAD ? WIRE_SUBJECT_KERNEL : 0);
	process->by_lineage = flags & TRACK_BY_LINEAGE;
	inherit_memory(process, task, origin, flags);

	const struct process *parent =
		process_at(parent_seat ?: (__u32)find_process_seat(address_of(origin)));

	process->undescribed = !creator || !parent || !parent->announced || parent->undescribed;
	if (parent && !parent->announced)
		process->subject.anchor = parent->subject.anchor;
	if (parent && !parent->cgroup_unnamed && !is_outside(parent) &&
	    PEEK(task, cgroups) == PEEK(origin, cgroups))
		process->subject.cgroup = parent->subject.cgroup;
	else
		place_in_cgroup(process, address);
}

static long deduct_reported(__u64 counter, struct thread **thread)
{
	if (counter >= WIRE_COUNTERS)
		return 1;
	(*thread)->base[counter] -= (*thread)->reported[counter];
	return 0;
}

__noinline int rebase_thread(struct thread *thread, __u64 now_ns)
{
	if (!thread)
		return 0;
	struct thread *walk = thread;

	read_raw_counters(thread->address, now_ns, thread->base);
	FOR_EACH_COUNTER(deduct_reported, &walk);
	thread->has_base = true;
	return 0;
}

/*
 * Returns 0, -EEXIST if the task is in the books, or another error. An earlier task at this
 * address, whose end no hook saw, loses the address and keeps its seat until it is settled.
 */
__noinline int index_thread(__u64 address, __u32 own_seat)
{
	const int error = (int)bpf_map_update_elem(&thread_seats, &address, &own_seat, BPF_NOEXIST);

	if (error != -EEXIST)
		return error;
	__u32 *seat = bpf_map_lookup_elem(&thread_seats, &address);

	if (!seat)
		return -EBUSY;
	const __u32 held = FRESH(*seat);
	const struct thread *holder = thread_at(held);

	if (!holder)
		return -EBUSY;
	if (is_entry_of(holder, address))
		return -EEXIST;
	const __u32 found = __sync_val_compare_and_swap(seat, held, own_seat);

	if (found != held)
		return found ? -EEXIST : -EBUSY;
	if (settings.states) {
		flush_transitions(address, bpf_ktime_get_boot_ns(), true);
		bpf_map_delete_elem(&states, &address);
	}
	return 0;
}

/* A thread that cannot be tracked leaves its process short. Only -E2BIG means a full table. */
__noinline int note_untracked(__u64 address, int error)
{
	struct process *process = find_process(address);

	count_fault(error == -E2BIG ? WIRE_FAULT_MAP_FULL : WIRE_FAULT_BUSY);
	if (process)
		process->is_short = process->has_rest = process->rest_pending = true;
	return 0;
}

/* Returns the new entry's seat, or 0. */
__noinline int seat_thread(__u64 address, __u64 process_start_ns)
{
	const struct task_struct *task = task_at(address);
	const __u32 seat = (__u32)take_seat(ROSTER_THREADS);
	struct thread *thread = thread_at(seat);

	if (!thread)
		return find_thread(address) ? 0 : note_untracked(address, -E2BIG);
	__builtin_memset(thread, 0, __builtin_offsetof(struct thread, base));
	thread->address = address;
	thread->start_ns = PEEK(task, start_boottime);
	thread->process_start_ns = process_start_ns;
	thread->seat = seat;
	thread->tid = visible_tid(task);
	thread->exec_id = (__u32)PEEK(task, self_exec_id);
	const int error = index_thread(address, seat);

	if (!error)
		return (int)seat;
	leave_seat(ROSTER_THREADS, seat);
	return error == -EEXIST ? 0 : note_untracked(address, error);
}

struct hold_attempt {
	struct process *process;
	__u64 is_held;
};

static long try_to_hold(__u32 attempt, struct hold_attempt *state)
{
	if (!hold_process(state->process))
		return !FRESH(state->process->references);
	state->is_held = true;
	return 1;
}

/* Whatever has a second thread, or was found running, must be found without its first thread. */
static __always_inline bool index_process(struct process *process)
{
	const struct wire_id id = process->subject.id;
	const __u32 seat = process->seat;

	if (!process->indexed && !bpf_map_update_elem(&process_seats, &id, &seat, BPF_NOEXIST))
		process->indexed = true;
	return process->indexed;
}

/* Adds a thread to the task's process, if that is in the books. Returns its seat, or 0. */
__noinline int join_process(__u64 address, __u64 start_ns, __u32 pid)
{
	const struct wire_id id = { .start_ns = start_ns, .pid = pid };
	struct process *process = find_process(address);

	if (!process)
		return 0;
	struct hold_attempt state = { process, opaque_zero() };

	bpf_loop(HOLD_ATTEMPTS, try_to_hold, &state, 0);
	if (!state.is_held)
		return 0;
	/* The seat changed hands just now. If its new holder ends as fast, the last sweep closes
	 * it. */
	if (!has_identity(process, &id)) {
		if (__sync_fetch_and_sub(&process->references, 1) == 1)
			process->held = true;
		return 0;
	}
	index_process(process);
	__sync_fetch_and_add(&process->subject.threads, 1);
	return (int)process->seat;
}

/* Makes the thread's process a new entry, and announces it. Returns its seat, or an error. */
__noinline int found_process(const struct thread *thread, __u32 pid, __u64 creator,
			     __u32 parent_seat, __u32 flags)
{
	if (!thread)
		return -EBUSY;
	const __u64 start_ns = thread->process_start_ns;
	const __u32 seat = (__u32)take_seat(ROSTER_PROCESSES);
	struct process *process = process_at(seat);

	if (!process)
		return -E2BIG;
	__builtin_memset(process, 0, __builtin_offsetof(struct process, rest));
	process->subject.id = (struct wire_id){ .start_ns = start_ns, .pid = pid };
	process->subject.threads = 1;
	process->seat = seat;
	introduce_process(process, thread->address, creator, parent_seat,
			  creator || start_ns >= control.start_ns ? flags :
								    flags & TRACK_BY_LINEAGE);
	FRESH(process->references) = 1;
	/* Another CPU may have adopted another of its threads meanwhile. */
	if (!creator && !index_process(process)) {
		if (__sync_fetch_and_sub(&process->references, 1) == 1)
			leave_seat(ROSTER_PROCESSES, seat);
		return -EBUSY;
	}
	announce_process(process, creator ? start_ns : bpf_ktime_get_boot_ns());
	return (int)seat;
}

/* Returns the seat of the process that the thread joins, which may be new, or an error. */
static __always_inline int join_or_adopt_process(const struct thread *thread, struct wire_id id,
						 __u32 flags)
{
	int seat = join_process(thread->address, id.start_ns, id.pid);

	if (seat)
		return seat;
	seat = found_process(thread, id.pid, 0, 0, flags);
	if (seat != -EBUSY)
		return seat;
	return join_process(thread->address, id.start_ns, id.pid);
}

/*
 * Returns whether the task is new to the books. At a birth `creator` is the task that forked, and
 * `parent_seat` that of its process if it has one; otherwise both are 0.
 */
__noinline int track_task(__u64 address, __u64 creator, __u32 parent_seat, __u32 flags)
{
	const struct wire_id id = process_id_of(task_at(address));

	if (!id.pid) {
		count_fault(WIRE_FAULT_INVISIBLE);
		return false;
	}
	struct thread *thread = thread_at((__u32)seat_thread(address, id.start_ns));

	if (!thread)
		return false;
	thread->leader = thread->tid == id.pid;
	const int process_seat =
		creator && thread->leader ?
			found_process(thread, id.pid, creator, parent_seat, flags) :
			join_or_adopt_process(thread, id, flags);

	if (process_seat <= 0) {
		bpf_map_delete_elem(&thread_seats, &address);
		leave_seat(ROSTER_THREADS, thread->seat);
		return note_untracked(address, process_seat);
	}
	thread->process_seat = (__u32)process_seat;
	if (!(flags & TRACK_FROM_BIRTH))
		rebase_thread(thread, 0);
	if (settings.states)
		begin_states(thread, id.pid,
			     flags & TRACK_FROM_BIRTH ? thread->start_ns : bpf_ktime_get_boot_ns());
	FRESH(*likely_seat(address)) = thread->seat;
	__sync_lock_test_and_set(&thread->claim, (thread->start_ns + 1) << 1);
	return true;
}
