/*
 * The events of a capture, as user space handles them. A live capture and a recording give the same
 * events. Times are on the kernel's boot clock. Recordings store the flags, so never renumber them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "event/cgroup_figures.h"
#include "event/counters.h"
#include "event/files.h"
#include "shared/events.h"

static inline bool process_id_equal(struct process_id a, struct process_id b)
{
	return a.pid == b.pid && a.start_ns == b.start_ns;
}

static inline bool event_is_about_process(uint64_t kind)
{
	return kind < EVENT_START;
}

static inline bool event_is_about_files(enum event_kind kind)
{
	return kind >= EVENT_READS && kind <= EVENT_NEXT_LINE;
}

/* All that one thread has used in the capture so far. */
struct thread_usage {
	uint32_t flags;
	uint32_t tid; /* at its birth */
	uint64_t start_ns;
	uint64_t end_ns;    /* 0 while it lives */
	uint64_t rss_bytes; /* of the whole process */
	struct bytes name;
	struct counters counters;
};

struct image_event {
	uint32_t flags;
	struct bytes name;
	struct bytes exe;
	struct bytes cwd;
	struct bytes args;	   /* each ended by a NUL */
	struct thread_usage usage; /* if valid, the end of the previous image's segment */
};

struct exit_info {
	uint64_t end_ns;
	uint64_t peak_rss_bytes;
	uint32_t wait_status;
	uint32_t flags;
};

/*
 * The cumulative counters of a process's records that were dropped. `exit_info` is set if the
 * exit's record was dropped too, and otherwise has no end time.
 */
struct unreported_event {
	uint32_t flags;
	struct exit_info exit_info;
	struct counters counters;
};

/* A sample of one address space, with CAPTURE_FOOTPRINT. */
struct memory_event {
	uint32_t flags;
	uint64_t anon_pages;
	uint64_t shmem_pages;
	uint64_t file_pages;
	uint64_t peak_pages; /* of all three kinds together, since the exec or the fork */
	/* The anonymous pages that it had at its fork or, in a reading, that count in other
	 * processes. */
	uint64_t inherited_pages;
	uint64_t shmem_share_pages; /* in a reading, its proportional share of `shmem_pages` */
	uint64_t
		family; /* equal in forks of one program; it is an address, so it is not recorded */
};

/* The operands of `ptally mark`, as typed. Any process in scope can send anything here. */
struct mark_event {
	struct bytes name;
	struct bytes value;
	struct bytes states;
	struct bytes units;
	struct bytes range;
};

/*
 * What a thread waits for. EVENT_WAIT_SAMPLE says that a sweep found it in a new wait, or awake.
 * EVENT_WAIT_PEER names the peer of that wait, if it was found later. With --states,
 * EVENT_WAIT_TIME gives the exact sum of some finished waits that had one cause.
 */
struct wait_event {
	uint64_t thread_start_ns;
	uint32_t tid;
	uint32_t reason; /* an enum wait_reason */
	uint32_t action; /* an enum wait_action */
	struct bytes object;
	struct process_id peer;
	struct bytes peer_name; /* set only if the peer may be outside the capture */
	uint64_t since_ns;	/* when the wait, or the first of them, began */
	uint64_t until_ns;	/* EVENT_WAIT_TIME: when the last of them ended */
	uint64_t waited_ns;	/* EVENT_WAIT_TIME: their sum */
	uint64_t awake_ns;	/* EVENT_WAIT_SAMPLE: the thread's CPU time plus its queue wait */
};

/* With --states, how long a process waited for a CPU since the last such event, and for whom. */
struct contention_event {
	struct process_id victim;
	struct process_id culprit; /* what ran instead; pid 0 for a quota, or outside the scope */
	uint32_t throttled_tid;	   /* the thread that a quota held back, or 0 */
	uint64_t waited_ns;
};

/*
 * With CAPTURE_INCIDENTS, a signal that may end the process. The first of each number is reported,
 * and so is one that the kernel finds fatal at once.
 */
struct kill_event {
	uint32_t signal_number;
	uint32_t flags;
	struct process_id sender; /* pid 0 if it is outside ptally's pid namespace */
	struct bytes sender_name;
	/* The rest is set only for a SIGKILL from the kernel, which may be the OOM killer's. */
	uint64_t rss_bytes;
	uint64_t full_cgroup; /* the cgroup that was at its memory limit, or 0 */
	/* These are of that cgroup or, without one, of the host. */
	uint64_t limit_bytes;
	uint64_t shmem_bytes; /* tmpfs and shared memory, read a moment after the kill */
};

enum capture_flag {
	CAPTURE_ARGS = 1 << 0,
	CAPTURE_STATES = 1 << 1,
	CAPTURE_WAITS_FOR_ORPHANS = 1 << 2,
	CAPTURE_EUID = 1 << 3,
	CAPTURE_FILES = 1 << 4,
	CAPTURE_NETWORK = 1 << 7,
	CAPTURE_WAIT_REASONS = 1 << 8,
	CAPTURE_FOOTPRINT = 1 << 10,
	CAPTURE_WAIT4_ONLY = 1 << 11, /* nothing was captured; see launch/wait4_events.h */
	CAPTURE_INCIDENTS = 1 << 12,  /* it has EVENT_KILL and EVENT_CGROUP_USAGE */
};

/* The event's time is when the capture began, and `unix_ns` is the same moment on the wall clock.
 */
struct start_event {
	uint64_t unix_ns;
	uint64_t interval_ns;
	uint32_t flags;
	uint32_t supported_counters; /* a bit for each counter */
	uint32_t cpus;
	uint32_t max_tasks;
	uint64_t ring_bytes;
	struct bytes host;
	struct bytes boot_id;
	struct bytes kernel;
	struct bytes version;
	struct bytes scope; /* the scope's options, as text to show */
	struct bytes cpu_model;
	uint64_t page_bytes;
};

struct sweep_event {
	uint32_t living_threads;
	uint32_t threads;     /* entries in the kernel's maps */
	uint32_t processes;   /* counted only at the end and after a loss; else 0 */
	uint64_t interval_ns; /* until the next sweep, or 0 if that of EVENT_START holds */
};

/* Cumulative counts of what the capture missed. Any increase happened after `since_ns`. */
struct drops_event {
	uint64_t since_ns;
	uint64_t count[DROP_REASON_COUNT];
};

#define CGROUP_ELSEWHERE UINT64_MAX

struct lost_event {
	uint64_t cgroup; /* CGROUP_ELSEWHERE when the kernel's table of them was full */
	struct lost_totals totals;
};

struct cgroup_event {
	uint64_t serial;
	uint32_t hierarchy; /* 0 is v2 */
	struct bytes path;
	struct bytes chosen_id; /* see add_chosen_container_id() */
};

struct container_event {
	struct bytes id; /* or a pod's UID, for its cgroups that are in no container */
	struct bytes name;
	struct bytes pod;
	struct bytes pod_namespace;
};

struct user_event {
	uint32_t uid;
	struct bytes name;
};

struct transition {
	uint64_t time_ns;
	enum thread_state state;
	uint32_t ended_wait; /* if the state before this one was a sleep, its enum wait_reason */
};

/* A thread's transitions are numbered from 0, which shows both repeats and gaps. */
struct transitions_event {
	struct process_id process;
	uint64_t thread_start_ns;
	uint64_t first_sequence;
	uint32_t tid;
	uint32_t count;
	struct transition entries[TRANSITION_BATCH];
};

/* What the CPUs offered the processes in scope, from `since_ns` to the event's time. */
struct cpu_supply_event {
	uint64_t since_ns;
	uint32_t cpus;		  /* that their affinity allowed */
	uint32_t quota_millicpus; /* of their cgroup or an ancestor, or 0 for none */
	uint64_t idle_ns;	  /* summed over those CPUs */
	uint64_t throttled_ns;	  /* the growth of the throttled time in that cgroup's cpu.stat */
	struct bytes quota_cgroup;
};

struct gap_event {
	uint64_t offset_bytes;
	uint64_t size_bytes;
};

/*
 * One event. `info` is set for the kinds that are about a process, and the kind says which member
 * of the union is. Its texts are valid only until the sink returns.
 *
 * EVENT_PROCESS says that a process was born, was already running, or moved to another cgroup.
 * EVENT_SWEEP says that every living thread whose counters changed has just been reported. The
 * events between EVENT_KEYFRAME and EVENT_KEYFRAME_END repeat earlier ones, so that each file of a
 * store can be read alone. EVENT_GAP says that a part of the recording is missing.
 */
struct event {
	enum event_kind kind;
	uint64_t time_ns;
	struct process_info info;
	union {
		struct image_event image;
		struct thread_usage usage;
		struct exit_info exit;
		struct unreported_event unreported;
		struct memory_event memory;
		struct mark_event mark;
		struct kill_event kill;
		struct bytes title; /* the name that the process gave itself */
		struct wait_event wait;
		struct reads_event reads;
		struct write_event write;
		struct naming_event naming; /* for a rename, a link or an unlink */
		struct start_event start;
		struct process_id root; /* the wrapped command */
		struct sweep_event sweep;
		struct drops_event drops;
		struct lost_event lost;
		struct cgroup_event cgroup;
		struct container_event container;
		struct user_event user;
		struct transitions_event transitions;
		struct next_line_pids next_line;
		struct cpu_supply_event cpu_supply;
		struct cgroup_usage_event cgroup_usage;
		struct contention_event contention;
		struct gap_event gap;
	};
};

/* Where events go. Both functions return 0, or a negative errno that stops the source. */
struct event_sink {
	int (*handle)(void *context, const struct event *event);
	int (*idle)(void *context); /* optional; called when a live source has no more for now */
	void *context;
};
