/* A process's own counters, which take 32 bits each until one of them needs more. */
#include "model/internal.h"

struct counters process_counters(const struct process *process)
{
	struct counters counters;

	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
		counters.value[counter] = process_cost(process, counter);
	return counters;
}

/* Adds to the 32-bit counters if every sum fits, and returns whether it did. */
static bool add_if_narrow(struct process *process, const struct counters *more)
{
	uint32_t sums[NARROW_COUNTERS];
	uint64_t high_bits = 0;

#pragma GCC unroll 32
	for (size_t counter = 0; counter < NARROW_COUNTERS; counter++) {
		const uint64_t sum = process->narrow_cost[counter] + more->value[counter];

		high_bits |= (sum | more->value[counter]) >> 32;
		sums[counter] = (uint32_t)sum;
	}
#pragma GCC unroll 32
	for (size_t counter = NARROW_COUNTERS; counter < COUNTER_COUNT; counter++)
		high_bits |= more->value[counter];
	if (!high_bits)
		memcpy(process->narrow_cost, sums, sizeof(sums));
	return !high_bits;
}

int add_to_cost(struct model *model, struct process *process, const struct counters *more)
{
	if (!(process->flags & PROCESS_WIDE_COST)) {
		if (add_if_narrow(process, more))
			return 0;
		struct counters *wide = arena_alloc(&ingest_of(model)->memory, sizeof(*wide));

		if (!wide)
			return -ENOMEM;
		*wide = process_counters(process);
		process->wide_cost = wide;
		process->flags |= PROCESS_WIDE_COST;
	}
	counters_add(process->wide_cost, more);
	return 0;
}
