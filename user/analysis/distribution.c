#include "analysis/distribution.h"

#include <math.h>

#include "base/macros.h"
#include "base/sort.h"

/* The result fits its type, since a deviation is at most half the range of the values. */
static uint64_t deviation_of(const uint64_t *values, size_t count, long double mean)
{
	long double squares = 0;

	for (size_t at = 0; at < count; at++)
		squares += (values[at] - mean) * (values[at] - mean);
	return (uint64_t)roundl(sqrtl(squares / count));
}

struct distribution distribution_of(uint64_t *values, size_t count)
{
	unsigned __int128 total = 0;

	if (!count)
		return (struct distribution){ 0 };
	sort_numbers(values, count);
	for (size_t at = 0; at < count; at++)
		total += values[at];
	return (struct distribution){
		.count = count,
		.min = values[0],
		.median = values[count / 2],
		.p90 = values[scale(count, 90, 100)],
		.p99 = values[scale(count, 99, 100)],
		.max = values[count - 1],
		.mean = (uint64_t)((total + count / 2) / count),
		.deviation = deviation_of(values, count, (long double)total / count),
	};
}
