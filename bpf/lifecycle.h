/* The hooks on birth, exec and exit. None of them runs on a context switch. */
#pragma once

#include "exiting.h"
#include "image.h"
#include "track.h"

static __always_inline bool is_born_in_scope(__u64 address, const struct thread *creator,
					     __u64 creator_address)
{
	const struct task_struct *task = task_at(address);
	const struct task_struct *origin = task_at(creator_address);

	if (settings.all)
		return visible_tid(task);
	if (!settings.cgroups)
		return false;
	/* Once seeding is over, a child that stays in its creator's cgroups shares its standing. */
	if (control.phase == WIRE_PHASE_RUNNING && PEEK(task, cgroups) == PEEK(origin, cgroups))
		return creator && !creator->outside;
	return in_watched_cgroup(address);
}

/* task_newtask and not sched_process_fork, which io_uring's and vhost's workers never reach. */
SEC("raw_tp/task_newtask")
int on_birth(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const __u64 creator_address = bpf_get_current_task();
	const struct thread *creator = find_thread(creator_address);
	const struct process *parent = process_of(creator);
	const bool by_lineage = parent && parent->by_lineage;

	if (!takes_in_tasks())
		return 0;
	if (!by_lineage && !is_born_in_scope(address, creator, creator_address))
		return 0;
	const __u32 flags = TRACK_FROM_BIRTH | (by_lineage ? TRACK_BY_LINEAGE : 0);

	track_task(address, creator_address, parent ? parent->seat : 0, flags);
	return end_by_settling(arguments, any_is_exiting());
}

/* The reading in the record ends the old image's segment. */
__noinline int send_exec(struct thread *thread, struct process *process, __u64 program, __u32 slot)
{
	struct scratch *scratch = scratch_at(slot);
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	if (IS_NULL(thread) || IS_NULL(process))
		return false;
	const struct task_struct *task = task_at(thread->address);

	process->undescribed = !scratch;
	if (!scratch)
		return false;
	begin_image(scratch, process, now_ns);
	append_paths(scratch, slot, task, PEEK(TYPED(linux_binprm, program), filename));
	if (settings.args)
		append_args(scratch, task, NULL, false);
	const __u64 token = lock_thread(thread);

	if (!token)
		return send_image(scratch, process);
	take_reading(thread, now_ns, &scratch->image.thread);
	if (send_image(scratch, process))
		note_reported(thread, &scratch->image.thread);
	unlock_thread(thread, token);
	return true;
}

SEC("raw_tp/sched_process_exec")
int on_exec(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const struct task_struct *task = task_at(address);
	struct thread *thread = find_thread(address);
	struct process *process = process_of(thread);

	if (!process)
		return 0;
	thread->leader = true;
	begin_image_memory(process, task);
	if (thread->outside) {
		process->undescribed = true;
		return 0;
	}
	process->subject.execs++;
	process->subject.uid = task_uid(task);
	process->subject.flags &= ~(__u32)WIRE_SUBJECT_KERNEL;

	const __u32 slot = (__u32)take_scratch_slot();

	send_exec(thread, process, arguments[2], slot);
	struct scratch *scratch = scratch_at(slot);

	if (scratch)
		scratch->busy = 0;
	return end_by_settling(arguments, any_is_exiting());
}

/* Only the time and the status: most of a brief process's CPU is not on its counter yet. */
static __always_inline void end_process(struct process *process, __u64 address, __u64 now_ns)
{
	const struct task_struct *task = task_at(address);

	process->subject.uid = task_uid(task);
	process->outcome.end_ns = now_ns;
	note_status(process, task);
	end_memory(process, task);
	if (process->cgroup_unnamed)
		place_in_cgroup(process, address);
	struct wire_exit *record = reserve_about(process, WIRE_EXIT, sizeof(*record), now_ns);

	if (!record)
		return;
	record->outcome = process->outcome;
	ring_submit(record);
	process->exit_announced = true;
}

SEC("raw_tp/sched_process_exit")
int on_exit(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const struct task_struct *task = task_at(address);
	struct thread *thread = find_thread(address);

	if (!thread)
		return 0;
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	struct thread_states *entry = find_states(address);
	struct process *process = process_of(thread);
	const bool follows_another = any_is_exiting();

	thread->end_ns = now_ns;
	thread->exit_cpu_ns = PEEK(task, se.sum_exec_runtime);
	note_exiting(thread->seat);
	if (entry)
		entry->end_ns = now_ns;
	/* Several threads can see the count at zero. */
	if (process && !PEEK(task, signal, live.counter) && !is_outside(process) &&
	    claim_end(process))
		end_process(process, address, now_ns);
	return end_by_settling(arguments, follows_another);
}

static __always_inline int note_own_last_peak(bool at_exec)
{
	const __u64 address = bpf_get_current_task();
	const struct thread *thread = find_thread(address);
	struct process *process = process_of(thread);

	if (process)
		note_last_peak(process, task_at(address), at_exec);
	return 0;
}

/* Those below are optional. This tracepoint dates from 6.10. */
SEC("raw_tp/sched_prepare_exec")
int before_exec(const void *arguments)
{
	return note_own_last_peak(true);
}

SEC("fentry/begin_new_exec")
int before_exec_old(const void *arguments)
{
	return note_own_last_peak(true);
}

/* Before 6.16 the exit tracepoint comes after the address space is gone. */
SEC("fentry/do_exit")
int before_exit_old(const void *arguments)
{
	return note_own_last_peak(false);
}

/* The same two where fentry cannot attach to the kernel's own functions. */
SEC("kprobe/begin_new_exec")
int before_exec_probe(const void *registers)
{
	return note_own_last_peak(true);
}

SEC("kprobe/do_exit")
int before_exit_probe(const void *registers)
{
	return note_own_last_peak(false);
}
