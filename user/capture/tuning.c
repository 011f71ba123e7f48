#include "capture/tuning.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/host.h"

enum {
	DEFAULT_RING_BYTES = 4 << 20,
	FILES_RING_BYTES = 16 << 20, /* the default with --files */
	/* More CPUs fill the ring faster, and the reader must still have time to get a CPU. */
	RING_BYTES_PER_CPU = 256 << 10,
	LARGEST_DEFAULT_RING_BYTES = 32 << 20,
	DEFAULT_MAX_TASKS = 16384,
};

void choose_sizes(struct capture_options *options)
{
	const uint32_t present = scope_has_running_tasks(&options->scope) ? host_thread_count() : 0;
	const uint64_t wanted_bytes = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * RING_BYTES_PER_CPU;
	uint64_t ring_bytes = options->has_files ? FILES_RING_BYTES : DEFAULT_RING_BYTES;

	while (ring_bytes < MIN(wanted_bytes, (uint64_t)LARGEST_DEFAULT_RING_BYTES))
		ring_bytes *= 2;
	options->ring_bytes = options->ring_bytes ?: ring_bytes;
	options->max_tasks = options->max_tasks ?: MAX(2 * present, (uint32_t)DEFAULT_MAX_TASKS);
}

int check_tuning(uint64_t interval_ns, uint64_t ring_bytes, uint64_t max_tasks,
		 struct failure *failure)
{
	if (interval_ns < NS_PER_MS)
		return fail(failure, -ERANGE, "--interval must be at least 1ms");
	if (ring_bytes != TUNING_DEFAULT &&
	    (ring_bytes < LEAST_RING_BYTES || ring_bytes > MOST_RING_BYTES))
		return fail(failure, -ERANGE, "--buffer-size must be from 64K to 1G");
	if (max_tasks != TUNING_DEFAULT && (!max_tasks || max_tasks > MOST_TASKS))
		return fail(failure, -ERANGE, "--max-tasks must be from 1 to %d", MOST_TASKS);
	return 0;
}
