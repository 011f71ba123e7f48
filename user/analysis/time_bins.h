/*
 * Spreads an amount, such as CPU time, evenly over the equal bins of time that its interval covers.
 * Both activity.h and timeline.h are built on this; activity.h says why there are two.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * A bin holds `amount`, plus its width times the sum of `rate_change` over it and all earlier bins.
 * That lets an interval be added in constant time, however many bins it covers.
 */
struct time_bin {
	double amount;
	double rate_change;
};

/* Adds `rate` per nanosecond. Times count from the first bin's start, and from_ns < to_ns. */
static inline void time_bins_add(struct time_bin *bins, uint64_t bin_ns, uint64_t from_ns,
				 uint64_t to_ns, double rate)
{
	const size_t first = from_ns / bin_ns;
	const size_t last = (to_ns - 1) / bin_ns;

	if (first == last) {
		bins[first].amount += rate * (double)(to_ns - from_ns);
		return;
	}
	bins[first].amount += rate * (double)((first + 1) * bin_ns - from_ns);
	bins[last].amount += rate * (double)(to_ns - last * bin_ns);
	bins[first + 1].rate_change += rate;
	bins[last].rate_change -= rate;
}
