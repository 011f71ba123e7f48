#include "base/measurement.h"

#include "base/macros.h"

const char *measurement_state_name(enum measurement_state state)
{
	static const char *const names[] = {
		[MEASUREMENT_AVAILABLE] = "available",
		[MEASUREMENT_STALE] = "stale",
		[MEASUREMENT_WARMING_UP] = "warming_up",
		[MEASUREMENT_PERMISSION_DENIED] = "permission_denied",
		[MEASUREMENT_UNSUPPORTED] = "unsupported",
		[MEASUREMENT_UNAVAILABLE] = "unavailable",
	};

	return names[state];
}

const char *measurement_quality(struct measurement measurement)
{
	if (!measurement_has_value(measurement))
		return measurement.reason ?: measurement_state_name(measurement.state);
	if (measurement.is_lower_bound)
		return "lower_bound";
	return measurement.is_estimate ? "estimate" : NULL;
}

void sum_merge(struct sum *sum, const struct sum *more)
{
	struct measurement *total = &sum->total;

	if (!sum->members || (!sum->contributors && more->contributors)) {
		*total = more->total;
	} else if (more->contributors) {
		total->is_lower_bound |=
			more->total.is_lower_bound || more->total.value > UINT64_MAX - total->value;
		total->value = saturating_add(total->value, more->total.value);
		total->is_estimate |= more->total.is_estimate;
		total->age_ns = MAX(total->age_ns, more->total.age_ns);
		/* One current member makes the sum current. Its age is its oldest member's. */
		if (more->total.state == MEASUREMENT_AVAILABLE)
			total->state = MEASUREMENT_AVAILABLE;
	}
	sum->members = saturating_add(sum->members, more->members);
	sum->contributors = saturating_add(sum->contributors, more->contributors);
	if (sum->contributors < sum->members)
		sum_mark_incomplete(sum);
}

void sum_mark_incomplete(struct sum *sum)
{
	sum->total.is_lower_bound = sum->contributors > 0;
}

struct measurement sum_measurement(const struct sum *sum)
{
	if (!sum->members)
		return (struct measurement){ .state = MEASUREMENT_UNAVAILABLE,
					     .reason = "no_members" };
	return sum->total;
}
