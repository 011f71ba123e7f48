/*
 * Keeps the hooks exact on kernels that can preempt them, which are Linux 7.0 and later.
 *
 * Such a kernel marks a program as running on a CPU until the program returns, and meanwhile skips
 * it for every other task on that CPU. A task that is preempted inside a hook would hide other
 * tasks' execs and exits for as long as it waits. But only the attached program is marked, not one
 * that it reaches by a tail call.
 *
 * So on these kernels the hook itself is not attached. Four small entry programs are, and the first
 * of them that the kernel runs jumps to the hook. An event is missed only if a task is preempted in
 * each of the four on the same CPU.
 */
#pragma once

#include "hooks/exiting.h"

/*
 * The kernel runs the entry programs in order, so `entries_after` falls during one event. If it
 * has not fallen since this thread last passed here, this program is the first to see a new event.
 */
static __always_inline int enter_hook(const __u64 *arguments, void *jump_map, __u8 hook,
				      __u8 entries_after)
{
	struct thread *thread = find_thread(bpf_get_current_task());

	if (!thread)
		return 0;
	const bool is_new_event =
		thread->entered_hook != hook || thread->entries_after <= entries_after;

	thread->entered_hook = hook;
	thread->entries_after = entries_after;
	if (is_new_event)
		bpf_tail_call((void *)arguments, jump_map, 0);
	return 0;
}

#define DEFINE_ENTRY(name, tracepoint, entries_after)                                              \
	SEC("raw_tp/" tracepoint) int enter_##name##entries_after(const __u64 *arguments)          \
	{                                                                                          \
		return enter_hook(arguments, &jump_on_##name, name##_hook, entries_after);         \
	}

/*
 * Defines the hook on_NAME and its entry programs, for a tracepoint that runs in a tracked task.
 * handle_NAME() does the work. It may return true if the tracepoint's first argument is a task, and
 * the hook then goes on to finalize dead threads.
 *
 * User space puts the hook into the map jump_on_NAME. opaque_zero() keeps the tail call in the
 * code whatever the handler returns. Without one, the kernel would give the hook one stack for each
 * CPU, which two preempted tasks would share.
 */
#define DEFINE_TASK_HOOK(name, tracepoint)                                                         \
	enum {                                                                                     \
		name##_hook = __COUNTER__                                                          \
	};                                                                                         \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                             \
		__uint(max_entries, 1);                                                            \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, sizeof(__u32));                                                 \
	} jump_on_##name SEC(".maps");                                                             \
	SEC("raw_tp/" tracepoint) int on_##name(const __u64 *arguments)                            \
	{                                                                                          \
		stop_preemption();                                                                 \
		const bool finalizes = handle_##name(arguments);                                   \
                                                                                                   \
		allow_preemption();                                                                \
		return finalizes || opaque_zero() ? end_by_finalizing(arguments) : 0;              \
	}                                                                                          \
	DEFINE_ENTRY(name, tracepoint, 3)                                                          \
	DEFINE_ENTRY(name, tracepoint, 2)                                                          \
	DEFINE_ENTRY(name, tracepoint, 1)                                                          \
	DEFINE_ENTRY(name, tracepoint, 0)
