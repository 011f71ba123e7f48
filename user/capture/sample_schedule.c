/*
 * Sampling four times a second would be most of the cost of a long build, so `run` samples less
 * often as time passes. Exits, and the counters that come with them, are exact at any interval.
 */
#include "capture/sample_schedule.h"

#include "base/clock.h"
#include "base/macros.h"

#define LONGEST_QUIET_NS NS_PER_S
#define LONGEST_BUSY_NS (4 * NS_PER_S)

enum {
	/* An interval is at most the capture's age divided by one of these. */
	QUIET_AGE_DIVISOR = 16,
	BUSY_AGE_DIVISOR = 8,
	BUSY_EXITS_PER_S = 16,
};

struct sample_schedule sample_schedule_start(uint64_t now_ns, uint64_t interval_ns, bool slows_down)
{
	return (struct sample_schedule){ .start_ns = now_ns,
					 .due_ns = saturating_add(now_ns, interval_ns),
					 .interval_ns = interval_ns,
					 .shortest_ns = interval_ns,
					 .slows_down = slows_down };
}

/*
 * While many processes end, their own records say most of what a sample would. While few do, as in
 * a link or a hang, only the samples say what is happening.
 */
static uint64_t slowed_interval_ns(const struct sample_schedule *schedule, uint64_t now_ns)
{
	const uint64_t age_ns = now_ns - schedule->start_ns;
	const bool is_busy = schedule->exits >= BUSY_EXITS_PER_S * schedule->interval_ns / NS_PER_S;
	const uint64_t limit_ns = is_busy ? MIN(age_ns / BUSY_AGE_DIVISOR, LONGEST_BUSY_NS) :
					    MIN(age_ns / QUIET_AGE_DIVISOR, LONGEST_QUIET_NS);
	uint64_t interval_ns = schedule->shortest_ns;

	while (interval_ns <= limit_ns / 2)
		interval_ns *= 2;
	return interval_ns;
}

bool sample_schedule_advance(struct sample_schedule *schedule, uint64_t now_ns)
{
	if (now_ns < schedule->due_ns)
		return false;
	/* Samples keep to a steady rhythm, which starts afresh if one is very late. */
	const bool is_behind = now_ns - schedule->due_ns > schedule->interval_ns / 2;

	if (schedule->slows_down)
		schedule->interval_ns = slowed_interval_ns(schedule, now_ns);
	schedule->due_ns =
		saturating_add(is_behind ? now_ns : schedule->due_ns, schedule->interval_ns);
	schedule->exits = 0;
	return true;
}
