/* CPU time and queue wait along the time axis, in memory that does not grow with the recording. */
#pragma once

#include "model/model.h"

enum {
	ACTIVITY_BINS = 4096
};

struct activity_bin {
	double cpu_ns;
	double runqueue_ns;
};

/* A zeroed one is empty. The bins double in width whenever time outgrows them. */
struct activity {
	bool has_origin;
	uint64_t origin_ns;
	uint32_t doublings;
	struct activity_bin bins[ACTIVITY_BINS];
	struct activity_bin slopes[ACTIVITY_BINS]; /* differences, not yet added to the bins */
};

/* Gathers it while a model is read, which spares the model from keeping samples. */
struct model_observer activity_observer(void);

/*
 * Fills a zeroed one from the model's observer, which must be the one above wherever findings are
 * shown. Without that observer, each process's cost is spread evenly over its life.
 */
void activity_measure(const struct model *model, struct activity *activity);

uint64_t activity_bin_ns(const struct activity *activity);

/* The bin that holds that instant, or the nearest. */
size_t activity_bin_at(const struct activity *activity, uint64_t time_ns);
