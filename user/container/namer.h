/*
 * Names the containers that a capture's cgroups belong to. The files are read on a thread of its
 * own, which starts with the first container, so a slow disk delays names and nothing else.
 */
#pragma once

#include "event/event.h"

struct container_namer;

/* `root` is put before every path. NULL if memory or descriptors ran out. */
struct container_namer *container_namer_new(const char *root);

/* Does not wait for a thread that is stuck in a read. */
void container_namer_free(struct container_namer *namer);

/* Takes the path of every EVENT_CGROUP: a consumer may have forgotten a name that it once had. */
void container_namer_notice(struct container_namer *namer, struct bytes cgroup_path);

/* Readable when there are names to collect. */
int container_namer_fd(const struct container_namer *namer);

/* Tries all that are missing at once, and waits at most that long for the answers. */
void container_namer_flush(struct container_namer *namer, uint64_t timeout_ns);

/* Sends an EVENT_CONTAINER for each that has been found. Returns 0 or the sink's error. */
int container_namer_collect(struct container_namer *namer, struct event_sink sink,
			    uint64_t time_ns);
