/* What the daemon's log says of losses, and how often. */
#include "serve/loss_log.h"
#include "support/suite.h"
#include "support/text.h"

static struct loss_log loss_log;
static struct model model;

/* It lasts until the next call. */
static const char *lines_at(uint64_t now_ns)
{
	static struct buffer lines;

	lines.length = 0;
	loss_log_collect(&loss_log, &model, now_ns, &lines);
	return buffer_string(&lines);
}

START_TEST(every_reason_is_logged_at_once)
{
	ck_assert_str_eq(lines_at(0), "");
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++) {
		model.loss.drops[reason] = 7;
		const char *lines = lines_at(0);

		ck_assert_msg(!strncmp(lines, "7 ", 2), "reason %zu gave '%s'", reason, lines);
		ck_assert_str_eq(strchr(lines, '\n'), "\n");
	}
}
END_TEST

START_TEST(a_flood_gets_a_line_a_minute_and_all_of_it_is_counted)
{
	model.loss.drops[DROP_MARKS] = 10;
	assert_contains(lines_at(0), "10 marks were dropped");
	for (uint64_t second = 1; second < 60; second++) {
		model.loss.drops[DROP_MARKS] += 10;
		ck_assert_str_eq(lines_at(second * NS_PER_S), "");
	}
	assert_contains(lines_at(60 * NS_PER_S), "590 marks were dropped");
	model.loss.drops[DROP_MARKS]++;
	assert_contains(lines_at(UINT64_MAX), "1 mark was dropped");
	ck_assert_str_eq(lines_at(UINT64_MAX), "");
}
END_TEST

TEST_SUITE(loss_log, every_reason_is_logged_at_once,
	   a_flood_gets_a_line_a_minute_and_all_of_it_is_counted);
