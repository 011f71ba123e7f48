/*
 * With --network, the bytes that each thread has sent and received. The kernel keeps no such
 * counters, so hooks/network.h adds them up here. Without the flag the table has one entry.
 */
#pragma once

#include "core/maps.h"

/* Only the thread itself writes to its entry. */
struct thread_network {
	__u64 bytes[NETWORK_DIRECTIONS];
	__u64 counted_call; /* see count_if_skipped() */
};

ARRAY_MAP(network, BPF_MAP_TYPE_ARRAY, struct thread_network, 1);

static __always_inline struct thread_network *network_of(const struct thread *thread)
{
	const __u32 index = thread->slot - 1;

	return SETTING(network) ? bpf_map_lookup_elem(&network, &index) : NULL;
}

static __always_inline void reset_network(const struct thread *thread)
{
	struct thread_network *entry = network_of(thread);

	if (entry)
		*entry = (struct thread_network){ 0 };
}

static __always_inline void read_network(const struct thread *thread, __u64 *counters)
{
	const struct thread_network *entry = network_of(thread);

	counters[COUNTER_NET_SENT_BYTES] = entry ? READ_ONCE(entry->bytes[NETWORK_SENT]) : 0;
	counters[COUNTER_NET_RECEIVED_BYTES] =
		entry ? READ_ONCE(entry->bytes[NETWORK_RECEIVED]) : 0;
}
