/*
 * Names the containers that a capture's cgroups belong to. The files are read on a thread of its
 * own, which starts with the first container, so a slow disk delays names and nothing else.
 */
#pragma once

#include "event/event.h"

struct container_namer;

/* `root` is put before every path. Returns NULL if memory or descriptors ran out. */
struct container_namer *container_namer_new(const char *root);

/* This does not wait for the thread, which may be stuck in a read. */
void container_namer_free(struct container_namer *namer);

/*
 * Starts a lookup if the cgroup is in a container or a pod. Call it for every EVENT_CGROUP, even
 * for a container that was named before, because the receiver of the events may have forgotten the
 * name.
 */
void container_namer_add_cgroup(struct container_namer *namer, struct bytes cgroup_path);

/* Returns a descriptor that is readable when there are names to collect. */
int container_namer_fd(const struct container_namer *namer);

/* Retries every pending lookup now, and waits up to the timeout for the results. */
void container_namer_flush(struct container_namer *namer, uint64_t timeout_ns);

/*
 * Sends an EVENT_CONTAINER for each name found since the last call. Returns 0 or the sink's error.
 */
int container_namer_collect(struct container_namer *namer, struct event_sink sink,
			    uint64_t time_ns);
