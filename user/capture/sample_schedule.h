/* Decides when the living threads are next sampled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sample_schedule {
	uint64_t start_ns;
	uint64_t due_ns;
	uint64_t interval_ns; /* from the last sample to the next */
	uint64_t shortest_ns;
	uint64_t exits; /* since the last sample; the caller counts them */
	bool slows_down;
};

/* The first sample is due one interval after `now_ns`. */
struct sample_schedule sample_schedule_start(uint64_t now_ns, uint64_t interval_ns,
					     bool slows_down);

/* Returns whether a sample is due. If it is, this also schedules the one after it. */
bool sample_schedule_advance(struct sample_schedule *schedule, uint64_t now_ns);
