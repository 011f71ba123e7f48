/*
 * A measurement is a number together with its quality: it may be missing, old, estimated or only a
 * lower bound. A sum of measurements also counts how many of them had a number.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum measurement_state {
	MEASUREMENT_AVAILABLE,
	MEASUREMENT_STALE,	/* It has a number, which is `age_ns` old. */
	MEASUREMENT_WARMING_UP, /* It is a rate, and there is only one sample so far. */
	MEASUREMENT_PERMISSION_DENIED,
	MEASUREMENT_UNSUPPORTED,
	MEASUREMENT_UNAVAILABLE, /* `reason` says why. */
};

struct measurement {
	uint64_t value;
	enum measurement_state state;
	bool is_lower_bound;
	bool is_estimate;
	uint64_t age_ns;
	const char *reason;
};

/* A zeroed sum is empty. `total.is_lower_bound` is what the outputs call "partial". */
struct sum {
	struct measurement total;
	uint64_t contributors;
	uint64_t members;
};

static inline struct measurement measurement_of(uint64_t value)
{
	return (struct measurement){ .value = value };
}

static inline bool measurement_has_value(struct measurement measurement)
{
	return measurement.state <= MEASUREMENT_STALE;
}

const char *measurement_state_name(enum measurement_state state);

/* Returns "lower_bound", "estimate", the reason that it is missing, or NULL if it is exact. */
const char *measurement_quality(struct measurement measurement);

void sum_merge(struct sum *sum, const struct sum *more);

/* Adds one member. The first two branches are fast paths for what sum_merge() would do. */
static inline void sum_add(struct sum *sum, struct measurement measurement)
{
	const bool is_plain = measurement.state == MEASUREMENT_AVAILABLE &&
			      !measurement.is_lower_bound && !measurement.is_estimate &&
			      !measurement.age_ns;

	if (is_plain && sum->contributors && sum->total.state == MEASUREMENT_AVAILABLE &&
	    measurement.value <= UINT64_MAX - sum->total.value && sum->members < UINT64_MAX) {
		sum->total.value += measurement.value;
		sum->contributors++;
		sum->members++;
	} else if (!measurement_has_value(measurement) && sum->members && !sum->contributors) {
		sum->members += sum->members < UINT64_MAX;
	} else {
		sum_merge(sum, &(struct sum){ measurement, measurement_has_value(measurement), 1 });
	}
}

/* Records that the sum misses an unknown amount. */
void sum_mark_incomplete(struct sum *sum);

/* Returns the total. That of a sum with no members is unavailable, not zero. */
struct measurement sum_measurement(const struct sum *sum);
