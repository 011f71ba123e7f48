/*
 * Hands out slots in the two task tables, using a bitmap. The lowest free slot is taken, so the
 * entries in use stay in the CPU's cache, and the sweep visits only those.
 */
#pragma once

#include "core/maps.h"

enum slot_table {
	THREAD_TABLE,
	PROCESS_TABLE,
	SLOT_TABLES
};

enum {
	SLOTS_PER_WORD = 64,
	WORDS_PER_BLOCK = WIRE_SLOTS_PER_BLOCK / SLOTS_PER_WORD
};

/* Each CPU starts its search in a different block, so CPUs seldom share a cache line. */
struct bitmap_block {
	__u64 taken[WORDS_PER_BLOCK * SLOT_TABLES];
};

ARRAY_MAP(slot_bitmap, BPF_MAP_TYPE_ARRAY, struct bitmap_block, 1);

static __always_inline __u32 bitmap_words(void)
{
	return SETTING(bitmap_blocks) * WORDS_PER_BLOCK;
}

static __always_inline __u64 *bitmap_word(enum slot_table table, __u32 word)
{
	const __u32 index = word / WORDS_PER_BLOCK;
	struct bitmap_block *block = bpf_map_lookup_elem(&slot_bitmap, &index);

	return block ? &block->taken[(word * SLOT_TABLES + table) %
				     (WORDS_PER_BLOCK * SLOT_TABLES)] :
		       NULL;
}

/* BPF has no instruction that finds a single set bit, so this counts the bits below it. */
static __always_inline __u32 position_of_bit(__u64 bit)
{
	__u64 below = bit - 1;

	below -= below >> 1 & 0x5555555555555555;
	below = (below & 0x3333333333333333) + (below >> 2 & 0x3333333333333333);
	below = (below + (below >> 4)) & 0x0f0f0f0f0f0f0f0f;
	return (__u32)(below * 0x0101010101010101 >> 56);
}

/* Clears the lowest set bit and returns it, or returns 0 if there is none. */
static __always_inline __u64 take_lowest_bit(__u64 *bits)
{
	const __u64 bit = *bits & -*bits;

	*bits ^= bit;
	return bit;
}

static __always_inline __u32 slot_of_bit(__u32 word, __u64 bit)
{
	return word * SLOTS_PER_WORD + position_of_bit(bit) + 1;
}

struct slot_search {
	enum slot_table table;
	__u32 word;
	__u32 slot;
};

/*
 * Tries to take the lowest free slot of one word. After losing a race, it tries the same word
 * again.
 */
static __always_inline long try_word(__u32 step, struct slot_search *search)
{
	__u64 *taken = bitmap_word(search->table, search->word);

	if (!taken)
		return 1;
	const __u64 before = READ_ONCE(*taken);
	const __u64 bit = ~before & (before + 1);
	const __u32 slot = slot_of_bit(search->word, bit);

	if (!bit || slot > SETTING(max_tasks)) {
		search->word = (search->word + 1) % bitmap_words();
		return 0;
	}
	if (__sync_val_compare_and_swap(taken, before, before | bit) != before)
		return 0;
	search->slot = slot;
	return 1;
}

static __always_inline __u32 first_word_of_cpu(void)
{
	return bpf_get_smp_processor_id() * WORDS_PER_BLOCK % bitmap_words();
}

/* Returns a free slot, or 0 if the table is full. */
HOT_FUNCTION int alloc_slot(enum slot_table table)
{
	struct slot_search search = { table, first_word_of_cpu(), (__u32)opaque_zero() };

	/* The first word nearly always has a free slot. Trying it here saves a helper call. */
	if (!FAVOURS_FAST_HOOKS || !try_word(0, &search))
		bpf_loop(bitmap_words() + SLOTS_PER_WORD, try_word, &search, 0);
	return (int)search.slot;
}

static __always_inline void free_slot(enum slot_table table, __u32 slot)
{
	__u64 *taken = bitmap_word(table, (slot - 1) / SLOTS_PER_WORD);

	if (taken)
		__sync_fetch_and_and(taken, ~(1ULL << (slot - 1) % SLOTS_PER_WORD));
}
