/*
 * The one table of counters, shared by the BPF programs and user space. A new counter is a row
 * here and, if its field is new, a line in vmlinux/vmlinux.h.
 *
 * The columns are:
 *
 *   NAME     makes COUNTER_NAME, the counter's index in memory. Add a row at the end of its list.
 *   id       is what a recording stores. Give a new row the next free id, and never change one.
 *   field    is the member of task_struct that holds it. It must be cumulative and per thread.
 *            On a kernel without that member, the counter is reported as unsupported.
 *   unit     is NS, BYTES or COUNT.
 *   name     is for the command line, key for JSON and CSV, and heading for tables.
 *   help     is the line that describes it in --help and the manual page.
 */
#pragma once

#ifndef __bpf__
#include <stdint.h>
#endif

/* clang-format off */
#define TASK_COUNTERS(ROW) \
	ROW(CPU_NS, 0, se.sum_exec_runtime, NS, "cpu", "cpu_ns", "CPU", "time on a CPU") \
	ROW(USER_NS, 1, utime, NS, "user", "user_ns", "USER", "CPU time in user mode") \
	ROW(SYSTEM_NS, 2, stime, NS, "system", "system_ns", "SYSTEM", "CPU time in the kernel") \
	ROW(RUNQUEUE_NS, 3, sched_info.run_delay, NS, "runqueue", "runqueue_ns", "QUEUE", \
	    "time spent waiting for a CPU") \
	ROW(READ_BYTES, 4, ioac.read_bytes, BYTES, "read", "read_bytes", "READ", \
	    "bytes read from storage") \
	ROW(WRITE_BYTES, 5, ioac.write_bytes, BYTES, "write", "write_bytes", "WRITE", \
	    "bytes written to storage") \
	ROW(READ_CHARS, 6, ioac.rchar, BYTES, "read_chars", "read_chars", "RCHARS", \
	    "bytes through read calls, pipes and cache hits included") \
	ROW(WRITE_CHARS, 7, ioac.wchar, BYTES, "write_chars", "write_chars", "WCHARS", \
	    "bytes through write calls") \
	ROW(MINOR_FAULTS, 8, min_flt, COUNT, "minor_faults", "minor_faults", "MINFLT", \
	    "page faults served from memory") \
	ROW(MAJOR_FAULTS, 9, maj_flt, COUNT, "major_faults", "major_faults", "MAJFLT", \
	    "page faults that waited for storage") \
	ROW(VOLUNTARY_SWITCHES, 10, nvcsw, COUNT, "voluntary_switches", "voluntary_switches", \
	    "VCSW", "times it gave up the CPU to wait") \
	ROW(INVOLUNTARY_SWITCHES, 11, nivcsw, COUNT, "involuntary_switches", \
	    "involuntary_switches", "ICSW", "times it was preempted") \
	ROW(CANCELLED_WRITE_BYTES, 17, ioac.cancelled_write_bytes, BYTES, "cancelled_write", \
	    "cancelled_write_bytes", "CANCELLED", \
	    "bytes that it deleted or truncated before they reached storage")

/*
 * With --network, the BPF programs keep these counters themselves. The columns are as above, and
 * the field is unused.
 */
#define NETWORK_COUNTERS(ROW) \
	ROW(NET_SENT_BYTES, 18, none, BYTES, "net_sent", "net_sent_bytes", "SENT", \
	    "bytes sent through IP sockets (--network)") \
	ROW(NET_RECEIVED_BYTES, 19, none, BYTES, "net_received", "net_received_bytes", "RECEIVED", \
	    "bytes received through IP sockets (--network)")

/*
 * With --states, the time that a thread spends in each scheduler state is a counter too. The
 * columns are NAME, id, name, heading and help. An id must be unique across all lists. Never
 * reorder these rows, because recordings store a state as its position here.
 */
#define THREAD_STATES(ROW) \
	ROW(RUNNING, 12, "running", "RUNNING", "thread time on a CPU (--states)") \
	ROW(RUNNABLE, 13, "runnable", "RUNNABLE", "thread time queued (--states)") \
	ROW(SLEEPING, 14, "sleeping", "SLEEPING", "thread time asleep (--states)") \
	ROW(UNINTERRUPTIBLE, 15, "uninterruptible", "UNINTR", "thread time in D state (--states)") \
	ROW(STOPPED, 16, "stopped", "STOPPED", "thread time stopped (--states)")

#define STATE_ENUM_VALUE(NAME, ...) STATE_##NAME,
#define COUNTER_ENUM_VALUE(NAME, ...) COUNTER_##NAME,

enum thread_state {
	THREAD_STATES(STATE_ENUM_VALUE)
	STATE_COUNT
};

/*
 * The kernel samples user and system time only at timer ticks. The model scales the two so that
 * their sum is CPU_NS.
 */
enum counter {
	TASK_COUNTERS(COUNTER_ENUM_VALUE)
	NETWORK_COUNTERS(COUNTER_ENUM_VALUE)
	COUNTER_FIRST_STATE_NS,
	COUNTER_COUNT = COUNTER_FIRST_STATE_NS + STATE_COUNT
};
/* clang-format on */

#define NETWORK_COUNTER_SET (1U << COUNTER_NET_SENT_BYTES | 1U << COUNTER_NET_RECEIVED_BYTES)

struct counters {
	uint64_t value[COUNTER_COUNT];
};

_Static_assert(COUNTER_COUNT < 32, "a set of counters is a mask of 32 bits");
