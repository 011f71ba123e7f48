/*
 * The kinds of event, and the records in which the BPF programs send them. docs/extending.md has
 * the steps for adding one.
 *
 * Recordings store the kinds' ids and the flags, so never renumber those. The records themselves
 * are not stored, and may change freely.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "shared/counters.h"

/*
 * How many sixteenths of the ring buffer may be full for a record still to be let in. Records that
 * matter less stop sooner, so they cannot crowd out the rest.
 */
enum ring_priority {
	PRIORITY_OPTIONAL = 5,	 /* any process can cause these at any rate */
	PRIORITY_BULK = 8,	 /* these are frequent, or will be sent again */
	PRIORITY_FRAGMENT = 12,	 /* the parts of long arguments */
	PRIORITY_LIFECYCLE = 15, /* births, execs, exits and final counters */
	PRIORITY_ESSENTIAL = 16, /* these are rare, and other records depend on them */
};

/*
 * The kinds that the BPF programs send. Each row makes EVENT_NAME, and calls for NAME_descriptor in
 * user/event/kinds.c and translate_NAME() in user/capture/translate.c. The last two columns are the
 * record's priority, and what is counted when it does not fit.
 *
 * An id below 32 means that the event is about one process. Ids 8 to 15 are kept for files, 16 to
 * 23 for waits, and 48 to 63 for cgroups.
 */
/* clang-format off */
#define RING_EVENTS(ROW) \
	ROW(PROCESS, process, 1, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(IMAGE, image, 2, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(THREAD_USAGE, thread_usage, 3, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(EXIT, exit, 4, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(UNREPORTED, unreported, 5, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(MARK, mark, 6, PRIORITY_OPTIONAL, DROP_MARKS) \
	ROW(TITLE, title, 7, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(NEXT_LINE, next_line, 13, PRIORITY_BULK, DROP_FILES) \
	ROW(KILL, kill, 25, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(MEMORY, memory, 28, PRIORITY_LIFECYCLE, DROP_RING_FULL) \
	ROW(WAIT_SAMPLE, wait_sample, 16, PRIORITY_BULK, DROP_RING_FULL) \
	ROW(WAIT_TIME, wait_time, 17, PRIORITY_BULK, DROP_TRANSITIONS) \
	ROW(SWEEP, sweep, 35, PRIORITY_ESSENTIAL, DROP_RING_FULL) \
	ROW(CGROUP, cgroup, 38, PRIORITY_ESSENTIAL, DROP_RING_FULL) \
	ROW(TRANSITIONS, transitions, 41, PRIORITY_BULK, DROP_TRANSITIONS)

/* The kinds that user space makes. Each calls for a descriptor too. */
#define USER_EVENTS(ROW) \
	ROW(WAIT_PEER, wait_peer, 18) \
	ROW(READS, reads, 8) \
	ROW(WRITE, write, 9) \
	ROW(RENAME, rename, 10) \
	ROW(LINK, link, 11) \
	ROW(UNLINK, unlink, 12) \
	ROW(START, start, 32) \
	ROW(END, end, 33) \
	ROW(ROOT, root, 34) \
	ROW(DROPS, drops, 36) \
	ROW(LOST_TOTALS, lost_totals, 37) \
	ROW(CONTAINER, container, 39) \
	ROW(USER, user, 40) \
	ROW(KEYFRAME, keyframe, 42) \
	ROW(KEYFRAME_END, keyframe_end, 43) \
	ROW(GAP, gap, 44) \
	ROW(CONTENTION, contention, 45) \
	ROW(CPU_SUPPLY, cpu_supply, 48) \
	ROW(CGROUP_USAGE, cgroup_usage, 49)

#define EVENT_ENUM_VALUE(NAME, name, id, ...) EVENT_##NAME = (id),

enum event_kind {
	RING_EVENTS(EVENT_ENUM_VALUE)
	USER_EVENTS(EVENT_ENUM_VALUE)
};
/* clang-format on */

/* Why something is missing from a capture. user/event/drops.c has their names. */
enum drop_reason {
	DROP_RING_FULL,	    /* events that did not fit; their cost still arrives */
	DROP_MAP_FULL,	    /* tasks that found the task tables full */
	DROP_READ_FAILED,   /* paths and arguments that could not be read whole */
	DROP_NOT_FINALIZED, /* tasks whose final counters were never read */
	DROP_INVISIBLE,	    /* tasks in scope but outside the pid namespace */
	DROP_TRANSITIONS,   /* state transitions that did not fit */
	DROP_SKIPPED,	    /* hooks that the kernel did not run */
	DROP_MARKS,	    /* marks that were over the rate limit or did not fit */
	DROP_BUSY,	    /* tasks that were not tracked because a table entry was locked */
	DROP_SLOW_NAME,	    /* look-ups of a user's name that took over a second */
	DROP_FILES,	    /* opens, renames, links and unlinks that were missed */
	DROP_NETWORK,	    /* network calls for which the kernel may have skipped every hook */
	DROP_REASON_COUNT,
};

enum info_flag {
	INFO_PREEXISTING = 1 << 0, /* it was already running when ptally first saw it */
	INFO_KERNEL = 1 << 1,
	INFO_OUTSIDE = 1 << 2, /* it has left the watched cgroups */
};

enum usage_flag {
	USAGE_VALID = 1 << 0,
	USAGE_FINAL = 1 << 1,
	USAGE_CLOSES = 1 << 2, /* this is the process's last event */
	USAGE_HAS_RSS = 1 << 3,
	USAGE_INCOMPLETE = 1 << 4, /* the task was gone before its final counters were read */
};

enum image_flag {
	IMAGE_PREEXISTING = 1 << 0, /* it was read from a running process, not at its exec */
	IMAGE_ARGS_CUT = 1 << 1,
	IMAGE_EXE_CUT = 1 << 2,
	IMAGE_CWD_CUT = 1 << 3,
	IMAGE_ARGS_LOST = 1 << 4, /* they were in a part of the recording that is missing */
};

enum exit_flag {
	EXIT_OOM = 1 << 0,
	EXIT_LATE = 1 << 1, /* the exit was noticed afterwards, so its time is an upper bound */
	EXIT_NO_STATUS = 1 << 2,
	EXIT_PEAK_INCOMPLETE = 1 << 3, /* the peak of memory is a lower bound */
	EXIT_SHARED_MEMORY = 1 << 4,   /* it never had an address space of its own */
};

enum kill_flag {
	KILL_BY_KERNEL = 1 << 0, /* the sender is only the task that was running */
	KILL_BY_EXITING =
		1 << 1, /* it was exiting, as when the first process of a container ends */
	KILL_HAS_MEMORY = 1 << 2, /* user space has read what the full cgroup, or the host, held */
};

enum memory_flag {
	MEMORY_IS_LAST = 1 << 0,    /* the address space is about to go, at an exec or an exit */
	MEMORY_IS_READING = 1 << 1, /* user space has measured which of the pages are shared */
};

/* An address space whose peak stayed below this sends no last EVENT_MEMORY. */
#define MEMORY_LEAST_REPORTED_BYTES (4ULL << 20)

enum unreported_flag {
	UNREPORTED_CLOSES = 1 << 0, /* this is the process's last event */
	UNREPORTED_INCOMPLETE = 1 << 1,
};

enum {
	WIRE_NAME_BYTES = 16,
	WIRE_COMPONENT_BYTES = 256,
	WIRE_PATH_BYTES = 4096,
	WIRE_CGROUP_PATH_BYTES = 768,
	WIRE_FRAGMENT_BYTES = 8192,
	WIRE_MARK_BYTES = 2048,
	WIRE_STATE_BITS = 3,
	WIRE_FRAGMENT = 0, /* the kind of a record that is only a part of an event */
	ARGS_LIMIT_BYTES = 128 * 1024,
	TRANSITION_BATCH = 16,
};

/*
 * Identifies a process. Pids are reused, so the start time is part of it. Pid 0 means no process.
 */
struct process_id {
	uint64_t start_ns;
	uint32_t pid;
	uint32_t zero; /* BPF compares keys byte by byte, so there must be no padding */
};

/*
 * The facts about its process that each event carries, so that it makes sense if others are
 * dropped.
 */
struct process_info {
	struct process_id id;
	struct process_id parent;
	struct process_id known_ancestor; /* the nearest reported ancestor, as of its birth */
	uint64_t cgroup; /* a serial number, named by EVENT_CGROUP; 0 is the root */
	uint32_t uid;
	uint32_t flags;
	uint32_t execs;	  /* its execs so far in the capture */
	uint32_t threads; /* the threads that it has had so far in the capture */
	uint32_t euid;	  /* meaningful with CAPTURE_EUID */
	uint32_t zero;
};

/*
 * The cumulative sums over those processes of one cgroup that no other event mentions. Totals with
 * no processes say that the capture has removed this cgroup's entry, so later totals start from
 * zero again.
 */
struct lost_totals {
	uint64_t processes;
	uint64_t execs;
	uint64_t failures; /* exited with a status other than zero */
	uint64_t signalled;
	uint64_t oom_kills;
	struct counters counters;
};

struct wire_header {
	__u32 kind;
	__u32 flags;
	__u64 time_ns;
};

struct wire_thread {
	__u64 start_ns;
	__u64 end_ns;
	__u64 rss_pages;
	__u32 tid;
	__u32 flags;
	char name[WIRE_NAME_BYTES];
	__u64 counters[COUNTER_COUNT];
};

struct wire_exit_info {
	__u64 end_ns;
	__u64 peak_pages;
	__u32 wait_status;
	__u32 flags;
};

struct wire_process {
	struct wire_header header;
	struct process_info info;
};

struct wire_usage {
	struct wire_process process;
	struct wire_thread thread;
};

struct wire_exit {
	struct wire_process process;
	struct wire_exit_info exit_info;
};

/* The counters of threads whose own records did not fit, and the exit if its record did not. */
struct wire_unreported {
	struct wire_process process;
	struct wire_exit_info exit_info;
	__u64 counters[COUNTER_COUNT];
};

enum wire_image_part {
	WIRE_FILENAME,
	WIRE_EXE,
	WIRE_CWD,
	WIRE_ARGS,
	WIRE_IMAGE_PARTS
};

/*
 * The parts follow each other in `data`. Each of the two paths is a list of NUL-ended names, the
 * last name first. Arguments that are too long for one record are sent before it, as fragments.
 */
struct wire_image {
	struct wire_process process;
	struct wire_thread thread;
	__u32 part_bytes[WIRE_IMAGE_PARTS];
	__u32 fragment_bytes;
	__u32 data_bytes;
	char data[3 * WIRE_PATH_BYTES + WIRE_FRAGMENT_BYTES];
};

struct wire_fragment {
	struct wire_header header;
	struct process_id id;
	__u32 offset_bytes;
	__u32 data_bytes;
	char data[WIRE_FRAGMENT_BYTES];
};

/*
 * A process leaves a mark by renaming itself to this prefix and twelve letters, 'a' to 'p', that
 * spell the address of a wire_mark_request, most significant digit first.
 */
#define WIRE_MARK_PREFIX "\001pt"

struct wire_mark_request {
	__u32 data_bytes;
	char data[WIRE_MARK_BYTES];
};

struct wire_mark {
	struct wire_process process;
	struct wire_mark_request request;
};

struct wire_title {
	struct wire_process process;
	char title[WIRE_NAME_BYTES];
};

/* make started one child as the next line of the recipe that another had run. */
struct next_line_pids {
	uint32_t ended_pid;
	uint32_t next_pid;
};

struct wire_next_line {
	struct wire_process process;
	struct next_line_pids pids;
};

struct wire_memory {
	struct wire_process process;
	__u64 anon_pages;
	__u64 shmem_pages;
	__u64 file_pages;
	__u64 peak_pages;
	__u64 inherited_pages;
	__u64 family;
};

struct wire_kill {
	struct wire_process process;
	struct process_id sender;
	char sender_name[WIRE_NAME_BYTES];
	__u64 signal_number;
	/* The rest is set only for a SIGKILL from the kernel. */
	__u64 rss_pages;
	__u64 full_cgroup; /* the serial number of a cgroup that is at its memory limit, or 0 */
	__u64 limit_pages;
};

struct wire_cgroup {
	struct wire_header header;
	__u64 serial;
	__u32 hierarchy;
	__u32 path_bytes;
	char path[WIRE_CGROUP_PATH_BYTES +
		  WIRE_COMPONENT_BYTES]; /* NUL-ended names, the last name first */
};

struct wire_transitions {
	struct wire_header header;
	struct process_id id;
	__u64 thread_start_ns;
	__u64 first_sequence;
	__u32 tid;
	__u32 count;
	__u64 entries[TRANSITION_BATCH];    /* time_ns << WIRE_STATE_BITS | state */
	__u8 ended_waits[TRANSITION_BATCH]; /* at a wake-up, the wait_reason; otherwise stale */
};

_Static_assert(sizeof(struct wire_process) == 96, "padding would leak kernel memory");
_Static_assert(sizeof(struct wire_thread) == 48 + 8 * COUNTER_COUNT,
	       "padding would leak kernel memory");
