/* Sorting and hashing, against the C library and brute force. */
#include "base/hash.h"
#include "base/sort.h"
#include "event_builder.h"

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

START_TEST(numbers_sort_as_with_qsort)
{
	static uint64_t ours[20000], theirs[20000];
	const size_t counts[] = { 0, 1, 48, 49, 700, ARRAY_SIZE(ours) };
	/* All alike, few kinds, low digits only, high digits only, and every digit. */
	const uint64_t masks[] = { 0, 0x11, 0xfffff, 0xfff0000000000001, UINT64_MAX };

	for (size_t run = 0; run < ARRAY_SIZE(counts) * ARRAY_SIZE(masks); run++) {
		const size_t count = counts[run % ARRAY_SIZE(counts)];

		for (size_t at = 0; at < count; at++)
			ours[at] = theirs[at] = (at * at * 0x9e3779b97f4a7c15 >> at % 64) &
						masks[run / ARRAY_SIZE(counts)];
		sort_numbers(ours, count);
		qsort(theirs, count, sizeof(*theirs), ascending);
		ck_assert_mem_eq(ours, theirs, sizeof(ours));
	}
}
END_TEST

/* Every number that is a multiple of 7 comes twice, and each multiple of 77 three times. */
START_TEST(only_repeated_hashes_are_kept)
{
	enum {
		NUMBERS = 7000
	};
	static uint64_t hashes[2 * NUMBERS];
	size_t count = 0;

	ck_assert_uint_eq(keep_repeated_hashes(hashes, 0), 0);
	for (uint64_t number = 0; number < NUMBERS; number++)
		for (int copy = 0; copy < 1 + !(number % 7) + !(number % 77); copy++)
			hashes[count++] = hash_pair(number, 0);
	count = keep_repeated_hashes(hashes, count);
	ck_assert_uint_eq(count, NUMBERS / 7);
	for (uint64_t number = 0; number < NUMBERS; number++)
		ck_assert(has_number(hashes, count, hash_pair(number, 0)) == !(number % 7));
}
END_TEST

/* The search for repeated commands takes equal hashes for equal arguments. */
START_TEST(every_byte_and_the_length_count_in_a_hash)
{
	enum {
		LONGEST = 100
	};
	static uint64_t hashes[(LONGEST + 1) * (LONGEST + 2) / 2];
	size_t count = 0;

	for (size_t length = 0; length <= LONGEST; length++) {
		CLEANUP_FREE char *text = calloc(MAX(length, 1U), 1);

		hashes[count++] = hash_bytes((struct bytes){ text, length });
		for (size_t at = 0; at < length; text[at++] = 0) {
			text[at] = 1;
			hashes[count++] = hash_bytes((struct bytes){ text, length });
		}
	}
	qsort(hashes, count, sizeof(*hashes), ascending);
	for (size_t at = 1; at < count; at++)
		ck_assert(hashes[at] != hashes[at - 1]);
}
END_TEST

TEST_SUITE(base, numbers_sort_as_with_qsort, only_repeated_hashes_are_kept,
	   every_byte_and_the_length_count_in_a_hash);
