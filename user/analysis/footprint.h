/*
 * Finds the footprint: the most anonymous and mapped shared memory that the processes held at once,
 * with each page counted once. docs/memory.md says how exact it is.
 */
#pragma once

#include "model/model.h"

struct memory_holder {
	struct process_id id;
	uint64_t bytes; /* without the pages that are counted in another process */
};

typedef VECTOR(struct memory_holder) memory_holders;

struct footprint {
	uint64_t bytes; /* the best estimate */
	uint64_t low_bytes;
	uint64_t high_bytes;
	uint64_t time_ns;
	bool is_partial;	/* events were lost, so the truth can lie outside the range */
	memory_holders at_peak; /* the processes that held a MiB or more at about that time */
	/* The peak of each process that was not tiny. One that called exec can appear again. */
	memory_holders peaks;
};

struct model_observer footprint_observer(void);

/* Returns the time of the peak up to the latest sweep, or 0 if there is none. */
uint64_t footprint_peak_so_far_ns(const struct model *model);

/*
 * Returns the footprint of a finished model, which owns it. Returns NULL if the model did not have
 * the observer, or if the capture did not measure the footprint.
 */
const struct footprint *footprint_of(const struct model *model);
