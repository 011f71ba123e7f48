#include "view/diff/diff.h"

#include "fixture.h"

/* Frees both models. */
static struct diff compare(struct model *old, struct model *new, enum group_by by,
			   enum metric metric)
{
	struct diff diff = { 0 };

	diff.old.grouping.rules = diff.new.grouping.rules =
		(struct group_rules){ by, metric, true };
	ck_assert_int_eq(diff_side_fill(&diff.old, old), 0);
	ck_assert_int_eq(diff_side_fill(&diff.new, new), 0);
	model_free(old);
	model_free(new);
	ck_assert_int_eq(diff_finish(&diff), 0);
	return diff;
}

static const char *rendered(const struct diff *diff, enum format format)
{
	const struct output output = capture_output(SIZE_MAX);

	ck_assert_int_eq(
		render_diff(&output, format, &(struct diff_view){ diff, UINT64_MAX, true, 5 }), 0);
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

	ck_assert_uint_eq(diff_total(&diff.new).value, MS(1000));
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
		CLEANUP(diff_done) struct diff diff = { 0 };

		builder_send(&builder,
			     (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = shell.id });
		builder_fork(&builder, 2, &shell, MS(1));
		builder_exit(&builder, &shell, MS(2), 0, 0);
		CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(600));

		ck_assert_int_eq(diff_side_fill(&diff.new, model), 0);
		ck_assert_int_eq(diff_is_comparable(&diff), !waits);
	}
}
END_TEST

TEST_SUITE(diff, a_run_that_stopped_waiting_for_an_orphan_is_not_comparable,
	   changes_come_largest_first, the_total_of_wall_is_the_elapsed_time,
	   a_renamed_directory_is_followed_and_a_namesake_is_not, differences_saturate);
