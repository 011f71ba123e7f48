/*
 * Counts the starts and exits of containers. Kubernetes gives a container a new id at each restart,
 * so the counts go by its name. One whose name is not known yet is counted under its id meanwhile.
 */
#pragma once

#include "model/model.h"
#include "serve/series_table.h"

/* These index a row's values. */
enum run_value {
	RUNS_STARTED,
	RUNS_SUCCEEDED,
	RUNS_FAILED,
	RUNS_SIGNALLED,
	RUNS_STATUS_UNKNOWN,
	RUNS_LAST_STATUS, /* as a shell gives it, so 128 plus the number of a signal */
};

/*
 * Handles CHANGE_CONTAINER_STARTED, CHANGE_CONTAINER_EXITED and CHANGE_NAMED. Past `limit` rows,
 * new containers share one. Returns 0 or -ENOMEM.
 */
int count_container_runs(struct series_table *table, size_t limit, const struct change *change);
