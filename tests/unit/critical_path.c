#include "analysis/build/report.h"
#include "fixture.h"

/* Frees the model. The links are given by pid, and must not overlap. */
static void assert_path(struct model *model, const char *expected)
{
	CLEANUP(buffer_done) struct buffer pids = { 0 };
	struct report report;
	uint64_t time_ns = 0;

	ck_assert_int_eq(report_build(model, &report), 0);
	VECTOR_FOR_EACH(link, &report.critical_path.links) {
		buffer_printf(&pids, "%s%u", pids.length ? " " : "", link->process->id.pid);
		ck_assert(time_ns <= link->start_ns && link->start_ns < link->end_ns);
		time_ns = link->end_ns;
	}
	ck_assert_str_eq(buffer_string(&pids), expected);
	report_done(&report);
	model_free(model);
}

START_TEST(the_chain_beats_the_longest_step)
{
	assert_path(FIXTURE(NULL, { 0, "ninja", 0, 3010 }, { 1, "gcc -c a.c", 1, 1000 },
			    { 2, "cc1 a.c", 2, 990 }, { 1, "gcc -c long.c", 2, 2500 },
			    { 1, "generate", 1001, 2000 }, { 1, "sh -c last", 2001, 3000 },
			    { 6, "gcc -c c.c", 2002, 2999 }),
		    "2 5 7");
}
END_TEST

START_TEST(it_follows_recursive_make)
{
	assert_path(FIXTURE(NULL, { 0, "make", 0, 3010 }, { 1, "make -C x", 1, 2005 },
			    { 1, "make -C y", 2, 1500 }, { 2, "gcc -c x1.c", 3, 1000 },
			    { 3, "gcc -c y1.c", 4, 1001 }, { 2, "gcc -c x2.c", 1002, 2000 },
			    { 1, "ld -o app", 2006, 3000 }),
		    "4 6 7");
}
END_TEST

START_TEST(a_job_slot_can_come_from_another_make)
{
	assert_path(FIXTURE(NULL, { 0, "make -j2", 0, 3010 }, { 1, "make -C x", 1, 3005 },
			    { 1, "make -C y", 2, 1002 }, { 2, "gcc -c x1.c", 3, 2000 },
			    { 3, "gcc -c y1.c", 4, 1000 }, { 2, "gcc -c x2.c", 1003, 3000 }),
		    "5 6");
}
END_TEST

START_TEST(a_parents_own_work_is_a_link)
{
	assert_path(FIXTURE(NULL, { 0, "python", 0, 3000 }, { 1, "git describe", 1000, 1100 }),
		    "1 2 1");
}
END_TEST

START_TEST(only_orphans_that_were_waited_for_count)
{
	assert_path(
		FIXTURE(NULL, { 0, "sh", 0, 1001 }, { 1, "work", 1, 1000 }, { 1, "daemon", 2, 0 }),
		"2");
	assert_path(FIXTURE(NULL, { 0, "sh", 0, 1002 }, { 1, "work", 1, 1000 },
			    { 1, "late", 1001, 5000 }),
		    "2 3");
	assert_path(FIXTURE(NULL, { 0, "sh", 0, 1001 }, { 1, "work", 1, 1000 },
			    { 0, "included", 2, 999 }),
		    "2");
}
END_TEST

START_TEST(a_deep_chain_needs_no_stack)
{
	enum {
		DEPTH = 30000
	};
	CLEANUP_FREE struct fixture_job *jobs = calloc(DEPTH, sizeof(*jobs));

	for (uint32_t at = 0; at < DEPTH; at++)
		jobs[at] = (struct fixture_job){ at, "make", at, 3 * DEPTH - at };
	assert_path(fixture_model(NULL, jobs, DEPTH), "30000");
}
END_TEST

TEST_SUITE(critical_path, the_chain_beats_the_longest_step, it_follows_recursive_make,
	   a_job_slot_can_come_from_another_make, a_parents_own_work_is_a_link,
	   only_orphans_that_were_waited_for_count, a_deep_chain_needs_no_stack);
