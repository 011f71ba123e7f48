#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

PRINTF_LIKE(1, 2) static struct label label_of(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

struct label format_count(uint64_t count)
{
	const struct label digits = label_of("%" PRIu64, count);
	struct label label = { { 0 } };
	char *at = label.text;

	for (size_t left = strlen(digits.text), digit = 0; left; digit++) {
		*at++ = digits.text[digit];
		if (--left && left % 3 == 0)
			*at++ = ',';
	}
	return label;
}

static struct label three_digits(double value, const char *unit)
{
	const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;

	return label_of("%.*f%s", decimals, value, unit);
}

struct label format_duration(uint64_t duration_ns)
{
	const uint64_t seconds = saturating_add(duration_ns, NS_PER_S / 2) / NS_PER_S;

	if (duration_ns < NS_PER_US)
		return label_of("%" PRIu64 "%s", duration_ns, duration_ns ? "ns" : "");
	if (duration_ns < 999500)
		return three_digits((double)duration_ns / 1e3, "us");
	if (duration_ns < 999500 * NS_PER_US)
		return three_digits((double)duration_ns / 1e6, "ms");
	if (seconds < 100)
		return three_digits((double)duration_ns / 1e9, "s");
	if (seconds < 3600)
		return label_of("%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
	if (seconds < UINT64_C(100) * 3600)
		return label_of("%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
	return label_of("%" PRIu64 "d%02" PRIu64 "h", seconds / 86400, seconds / 3600 % 24);
}

struct label format_size(uint64_t size_bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = (double)size_bytes / 1024;
	size_t unit = 0;

	if (size_bytes < 1000)
		return label_of("%" PRIu64 "%s", size_bytes, size_bytes ? "B" : "");
	for (; size >= 999.5; unit++)
		size /= 1024;
	return three_digits(size, units[unit]);
}

struct label format_value(uint64_t value, enum unit unit)
{
	switch (unit) {
	case UNIT_NS:
		return format_duration(value);
	case UNIT_BYTES:
		return format_size(value);
	case UNIT_BYTES_PER_S:
		return label_of("%s%s", format_size(value).text, value ? "/s" : "");
	case UNIT_MILLIPERCENT:
		return label_of("%.1f", (double)value / 1000);
	case UNIT_COUNT:
		break;
	}
	return format_count(value);
}

struct label format_share(uint64_t part, uint64_t whole)
{
	return whole ? label_of("%.1f%%", 100.0 * (double)part / (double)whole) : label_of("-");
}

struct label format_wall_time(uint64_t unix_ns)
{
	const time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct label label = { "?" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		(void)strftime(label.text, sizeof(label.text), "%Y-%m-%d %H:%M:%S", &local);
	return label;
}

static int take_digits(const char **text, uint64_t *ret_value)
{
	uint64_t value = 0;

	for (; isdigit((unsigned char)**text); ++*text)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, (uint64_t)(**text - '0'), &value))
			return -ERANGE;
	*ret_value = value;
	return 0;
}

int parse_count(const char *text, uint64_t *ret_count)
{
	if (!*text || text[strspn(text, "0123456789")])
		return -EINVAL;
	return take_digits(&text, ret_count);
}

/* Decimal digits are kept exactly, which strtod would not do. */
struct decimal {
	uint64_t whole;
	uint64_t fraction;
	uint64_t denominator;
};

static int take_decimal(const char **text, struct decimal *ret_number)
{
	const char *start = *text;
	struct decimal number = { .denominator = 1 };

	if (take_digits(text, &number.whole) < 0)
		return -ERANGE;
	const bool has_whole = *text != start;

	if (**text == '.') {
		for (++*text; isdigit((unsigned char)**text); ++*text) {
			if (number.denominator > UINT64_MAX / 100)
				continue;
			number.fraction = number.fraction * 10 + (uint64_t)(**text - '0');
			number.denominator *= 10;
		}
	}
	*ret_number = number;
	return has_whole || number.denominator > 1 ? 0 : -EINVAL;
}

static int add_multiple(struct decimal number, uint64_t unit, uint64_t *total)
{
	uint64_t value;

	if (__builtin_mul_overflow(number.whole, unit, &value) ||
	    __builtin_add_overflow(value, scale(number.fraction, unit, number.denominator),
				   &value) ||
	    __builtin_add_overflow(*total, value, total))
		return -ERANGE;
	return 0;
}

static uint64_t take_time_unit_ns(const char **text)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
	};

	for (size_t at = 0; at < ARRAY_SIZE(units); at++) {
		if (!strncmp(*text, units[at].name, strlen(units[at].name))) {
			*text += strlen(units[at].name);
			return units[at].ns;
		}
	}
	return 0;
}

/* Terms add up, so that the "1m30s" of a report can be given back. */
int parse_duration(const char *text, uint64_t *ret_duration_ns)
{
	uint64_t total_ns = 0;

	for (bool is_first = true; is_first || *text; is_first = false) {
		struct decimal number;
		int result = take_decimal(&text, &number);

		if (result < 0)
			return result;
		const uint64_t unit_ns = is_first && !*text ? NS_PER_S : take_time_unit_ns(&text);

		result = unit_ns ? add_multiple(number, unit_ns, &total_ns) : -EINVAL;
		if (result < 0)
			return result;
	}
	*ret_duration_ns = total_ns;
	return 0;
}

int parse_size(const char *text, uint64_t *ret_size_bytes)
{
	static const char prefixes[] = "kmgt";
	struct decimal number;
	uint64_t size_bytes = 0;
	int result = take_decimal(&text, &number);

	if (result < 0)
		return result;
	const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;

	if (prefix)
		text++;
	if (*text && strcasecmp(text, "b") != 0 && (!prefix || strcasecmp(text, "ib") != 0))
		return -EINVAL;
	result = add_multiple(number, prefix ? UINT64_C(1024) << (10 * (prefix - prefixes)) : 1,
			      &size_bytes);
	if (result == 0)
		*ret_size_bytes = size_bytes;
	return result;
}

static int local_time_ns(struct tm local, const char *fraction, uint64_t *ret_unix_ns)
{
	struct decimal part = { .denominator = 1 };
	uint64_t unix_ns = 0;

	if (*fraction && (*fraction != '.' || take_decimal(&fraction, &part) < 0 || *fraction))
		return -EINVAL;
	local.tm_isdst = -1;
	const time_t seconds = mktime(&local);

	part.whole = (uint64_t)seconds;
	if (seconds < 0 || add_multiple(part, NS_PER_S, &unix_ns) < 0)
		return -ERANGE;
	*ret_unix_ns = unix_ns;
	return 0;
}

static bool is_real_date(struct tm date)
{
	const int day = date.tm_mday;

	date.tm_hour = 12;
	return timegm(&date) != -1 && date.tm_mday == day;
}

static int parse_wall_time(const char *text, const char *format, uint64_t now_unix_ns,
			   uint64_t *ret_unix_ns)
{
	const time_t now = (time_t)(now_unix_ns / NS_PER_S);
	struct tm local = { 0 };

	(void)localtime_r(&now, &local);
	local.tm_hour = local.tm_min = local.tm_sec = 0;
	const char *rest = strptime(text, format, &local);

	if (!rest || (*rest && !strstr(format, "%S")) || !is_real_date(local))
		return -EINVAL;
	const int result = local_time_ns(local, rest, ret_unix_ns);

	if (result < 0 || strstr(format, "%d") || *ret_unix_ns <= now_unix_ns)
		return result;
	local.tm_mday--;
	return local_time_ns(local, rest, ret_unix_ns);
}

int parse_instant(const char *text, uint64_t now_unix_ns, struct instant *ret_instant)
{
	static const char *const formats[] = {
		"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
		"%Y-%m-%d",	     "%H:%M:%S",	  "%H:%M",
	};
	struct instant instant = { .kind = INSTANT_OFFSET };
	int result = parse_duration(text, &instant.ns);

	for (size_t at = 0; result == -EINVAL && at < ARRAY_SIZE(formats); at++) {
		instant.kind = INSTANT_WALL;
		result = parse_wall_time(text, formats[at], now_unix_ns, &instant.ns);
	}
	if (result == 0)
		*ret_instant = instant;
	return result;
}
