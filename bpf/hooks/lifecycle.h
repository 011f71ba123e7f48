/* The hooks on a task's birth, exec and exit. */
#pragma once

#include "core/image.h"
#include "core/track.h"
#include "hooks/entry.h"

static __always_inline bool is_born_in_scope(__u64 address, const struct thread *creator,
					     __u64 creator_address)
{
	const struct task_struct *task = task_at(address);
	const struct task_struct *origin = task_at(creator_address);

	if (settings.all)
		return visible_tid(task);
	if (!settings.cgroups)
		return false;
	/*
	 * Once the running tasks have all been added, a child in the same cgroups as its creator is
	 * in scope exactly if its creator is.
	 */
	if (control.phase == WIRE_PHASE_RUNNING && KREAD(task, cgroups) == KREAD(origin, cgroups))
		return creator && !creator->outside;
	return in_watched_cgroup(address);
}

/*
 * This tracepoint runs in the creator, just before the new task can first run. Unlike
 * sched_process_fork it sees io_uring's and vhost's workers. Unlike task_newtask it runs with
 * interrupts off, so no kernel can preempt it and a birth is never skipped.
 */
SEC("raw_tp/sched_wakeup_new")
int on_birth(const __u64 *arguments)
{
	const __u64 address = arguments[0];
	const __u64 creator_address = bpf_get_current_task();
	const struct thread *creator = find_thread(creator_address);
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

/* Sends the new image together with the thread's counters, which close the old image's account. */
__noinline int send_exec(struct thread *thread, struct process *process, __u64 program, __u32 slot)
{
	struct scratch *scratch = scratch_at(slot);
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	if (IS_NULL(thread) || IS_NULL(process))
		return false;
	const struct task_struct *task = task_at(thread->address);

	process->needs_exec_info = !scratch;
	if (!scratch)
		return false;
	begin_image(scratch, process, now_ns);
	append_paths(scratch, slot, task, KREAD(KCAST(linux_binprm, program), filename));
	if (settings.args)
		append_args(scratch, task, NULL, false);
	const __u64 token = lock_thread(thread);

	if (!token)
		return send_image(scratch, process);
	read_thread_usage(thread, now_ns, &scratch->image.thread);
	if (send_image(scratch, process))
		__builtin_memcpy(thread->reported, scratch->image.thread.counters,
				 sizeof(thread->reported));
	unlock_thread(thread, token);
	return true;
}

static __always_inline bool handle_exec(const __u64 *arguments, struct thread *thread)
{
	const struct task_struct *task = task_at(arguments[0]);
	struct process *process = process_of(thread);

	if (!process)
		return false;
	count_missed_execs(thread, process, (__u32)KREAD(task, self_exec_id) - 1);
	thread->exec_id = (__u32)KREAD(task, self_exec_id);
	thread->leader = true;
	process->renamed_ns = 0;
	begin_image_memory(process, task);
	if (thread->outside) {
		process->needs_exec_info = true;
		return false;
	}
	process->info.execs++;
	read_task_uids(task, &process->info);
	process->info.flags &= ~(__u32)INFO_KERNEL;

	const __u32 slot = (__u32)alloc_scratch();

	send_exec(thread, process, arguments[2], slot);
	struct scratch *scratch = scratch_at(slot);

	if (scratch)
		scratch->busy = 0;
	return false;
}

DEFINE_TASK_HOOK(exec, "sched_process_exec")

/*
 * Sends the time and the status of the exit. The counters are sent later, because most of a brief
 * process's CPU time has not been added to them yet.
 */
static __always_inline void end_process(struct process *process, __u64 address, __u64 now_ns)
{
	const struct task_struct *task = task_at(address);

	read_task_uids(task, &process->info);
	process->exit_info.end_ns = now_ns;
	note_status(process, task);
	end_memory(process, task);
	if (process->cgroup_unnamed)
		place_in_cgroup(process, address);
	send_new_title(process);
	struct wire_exit *record = reserve_record_for(process, EVENT_EXIT, sizeof(*record), now_ns);

	if (!record)
		return;
	record->exit_info = process->exit_info;
	ring_submit(record);
	process->exit_is_reported = true;
}

static __always_inline bool handle_exit(const __u64 *arguments, struct thread *thread)
{
	const __u64 address = arguments[0];
	const struct task_struct *task = task_at(address);
	const __u64 now_ns = bpf_ktime_get_boot_ns();
	struct thread_states *entry = find_states(address);
	struct process *process = process_of(thread);

	thread->end_ns = now_ns;
	thread->exit_cpu_ns = KREAD(task, se.sum_exec_runtime);
	take_task_reference(thread->slot);
	if (entry)
		entry->end_ns = now_ns;
	/* Several threads can each see that no living thread is left, so one of them is picked. */
	if (process && !KREAD(task, signal, live.counter) && !is_outside(process) &&
	    is_first_to_record_exit(process))
		end_process(process, address, now_ns);
	return true;
}

DEFINE_TASK_HOOK(exit, "sched_process_exit")

static __always_inline int note_own_last_peak(bool at_exec)
{
	const __u64 address = bpf_get_current_task();
	const struct thread *thread = find_thread(address);
	struct process *process = process_of(thread);

	if (process)
		note_last_peak(process, task_at(address), at_exec);
	return 0;
}

/*
 * The hooks below see an address space just before it goes. If one is skipped, the peak is marked
 * as a lower bound, so they need no entry programs. This one exists from Linux 6.10.
 */
SEC("raw_tp/sched_prepare_exec")
int on_prepare_exec(const void *arguments)
{
	return note_own_last_peak(true);
}

SEC("fentry/begin_new_exec")
int before_exec_fentry(const void *arguments)
{
	return note_own_last_peak(true);
}

/* Before 6.16 the exit tracepoint comes after the address space is gone. */
SEC("fentry/do_exit")
int before_exit_fentry(const void *arguments)
{
	return note_own_last_peak(false);
}

/* These two stand in for the two above on kernels without fentry. */
SEC("kprobe/begin_new_exec")
int before_exec_kprobe(const void *registers)
{
	return note_own_last_peak(true);
}

SEC("kprobe/do_exit")
int before_exit_kprobe(const void *registers)
{
	return note_own_last_peak(false);
}
