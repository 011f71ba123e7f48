/* Numbers as people write and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_BYTES_PER_S,
	UNIT_MILLIPERCENT, /* 100,000 is one whole */
};

/* Returned by value, so that `format_x(...).text` can be an argument of printf. */
struct label {
	char text[48];
};

struct label format_count(uint64_t count);
struct label format_duration(uint64_t duration_ns);
struct label format_size(uint64_t size_bytes);
struct label format_value(uint64_t value, enum unit unit);
/* "12.5%", or "-" for a share of nothing. */
struct label format_share(uint64_t part, uint64_t whole);
/* Local date and time, to the second. */
struct label format_wall_time(uint64_t unix_ns);

/* A point in a capture: so long after its start, or a wall-clock time. */
struct instant {
	enum {
		INSTANT_NONE,
		INSTANT_OFFSET,
		INSTANT_WALL
	} kind;
	uint64_t ns;
};

/* Each returns 0, -EINVAL or -ERANGE. */
int parse_count(const char *text, uint64_t *ret_count);
int parse_duration(const char *text, uint64_t *ret_duration_ns);
int parse_size(const char *text, uint64_t *ret_size_bytes);
/* A duration, a local date and time, or a time of day, meaning its latest occurrence. */
int parse_instant(const char *text, uint64_t now_unix_ns, struct instant *ret_instant);
