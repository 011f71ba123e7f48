/* The hooks on a task's birth, exec and exit. free.h says when they jump to on_free(). */
#pragma once

#include "core/image.h"
#include "core/prefetch.h"
#include "core/track.h"
#include "hooks/entry.h"

/*
 * This tracepoint runs in the creator, just before the new task can first run. Unlike
 * sched_process_fork it sees io_uring's and vhost's workers. Unlike task_newtask it runs with
 * interrupts off, so no kernel can preempt it and a birth is never skipped.
 */
SEC("raw_tp/sched_wakeup_new")
int on_birth(const __u64 *arguments)
{
	keep_stack_of_task(arguments);
	if (FAVOURS_FAST_HOOKS)
		return handle_birth(arguments[0]);
	if (!may_be_born_in_scope())
		return 0;
	prefetch_for_birth(arguments[0]);
	return jump_to_on_free(arguments);
}

/* Sends the new image together with the thread's counters, which close the old image's account. */
static __always_inline void send_exec(const struct task_struct *task, struct thread *thread,
				      struct process *process, __u64 program)
{
	const __u32 slot = (__u32)alloc_scratch();
	struct scratch *scratch = scratch_at(slot);
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	process->needs_exec_info = !scratch;
	if (!scratch)
		return;
	begin_image(scratch, process, now_ns);
	append_paths(scratch, slot, task, KREAD(KCAST(linux_binprm, program), filename));
	if (SETTING(args))
		append_args(scratch, task, NULL, false);
	const __u64 token = lock_thread(thread);

	if (token) {
		read_task_usage(thread, running_task(), now_ns, &scratch->image.thread);
		if (send_image(scratch, process))
			__builtin_memcpy(thread->reported, scratch->image.thread.counters,
					 sizeof(thread->reported));
		unlock_thread(thread, token);
	} else {
		send_image(scratch, process);
	}
	scratch->busy = 0;
}

static __always_inline void handle_exec(const __u64 *arguments, struct thread *thread)
{
	const struct task_struct *task = task_at(arguments[0]);
	struct process *process = process_of(thread);

	if (!process)
		return;
	const __u32 exec_id = (__u32)KREAD(task, self_exec_id);

	if (SETTING(is_preemptible) && thread->exec_id != exec_id - 1)
		count_missed_execs(thread, process, exec_id - 1);
	thread->exec_id = exec_id;
	thread->leader = true;
	process->renamed_ns = 0;
	begin_image_memory(process, task);
	if (thread->outside) {
		process->needs_exec_info = true;
		return;
	}
	process->info.execs++;
	read_task_uids(task, &process->info);
	process->info.flags &= ~(__u32)INFO_KERNEL;
	send_exec(task, thread, process, arguments[2]);
}

/* Returns false if the task is certainly not tracked. Otherwise it prefetches for the exec hook. */
static __always_inline bool filter_and_prefetch(__u64 address)
{
	if (!may_be_tracked(address))
		return false;
	prefetch_for_exec(address);
	return true;
}

DEFINE_HOOK(exec, "sched_process_exec", FAVOURS_FAST_HOOKS || filter_and_prefetch(arguments[0]))
DEFINE_ENTRIES(exec, "sched_process_exec")

DECLARE_BACKED_HOOK(exit);

SEC("raw_tp/sched_process_exit")
int on_exit(const __u64 *arguments)
{
	const __u64 address = arguments[0];

	if (!FAVOURS_FAST_HOOKS && !may_be_tracked(address))
		return 0;
	struct thread *thread =
		FAVOURS_FAST_HOOKS || SETTING(has_backups) ? find_thread(address) : NULL;

	if (thread)
		note_hook_ran(thread, exit_hook);
	if (!FAVOURS_FAST_HOOKS)
		return jump_to_on_free(arguments);
	if (!thread)
		return 0;
	stop_preemption();
	end_thread(thread, address);
	const bool is_in_batch = add_to_batch(own_recent_exits(), thread);

	allow_preemption();
	return is_in_batch ? 0 : jump_to_on_free(arguments);
}

DEFINE_ENTRIES(exit, "sched_process_exit")

static __always_inline int note_own_last_peak(bool at_exec)
{
	const __u64 address = bpf_get_current_task();

	return note_last_peak(process_of(find_thread(address)), address, at_exec);
}

/*
 * The hooks below see an address space just before it goes. If one is skipped, the peak is marked
 * as a lower bound, so they need no entry programs. This one exists from Linux 6.10.
 */
SEC("raw_tp/sched_prepare_exec")
int on_prepare_exec(const __u64 *arguments)
{
	const struct task_struct *task = task_at(arguments[0]);

	/*
	 * The child of a vfork is still in its parent's address space, so it has no peak of its
	 * own. note_last_peak() would ignore it too, but this test is cheaper.
	 */
	if (KREAD(task, vfork_done) && KREAD(task, mm) == KREAD(task, real_parent, mm))
		return 0;
	if (!FAVOURS_FAST_HOOKS)
		return jump_to_on_free(arguments);
	keep_stack_of_task(arguments);
	struct process *process = process_of(find_thread(arguments[0]));

	stop_preemption();
	note_last_peak(process, arguments[0], true);
	allow_preemption();
	return 0;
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
