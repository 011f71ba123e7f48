/* Formats and parses counts, durations and sizes as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_BYTES_PER_S,
	UNIT_MILLIPERCENT, /* 100,000 means 100%. */
};

/* A label is returned by value, so that `format_size(...).text` can be an argument of printf. */
struct label {
	char text[48];
};

struct label format_count(uint64_t count);
struct label format_duration(uint64_t duration_ns);
struct label format_size(uint64_t size_bytes);
struct label format_value(uint64_t value, enum unit unit);
/* Returns a text such as "12.5%", or "-" if `whole` is 0. */
struct label format_share(uint64_t part, uint64_t whole);
/* Returns the local date and time, to the second. */
struct label format_wall_time(uint64_t unix_ns);
struct label format_zone(uint64_t unix_ns);
/* Returns a text such as "2030-01-31T03:12:00.000000000Z", which sorts by time. */
struct label format_rfc3339(uint64_t unix_ns);

/* A point in a capture. base/instant.h parses one, and finds it in a recording. */
struct instant {
	enum {
		INSTANT_NONE,
		INSTANT_OFFSET,	     /* `ns` after the capture's start */
		INSTANT_WALL,	     /* `ns` after the Unix epoch */
		INSTANT_BEFORE_END,  /* `ns` before the recording's end */
		INSTANT_TIME_OF_DAY, /* `ns` after midnight, on a day to be chosen */
	} kind;
	uint64_t ns;
	bool has_zone; /* A time of day is local unless this is set. */
	int32_t utc_offset_s;
};

const char *skip_spaces(const char *text);

/* Each returns 0, -EINVAL or -ERANGE. Units can be in either case, and can follow a space. */
int parse_count(const char *text, uint64_t *ret_count);
int parse_duration(const char *text, uint64_t *ret_duration_ns);
int parse_size(const char *text, uint64_t *ret_size_bytes);
