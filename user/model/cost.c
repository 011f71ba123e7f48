/* A process's own counters, which take 32 bits each until one of them needs more. */
#include "model/counter_pairs.h"
#include "model/internal.h"

struct counters process_counters(const struct process *process)
{
	struct counters counters;

	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
		counters.value[counter] = process_cost(process, counter);
	return counters;
}

/* Adds to the 32-bit counters if no sum can overflow, and returns whether it did. */
static bool add_if_narrow(uint32_t *restrict narrow, const uint64_t *restrict more)
{
	enum {
		IN_QUADS = NARROW_COUNTERS / 4 * 4
	};
	counter_pair bits = { 0 };
	narrow_quad own_bits = { 0 };
	uint64_t odd_bits = 0;
	uint64_t wide_bits = 0;

#pragma GCC unroll 8
	for (size_t at = 0; at < IN_QUADS; at += 4) {
		bits |= pair_at(more + at) | pair_at(more + at + 2);
		own_bits |= quad_at(narrow + at);
	}
	for (size_t at = IN_QUADS; at < NARROW_COUNTERS; at++)
		odd_bits |= more[at] | narrow[at];
#pragma GCC unroll 8
	for (size_t at = NARROW_COUNTERS; at < COUNTER_COUNT; at++)
		wide_bits |= more[at];
	if (wide_bits ||
	    (pair_bits(bits | (counter_pair)(own_bits >> 31 << 31)) | odd_bits) > INT32_MAX)
		return false;
#pragma GCC unroll 8
	for (size_t at = 0; at < IN_QUADS; at += 4) {
		const narrow_quad sums = quad_at(narrow + at) + narrowed(more + at);

		memcpy(narrow + at, &sums, sizeof(sums));
	}
	for (size_t at = IN_QUADS; at < NARROW_COUNTERS; at++)
		narrow[at] += (uint32_t)more[at];
	return true;
}

int add_to_cost(struct model *model, struct process *process, const struct counters *more)
{
	if (!(process->flags & PROCESS_WIDE_COST)) {
		if (add_if_narrow(process->narrow_cost, more->value))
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

/* Adds the other process's cost to this one's. */
int take_over_cost(struct model *model, struct process *process, const struct process *other)
{
	uint32_t sums[NARROW_COUNTERS];
	uint32_t bits = 0;

#pragma GCC unroll 16
	for (size_t counter = 0; counter < NARROW_COUNTERS; counter++) {
		sums[counter] = process->narrow_cost[counter] + other->narrow_cost[counter];
		bits |= process->narrow_cost[counter] | other->narrow_cost[counter];
	}
	if (!((process->flags | other->flags) & PROCESS_WIDE_COST) && bits <= INT32_MAX) {
		memcpy(process->narrow_cost, sums, sizeof(sums));
		return 0;
	}
	const struct counters more = process_counters(other);

	return add_to_cost(model, process, &more);
}
