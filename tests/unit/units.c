#include "base/units.h"

#include "event_builder.h"

struct spelling {
	const char *text;
	uint64_t value;
};

START_TEST(durations)
{
	const struct spelling good[] = {
		{ "250ms", MS(250) },
		{ "1.5s", MS(1500) },
		{ "5m", MS(300000) },
		{ "2h", MS(7200000) },
		{ "7d", MS(604800000) },
		{ "3", MS(3000) },
		{ ".001", MS(1) },
		{ "1m30s", MS(90000) },
		{ "1.000000001s", 1000000001 },
		{ "5 min", MS(300000) },
		{ "1H", MS(3600000) },
		{ " 2 Hours\r\n", MS(7200000) },
		{ "1 h 30 min", MS(5400000) },
		{ "250 MS", MS(250) },
		{ "1w", MS(604800000) },
		{ "7\u00b5s", 7000 },
		{ "3 ", MS(3000) },
	};
	const char *const bad[] = { "",	       "s",	 ".",	"-1s",	"1x",  "1 2", " ",
				    "1 month", "5 m in", "1e3", "1m30", "nan", "1,5s" };
	uint64_t value;

	for (size_t at = 0; at < ARRAY_SIZE(good); at++) {
		ck_assert_int_eq(parse_duration(good[at].text, &value), 0);
		ck_assert_uint_eq(value, good[at].value);
	}
	for (size_t at = 0; at < ARRAY_SIZE(bad); at++)
		ck_assert_msg(parse_duration(bad[at], &value) == -EINVAL, "took '%s'", bad[at]);
	ck_assert_int_eq(parse_duration("999999999999d", &value), -ERANGE);
}
END_TEST

START_TEST(sizes)
{
	const struct spelling good[] = {
		{ "64K", 65536 },      { "64kib", 65536 },    { "8MB", MIB(8) },
		{ "1g", MIB(1024) },   { "1.5M", 1572864 },   { "512B", 512 },
		{ "2 GB", MIB(2048) }, { "512Mi", MIB(512) }, { " 9 bytes ", 9 },
	};
	const char *const bad[] = { "", "K", "1iB", "1KK", "-1", "1 2", "1G 1M", "1,5G" };
	uint64_t value;

	for (size_t at = 0; at < ARRAY_SIZE(good); at++) {
		ck_assert_int_eq(parse_size(good[at].text, &value), 0);
		ck_assert_uint_eq(value, good[at].value);
	}
	for (size_t at = 0; at < ARRAY_SIZE(bad); at++)
		ck_assert_msg(parse_size(bad[at], &value) == -EINVAL, "took '%s'", bad[at]);
	ck_assert_int_eq(parse_size("99999999999T", &value), -ERANGE);
}
END_TEST

START_TEST(rounding_carries_into_the_next_unit)
{
	const struct spelling times[] = { { "0", 0 },
					  { "999ns", 999 },
					  { "1.00ms", 999600 },
					  { "10.0s", MS(9996) },
					  { "1m40s", MS(99600) },
					  { "1h00m", MS(3599600) } };

	for (size_t at = 0; at < ARRAY_SIZE(times); at++) {
		const struct label label = format_duration(times[at].value);

		ck_assert_str_eq(label.text, times[at].text);
	}
	ck_assert(!strcmp(format_size(1048575).text, "1.00MiB"));
	ck_assert(!strcmp(format_size(UINT64_MAX).text, "16.0EiB"));
	ck_assert(!strcmp(format_count(1234567).text, "1,234,567"));
}
END_TEST

TEST_SUITE(units, durations, sizes, rounding_carries_into_the_next_unit);
