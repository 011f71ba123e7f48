#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/macros.h"

PRINTF_LIKE(1, 2) static struct label format_label(const char *format, ...)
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
	const struct label digits = format_label("%" PRIu64, count);
	struct label label = { { 0 } };
	char *at = label.text;

	for (size_t left = strlen(digits.text), digit = 0; left; digit++) {
		*at++ = digits.text[digit];
		if (--left && left % 3 == 0)
			*at++ = ',';
	}
	return label;
}

static struct label format_three_digits(double value, const char *unit)
{
	const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;

	return format_label("%.*f%s", decimals, value, unit);
}

struct label format_duration(uint64_t duration_ns)
{
	const uint64_t seconds = saturating_add(duration_ns, NS_PER_S / 2) / NS_PER_S;

	if (duration_ns < NS_PER_US)
		return format_label("%" PRIu64 "%s", duration_ns, duration_ns ? "ns" : "");
	if (duration_ns < 999500)
		return format_three_digits((double)duration_ns / 1e3, "us");
	if (duration_ns < 999500 * NS_PER_US)
		return format_three_digits((double)duration_ns / 1e6, "ms");
	if (seconds < 100)
		return format_three_digits((double)duration_ns / 1e9, "s");
	if (seconds < 3600)
		return format_label("%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
	if (seconds < UINT64_C(100) * 3600)
		return format_label("%" PRIu64 "h%02" PRIu64 "m", seconds / 3600,
				    seconds / 60 % 60);
	return format_label("%" PRIu64 "d%02" PRIu64 "h", seconds / 86400, seconds / 3600 % 24);
}

struct label format_size(uint64_t size_bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = (double)size_bytes / 1024;
	size_t unit = 0;

	if (size_bytes < 1000)
		return format_label("%" PRIu64 "%s", size_bytes, size_bytes ? "B" : "");
	for (; size >= 999.5; unit++)
		size /= 1024;
	return format_three_digits(size, units[unit]);
}

struct label format_value(uint64_t value, enum unit unit)
{
	switch (unit) {
	case UNIT_NS:
		return format_duration(value);
	case UNIT_BYTES:
		return format_size(value);
	case UNIT_BYTES_PER_S:
		return format_label("%s%s", format_size(value).text, value ? "/s" : "");
	case UNIT_MILLIPERCENT:
		return format_label("%.1f", (double)value / 1000);
	case UNIT_COUNT:
		break;
	}
	return format_count(value);
}

struct label format_share(uint64_t part, uint64_t whole)
{
	return whole ? format_label("%.1f%%", 100.0 * (double)part / (double)whole) :
		       format_label("-");
}

static struct label format_local(uint64_t unix_ns, bool is_zone)
{
	const time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct label label = { "?" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		(void)strftime(label.text, sizeof(label.text), is_zone ? "%Z" : "%Y-%m-%d %H:%M:%S",
			       &local);
	return label;
}

struct label format_wall_time(uint64_t unix_ns)
{
	return format_local(unix_ns, false);
}

struct label format_zone(uint64_t unix_ns)
{
	return format_local(unix_ns, true);
}

struct label format_rfc3339(uint64_t unix_ns)
{
	const time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct label label = { "" };
	struct tm utc;
	const size_t length = gmtime_r(&seconds, &utc) ? strftime(label.text, sizeof(label.text),
								  "%Y-%m-%dT%H:%M:%S", &utc) :
							 0;

	(void)snprintf(label.text + length, sizeof(label.text) - length, ".%09uZ",
		       (uint32_t)(unix_ns % NS_PER_S));
	return label;
}

const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

int parse_count(const char *text, uint64_t *ret_count)
{
	text = skip_spaces(text);
	if (!*text || *skip_spaces(text + strspn(text, "0123456789")))
		return -EINVAL;
	errno = 0;
	*ret_count = strtoull(text, NULL, 10);
	return -errno;
}

struct unit_spellings {
	const char *names; /* The names are separated by spaces. */
	uint64_t value;
};

/* Moves past the next word and the spaces around it. Returns the unit's value, or 0 if unknown. */
static uint64_t consume_unit(const char **text, const struct unit_spellings *units, size_t count)
{
	const char *word = skip_spaces(*text);
	const size_t length = strcspn(word, "0123456789. \t\r\n");

	*text = skip_spaces(word + length);
	for (size_t at = 0; at < count; at++) {
		struct bytes rest = bytes_of(units[at].names);

		for (struct bytes name; bytes_split(&rest, ' ', &name);)
			if (name.length == length && !strncasecmp(name.data, word, length))
				return units[at].value;
	}
	return 0;
}

/*
 * Parses a decimal number and its unit, such as "1.5 s", and adds its value to `*total`. A number
 * that ends the text has `default_unit`, unless that is 0. The digits are kept as integers, because
 * strtod() would round them.
 */
static int consume_term(const char **text, const struct unit_spellings *units, size_t count,
			uint64_t default_unit, uint64_t *total)
{
	const size_t whole_digits = strspn(*text, "0123456789");
	uint64_t fraction = 0;
	uint64_t denominator = 1;

	errno = 0;
	uint64_t value = whole_digits ? strtoull(*text, NULL, 10) : 0;

	if (errno)
		return -ERANGE;
	*text += whole_digits;
	if (**text == '.') {
		for (++*text; isdigit((unsigned char)**text); ++*text) {
			if (denominator > UINT64_MAX / 100)
				continue;
			fraction = fraction * 10 + (uint64_t)(**text - '0');
			denominator *= 10;
		}
	}
	*text = skip_spaces(*text);
	const uint64_t unit = **text ? consume_unit(text, units, count) : default_unit;

	if (!unit || (!whole_digits && denominator == 1))
		return -EINVAL;
	if (__builtin_mul_overflow(value, unit, &value) ||
	    __builtin_add_overflow(value, scale(fraction, unit, denominator), &value) ||
	    __builtin_add_overflow(*total, value, total))
		return -ERANGE;
	return 0;
}

/* Several terms add up, so that a user can paste the "1m30s" that a report printed. */
int parse_duration(const char *text, uint64_t *ret_duration_ns)
{
	static const struct unit_spellings units[] = {
		{ "ns nsec nanosecond nanoseconds", 1 },
		{ "us \u00b5s \u03bcs usec microsecond microseconds", NS_PER_US },
		{ "ms msec millisecond milliseconds", NS_PER_MS },
		{ "s sec secs second seconds", NS_PER_S },
		{ "m min mins minute minutes", 60 * NS_PER_S },
		{ "h hr hrs hour hours", 3600 * NS_PER_S },
		{ "d day days", 86400 * NS_PER_S },
		{ "w week weeks", 604800 * NS_PER_S },
	};
	uint64_t total_ns = 0;

	text = skip_spaces(text);
	int result = consume_term(&text, units, ARRAY_SIZE(units), NS_PER_S, &total_ns);

	while (result == 0 && *text)
		result = consume_term(&text, units, ARRAY_SIZE(units), 0, &total_ns);
	if (result == 0)
		*ret_duration_ns = total_ns;
	return result;
}

int parse_size(const char *text, uint64_t *ret_size_bytes)
{
	static const struct unit_spellings units[] = {
		{ "b byte bytes", 1 },
		{ "k kb ki kib", UINT64_C(1) << 10 },
		{ "m mb mi mib", UINT64_C(1) << 20 },
		{ "g gb gi gib", UINT64_C(1) << 30 },
		{ "t tb ti tib", UINT64_C(1) << 40 },
	};
	uint64_t size_bytes = 0;

	text = skip_spaces(text);
	const int result = consume_term(&text, units, ARRAY_SIZE(units), 1, &size_bytes);

	if (result < 0)
		return result;
	if (*text)
		return -EINVAL;
	*ret_size_bytes = size_bytes;
	return 0;
}
