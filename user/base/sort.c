#include "base/sort.h"

#include "base/macros.h"

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
	FEW_VALUES = 48
};

static void insertion_sort(uint64_t *values, size_t count)
{
	for (size_t next = 1; next < count; next++) {
		const uint64_t value = values[next];
		size_t at = next;

		for (; at && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
}

/* Groups the values in place by the digit at `shift`. Digit D's group ends at `ret_ends[D]`. */
static void group_by_digit(uint64_t *values, size_t count, uint32_t shift, size_t ret_ends[DIGITS])
{
	size_t next[DIGITS] = { 0 };
	size_t end = 0;

	for (size_t at = 0; at < count; at++)
		next[(values[at] >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		ret_ends[digit] = end + next[digit];
		next[digit] = end;
		end = ret_ends[digit];
	}
	for (size_t digit = 0; digit < DIGITS; digit++) {
		while (next[digit] < ret_ends[digit]) {
			const uint64_t value = values[next[digit]];
			const size_t target = next[(value >> shift) % DIGITS]++;

			if ((value >> shift) % DIGITS != digit) {
				values[next[digit]] = values[target];
				values[target] = value;
			}
		}
	}
}

/* The positions that must get their right values. All must, if there is no list. */
struct wanted {
	const uint64_t *const *places;
	size_t count;
};

static bool has_wanted(const struct wanted *wanted, const uint64_t *values, size_t count)
{
	for (size_t at = 0; at < wanted->count; at++)
		if (wanted->places[at] >= values && wanted->places[at] < values + count)
			return true;
	return !wanted->places;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level sorts eight bits, so there are at most nine. */
static void sort_wanted(uint64_t *values, size_t count, const struct wanted *wanted)
{
	uint64_t differing = 0;
	size_t ends[DIGITS];

	if (count <= FEW_VALUES) {
		insertion_sort(values, count);
		return;
	}
	for (size_t at = 1; at < count; at++)
		differing |= values[at] ^ values[0];
	if (!differing)
		return;
	/* Leading bits that all values share are skipped. */
	const uint32_t bits = 64 - (uint32_t)__builtin_clzll(differing);

	group_by_digit(values, count, bits > DIGIT_BITS ? bits - DIGIT_BITS : 0, ends);
	for (size_t digit = 0, start = 0; digit < DIGITS; start = ends[digit++])
		if (has_wanted(wanted, values + start, ends[digit] - start))
			sort_wanted(values + start, ends[digit] - start, wanted);
}

void sort_numbers(uint64_t *values, size_t count)
{
	sort_wanted(values, count, &(const struct wanted){ 0 });
}

void sort_numbers_at(uint64_t *values, size_t count, const uint64_t *const *places,
		     size_t place_count)
{
	sort_wanted(values, count, &(const struct wanted){ places, place_count });
}

/* Spreads hashes evenly over the indexes below `count`, which must fit in 32 bits. */
static size_t index_of_hash(uint64_t hash, size_t count)
{
	return (hash >> 32) * count >> 32;
}

static uint16_t bit_of_hash(uint64_t hash)
{
	return (uint16_t)(1U << hash % 16);
}

/*
 * Removes most of the hashes that occur only once, which is much faster than sorting them. Returns
 * how many are left.
 */
static size_t drop_single_hashes(uint64_t *hashes, size_t count)
{
	/* A hash sets its bit in `once` or, if that is set already, in `twice`. */
	CLEANUP_FREE struct {
		uint16_t once;
		uint16_t twice;
	} *seen = calloc(count + 1, sizeof(*seen));
	size_t kept = 0;

	if (!seen)
		return count;
	for (size_t at = 0; at < count; at++) {
		const size_t place = index_of_hash(hashes[at], count);
		const uint16_t bit = bit_of_hash(hashes[at]);

		seen[place].twice |= seen[place].once & bit;
		seen[place].once |= bit;
	}
	for (size_t at = 0; at < count; at++) {
		const uint64_t hash = hashes[at];

		hashes[kept] = hash;
		kept += (seen[index_of_hash(hash, count)].twice & bit_of_hash(hash)) != 0;
	}
	return kept;
}

size_t keep_repeated_hashes(uint64_t *values, size_t count)
{
	size_t repeated = 0;

	count = drop_single_hashes(values, count);
	sort_numbers(values, count);
	for (size_t at = 1; at < count; at++)
		if (values[at] == values[at - 1] &&
		    (at + 1 == count || values[at + 1] != values[at]))
			values[repeated++] = values[at];
	return repeated;
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool has_number(const uint64_t *values, size_t count, uint64_t wanted)
{
	return bsearch(&wanted, values, count, sizeof(*values), compare_numbers);
}
