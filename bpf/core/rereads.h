/*
 * Keeps, for each thread, a list of the numbered files that it has read; see file_numbers.h. The
 * list is sent when it is full, when the thread is sampled, and when it exits. If the exit hook is
 * skipped, the list is sent when the thread is finalized.
 *
 * Only the thread itself adds to its list, but a sample can send it from another CPU meanwhile. At
 * worst a read is then sent twice, which changes nothing.
 */
#pragma once

#include "core/ring.h"

/* This is indexed like `task_entries`. */
ARRAY_MAP(reread_lists, BPF_MAP_TYPE_ARRAY, struct reread_list, 1);

static __always_inline struct reread_list *reread_list_at(__u32 slot)
{
	const __u32 index = slot - 1;

	return bpf_map_lookup_elem(&reread_lists, &index);
}

/* Sends the unsent part of the list of the thread in this slot, or counts it as lost. */
__noinline int send_rereads(__u32 slot, struct process *process, __u64 now_ns)
{
	struct reread_list *list = reread_list_at(slot);

	if (IS_NULL(list) || IS_NULL(process))
		return 0;
	const __u32 sent = READ_ONCE(list->sent), added = READ_ONCE(list->added);

	if (added == sent)
		return 0;
	struct wire_rereads *record = ring_reserve(sizeof(*record), PRIORITY_BULK);

	if (record) {
		fill_process_record(&record->process, (enum event_kind)WIRE_REREADS, process,
				    now_ns);
		bpf_probe_read_kernel(&record->list, sizeof(*list), list);
		record->list.sent = sent;
		record->list.added = added;
		ring_submit(record);
		process->is_known_to_user_space = true;
	}
	/* This comes after the copy, because it lets the thread overwrite those numbers. */
	if (__sync_val_compare_and_swap(&list->sent, sent, added) == sent && !record)
		count_drops(DROP_FILES, added - sent);
	return 0;
}

/* Adds a read by the running thread. */
static __always_inline void add_reread(const struct thread *thread, struct process *process,
				       __u16 number)
{
	struct reread_list *list = reread_list_at(thread->slot);

	if (!list)
		return;
	const __u32 added = list->added, unsent = added - READ_ONCE(list->sent);

	if (!unsent)
		list->since_ns = bpf_ktime_get_boot_ns();
	list->numbers[added % WIRE_REREADS_PER_LIST] = number;
	/* The exchange makes other CPUs see the number before they see the new count. */
	__sync_lock_test_and_set(&list->added, added + 1);
	if (unsent + 1 < WIRE_REREADS_PER_LIST)
		return;
	stop_preemption();
	send_rereads(thread->slot, process, bpf_ktime_get_boot_ns());
	allow_preemption();
}
