/* Figures that say how good they are, and sums that say how much they cover. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum figure_state {
	FIGURE_AVAILABLE,
	FIGURE_STALE,	   /* it has a number, `age_ns` old */
	FIGURE_WARMING_UP, /* a rate with one sample */
	FIGURE_PERMISSION_DENIED,
	FIGURE_UNSUPPORTED,
	FIGURE_UNAVAILABLE, /* see `reason` */
};

struct figure {
	uint64_t value;
	enum figure_state state;
	bool is_lower_bound;
	bool is_estimate;
	uint64_t age_ns;
	const char *reason;
};

/* A zeroed sum is empty. `total.is_lower_bound` is what the outputs call "partial". */
struct sum {
	struct figure total;
	uint64_t contributors;
	uint64_t members;
};

static inline struct figure figure_of(uint64_t value)
{
	return (struct figure){ .value = value };
}

static inline bool figure_has_value(struct figure figure)
{
	return figure.state <= FIGURE_STALE;
}

const char *figure_state_name(enum figure_state state);

/* "lower_bound", "estimate", the reason that it is missing, or NULL if it is exact. */
const char *figure_flaw(struct figure figure);

void sum_merge(struct sum *sum, const struct sum *more);

static inline void sum_add(struct sum *sum, struct figure figure)
{
	const bool is_plain = figure.state == FIGURE_AVAILABLE && !figure.is_lower_bound &&
			      !figure.is_estimate && !figure.age_ns;

	if (is_plain && sum->contributors && sum->total.state == FIGURE_AVAILABLE &&
	    figure.value <= UINT64_MAX - sum->total.value && sum->members < UINT64_MAX) {
		sum->total.value += figure.value;
		sum->contributors++;
		sum->members++;
	} else if (!figure_has_value(figure) && sum->members && !sum->contributors) {
		sum->members += sum->members < UINT64_MAX;
	} else {
		sum_merge(sum, &(struct sum){ figure, figure_has_value(figure), 1 });
	}
}

/* Records that the sum misses an unknown amount. */
void sum_understate(struct sum *sum);

/* The total, which an empty sum does not have. */
struct figure sum_figure(const struct sum *sum);
