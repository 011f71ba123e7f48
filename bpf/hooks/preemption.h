/*
 * Keeping the hooks exact on kernels that can preempt them, which is Linux 7.0 and later.
 *
 * Such a kernel marks a program as running on a CPU until the program returns, and skips it for
 * every other task on that CPU meanwhile. A task that is preempted inside a hook would hide the
 * execs and exits of its neighbours for as long as it waits. The mark belongs to the program that
 * is attached, not to one that is reached by a tail call. So there the hook itself is not
 * attached. Several small entry programs are, and the first of them that the kernel runs jumps to
 * the hook. An event is missed only if each entry program holds a preempted task on the same CPU.
 */
#pragma once

#include "hooks/exiting.h"

/* User space fills this with the hooks, by enum wire_hook. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, WIRE_HOOKS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} hooks SEC(".maps");

/*
 * The kernel runs the entry programs in order, so `entries_after` falls during one event. If it
 * has not fallen since this thread last passed here, this is the first to see a new event.
 */
static __always_inline int enter_hook(const __u64 *arguments, enum wire_hook hook,
				      __u8 entries_after)
{
	struct thread *thread = find_thread(bpf_get_current_task());

	if (!thread)
		return 0;
	const bool is_new_event = thread->entries_after[hook] <= entries_after;

	thread->entries_after[hook] = entries_after;
	if (is_new_event)
		bpf_tail_call((void *)arguments, &hooks, hook);
	return 0;
}

#define DEFINE_ENTRY(name, tracepoint, hook, entries_after)                                        \
	SEC("raw_tp/" tracepoint) int enter_##name##entries_after(const __u64 *arguments)          \
	{                                                                                          \
		return enter_hook(arguments, hook, entries_after);                                 \
	}

/*
 * Defines the hook on_NAME and its entry programs, for a tracepoint that runs in the task that it
 * is about and has that task as its first argument. handle_NAME() does the work, and returns
 * whether the hook should go on to settle dead threads. The tail call for that also keeps the
 * kernel from giving the hook one stack for each CPU, which two preempted tasks would share.
 */
#define DEFINE_TASK_HOOK(name, tracepoint, hook)                                                   \
	SEC("raw_tp/" tracepoint) int on_##name(const __u64 *arguments)                            \
	{                                                                                          \
		stop_preemption();                                                                 \
		const bool settles = handle_##name(arguments);                                     \
                                                                                                   \
		allow_preemption();                                                                \
		return settles ? end_by_finalizing(arguments) : 0;                                 \
	}                                                                                          \
	DEFINE_ENTRY(name, tracepoint, hook, 3)                                                    \
	DEFINE_ENTRY(name, tracepoint, hook, 2)                                                    \
	DEFINE_ENTRY(name, tracepoint, hook, 1)                                                    \
	DEFINE_ENTRY(name, tracepoint, hook, 0)
