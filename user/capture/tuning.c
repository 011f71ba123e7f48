#include "capture/tuning.h"

#include <errno.h>

#include "base/clock.h"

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
