/*
 * The addresses of the tracked threads, densely, for the sweep. Walking the hash map instead would
 * visit every bucket, and cost as much for five threads as for sixteen thousand.
 */
#pragma once

#include "maps.h"

enum {
	SEATS_PER_WORD = 64,
	WORDS_PER_BLOCK = WIRE_ROSTER_BLOCK_SEATS / SEATS_PER_WORD
};

/* Each CPU starts its search in a block of its own, so CPUs seldom share a cache line here. */
struct roster_block {
	__u64 taken[WORDS_PER_BLOCK];
	__u64 addresses[WIRE_ROSTER_BLOCK_SEATS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct roster_block);
} roster SEC(".maps");

static __always_inline struct roster_block *roster_block(__u32 index)
{
	return bpf_map_lookup_elem(&roster, &index);
}

/* The position of a word's only set bit. BPF has no instruction for it. */
static __always_inline __u32 bit_position(__u64 bit)
{
	__u64 below = bit - 1;

	below -= below >> 1 & 0x5555555555555555;
	below = (below & 0x3333333333333333) + (below >> 2 & 0x3333333333333333);
	below = (below + (below >> 4)) & 0x0f0f0f0f0f0f0f0f;
	return (__u32)(below * 0x0101010101010101 >> 56) % SEATS_PER_WORD;
}

struct seat_search {
	__u64 address;
	__u32 first_word;
	__u32 seat; /* counted from 1 */
};

static long try_word(__u32 step, struct seat_search *search)
{
	const __u32 word = (search->first_word + step) % (settings.roster_blocks * WORDS_PER_BLOCK);
	struct roster_block *block = roster_block(word / WORDS_PER_BLOCK);

	if (!block)
		return 1;
	__u64 *taken = &block->taken[word % WORDS_PER_BLOCK];
	const __u64 before = FRESH(*taken);
	const __u64 bit = ~before & (before + 1);

	if (!bit || (__sync_fetch_and_or(taken, bit) & bit))
		return 0;
	__u32 seat = word * SEATS_PER_WORD + bit_position(bit);

	barrier_var(seat);
	block->addresses[seat % WIRE_ROSTER_BLOCK_SEATS] = search->address;
	search->seat = seat + 1;
	return 1;
}

/* There are more seats than threads, so this fails, with 0, only by losing every race. */
__noinline int take_seat(__u64 address)
{
	struct seat_search search = { address, bpf_get_smp_processor_id() * WORDS_PER_BLOCK,
				      (__u32)opaque_zero() };

	bpf_loop(2 * settings.roster_blocks * WORDS_PER_BLOCK, try_word, &search, 0);
	return (int)search.seat;
}

static __always_inline void leave_seat(__u32 seat_from_1)
{
	const __u32 seat = seat_from_1 - 1;
	struct roster_block *block = roster_block(seat / WIRE_ROSTER_BLOCK_SEATS);

	if (block)
		__sync_fetch_and_and(&block->taken[seat / SEATS_PER_WORD % WORDS_PER_BLOCK],
				     ~(1ULL << seat % SEATS_PER_WORD));
}
