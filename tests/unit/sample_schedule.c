/* When `run` samples. The expected intervals are those of docs/measurements.md. */
#include "capture/sample_schedule.h"

#include "event_builder.h"

#define BEGIN_NS (1000 * NS_PER_S)
#define FIRST_NS (250 * NS_PER_MS)

/* Takes every sample up to that age on time, and returns the interval after the last. */
static uint64_t interval_ms_at(struct sample_schedule *schedule, uint64_t age_s,
			       uint64_t exits_per_s)
{
	while (schedule->due_ns <= BEGIN_NS + age_s * NS_PER_S) {
		schedule->exits = exits_per_s * schedule->interval_ns / NS_PER_S;
		ck_assert(!sample_schedule_advance(schedule, schedule->due_ns - 1));
		ck_assert(sample_schedule_advance(schedule, schedule->due_ns));
	}
	return schedule->interval_ns / NS_PER_MS;
}

START_TEST(a_quiet_job_is_sampled_at_least_every_second)
{
	struct sample_schedule schedule = sample_schedule_start(BEGIN_NS, FIRST_NS, true);

	ck_assert_uint_eq(interval_ms_at(&schedule, 7, 15), 250);
	ck_assert_uint_eq(interval_ms_at(&schedule, 8, 15), 500);
	ck_assert_uint_eq(interval_ms_at(&schedule, 15, 15), 500);
	ck_assert_uint_eq(interval_ms_at(&schedule, 16, 15), 1000);
	ck_assert_uint_eq(interval_ms_at(&schedule, 3600, 15), 1000);
}
END_TEST

START_TEST(a_busy_job_is_sampled_less_often_until_it_is_quiet)
{
	struct sample_schedule schedule = sample_schedule_start(BEGIN_NS, FIRST_NS, true);

	ck_assert_uint_eq(interval_ms_at(&schedule, 3, 16), 250);
	ck_assert_uint_eq(interval_ms_at(&schedule, 4, 16), 500);
	ck_assert_uint_eq(interval_ms_at(&schedule, 8, 16), 1000);
	ck_assert_uint_eq(interval_ms_at(&schedule, 16, 16), 2000);
	ck_assert_uint_eq(interval_ms_at(&schedule, 31, 16), 2000);
	ck_assert_uint_eq(interval_ms_at(&schedule, 32, 16), 4000);
	ck_assert_uint_eq(interval_ms_at(&schedule, 3600, 16), 4000);
	ck_assert_uint_eq(interval_ms_at(&schedule, 3604, 0), 1000);
}
END_TEST

START_TEST(a_given_interval_never_changes)
{
	struct sample_schedule schedule = sample_schedule_start(BEGIN_NS, FIRST_NS, false);

	ck_assert_uint_eq(interval_ms_at(&schedule, 100, 1000), 250);
}
END_TEST

START_TEST(only_a_very_late_sample_moves_the_next)
{
	struct sample_schedule schedule = sample_schedule_start(BEGIN_NS, NS_PER_S, false);

	ck_assert(sample_schedule_advance(&schedule, BEGIN_NS + 1400 * NS_PER_MS));
	ck_assert_uint_eq(schedule.due_ns, BEGIN_NS + 2000 * NS_PER_MS);
	ck_assert(sample_schedule_advance(&schedule, BEGIN_NS + 2600 * NS_PER_MS));
	ck_assert_uint_eq(schedule.due_ns, BEGIN_NS + 3600 * NS_PER_MS);
}
END_TEST

TEST_SUITE(sample_schedule, a_quiet_job_is_sampled_at_least_every_second,
	   a_busy_job_is_sampled_less_often_until_it_is_quiet, a_given_interval_never_changes,
	   only_a_very_late_sample_moves_the_next);
