/* The hooks on birth, exec, exit and free. None of them runs on a context switch. */
#pragma once

#include "exiting.h"
#include "image.h"
#include "track.h"

static __always_inline bool is_born_in_scope(const struct task_struct *task,
					     const struct thread *creator, __u64 creator_address)
{
	const struct task_struct *origin = (const void *)creator_address;

	if (settings.all)
		return visible_tid(task);
	if (!settings.cgroups)
		return false;
	/* Once seeding is over, a child that stays in its creator's cgroups shares its standing. */
	if (control.phase == WIRE_PHASE_RUNNING &&
	    BPF_CORE_READ(task, cgroups) == BPF_CORE_READ(origin, cgroups))
		return creator && !creator->outside;
	return in_watched_cgroup((__u64)task);
}

/* task_newtask and not sched_process_fork, which io_uring's and vhost's workers never reach. */
SEC("raw_tp/task_newtask")
int on_birth(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const __u64 creator_address = bpf_get_current_task();
	const struct thread *creator = find_thread(creator_address);
	const struct process *parent =
		creator ? bpf_map_lookup_elem(&processes, &creator->process) : NULL;
	const bool by_lineage = parent && parent->by_lineage;

	if (control.phase == WIRE_PHASE_IDLE || control.phase == WIRE_PHASE_STOPPING)
		return 0;
	if (!by_lineage && !is_born_in_scope((const void *)address, creator, creator_address))
		return 0;
	const __u32 flags = TRACK_FROM_BIRTH | (by_lineage ? TRACK_BY_LINEAGE : 0);

	settle_exited();
	if (!track_task(address, creator_address, flags) && evict_predecessor(address))
		track_task(address, creator_address, flags);
	return 0;
}

/* The reading in the record ends the old image's segment. */
__noinline int send_exec(__u64 address, __u64 filename, __u32 slot)
{
	const struct task_struct *task = (const void *)address;
	struct thread *thread = bpf_map_lookup_elem(&threads, &address);
	struct scratch *scratch = scratch_at(slot);
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	struct process *process;

	if (!thread)
		return false;
	process = bpf_map_lookup_elem(&processes, &thread->process);
	if (!process)
		return false;
	process->undescribed = !scratch;
	if (!scratch)
		return false;
	begin_image(scratch, process, now_ns);
	append_paths(scratch, slot, task, (const char *)filename);
	if (settings.args)
		append_args(scratch, task, NULL, false);
	const __u64 token = lock_thread(thread);

	if (!token)
		return send_image(scratch, process);
	take_reading(thread, address, now_ns, &scratch->image.thread);
	if (send_image(scratch, process))
		note_reported(thread, &scratch->image.thread);
	unlock_thread(thread, token);
	return true;
}

SEC("raw_tp/sched_process_exec")
int on_exec(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const struct task_struct *task = (const void *)address;
	const struct linux_binprm *program = (const void *)arguments[2];
	struct thread *thread = find_thread(address);
	struct process *process = thread ? bpf_map_lookup_elem(&processes, &thread->process) : NULL;

	if (!thread || !process)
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

	send_exec(address, (__u64)BPF_CORE_READ(program, filename), slot);
	struct scratch *scratch = scratch_at(slot);

	if (scratch)
		scratch->busy = 0;
	settle_exited();
	return 0;
}

/* Only the time and the status: most of a brief process's CPU is not on its counter yet. */
SEC("raw_tp/sched_process_exit")
int on_exit(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const struct task_struct *task = (const void *)address;
	struct thread *thread = find_thread(address);
	struct thread_states *entry;
	struct wire_exit *record;
	struct process *process;

	if (!thread)
		return 0;
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	thread->end_ns = now_ns;
	thread->exit_cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime);
	settle_exited();
	note_exiting(address);
	entry = find_states(address);
	if (entry)
		entry->end_ns = now_ns;
	if (BPF_CORE_READ(task, signal, live.counter))
		return 0;
	/* Several threads can see the count at zero. */
	process = bpf_map_lookup_elem(&processes, &thread->process);
	if (!process || is_outside(process) || !claim_end(process))
		return 0;
	process->subject.uid = task_uid(task);
	process->outcome.end_ns = now_ns;
	note_status(process, task);
	end_memory(process, task);
	if (process->cgroup_unnamed)
		place_in_cgroup(process, task);
	record = reserve_about(process, WIRE_EXIT, sizeof(*record), now_ns);
	if (record) {
		record->outcome = process->outcome;
		ring_submit(record);
		process->exit_announced = true;
	}
	return 0;
}

/* Runs from RCU after the task's last context switch, so its counters are final. */
SEC("raw_tp/sched_process_free")
int on_free(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const struct thread *thread = bpf_map_lookup_elem(&threads, &address);

	if (!thread)
		return 0;
	const __u64 token = FRESH(thread->claim);

	/* The sweep may have settled the entry, and the map given its memory to another. */
	if (FRESH(thread->address) == address)
		settle_thread(address, token);
	return 0;
}

static __always_inline int note_own_last_peak(bool at_exec)
{
	const __u64 address = bpf_get_current_task();
	const struct thread *thread = find_thread(address);
	struct process *process = thread ? bpf_map_lookup_elem(&processes, &thread->process) : NULL;

	if (process)
		note_last_peak(process, (const void *)address, at_exec);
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
