/* Marks: a traced process hands over a request by renaming itself, which needs no privilege. */
#pragma once

#include "ring.h"

enum {
	MARK_PREFIX_BYTES = sizeof(WIRE_MARK_PREFIX) - 1
};

static __always_inline const struct wire_mark_request *request_named_by(const char *kernel_name)
{
	char name[WIRE_NAME_BYTES] = { 0 };
	__u64 address = 0;

	bpf_probe_read_kernel_str(name, sizeof(name), kernel_name);
	for (__u32 at = 0; at < MARK_PREFIX_BYTES; at++)
		if (name[at] != WIRE_MARK_PREFIX[at])
			return NULL;
	for (__u32 at = MARK_PREFIX_BYTES; at < WIRE_NAME_BYTES - 1; at++)
		address = address << 4 | ((name[at] - 'a') & 0xf);
	return (const void *)address;
}

SEC("raw_tp/task_rename")
int on_rename(const __u64 *arguments)
{
	const __u64 address = arguments[0];

	/* Nearly every rename is an exec's. */
	if (PEEK_BITS(task_at(address), in_execve))
		return 0;
	const struct wire_mark_request *request = request_named_by((const char *)arguments[1]);

	if (!request || address != bpf_get_current_task())
		return 0;
	const struct thread *thread = find_thread(address);
	struct process *process = process_of(thread);

	if (!process || thread->outside)
		return 0;
	struct wire_mark *record =
		reserve_about(process, WIRE_MARK, sizeof(*record), bpf_ktime_get_boot_ns());

	if (!record)
		return 0;
	if (bpf_probe_read_user(&record->request, sizeof(record->request), request))
		count_fault(WIRE_FAULT_READ_FAILED);
	ring_submit(record);
	return 0;
}
