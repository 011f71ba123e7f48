#include "base/instant.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

enum {
	TEXT_LIMIT_BYTES = 256,
	SECONDS_PER_DAY = 86400,
};

/* The fields of a date and time, as they were written. */
struct written_time {
	struct tm fields;
	uint64_t fraction_ns;
	bool has_zone; /* If so, `fields.tm_gmtoff` is its offset. Otherwise the time is local. */
	bool needs_year;
	bool has_local_zone_name; /* If so, `fields.tm_isdst` says which of the two it is. */
	bool has_unknown_zone_name;
};

/* If the text begins with this strptime() format, stores its fields and moves past it. */
static bool consume_format(const char **text, const char *format, struct tm *fields)
{
	struct tm parsed = *fields;
	const char *rest = strptime(*text, format, &parsed);

	if (!rest)
		return false;
	*text = rest;
	*fields = parsed;
	return true;
}

/* A year must have four digits, or the hour in "Dec 26 10:11" would be read as one. */
static bool consume_year(const char **text, struct tm *fields)
{
	const char *digits = *text + strspn(*text, ", ");

	if (strspn(digits, "0123456789") != 4)
		return false;
	*text = digits;
	return consume_format(text, "%Y", fields);
}

/* Parses a date and moves past it. `time` must hold today's date, to fill in what is left out. */
static bool consume_date(const char **text, struct written_time *time)
{
	static const char *const with_year[] = { "%Y-%m-%d", "%Y/%m/%d", "%a %Y-%m-%d" };
	static const char *const without_year[] = { "%d %b", "%a %d %b", "%a, %d %b", "%b %d",
						    "%a %b %d" };
	static const char *const days[] = { "YESTERDAY", "TODAY", "TOMORROW" };
	struct tm *fields = &time->fields;
	const int this_month = fields->tm_mon;

	for (size_t at = 0; at < ARRAY_SIZE(with_year); at++)
		if (consume_format(text, with_year[at], fields))
			return true;
	for (size_t at = 0; at < ARRAY_SIZE(without_year); at++) {
		if (!consume_format(text, without_year[at], fields))
			continue;
		/* Unless a year follows, a month that is still to come means last year's. */
		if (fields->tm_mon > this_month)
			fields->tm_year--;
		time->needs_year = !consume_year(text, fields);
		return true;
	}
	for (size_t at = 0; at < ARRAY_SIZE(days); at++) {
		if (!consume_format(text, days[at], fields))
			continue;
		fields->tm_mday += (int)at - 1;
		/* This carries the day into the next or the previous month where necessary. */
		(void)timegm(fields);
		return true;
	}
	return false;
}

/* strptime() has no format for the fraction of a second. */
static uint64_t consume_fraction_ns(const char **text)
{
	uint64_t fraction_ns = 0;
	uint64_t digit_ns = NS_PER_S;

	if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
		digit_ns /= 10;
		fraction_ns += digit_ns * (uint64_t)(**text - '0');
	}
	return fraction_ns;
}

static bool consume_time_of_day(const char **text, struct written_time *time)
{
	struct tm *fields = &time->fields;

	if (consume_format(text, " %I:%M:%S %p", fields) ||
	    consume_format(text, " %I:%M %p", fields) || consume_format(text, " %I %p", fields))
		return true;
	if (!consume_format(text, " %H:%M:%S", fields))
		return consume_format(text, " %H:%M", fields);
	time->fraction_ns = consume_fraction_ns(text);
	return true;
}

/*
 * Accepts an offset, UTC, GMT, or one of the local zone's two names. Other names are ambiguous (IST
 * is used in India, Ireland and Israel), and the %Z of strptime() would only skip them.
 */
static void consume_zone(const char **text, struct written_time *time)
{
	struct tm *fields = &time->fields;
	const char *name = skip_spaces(*text);
	const size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	fields->tm_gmtoff = 0;
	time->has_zone = consume_format(text, " UTC", fields) ||
			 consume_format(text, " GMT", fields) ||
			 consume_format(text, " %z", fields);
	if (time->has_zone || length < strlen("UTC"))
		return;
	*text = name + length;
	tzset();
	for (int is_dst = 0; is_dst < 2; is_dst++) {
		if (strlen(tzname[is_dst]) == length &&
		    !strncasecmp(tzname[is_dst], name, length)) {
			fields->tm_isdst = is_dst;
			time->has_local_zone_name = true;
			return;
		}
	}
	time->has_unknown_zone_name = true;
}

/* Turns the local zone's name into its offset, which tells apart the two 02:30s of an autumn. */
static void resolve_local_zone(struct written_time *time)
{
	struct tm as_utc = time->fields;
	struct tm as_local = time->fields;

	time->fields.tm_gmtoff = timegm(&as_utc) - mktime(&as_local);
	time->has_zone = true;
}

/* Rejects dates such as February 30, which strptime() accepts. */
static bool is_real_date(struct tm date)
{
	const int day = date.tm_mday;

	date.tm_hour = date.tm_min = date.tm_sec = 0;
	return timegm(&date) != -1 && date.tm_mday == day;
}

static int to_unix_ns(struct written_time time, uint64_t *ret_unix_ns)
{
	const long utc_offset_s = time.fields.tm_gmtoff;

	time.fields.tm_isdst = -1;
	const time_t seconds =
		time.has_zone ? timegm(&time.fields) - utc_offset_s : mktime(&time.fields);

	if (seconds < 0 || (uint64_t)seconds >= UINT64_MAX / NS_PER_S)
		return -ERANGE;
	*ret_unix_ns = (uint64_t)seconds * NS_PER_S + time.fraction_ns;
	return 0;
}

static int parse_calendar_time(const char *text, uint64_t now_unix_ns, struct instant *ret_instant)
{
	struct written_time time = { 0 };
	struct tm *fields = &time.fields;
	const time_t now = (time_t)(now_unix_ns / NS_PER_S);

	(void)localtime_r(&now, fields);
	fields->tm_hour = fields->tm_min = fields->tm_sec = 0;
	const bool has_date = consume_date(&text, &time);
	const bool has_separator = has_date && consume_format(&text, "T", fields);
	const bool has_clock = consume_time_of_day(&text, &time);

	if (!has_clock && (!has_date || has_separator))
		return -EINVAL;
	if (has_clock)
		consume_zone(&text, &time);
	/* date(1) prints the year last. */
	if (time.needs_year)
		consume_year(&text, fields);
	if (*text || !is_real_date(*fields))
		return -EINVAL;
	if (time.has_unknown_zone_name)
		return -ENOTUNIQ;
	if (time.has_local_zone_name)
		resolve_local_zone(&time);
	if (has_date) {
		*ret_instant = (struct instant){ .kind = INSTANT_WALL };
		return to_unix_ns(time, &ret_instant->ns);
	}
	const int seconds = (fields->tm_hour * 60 + fields->tm_min) * 60 + fields->tm_sec;

	*ret_instant = (struct instant){ .kind = INSTANT_TIME_OF_DAY,
					 .ns = (uint64_t)seconds * NS_PER_S + time.fraction_ns,
					 .has_zone = time.has_zone,
					 .utc_offset_s = (int32_t)fields->tm_gmtoff };
	return 0;
}

/* Does the work of parse_instant() on a copy that is in upper case and has been trimmed. */
static int parse_upper_case(char *text, uint64_t now_unix_ns, struct instant *instant)
{
	char *ago = strstr(text, "AGO");

	if (!strcmp(text, "NOW")) {
		*instant = (struct instant){ INSTANT_WALL, now_unix_ns };
		return 0;
	}
	if (*text == '@') {
		instant->kind = INSTANT_WALL;
		if (text[1 + strspn(text + 1, "0123456789.")])
			return -EINVAL;
		return parse_duration(text + 1, &instant->ns);
	}
	if (*text == '-') {
		instant->kind = INSTANT_BEFORE_END;
		return parse_duration(text + 1, &instant->ns);
	}
	if (ago && !strcmp(ago, "AGO")) {
		*ago = '\0';
		instant->kind = INSTANT_BEFORE_END;
		return parse_duration(text, &instant->ns);
	}
	instant->kind = INSTANT_OFFSET;
	const int result = parse_duration(text + (*text == '+'), &instant->ns);

	return result == -EINVAL ? parse_calendar_time(text, now_unix_ns, instant) : result;
}

int parse_instant(const char *text, uint64_t now_unix_ns, struct instant *ret_instant)
{
	char upper_case[TEXT_LIMIT_BYTES] = "";
	struct instant instant = { 0 };

	text = skip_spaces(text);
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (length >= sizeof(upper_case))
		return -EINVAL;
	for (size_t at = 0; at < length; at++)
		upper_case[at] = (char)toupper((unsigned char)text[at]);
	const int result = parse_upper_case(upper_case, now_unix_ns, &instant);

	if (result == 0)
		*ret_instant = instant;
	return result;
}

bool instant_needs_span(struct instant instant)
{
	return instant.kind == INSTANT_BEFORE_END || instant.kind == INSTANT_TIME_OF_DAY;
}

/*
 * Returns when the clock shows that time of day, `days` days after the day of `unix_ns`. It goes
 * through the calendar because a day on which the clocks change does not have 24 hours.
 */
static uint64_t occurrence_unix_ns(struct instant clock, uint64_t unix_ns, int days)
{
	const time_t seconds = (time_t)(unix_ns / NS_PER_S) + clock.utc_offset_s;
	const int clock_s = (int)(clock.ns / NS_PER_S);
	struct written_time time = { .fraction_ns = clock.ns % NS_PER_S,
				     .has_zone = clock.has_zone };

	(void)(clock.has_zone ? gmtime_r(&seconds, &time.fields) :
				localtime_r(&seconds, &time.fields));
	time.fields.tm_mday += days;
	time.fields.tm_hour = clock_s / 3600;
	time.fields.tm_min = clock_s / 60 % 60;
	time.fields.tm_sec = clock_s % 60;
	time.fields.tm_gmtoff = clock.utc_offset_s;
	if (to_unix_ns(time, &unix_ns) < 0)
		return seconds < 2 * (time_t)SECONDS_PER_DAY ? 0 : UINT64_MAX;
	return unix_ns;
}

static uint64_t occurrence_after(struct instant clock, uint64_t unix_ns)
{
	const uint64_t same_day_ns = occurrence_unix_ns(clock, unix_ns, 0);

	return same_day_ns > unix_ns ? same_day_ns : occurrence_unix_ns(clock, unix_ns, 1);
}

static uint64_t occurrence_at_or_before(struct instant clock, uint64_t unix_ns)
{
	const uint64_t same_day_ns = occurrence_unix_ns(clock, unix_ns, 0);

	return same_day_ns <= unix_ns ? same_day_ns : occurrence_unix_ns(clock, unix_ns, -1);
}

struct instant instant_resolve(struct instant instant, struct wall_span span)
{
	if (instant.kind == INSTANT_BEFORE_END)
		return (struct instant){ INSTANT_WALL,
					 saturating_sub(span.last_unix_ns, instant.ns) };
	if (instant.kind != INSTANT_TIME_OF_DAY)
		return instant;
	const uint64_t latest_ns = occurrence_at_or_before(instant, span.last_unix_ns);
	const uint64_t next_ns = occurrence_after(instant, span.last_unix_ns);
	const bool is_next_nearer = saturating_sub(next_ns, span.last_unix_ns) <
				    saturating_sub(span.first_unix_ns, latest_ns);

	return (struct instant){ INSTANT_WALL, is_next_nearer ? next_ns : latest_ns };
}

void instant_resolve_window(struct instant *since, struct instant *until, struct wall_span span)
{
	const struct instant written_since = *since;
	const struct instant written_until = *until;

	*since = instant_resolve(written_since, span);
	*until = instant_resolve(written_until, span);
	if (written_until.kind != INSTANT_TIME_OF_DAY || since->kind != INSTANT_WALL ||
	    until->ns > since->ns)
		return;
	/*
	 * The window ends after the span does, as with 08:40 to 08:53 at 08:43, or with 23:50 to
	 * 00:10 at 23:55. A pair such as 08:53 to 08:40 is more likely a mistake than a window of
	 * nearly a day, so it is left in the wrong order for the caller to refuse.
	 */
	const uint64_t next_ns = occurrence_after(written_until, since->ns);
	const bool is_later_that_day = occurrence_unix_ns(written_until, since->ns, 0) == next_ns;

	if (is_later_that_day || next_ns - since->ns <= SECONDS_PER_DAY / 2 * NS_PER_S)
		until->ns = next_ns;
}
