/* Instants as people write them. The Unix times here come from GNU date. */
#include "base/instant.h"

#include "event_builder.h"

/* 2030-03-17 17:46:40 UTC, a Sunday, which is 18:46:40 in the zone of these tests. */
#define NOW_S UINT64_C(1900000000)

static struct instant parsed(const char *text)
{
	struct instant instant;

	/* Summer time begins on 2030-03-31, when 02:00 becomes 03:00. */
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	ck_assert_msg(parse_instant(text, NOW_S * NS_PER_S, &instant) == 0, "refused '%s'", text);
	return instant;
}

START_TEST(spellings)
{
	const struct {
		const char *text;
		unsigned int kind;
		uint64_t ms;
	} good[] = {
		{ "90", INSTANT_OFFSET, 90000 },
		{ "+1 min", INSTANT_OFFSET, 60000 },
		{ "-5m", INSTANT_BEFORE_END, 300000 },
		{ "5 min ago", INSTANT_BEFORE_END, 300000 },
		{ " 1 Hour 2s AGO\n", INSTANT_BEFORE_END, 3602000 },
		{ "2030-03-17 18:46:40", INSTANT_WALL, 1900000000000 },
		{ "2030-03-17T18:46:40.25", INSTANT_WALL, 1900000000250 },
		{ "2030/03/17 6:46 pm", INSTANT_WALL, 1899999960000 },
		{ "2030-03-17", INSTANT_WALL, 1899932400000 },
		{ "2030-03-17T17:46:40Z", INSTANT_WALL, 1900000000000 },
		{ "2030-03-17t17:46z", INSTANT_WALL, 1899999960000 },
		{ "2030-03-17T19:46:40,5+02:00", INSTANT_WALL, 1900000000500 },
		{ "2030-03-17 12:16:40 -0530", INSTANT_WALL, 1900000000000 },
		{ "Sun 2030-03-17 17:46:40 UTC", INSTANT_WALL, 1900000000000 },
		{ "Sun, 17 Mar 2030 17:46:40 GMT", INSTANT_WALL, 1900000000000 },
		{ "Sun, 17 Mar 2030 18:46:40 +0100", INSTANT_WALL, 1900000000000 },
		{ "Sun Mar 17 18:46:40 CET 2030", INSTANT_WALL, 1900000000000 },
		{ "Sun Mar 17 05:46:40 PM UTC 2030", INSTANT_WALL, 1900000000000 },
		{ "Sun 17 Mar 2030 06:46:40 PM CET", INSTANT_WALL, 1900000000000 },
		{ "Sun 17 Mar 20:46:40 +03 2030", INSTANT_WALL, 1900000000000 },
		{ "Sun Oct 27 02:30:00 CEST 2030", INSTANT_WALL, 1919291400000 },
		{ "Sun Oct 27 02:30:00 CET 2030", INSTANT_WALL, 1919295000000 },
		{ "Mar 17 18:46:40", INSTANT_WALL, 1900000000000 },
		{ "Mar  7 18:46:40.250000", INSTANT_WALL, 1899136000250 },
		{ "Dec 26 10:11:16", INSTANT_WALL, 1892970676000 },
		{ "@1900000000.125", INSTANT_WALL, 1900000000125 },
		{ "now", INSTANT_WALL, 1900000000000 },
		{ "today", INSTANT_WALL, 1899932400000 },
		{ "Yesterday 03:10", INSTANT_WALL, 1899857400000 },
		{ "8:40", INSTANT_TIME_OF_DAY, 31200000 },
		{ "12:30 AM", INSTANT_TIME_OF_DAY, 1800000 },
	};

	for (size_t at = 0; at < ARRAY_SIZE(good); at++) {
		const struct instant instant = parsed(good[at].text);

		ck_assert_msg(instant.kind == good[at].kind && instant.ns == MS(good[at].ms),
			      "'%s' gave kind %d and %ju ns", good[at].text, instant.kind,
			      (uintmax_t)instant.ns);
	}
}
END_TEST

START_TEST(unclear_spellings_are_refused)
{
	const char *const bad[] = { "",
				    "ago",
				    "-5m ago",
				    "@",
				    "@5m",
				    "2030-02-30",
				    "01/02/2030",
				    "2030-03-17T",
				    "25:00",
				    "Feb 30 08:40",
				    "Mar 17 2030 08:40 2031",
				    "2030-03-17 08:40 +02:00 x",
				    "yesterdays",
				    "08:40.5" };
	struct instant instant;

	for (size_t at = 0; at < ARRAY_SIZE(bad); at++)
		ck_assert_msg(parse_instant(bad[at], NOW_S * NS_PER_S, &instant) == -EINVAL,
			      "took '%s'", bad[at]);
	ck_assert_int_eq(parse_instant("08:40 AEST", 0, &instant), -ENOTUNIQ);
	ck_assert_int_eq(parse_instant("Sun Mar 17 18:46:40 NZDT 2030", 0, &instant), -ENOTUNIQ);
	ck_assert_int_eq(parse_instant("9999-01-01", 0, &instant), -ERANGE);
	ck_assert_int_eq(parse_instant("@1900000000000", 0, &instant), -ERANGE);
}
END_TEST

START_TEST(yesterday_can_be_in_another_month)
{
	struct instant instant;
	const uint64_t now_unix_ns = parsed("2030-04-01 00:30").ns;

	ck_assert_int_eq(parse_instant("yesterday 01:00", now_unix_ns, &instant), 0);
	ck_assert_uint_eq(instant.ns, parsed("2030-03-31T00:00Z").ns);
}
END_TEST

START_TEST(windows_are_placed_in_the_recording)
{
	/* The recording's start and end, the window as it is typed, and what that means. */
	const char *const cases[][6] = {
		{ "2030-01-05 08:38", "2030-01-05 08:43", "08:40", "08:53", "2030-01-05 08:40",
		  "2030-01-05 08:53" },
		{ "2030-01-05 08:38", "2030-01-05 08:43", "08:00", "08:40", "2030-01-05 08:00",
		  "2030-01-05 08:40" },
		{ "2030-01-01 00:00", "2030-01-05 08:43", "08:40", "08:53", "2030-01-05 08:40",
		  "2030-01-05 08:53" },
		{ "2030-01-01 00:00", "2030-01-05 08:43", "06:00", "22:00", "2030-01-05 06:00",
		  "2030-01-05 22:00" },
		{ "2030-01-01 00:00", "2030-01-05 08:43", "22:00", "06:00", "2030-01-04 22:00",
		  "2030-01-05 06:00" },
		{ "2030-01-01 00:00", "2030-01-05 23:55", "23:50", "00:10", "2030-01-05 23:50",
		  "2030-01-06 00:10" },
		{ "2030-01-01 00:00", "2030-01-05 09:00", "08:53", "08:40", "2030-01-05 08:53",
		  "2030-01-05 08:40" },
		{ "2030-01-01 00:00", "2030-01-05 08:43", "-5m", "08:53", "2030-01-05 08:38",
		  "2030-01-05 08:53" },
		{ "2030-01-05 00:10", "2030-01-05 00:40", "23:20Z", "18:30-05:00",
		  "2030-01-05 00:20", "2030-01-05 00:30" },
		{ "2030-03-30 12:00", "2030-03-31 09:00", "23:00", "04:00", "2030-03-30T22:00Z",
		  "2030-03-31T02:00Z" },
	};

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
		const char *const *texts = cases[at];
		const struct wall_span span = { parsed(texts[0]).ns, parsed(texts[1]).ns };
		struct instant since = parsed(texts[2]);
		struct instant until = parsed(texts[3]);

		instant_resolve_window(&since, &until, span);
		ck_assert(since.kind == INSTANT_WALL && until.kind == INSTANT_WALL);
		ck_assert_msg(since.ns == parsed(texts[4]).ns && until.ns == parsed(texts[5]).ns,
			      "%s to %s gave %s to %s", texts[2], texts[3],
			      format_wall_time(since.ns).text, format_wall_time(until.ns).text);
	}
}
END_TEST

TEST_SUITE(instant, spellings, unclear_spellings_are_refused, yesterday_can_be_in_another_month,
	   windows_are_placed_in_the_recording);
