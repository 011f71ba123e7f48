/*
 * The hook on a signal that may end a tracked process. It says who sent the signal and, for the OOM
 * killer's, which cgroup was full. Only `record` and `serve` load it.
 */
#pragma once

#include "core/cgroups.h"
#include "core/usage.h"

#define SIGNAL_BIT(number) (1U << (number))

enum {
	SIGNAL_DELIVERED = 0, /* the tracepoint's result if the signal was not ignored */
	SIGNAL_INFO_FROM_KERNEL = 1,
	SIGNAL_CODE_OFFSET_BYTES = 8, /* where si_code is in a siginfo */
	/* There is no signal 0, so its bit says that the fatal signal has been reported. */
	FATAL_SIGNAL_BIT = SIGNAL_BIT(0),
	/* By default these end no process: CHLD, CONT, STOP, TSTP, TTIN, TTOU, URG and WINCH. */
	HARMLESS_SIGNALS = SIGNAL_BIT(17) | SIGNAL_BIT(18) | SIGNAL_BIT(19) | SIGNAL_BIT(20) |
			   SIGNAL_BIT(21) | SIGNAL_BIT(22) | SIGNAL_BIT(23) | SIGNAL_BIT(28),
	CONTROLLER_LIMIT = 16,
	/* A cgroup is full with less room than this, as other tasks may have freed a little. */
	FULL_MARGIN_PAGES = 256,
};

struct memory_walk {
	const char *states; /* the task's array of cgroup_subsys_state, one for each controller */
	const struct cgroup_subsys_state *state;
	const struct cgroup *full;
	__u64 limit_pages;
	__u64 room_pages;
};

/* The number of the memory controller depends on how the kernel was built, so it is searched for.
 */
static long find_memory_controller(__u32 index, struct memory_walk *walk)
{
	const union {
		char text[8];
		__u64 word;
	} wanted = { "memory" };
	const struct cgroup_subsys_state *state = NULL;
	__u64 name = 0;

	bpf_probe_read_kernel(&state, sizeof(void *), walk->states + index * sizeof(void *));
	bpf_probe_read_kernel_str(&name, sizeof(name), BPF_CORE_READ(state, ss, name));
	if (name != wanted.word)
		return 0;
	walk->state = state;
	return 1;
}

/* Goes from the task's cgroup to the root, and keeps the one that is closest to its limit. */
static long keep_fullest_cgroup(__u32 step, struct memory_walk *walk)
{
	const struct cgroup_subsys_state *state = walk->state;
	const struct mem_cgroup *memory = (const void *)state;

	if (!state || !bpf_core_field_exists(memory->memory))
		return 1;
	const __u64 limit_pages = BPF_CORE_READ(memory, memory.max);
	const __u64 room_pages =
		subtract_or_zero(limit_pages, (__u64)BPF_CORE_READ(memory, memory.usage.counter));

	if (room_pages < walk->room_pages) {
		walk->full = BPF_CORE_READ(state, cgroup);
		walk->limit_pages = limit_pages;
		walk->room_pages = room_pages;
	}
	walk->state = BPF_CORE_READ(state, parent);
	return 0;
}

/* Sends the path of the task's full cgroup, if it has one, and leaves that cgroup in `walk`. */
static __always_inline void report_full_cgroup(__u64 address, struct memory_walk *walk)
{
	const struct task_struct *task = (const void *)address;
	const char *set = (const char *)BPF_CORE_READ(task, cgroups);

	walk->states = set + bpf_core_field_offset(((struct css_set *)0)->subsys);
	walk->state = (const void *)opaque_zero();
	walk->room_pages = FULL_MARGIN_PAGES + opaque_zero();
	bpf_loop(CONTROLLER_LIMIT, find_memory_controller, walk, 0);
	bpf_loop(CGROUP_DEPTH, keep_fullest_cgroup, walk, 0);
	if (walk->full)
		report_cgroup(walk->full);
}

static __always_inline __u32 kill_flags_of(__u64 info, const struct task_struct *sender)
{
	int code = info == SIGNAL_INFO_FROM_KERNEL;

	if (info > SIGNAL_INFO_FROM_KERNEL)
		bpf_probe_read_kernel(&code, sizeof(code),
				      (const char *)info + SIGNAL_CODE_OFFSET_BYTES);
	/* Codes above zero are the kernel's, and so is -2, which is that of a timer. */
	return (code > 0 || code == -2 ? KILL_BY_KERNEL : 0U) |
	       (task_is_exiting(sender) ? KILL_BY_EXITING : 0U);
}

/*
 * Returns whether this signal is to be reported, which keeps a flood of them out of the ring. The
 * kernel holds the process's signal lock, so no other CPU is here for the same process.
 */
static __always_inline bool is_worth_reporting(struct process *process,
					       const struct task_struct *task, __u32 number)
{
	const bool is_fatal = (KREAD(task, signal, flags) & SIGNAL_GROUP_EXIT) &&
			      KREAD(task, signal, group_exit_code) == (int)number;
	const __u32 bit = is_fatal ? FATAL_SIGNAL_BIT : SIGNAL_BIT(number);
	const bool is_new = !(process->reported_signals & bit);

	process->reported_signals |= bit;
	return is_new;
}

/*
 * Arguments: the signal, its siginfo, the task that gets it, whether it is for the whole process,
 * and the result. It runs in the sender with interrupts off, so it is never skipped.
 */
SEC("raw_tp/signal_generate")
int on_signal_sent(const __u64 *arguments)
{
	const __u32 number = (__u32)arguments[0];
	const __u64 address = arguments[2];

	if (number >= 32 || (HARMLESS_SIGNALS >> number & 1) ||
	    (__u32)arguments[4] != SIGNAL_DELIVERED)
		return 0;
	const struct task_struct *task = task_at(address);
	struct process *process = find_process(address);

	if (!process || is_outside(process) || process->ended ||
	    !is_worth_reporting(process, task, number))
		return 0;
	const struct task_struct *sender = task_at(bpf_get_current_task());
	const __u32 flags = kill_flags_of(arguments[1], sender);
	const bool may_be_oom = number == SIGKILL && flags == KILL_BY_KERNEL;
	struct memory_walk walk = { .full = (const void *)opaque_zero() };

	if (may_be_oom)
		report_full_cgroup(address, &walk);
	const struct cgroup *full = walk.full;
	const struct mm_struct *mm = KREAD(task, mm);
	struct wire_kill *record =
		reserve_record_for(process, EVENT_KILL, sizeof(*record), bpf_ktime_get_boot_ns());

	if (!record)
		return 0;
	record->process.header.flags = flags;
	record->sender = process_id_of(sender);
	read_task_name(sender, record->sender_name);
	record->signal_number = number;
	record->rss_pages = may_be_oom && mm ? task_rss_pages(task, mm) : 0;
	record->full_cgroup = full ? BPF_CORE_READ(full, self.serial_nr) : 0;
	record->limit_pages = walk.limit_pages;
	/* User space must read what the cgroup holds before the runtime removes it. */
	bpf_ringbuf_submit(record, may_be_oom ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return 0;
}
