/* Parses points in time as people write them. `struct instant` itself is in base/units.h. */
#pragma once

#include "base/units.h"

/* An interval of wall-clock time, such as the one that a recording covers. */
struct wall_span {
	uint64_t first_unix_ns;
	uint64_t last_unix_ns;
};

/*
 * Parses a duration, a duration with a minus or "ago", a date and time, a time of day, or @SECONDS.
 * Words such as "yesterday" count from `now_unix_ns`. Returns 0, -EINVAL, -ERANGE, or -ENOTUNIQ for
 * the name of a time zone that is neither UTC nor the local one.
 */
int parse_instant(const char *text, uint64_t now_unix_ns, struct instant *ret_instant);

/* Returns whether the instant depends on when the recording was made, as "-5m" and "03:12" do. */
bool instant_needs_span(struct instant instant);

/*
 * Turns such an instant into a wall-clock time, and returns any other unchanged. A time of day
 * becomes its latest occurrence in the span or, if there is none, the one nearest to the span.
 */
struct instant instant_resolve(struct instant instant, struct wall_span span);

/* Does the same for both ends of a window, keeping two times of day in the same day or night. */
void instant_resolve_window(struct instant *since, struct instant *until, struct wall_span span);
