/* Finds out what a capture has missed: the counts of drops, and the totals of lost processes. */
#pragma once

#include "capture/programs.h"

/* A zeroed meter is ready once `checked_ns` has the capture's start. */
struct loss_meter {
	struct drops_event drops; /* as of their latest growth */
	uint64_t checked_ns;
	uint64_t skips_read_ns;
	uint64_t skipped_hooks;
	uint64_t missed_network_calls;
	uint32_t reads_due; /* of the lost totals; sweep the processes before each */
	bool has_lost_entries;
	bool needs_repair; /* the task iterator may find tasks or images that were missed */
};

/* Asks the kernel how often it skipped a hook. This takes a system call for each hook. */
void loss_meter_read_skips(struct loss_meter *meter, const struct programs *programs);

/* Returns 1 if `drops` has grown, and otherwise 0 or a negative errno. */
int loss_meter_read(struct loss_meter *meter, struct programs *programs, uint64_t slow_names,
		    uint64_t now_ns);

/* Sends EVENT_LOST_TOTALS for each cgroup that may have any. Returns 0 or a negative errno. */
int loss_meter_send_totals(struct loss_meter *meter, struct programs *programs,
			   struct event_sink sink, uint64_t now_ns);
