#include "view/diff/diff.h"

#include "fixture.h"

/* Compares the last model with the others, and frees them all. */
static struct diff compare_all(struct model *const *models, size_t count, enum group_by by,
			       enum metric metric)
{
	struct diff diff;

	ck_assert_int_eq(diff_init(&diff, (struct group_rules){ by, metric, true }, count - 1), 0);
	for (size_t at = 0; at < count; at++) {
		ck_assert_int_eq(diff_side_fill(&diff.sides[at], models[at]), 0);
		diff.sides[at].path = "some.ptally";
		model_free(models[at]);
	}
	ck_assert_int_eq(diff_finish(&diff), 0);
	return diff;
}

static struct diff compare(struct model *old, struct model *new, enum group_by by,
			   enum metric metric)
{
	return compare_all((struct model *[]){ old, new }, 2, by, metric);
}

static const char *rendered(const struct diff *diff, enum format format)
{
	const struct output output = capture_output(SIZE_MAX);

	ck_assert_int_eq(
		render_diff(&output, format, &(struct diff_view){ diff, UINT64_MAX, { true, 5 } }),
		0);
	return captured_text();
}

START_TEST(changes_come_largest_first)
{
	CLEANUP(diff_done)
	struct diff diff = compare(FIXTURE(NULL, { 0, "make", 0, 900, 1 }, { 1, "cc", 1, 800, 100 },
					   { 1, "ld", 1, 800, 500 }, { 1, "gone", 1, 800, 399 }),
				   FIXTURE(NULL, { 0, "make", 0, 900, 1 }, { 1, "cc", 1, 800, 800 },
					   { 1, "ld", 1, 800, 290 }, { 1, "<new>", 1, 800, 9 }),
				   GROUP_BY_PROGRAM, METRIC_CPU);

	ck_assert_str_eq(rendered(&diff, FORMAT_CSV),
			 "key,old,new,delta,change,old_count,new_count\n"
			 "cc,100000000,800000000,700000000,grew,1,1\n"
			 "gone,399000000,0,-399000000,vanished,1,0\n"
			 "ld,500000000,290000000,-210000000,shrank,1,1\n"
			 "<new>,0,9000000,9000000,appeared,0,1\n"
			 "make,1000000,1000000,0,same,1,1\n");
	ck_assert(diff_exceeds(&diff, 9.99) && !diff_exceeds(&diff, 10));
	ck_assert_ptr_nonnull(strstr(rendered(&diff, FORMAT_MARKDOWN),
				     "**Failed:** CPU went from 1.00s to 1.10s (+10.0%)"));
	ck_assert_ptr_null(strstr(captured_text(), "<new>"));
}
END_TEST

START_TEST(the_total_of_wall_is_the_elapsed_time)
{
	CLEANUP(diff_done)
	struct diff diff = compare(
		FIXTURE(NULL, { 0, "make", 0, 1000 }, { 1, "a", 0, 1000 }),
		FIXTURE(NULL, { 0, "make", 0, 1000 }, { 1, "a", 0, 1000 }, { 1, "b", 0, 1000 }),
		GROUP_BY_PROGRAM, METRIC_WALL);

	ck_assert_uint_eq(diff.totals[DIFF_METRIC].new.value, MS(1000));
	ck_assert(!diff_exceeds(&diff, 0));
}
END_TEST

START_TEST(a_renamed_directory_is_followed_and_a_namesake_is_not)
{
	CLEANUP(diff_done)
	struct diff diff = compare(
		FIXTURE(NULL, { 0, "make", 0, 900 }, { 1, "cc -c old/a.c", 1, 800, 1 },
			{ 1, "cc -c old/x/a.c", 1, 800, 2 }, { 1, "cc -c kept.c", 1, 800, 3 },
			{ 1, "cc -c net/util.c", 1, 800, 4 }),
		FIXTURE(NULL, { 0, "make", 0, 900 }, { 1, "cc -c b/new/a.c", 1, 800, 1 },
			{ 1, "cc -c b/new/x/a.c", 1, 800, 90 }, { 1, "cc -c kept.c", 1, 800, 3 },
			{ 1, "cc -c disk/util.c", 1, 800, 5 }),
		GROUP_BY_TARGET, METRIC_CPU);

	ck_assert_str_eq(rendered(&diff, FORMAT_CSV),
			 "key,old,new,delta,change,old_count,new_count\n"
			 "b/new/x/a.c,2000000,90000000,88000000,grew,1,1\n"
			 "disk/util.c,0,5000000,5000000,appeared,0,1\n"
			 "net/util.c,4000000,0,-4000000,vanished,1,0\n"
			 "(no target),0,0,0,same,1,1\n"
			 "b/new/a.c,1000000,1000000,0,same,1,1\n"
			 "kept.c,3000000,3000000,0,same,1,1\n");
}
END_TEST

START_TEST(differences_saturate)
{
	ck_assert_int_eq(signed_difference(0, UINT64_MAX), INT64_MAX);
	ck_assert_int_eq(signed_difference(UINT64_MAX, 0), -INT64_MAX);
}
END_TEST

START_TEST(a_run_that_stopped_waiting_for_an_orphan_is_not_comparable)
{
	for (int waits = 0; waits <= 1; waits++) {
		struct event_builder builder =
			builder_begin(NULL, waits ? CAPTURE_WAITS_FOR_ORPHANS : 0);
		const struct process_info shell = builder_fork(&builder, 1, NULL, 0);

		builder_send(&builder,
			     (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = shell.id });
		builder_fork(&builder, 2, &shell, MS(1));
		builder_exit(&builder, &shell, MS(2), 0, 0);
		CLEANUP(diff_done)
		struct diff diff =
			compare(FIXTURE(NULL, { 0, "sh", 0, 9 }), builder_end(&builder, MS(600)),
				GROUP_BY_PROGRAM, METRIC_CPU);

		ck_assert_int_eq(diff_is_comparable(&diff), !waits);
	}
}
END_TEST

static struct model *build_of(const char *make, uint32_t large_ms, uint32_t small_ms)
{
	return FIXTURE(NULL, { 0, make, 0, 9000 }, { 1, "cc -c large.c", 1, 8000, large_ms },
		       { 1, "cc -c small.c", 1, 8000, small_ms },
		       { 1, "cc -c tiny.c", 1, 8000, small_ms / 10 });
}

static enum verdict gate(uint32_t large_ms, uint32_t small_ms, double total_percent)
{
	struct model *const models[] = { build_of("make", 1300, 100), build_of("make", 1000, 100),
					 build_of("make", 1100, 110),
					 build_of("make", large_ms, small_ms) };
	CLEANUP(diff_done)
	struct diff diff = compare_all(models, ARRAY_SIZE(models), GROUP_BY_TARGET, METRIC_CPU);
	const struct diff_view view = { &diff, UINT64_MAX, { true, total_percent }, { true, 20 } };
	const struct output output = capture_output(SIZE_MAX);

	ck_assert_int_eq(render_diff(&output, FORMAT_MARKDOWN, &view), 0);
	return verdict_of(&view);
}

START_TEST(a_change_counts_only_beyond_the_spread)
{
	ck_assert_int_eq(gate(1400, 100, 5), VERDICT_PASSED);
	ck_assert_ptr_nonnull(strstr(captured_text(), "themselves spread from 1.11s to 1.41s"));
	ck_assert_ptr_nonnull(strstr(captured_text(), "0 grew, 0 shrank"));
	ck_assert_int_eq(gate(1401, 100, 1000), VERDICT_FAILED);
	ck_assert_int_eq(gate(1400, 140, 5), VERDICT_FAILED);
}
END_TEST

START_TEST(one_slower_target_fails_a_total_that_passes)
{
	ck_assert_int_eq(gate(1000, 300, 50), VERDICT_FAILED);
	ck_assert_ptr_nonnull(strstr(captured_text(), "; small.c (100ms to 300ms) grew above"));
	ck_assert_int_eq(gate(1000, 149, 50), VERDICT_PASSED);
}
END_TEST

START_TEST(groups_that_only_some_baselines_have)
{
	struct model *const models[] = {
		FIXTURE(NULL, { 0, "sh", 0, 900 }, { 1, "random1", 1, 9, 1 },
			{ 1, "gone", 1, 9, 1 }),
		FIXTURE(NULL, { 0, "sh", 0, 900 }, { 1, "random2", 1, 9, 1 },
			{ 1, "gone", 1, 9, 2 }),
		FIXTURE(NULL, { 0, "sh", 0, 900 }, { 1, "added", 1, 9, 5 }),
		FIXTURE(NULL, { 0, "sh", 0, 900 }, { 1, "added", 1, 9, 8 }),
	};
	CLEANUP(diff_done)
	struct diff diff = compare_all(models, ARRAY_SIZE(models), GROUP_BY_PROGRAM, METRIC_CPU);

	ck_assert_str_eq(rendered(&diff, FORMAT_CSV),
			 "key,old,new,delta,change,old_count,new_count,old_low,old_high\n"
			 "added,5000000,8000000,3000000,grew,1,1,5000000,5000000\n"
			 "gone,2000000,0,-2000000,vanished,1,0,1000000,2000000\n"
			 "sh,0,0,0,same,1,1,0,0\n");
}
END_TEST

START_TEST(every_spelling_of_jobs_is_compared)
{
	static const char *const same[] = { "make -j4", "make -j 4 all", "make -skj4",
					    "make --jobs=4", "cargo build --jobs 4" };

	for (size_t at = 0; at < ARRAY_SIZE(same); at++) {
		struct model *const models[] = { build_of("make -j4", 1, 1),
						 build_of("make -j8", 1, 1),
						 build_of(same[at], 1, 1) };
		CLEANUP(diff_done)
		struct diff diff = compare_all(models, 3, GROUP_BY_PROGRAM, METRIC_CPU);

		ck_assert_ptr_nonnull(
			strstr(rendered(&diff, FORMAT_TABLE),
			       "-j8 before, and -j4 now (1 of 2 baselines differs).\n"));
	}
}
END_TEST

START_TEST(other_differences_in_kind_are_named)
{
	CLEANUP(diff_done)
	struct diff diff = compare(FIXTURE(NULL, { 0, "make", 0, 900 }, { 1, "cc1 a.c", 1, 9 },
					   { 1, "cc1 b.c", 1, 9 }, { 1, "cc1 c.c", 1, 9 }),
				   FIXTURE(NULL, { 0, "make", 0, 900 }, { 1, "ccache", 1, 2 },
					   { 1, "ccache", 3, 4 }, { 1, "ccache", 5, 6 }),
				   GROUP_BY_PROGRAM, METRIC_CPU);

	ck_assert_ptr_nonnull(strstr(rendered(&diff, FORMAT_TABLE), "3 at once before, and 1 at"));
	ck_assert_ptr_nonnull(strstr(captured_text(), "3 compiler runs before, and 0 compiler"));
	ck_assert_ptr_null(strstr(captured_text(), "CPU model"));
	diff.new->conditions.lacks_processes = true;
	ck_assert_ptr_null(strstr(rendered(&diff, FORMAT_TABLE), "compiler run"));
	diff.sides[0].conditions = (struct conditions){ "Old\033", .read_bytes = MIB(40) };
	diff.new->conditions = (struct conditions){ "New", .read_bytes = MIB(1) };
	ck_assert_ptr_nonnull(
		strstr(rendered(&diff, FORMAT_TABLE), "Old\\x1b before, and New now"));
	ck_assert_ptr_nonnull(strstr(captured_text(), "cold page cache: 40.0MiB read"));
}
END_TEST

TEST_SUITE(diff, a_change_counts_only_beyond_the_spread,
	   one_slower_target_fails_a_total_that_passes, groups_that_only_some_baselines_have,
	   every_spelling_of_jobs_is_compared, other_differences_in_kind_are_named,
	   a_run_that_stopped_waiting_for_an_orphan_is_not_comparable, changes_come_largest_first,
	   the_total_of_wall_is_the_elapsed_time,
	   a_renamed_directory_is_followed_and_a_namesake_is_not, differences_saturate);
