/* Runs the loaded BPF programs, and reads and writes their maps. */
#pragma once

#include <stdint.h>

#include "capture/capture.h"
#include "shared/wire.h"

struct object;
struct programs;

typedef int record_handler(void *context, const void *record, size_t size_bytes);
typedef int lost_totals_handler(void *context, uint64_t cgroup, const struct lost_totals *totals);

/*
 * The sizes in the options must be filled in. Functions that return int give 0 or a negative errno.
 */
int programs_load(const struct capture_options *options, struct programs **ret_programs,
		  struct failure *failure);
void programs_free(struct programs *programs);
DEFINE_CLEANUP(programs)

const struct object *programs_object(const struct programs *programs);
bool programs_are_last_resort(const struct programs *programs);
volatile struct wire_control *programs_control(const struct programs *programs);

/* Fills in the control block's namespace, clock and supported counters. */
int programs_learn_context(struct programs *programs);

/* `index` is the cgroup's place in the scope. Fails with -EEXIST if it is watched already. */
int programs_watch_cgroup(struct programs *programs, struct wire_cgroup_key key, uint8_t index);
void programs_unwatch_cgroup(struct programs *programs, struct wire_cgroup_key key);

/* Once a watched cgroup is removed, the programs wait for a new one at the same path. */
bool programs_awaits_cgroup(const struct programs *programs, uint8_t index);
void programs_stop_awaiting_cgroup(struct programs *programs, uint8_t index);

int programs_add_root(struct programs *programs, uint32_t pid, uint64_t born_by_ns);

/* Runs the task iterator once over the tasks of that process, or over all tasks if the pid is 0. */
int programs_seed(struct programs *programs, uint32_t pid);

/* Runs the sweep once. It leaves its counts in the control block. */
int programs_sweep(struct programs *programs, uint32_t epoch, uint32_t flags);

/* Returns a descriptor that signals when the ring is filling. Poll it edge-triggered. */
int programs_ring_fd(const struct programs *programs);

/*
 * Passes the waiting records to `handle`, at most one ring's worth. Returns 0 or the handler's
 * error.
 */
int programs_drain(struct programs *programs, record_handler *handle, void *context);

int programs_read_drops(struct programs *programs, uint64_t ret_counts[DROP_REASON_COUNT]);

/*
 * Passes each cgroup's lost totals to `handle`. An entry that has been idle for a while is then
 * removed, and `handle` gets totals of zero for it. Returns how many cgroups had an entry, or an
 * error.
 */
int programs_read_lost_totals(struct programs *programs, uint64_t now_ns,
			      lost_totals_handler *handle, void *context);

/* Returns how often the kernel skipped a hook because it was already running on that CPU. */
uint64_t programs_skipped(const struct programs *programs);

/* Returns how many system calls the hook of --files may have missed for that reason. */
uint64_t programs_missed_file_calls(struct programs *programs);
uint64_t programs_missed_network_calls(const struct programs *programs);

void programs_detach(struct programs *programs);
