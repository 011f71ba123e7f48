#include "base/figure.h"

#include "base/macros.h"

const char *figure_state_name(enum figure_state state)
{
	static const char *const names[] = {
		[FIGURE_AVAILABLE] = "available",
		[FIGURE_STALE] = "stale",
		[FIGURE_WARMING_UP] = "warming_up",
		[FIGURE_PERMISSION_DENIED] = "permission_denied",
		[FIGURE_UNSUPPORTED] = "unsupported",
		[FIGURE_UNAVAILABLE] = "unavailable",
	};

	return names[state];
}

const char *figure_flaw(struct figure figure)
{
	if (!figure_has_value(figure))
		return figure.reason ?: figure_state_name(figure.state);
	if (figure.is_lower_bound)
		return "lower_bound";
	return figure.is_estimate ? "estimate" : NULL;
}

void sum_merge(struct sum *sum, const struct sum *more)
{
	struct figure *total = &sum->total;

	if (!sum->members || (!sum->contributors && more->contributors)) {
		*total = more->total;
	} else if (more->contributors) {
		total->is_lower_bound |=
			more->total.is_lower_bound || more->total.value > UINT64_MAX - total->value;
		total->value = saturating_add(total->value, more->total.value);
		total->is_estimate |= more->total.is_estimate;
		total->age_ns = MAX(total->age_ns, more->total.age_ns);
		/* One fresh member makes the sum a present figure, with its oldest part's age. */
		if (more->total.state == FIGURE_AVAILABLE)
			total->state = FIGURE_AVAILABLE;
	}
	sum->members = saturating_add(sum->members, more->members);
	sum->contributors = saturating_add(sum->contributors, more->contributors);
	if (sum->contributors < sum->members)
		sum_understate(sum);
}

void sum_understate(struct sum *sum)
{
	sum->total.is_lower_bound = sum->contributors > 0;
}

struct figure sum_figure(const struct sum *sum)
{
	if (!sum->members)
		return (struct figure){ .state = FIGURE_UNAVAILABLE, .reason = "no_members" };
	return sum->total;
}
