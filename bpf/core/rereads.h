/*
 * Keeps, for each thread, a list of the numbered files that it has read; see file_numbers.h. The
 * list is sent when the next read does not fit in its room or its span of time, and when the thread
 * is sampled, exits or is finalized.
 *
 * Only the thread itself adds to its list, but a sample can send it from another CPU meanwhile.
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

/*
 * Sends the unsent part of the list of the thread in this slot, or counts it as lost. If another
 * CPU does so at the same time, only one of them succeeds, and the newest numbers may be left.
 */
__noinline int send_rereads(__u32 slot, struct process *process)
{
	struct reread_list *list = reread_list_at(slot);

	if (IS_NULL(list) || IS_NULL(process))
		return 0;
	const __u32 sent = READ_ONCE(list->sent), added = READ_ONCE(list->added);

	if (added == sent)
		return 0;
	struct wire_rereads *record = ring_reserve(sizeof(*record), PRIORITY_BULK);

	if (!record) {
		if (__sync_val_compare_and_swap(&list->sent, sent, added) == sent)
			count_drops(DROP_FILES, added - sent);
		return 0;
	}
	fill_process_record(&record->process, (enum event_kind)WIRE_REREADS, process, 0);
	bpf_probe_read_kernel(&record->list, sizeof(*list), list);
	record->list.added = added;
	/* The thread can overwrite these numbers once `sent` moves, so the copy must come first. */
	if (__sync_val_compare_and_swap(&list->sent, sent, added) != sent) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return 0;
	}
	ring_submit(record);
	process->is_known_to_user_space = true;
	return 0;
}

/* Adds a read by the running thread. Like set_record_time(), it seldom reads the clock. */
static __always_inline void add_reread(const struct thread *thread, struct process *process,
				       const struct task_struct *task, __u16 number)
{
	struct reread_list *list = reread_list_at(thread->slot);

	if (!list)
		return;
	const __u32 added = list->added, unsent = added - READ_ONCE(list->sent);
	const __u64 scheduler_ns = KREAD(task, se.exec_start);
	const __u64 now_ns = unsent && scheduler_ns == list->scheduler_ns ? list->last_ns :
									    bpf_ktime_get_boot_ns();

	if (unsent == WIRE_REREADS_PER_LIST ||
	    (unsent && now_ns - list->since_ns > WIRE_LONGEST_READ_SET_NS)) {
		stop_preemption();
		send_rereads(thread->slot, process);
		allow_preemption();
	}
	if (READ_ONCE(list->sent) == added)
		list->since_ns = now_ns;
	list->last_ns = now_ns;
	list->scheduler_ns = scheduler_ns;
	list->numbers[added % WIRE_REREADS_PER_LIST] = number;
	/* The exchange makes other CPUs see the number before they see the new count. */
	__sync_lock_test_and_set(&list->added, added + 1);
}
