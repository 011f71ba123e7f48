/* The figures that the kernel keeps for a container's cgroup, or for the whole host. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

/* Recordings store these in this order, so add a new one only at the end. */
enum cgroup_figure {
	FIGURE_CPU_NS,
	FIGURE_THROTTLED_NS, /* summed over the CPUs */
	FIGURE_PERIODS,	     /* those of its CPU limit in which it had work */
	FIGURE_THROTTLED_PERIODS,
	FIGURE_CPU_PRESSURE_NS, /* the time in which some task waited for that resource */
	FIGURE_MEMORY_PRESSURE_NS,
	FIGURE_IO_PRESSURE_NS,
	/* The figures above are counters, and the ones below are levels. */
	FIGURE_LIMIT_MILLICPUS,	  /* for the host, its CPUs */
	FIGURE_WORKING_SET_BYTES, /* for the host, the memory that is not available */
	FIGURE_MEMORY_LIMIT_BYTES,
	FIGURE_SHMEM_BYTES, /* tmpfs and shared memory */
	FIGURE_COUNT,
	FIGURE_FIRST_LEVEL = FIGURE_LIMIT_MILLICPUS,
};

struct cgroup_figures {
	uint64_t value[FIGURE_COUNT];
	uint32_t known; /* a bit for each figure; a limit that is not set is not known */
};

static inline bool has_figure(const struct cgroup_figures *figures, enum cgroup_figure figure)
{
	return figures->known >> figure & 1;
}

/* The levels, and how much the counters have grown since the last such event. */
struct cgroup_usage_event {
	struct bytes container_id; /* empty for the host */
	uint64_t since_ns;	   /* 0 if some of that growth came before the capture */
	struct cgroup_figures figures;
};
