/*
 * The hook on a task's rename. It records a process's new title, and takes marks: `ptally mark`
 * hands one over by renaming itself to a special name, which needs no privilege.
 */
#pragma once

#include "hooks/entry.h"

enum {
	MARK_PREFIX_BYTES = sizeof(WIRE_MARK_PREFIX) - 1,
	MARK_BURST = 2000,
	MARK_SPACING_NS = 10 * 1000 * 1000,
	MARK_LIMITS = 1024,
};

/* For each cgroup, the time by which its marks so far would have been sent at the steady rate. */
ARRAY_MAP(marks_paid_ns, BPF_MAP_TYPE_ARRAY, __u64, MARK_LIMITS);

/* Each cgroup may send a burst, and then one mark for each MARK_SPACING_NS. */
static __always_inline bool is_within_mark_rate(__u64 cgroup, __u64 now_ns)
{
	const __u32 index = cgroup % MARK_LIMITS;
	__u64 *paid_ns = bpf_map_lookup_elem(&marks_paid_ns, &index);

	if (!paid_ns)
		return false;
	const __u64 owed_ns = subtract_or_zero(READ_ONCE(*paid_ns), now_ns);

	if (owed_ns >= (__u64)MARK_BURST * MARK_SPACING_NS)
		return false;
	WRITE_ONCE(*paid_ns, now_ns + owed_ns + MARK_SPACING_NS);
	return true;
}

static __always_inline bool is_mark_name(const char *name)
{
	return !bpf_strncmp(name, MARK_PREFIX_BYTES, WIRE_MARK_PREFIX);
}

static __always_inline const struct wire_mark_request *request_named_by(const char *name)
{
	__u64 address = 0;

	for (__u32 at = MARK_PREFIX_BYTES; at < WIRE_NAME_BYTES - 1; at++)
		address = address << 4 | ((name[at] - 'a') & 0xf);
	return (const void *)address;
}

static __always_inline void send_mark(struct process *process,
				      const struct wire_mark_request *request)
{
	const __u64 now_ns = bpf_ktime_get_boot_ns();

	if (!is_within_mark_rate(process->info.cgroup, now_ns)) {
		count_drop(DROP_MARKS);
		return;
	}
	struct wire_mark *record = reserve_record_for(process, EVENT_MARK, sizeof(*record), now_ns);

	if (!record)
		return;
	if (bpf_probe_read_user(&record->request, sizeof(record->request), request))
		count_drop(DROP_READ_FAILED);
	ring_submit(record);
}

/*
 * Arguments: the task, which still has its old name, and its new name. A program can rename only
 * threads of its own process.
 */
static __always_inline void handle_rename(const __u64 *arguments, const struct thread *caller)
{
	const __u64 caller_address = READ_ONCE(caller->address);
	const struct task_struct *task = task_at(arguments[0]);
	struct process *process = process_of(caller);
	char old_name[WIRE_NAME_BYTES] __attribute__((aligned(8)));
	char name[WIRE_NAME_BYTES] __attribute__((aligned(8))) = { 0 };

	if (!process || (process->info.flags & INFO_KERNEL))
		return;
	bpf_probe_read_kernel_str(name, sizeof(name), (const char *)arguments[1]);
	read_task_name(task, old_name);
	if (is_mark_name(name)) {
		if (arguments[0] == caller_address && !caller->outside)
			send_mark(process, request_named_by(name));
	} else if (task == KREAD(task_at(caller_address), group_leader) && !is_outside(process) &&
		   !is_mark_name(old_name)) {
		struct process_extras *extras = extras_of(process);

		if (!extras)
			return;
		COPY_SELDOM(extras->title, name);
		WRITE_ONCE(process->renamed_ns, bpf_ktime_get_boot_ns());
	}
}

/* Nearly every rename is part of an exec. Those are turned away at once, so two entries are enough.
 */
#define IS_OUTSIDE_EXEC (!KREAD_BITS(task_at(arguments[0]), in_execve))

DEFINE_HOOK(rename, "task_rename", IS_OUTSIDE_EXEC)
DEFINE_ENTRY(rename, "task_rename", IS_OUTSIDE_EXEC, 1)
DEFINE_ENTRY(rename, "task_rename", IS_OUTSIDE_EXEC, 0)
