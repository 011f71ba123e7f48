/* Which failures are blamed for the command's. A job's number in its plot is its pid. */
#include <signal.h>

#include "fixture.h"
#include "view/report/report.h"

#define EXIT(code) .status = (code) << 8

/* Frees the model, and returns the brief report. */
static const char *assert_causes(struct model *model, const char *expected_pids)
{
	CLEANUP(buffer_done) struct buffer pids = { 0 };
	const struct output output = capture_output(100);
	struct report report;

	ck_assert_int_eq(report_build(model, &report), 0);
	VECTOR_FOR_EACH(cause, &report.failures.causes)
		buffer_printf(&pids, "%s%u", pids.length ? " " : "", (*cause)->id.pid);
	ck_assert_str_eq(buffer_string(&pids), expected_pids);
	ck_assert_int_eq(render_report_text(&output, &report), 0);
	report_done(&report);
	model_free(model);
	return captured_text();
}

START_TEST(a_command_that_succeeds_only_counts_its_failures)
{
	const char *text = assert_causes(FIXTURE(NULL, { 0, "configure", 0, 90 },
						 { 1, "gcc -c conftest.c", 1, 20, EXIT(1) },
						 { 1, "grep x", 21, 22, EXIT(1) }),
					 "");

	ck_assert_ptr_null(strstr(text, "failed"));
	ck_assert_ptr_nonnull(strstr(text, "the command tolerated 2 non-zero statuses"));
}
END_TEST

START_TEST(an_error_that_make_ignored_is_not_blamed)
{
	const char *text = assert_causes(FIXTURE(NULL, { 0, "make", 0, 900, EXIT(2) },
						 { 1, "lint", 1, 100, EXIT(1) },
						 { 1, "gcc -c bad.c", 101, 800, EXIT(1) }),
					 "3");

	ck_assert_ptr_null(strstr(text, "pid 2"));
	/* The real error comes first, and the other recipe goes on past its ignored one. */
	assert_causes(FIXTURE(NULL, { 0, "make -j2", 0, 900, EXIT(2) },
			      { 1, "check", 1, 100, EXIT(1) }, { 1, "lint", 2, 500, EXIT(1) },
			      { 1, "touch done", 501, 510 }),
		      "2");
	/* Nothing follows either, so only the kind of command tells. */
	assert_causes(FIXTURE(NULL, { 0, "make -j2", 0, 900, EXIT(2) },
			      { 1, "rm old", 1, 5, EXIT(1) }, { 1, "check", 2, 500, EXIT(1) }),
		      "3");
}
END_TEST

START_TEST(a_recipe_that_make_finishes_does_not_excuse_an_error)
{
	/* The other recipe is between two lines at the instant of the first error. */
	assert_causes(FIXTURE(NULL, { 0, "make -j2", 0, 900, EXIT(2) },
			      { 1, "check", 1, 100, EXIT(1) }, { 1, "first", 2, 99 },
			      { 1, "second", 101, 500, EXIT(1) }),
		      "2 4");
}
END_TEST

START_TEST(keep_going_blames_every_error)
{
	assert_causes(FIXTURE(NULL, { 0, "make -sk", 0, 900, EXIT(2) },
			      { 1, "make -C sub", 1, 800, EXIT(2) }, { 2, "one", 2, 100, EXIT(1) },
			      { 2, "two", 101, 200, EXIT(1) }, { 2, "three", 201, 300 }),
		      "3 4");
	assert_causes(FIXTURE(NULL, { 0, "make -fkernel.mk", 0, 900, EXIT(2) },
			      { 1, "one", 2, 100, EXIT(1) }, { 1, "two", 101, 200, EXIT(1) },
			      { 1, "three", 201, 300 }),
		      "3");
}
END_TEST

START_TEST(make_that_ignores_every_error_fails_by_itself)
{
	assert_causes(FIXTURE(NULL, { 0, "make -si", 0, 900, EXIT(2) },
			      { 1, "gcc -c bad.c", 1, 100, EXIT(1) }),
		      "");
}
END_TEST

/* Each recording is the same whether make ignored the first error or not. */
START_TEST(a_cause_is_never_asserted)
{
	const char *text = assert_causes(
		FIXTURE(NULL, { 0, "make", 0, 30, EXIT(2) }, { 1, "gcc -c bad.c", 1, 29, EXIT(1) }),
		"2");

	ck_assert_ptr_nonnull(strstr(text, "1 step failed, and then the command did"));
	text = assert_causes(FIXTURE(NULL, { 0, "make -j2", 0, 330, EXIT(2) },
				     { 1, "gcc -c ignored.c", 1, 29, EXIT(1) },
				     { 1, "gcc -c bad.c", 2, 329, EXIT(1) }),
			     "2 3");
	ck_assert_ptr_nonnull(strstr(text, "2 steps failed, and then the command did"));
}
END_TEST

START_TEST(a_script_may_tidy_up_before_it_fails)
{
	assert_causes(FIXTURE(NULL, { 0, "ci.sh", 0, 900, EXIT(139) },
			      { 1, "probe", 1, 5, EXIT(1) },
			      { 1, "tests", 6, 100, .status = SIGSEGV },
			      { 1, "grep x", 101, 102, EXIT(1) }, { 1, "cp log out", 103, 110 }),
		      "3");
	assert_causes(FIXTURE(NULL, { 0, "ci.sh", 0, 900, EXIT(1) }, { 1, "try", 1, 5, EXIT(1) },
			      { 1, "retry", 6, 10, EXIT(1) }),
		      "3");
	const char *text =
		assert_causes(FIXTURE(NULL, { 0, "ci.sh", 0, 900, EXIT(7) },
				      { 1, "probe", 1, 5, EXIT(1) }, { 1, "cp log out", 6, 10 }),
			      "");

	ck_assert_ptr_nonnull(strstr(text, "the command itself, which went on after 1 other"));
}
END_TEST

TEST_SUITE(failures, a_command_that_succeeds_only_counts_its_failures,
	   an_error_that_make_ignored_is_not_blamed,
	   a_recipe_that_make_finishes_does_not_excuse_an_error, keep_going_blames_every_error,
	   make_that_ignores_every_error_fails_by_itself, a_cause_is_never_asserted,
	   a_script_may_tidy_up_before_it_fails);
