/*
 * Reads the cgroup of each container in scope, and the host's own figures, and sends them as
 * EVENT_CGROUP_USAGE. It learns of containers from the paths in EVENT_CGROUP, and so never walks
 * the cgroup tree.
 */
#pragma once

#include "event/event.h"

struct container_meter;

/* Returns NULL if memory ran out. The other functions do nothing if `meter` is NULL. */
struct container_meter *container_meter_new(uint64_t interval_ns);
void container_meter_free(struct container_meter *meter);

/* Give this every EVENT_CGROUP. Returns 0 or -ENOMEM. */
int container_meter_notice(struct container_meter *meter, const struct event *event);

/*
 * Call this after each sweep. It reads the containers that are new and, when that is due or
 * `reads_all` is set, the others and the host. Returns the sink's error.
 */
int container_meter_send(struct container_meter *meter, struct event_sink sink, uint64_t now_ns,
			 bool reads_all);

/* If the kill may be the OOM killer's, this adds what the full cgroup or the host holds now. */
void container_meter_add_memory(struct container_meter *meter, struct kill_event *kill);
