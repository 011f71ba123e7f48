/* Collects the sums that bpf/core/contention.h makes. */
#pragma once

#include "capture/object.h"
#include "event/event.h"

/* Empties the table, with an EVENT_CONTENTION for each entry. Returns 0 or a negative errno. */
int send_contention(const struct object *object, struct event_sink sink, uint64_t now_ns);
