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
	const uint64_t *const places[] = { values, values + count / 2,
					   values + scale(count, 90, 100),
					   values + scale(count, 99, 100), values + count - 1 };

	sort_numbers_at(values, count, places, ARRAY_SIZE(places));
	for (size_t at = 0; at < count; at++)
		total += values[at];
	return (struct distribution){
		.count = count,
		.min = *places[0],
		.median = *places[1],
		.p90 = *places[2],
		.p99 = *places[3],
		.max = *places[4],
		.mean = (uint64_t)((total + count / 2) / count),
		.deviation = deviation_of(values, count, (long double)total / count),
	};
}
