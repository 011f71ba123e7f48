/*
 * Keeps the hooks exact on kernels that can preempt them, which are Linux 7.0 and later.
 *
 * Such a kernel marks a program as running on a CPU until the program returns, and meanwhile skips
 * it for every other task on that CPU. A task that is preempted inside a hook would hide other
 * tasks' execs and exits for as long as it waits. But only the attached program is marked, not one
 * that it reaches by a tail call.
 *
 * So on these kernels up to three small entry programs are attached after the hook. If the kernel
 * has skipped the hook, the first of them that it runs jumps to the hook. An event is missed only
 * if a task is preempted in each of these programs on the same CPU.
 */
#pragma once

#include "core/exiting.h"

enum {
	ENTRY_PROGRAMS = 3
};

/* Notes that the hook has seen this event, unless an entry program has noted that already. */
static __always_inline void note_hook_ran(struct thread *thread, __u8 hook)
{
	if (!SETTING(has_backups))
		return;
	if (!thread->came_through_entry) {
		thread->entered_hook = hook;
		thread->entries_after = ENTRY_PROGRAMS;
	}
	thread->came_through_entry = false;
}

/*
 * The kernel runs the programs in order, so `entries_after` falls during one event. If it has not
 * fallen since this thread last passed here, this program is the first to see a new event.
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
	thread->came_through_entry = is_new_event;
	if (is_new_event)
		bpf_tail_call((void *)arguments, jump_map, 0);
	return 0;
}

#define DEFINE_ENTRY(name, tracepoint, is_wanted, entries_after)                                   \
	SEC("raw_tp/" tracepoint) int enter_##name##entries_after(const __u64 *arguments)          \
	{                                                                                          \
		return (is_wanted) ? enter_hook(arguments, &jump_on_##name, name##_hook,           \
						entries_after) :                                   \
				     0;                                                            \
	}

/* Defines all the entry programs of a hook. This is what most such tracepoints need. */
#define DEFINE_ENTRIES(name, tracepoint)                                                           \
	DEFINE_ENTRY(name, tracepoint, true, 2)                                                    \
	DEFINE_ENTRY(name, tracepoint, true, 1)                                                    \
	DEFINE_ENTRY(name, tracepoint, true, 0)

/* Gives the hook on_NAME a number, and the map jump_on_NAME, into which user space puts it. */
#define DECLARE_BACKED_HOOK(name)                                                                  \
	enum {                                                                                     \
		name##_hook = __COUNTER__                                                          \
	};                                                                                         \
	JUMP_MAP(jump_on_##name)

/*
 * Defines the hook on_NAME, for a tracepoint that runs in a tracked task. If the expression
 * `is_wanted` holds and the running thread is tracked, it calls handle_NAME(arguments, thread).
 */
#define DEFINE_HOOK(name, tracepoint, is_wanted)                                                   \
	DECLARE_BACKED_HOOK(name);                                                                 \
	SEC("raw_tp/" tracepoint) int on_##name(const __u64 *arguments)                            \
	{                                                                                          \
		struct thread *thread = (is_wanted) ? find_thread(bpf_get_current_task()) : NULL;  \
                                                                                                   \
		if (!thread)                                                                       \
			return 0;                                                                  \
		note_hook_ran(thread, name##_hook);                                                \
		stop_preemption();                                                                 \
		handle_##name(arguments, thread);                                                  \
		allow_preemption();                                                                \
		keep_stack_of_task(arguments);                                                     \
		return 0;                                                                          \
	}
