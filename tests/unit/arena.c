/* Tests the arena allocator, and that AddressSanitizer reports the misuse of its objects. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/macros.h"
#include "support/suite.h"

enum misuse {
	MISUSE_NONE,
	MISUSE_WRITE_PAST_END,
	MISUSE_READ_AFTER_GIVE,
	MISUSE_GIVE_TWICE,
	MISUSE_GIVE_WITH_LARGER_SIZE,
};

/* Commits the misuse on an object that lies between two others and has been reused once. */
static void commit_misuse(enum misuse misuse, size_t size_bytes)
{
	struct arena arena = { 0 };

	arena_alloc(&arena, size_bytes);
	char *object = arena_alloc(&arena, size_bytes);

	arena_alloc(&arena, size_bytes);
	arena_give(&arena, object, size_bytes);
	object = arena_alloc(&arena, size_bytes);
	memset(object, 1, size_bytes);
	if (misuse == MISUSE_WRITE_PAST_END)
		((volatile char *)object)[size_bytes] = 1;
	arena_give(&arena, object, size_bytes + (misuse == MISUSE_GIVE_WITH_LARGER_SIZE));
	if (misuse == MISUSE_READ_AFTER_GIVE)
		(void)*(volatile char *)object;
	if (misuse == MISUSE_GIVE_TWICE)
		arena_give(&arena, object, size_bytes);
	arena_done(&arena);
}

/* Commits the misuse in a child, and returns whether AddressSanitizer reported it. */
static bool is_reported(enum misuse misuse, size_t size_bytes)
{
	char line[256] = "";
	int ends[2], status;

	ck_assert_int_eq(pipe(ends), 0);
	const pid_t child = fork();

	ck_assert_int_ge(child, 0);
	if (child == 0) {
		dup2(ends[1], STDERR_FILENO);
		close(ends[0]);
		commit_misuse(misuse, size_bytes);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	FILE *errors = fdopen(ends[0], "r");
	bool has_report = false;

	/* Closing the pipe after the report's first line spares the child the slow stack trace. */
	while (!has_report && fgets(line, sizeof(line), errors))
		has_report = strstr(line, "ERROR: AddressSanitizer");
	fclose(errors);
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status != 0, has_report);
	return has_report;
}

START_TEST(the_sanitizer_reports_misuse)
{
	const size_t sizes[] = { 3, 24, ARENA_SMALL_BYTES, ARENA_SMALL_BYTES + 1 };

	for (size_t at = 0; at < ARRAY_SIZE(sizes); at++) {
		ck_assert(!is_reported(MISUSE_NONE, sizes[at]));
		ck_assert(is_reported(MISUSE_WRITE_PAST_END, sizes[at]));
		ck_assert(is_reported(MISUSE_READ_AFTER_GIVE, sizes[at]));
		ck_assert(is_reported(MISUSE_GIVE_TWICE, sizes[at]));
	}
	ck_assert(is_reported(MISUSE_GIVE_WITH_LARGER_SIZE, 24));
}
END_TEST

START_TEST(a_small_object_is_reused_for_its_size_and_zeroed)
{
	static const char zeros[24];
	struct arena arena = { 0 };
	char *first = arena_alloc(&arena, 17), *second = arena_alloc(&arena, 24);

	memset(first, 1, 17);
	memset(second, 1, 24);
	arena_give(&arena, first, 17);
	arena_give(&arena, second, 24);
	const char *larger = arena_alloc(&arena, 25);

	ck_assert(larger != first && larger != second);
	ck_assert_ptr_eq(arena_alloc(&arena, 24), second);
	ck_assert_ptr_eq(arena_alloc(&arena, 24), first);
	ck_assert_mem_eq(first, zeros, sizeof(zeros));
	ck_assert_mem_eq(second, zeros, sizeof(zeros));
	arena_done(&arena);
}
END_TEST

/* There are enough objects to reach the blocks that are trimmed to whole huge pages. */
START_TEST(objects_of_every_size_are_zeroed_and_do_not_overlap)
{
	enum {
		COUNT = 40000,
		SIZES = ARENA_SMALL_BYTES + 50
	};
	static char *objects[COUNT], expected[SIZES];
	struct arena arena = { 0 };

	for (size_t at = 0; at < COUNT; at++) {
		objects[at] = arena_alloc(&arena, at % SIZES);
		if (!objects[at] || memcmp(objects[at], expected, at % SIZES) != 0)
			ck_abort_msg("object %zu is not zeroed", at);
		memset(objects[at], (char)at, at % SIZES);
		if (at % 5 == 4) {
			arena_give(&arena, objects[at / 5], at / 5 % SIZES);
			objects[at / 5] = NULL;
		}
	}
	ck_assert_uint_gt(arena.total_bytes, 12 << 20);
	for (size_t at = 0; at < COUNT; at++) {
		memset(expected, (char)at, SIZES);
		if (objects[at] && memcmp(objects[at], expected, at % SIZES) != 0)
			ck_abort_msg("object %zu was overwritten", at);
	}
	arena_done(&arena);
}
END_TEST

TEST_SUITE(arena, the_sanitizer_reports_misuse, a_small_object_is_reused_for_its_size_and_zeroed,
	   objects_of_every_size_are_zeroed_and_do_not_overlap);
