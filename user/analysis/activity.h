/*
 * Measures a build's demand for CPUs over time, which is its CPU time plus its run queue wait. The
 * findings use it to locate the idle and the serial intervals.
 *
 * timeline.h bins the same costs, but afterwards: from the samples that the model kept, for any
 * subtree, and in steps that fit the window. A report cannot afford those samples, so this adds up
 * the costs while the recording is read, in fixed memory and before its length is known. It also
 * includes the lost processes, which belong to no subtree.
 */
#pragma once

#include "analysis/time_bins.h"
#include "model/model.h"

enum {
	ACTIVITY_BINS = 4096
};

/* The bins double in width whenever the recording outgrows them. */
struct activity {
	bool has_origin;
	uint64_t origin_ns; /* the start of the first bin */
	uint32_t doublings;
	struct time_bin bins[ACTIVITY_BINS];
};

/* Returns the observer that a model needs in order to measure its activity. */
struct model_observer activity_observer(void);

/*
 * Returns the activity of a finished model, with each bin's whole demand in its `amount`. The model
 * owns it. Returns NULL if the model did not have the observer.
 */
const struct activity *activity_of(const struct model *model);

uint64_t activity_bin_ns(const struct activity *activity);

/* Returns the bin that holds that instant, or else the nearest bin. */
size_t activity_bin_at(const struct activity *activity, uint64_t time_ns);
