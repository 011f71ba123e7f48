/*
 * Measures what the CPUs offer the tasks in scope, and sends it as EVENT_CPU_SUPPLY: the CPUs that
 * they may run on, how long those were idle, and their quota.
 *
 * Affinity and cgroup belong to each task, and `taskset make` changes them after the start. So the
 * meter remembers the tasks that events mentioned last, and now and then inspects them. What it
 * finds is taken to have held since the previous event that it sent.
 */
#pragma once

#include "base/macros.h"
#include "event/event.h"

struct cpu_meter;

/* Starts from ptally's own CPUs and cgroup, which a command inherits. Returns NULL on failure. */
struct cpu_meter *cpu_meter_new(uint64_t now_ns);
void cpu_meter_free(struct cpu_meter *meter);

/* The functions below do nothing if `meter` is NULL. This one must see every event of the ring. */
void cpu_meter_notice(struct cpu_meter *meter, const struct event *event);

/* Returns when cpu_meter_inspect() is next due, or UINT64_MAX. */
uint64_t cpu_meter_due_ns(const struct cpu_meter *meter);
/* Inspects the tasks if that is due, which is soon after the start and after a change of cgroup. */
void cpu_meter_inspect(struct cpu_meter *meter, uint64_t now_ns);

/*
 * Sends an event, unless the last one was recent and this is not the end. Call it right after a
 * sweep, so that the event covers the same time as the counters before it. Returns the sink's
 * error.
 */
int cpu_meter_send(struct cpu_meter *meter, struct event_sink sink, uint64_t now_ns, bool is_end);
