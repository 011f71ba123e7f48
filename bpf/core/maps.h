/*
 * The task tables and the other maps. Where a map's size is given as 1, user space sets the real
 * size before it loads the programs. docs/architecture.md describes the life of an entry.
 */
#pragma once

#include "compat/kernel.h"

enum {
	CACHE_LINE_BYTES = 64,
	CLAIM_BUSY = 1,
	LOST_CGROUPS = 1024
};

/*
 * The tables keep this many counters for each task. A plain capture has none for the network or the
 * states. The sampler reads no kept counter, so the smaller number suits it beside any build.
 */
#if defined(PLAIN_CAPTURE) || defined(SAMPLER)
#define KEPT_COUNTERS COUNTER_NET_SENT_BYTES
#else
#define KEPT_COUNTERS COUNTER_COUNT
#endif

/*
 * One tracked thread.
 *
 * `claim` is zero while the entry is being filled, and again once the thread is finalized. In
 * between it is a number that is unique to the thread, with CLAIM_BUSY set while the thread is
 * being reported. Only the program that swaps it for zero finalizes the thread.
 */
struct thread {
	__u64 claim;
	__u64 address;
	__u64 start_ns;
	__u64 process_start_ns;
	__u64 end_ns;
	__u64 rss_pages;
	__u32 slot;
	__u32 process_slot;
	__u32 tid;
	__u32 sweep_epoch;
	__u32 exec_id;	   /* the kernel's count of its execs, as of the last one counted here */
	__u8 entered_hook; /* these three are for enter_hook() */
	__u8 entries_after;
	__u8 came_through_entry;
	__u8 file_entry; /* this and the next are for is_first_to_see_call() */
	__u32 file_call_sign;
	__u32 reaped_pid; /* for follow_recipe() */
	__u8 leader;
	__u8 outside;
	__u8 sampled;
	__u8 has_base;
	__u64 reported[KEPT_COUNTERS];
};

/* What a thread with `has_base` used before the capture or outside the scope. */
struct thread_base {
	__u64 counters[COUNTER_COUNT];
};

/* One tracked process. Each flag is a whole byte, so that CPUs can set different flags at once. */
struct process {
	struct process_info info;
	struct wire_exit_info exit_info;
	__u64 peak_floor_pages; /* its high-water mark when the capture began */
	__u64 maxrss_floor_pages;
	__u64 inherited_pages; /* the anonymous pages of a fork that has not called exec */
	__u64 memory_sent_ns;
	__u64 renamed_ns; /* when it took its title, or 0 if there is no new title to send */
	__u32 slot;
	__u32 references; /* its threads that are not finalized; once zero, it stays zero */
	__u32 ended;
	__u32 reported_signals; /* see bpf/hooks/kills.h */
	__u8 is_known_to_user_space;
	__u8 exit_is_reported;
	__u8 by_lineage; /* it descends from a --pid or the command, whatever its cgroup */
	__u8 needs_exec_info;
	__u8 cgroup_unnamed;
	__u8 shares_memory;
	__u8 peak_seen;
	__u8 is_incomplete;
	__u8 must_send_unreported;
	__u8 has_unreported;
	__u8 close_pending; /* it has ended, but its last record has not fitted yet */
	__u8 indexed;	    /* it has an entry in process_slots */
};

/* What few processes need. It is kept apart, so that the hooks' entries take fewer pages. */
struct process_extras {
	/* The counters whose own records did not fit. They are all zero in a free entry. */
	__u64 unreported[KEPT_COUNTERS];
	char title[WIRE_NAME_BYTES];
};

/* clang 14 loses the tag of a pointer that leads straight to a struct, but not to a typedef. */
typedef struct task_struct task_type;

/*
 * One slot of both task tables. Threads and processes take their slots separately, so `thread` need
 * not belong to `process`. Where it does, a hook finds both in one page.
 *
 * references.h uses `kept_task` or, in the build that cannot hold a reference, `exit_cpu_ns`. The
 * verifier would not let struct thread be passed to a function if it held a reference.
 *
 * `thread` comes last because its size depends on the build, and the sampler shares this array with
 * every build.
 */
struct task_entry {
	struct process process;
#ifdef PROBE_READS
	__u64 exit_cpu_ns;
#else
	task_type __attribute__((btf_type_tag("kptr"))) * kept_task;
#endif
	struct thread thread;
};

/* The finished waits of one thread that had the same cause and waker; see wait_sums.h. */
struct wait_sum {
	struct wire_cause cause;
	__u64 waker_start_ns;
	__u64 waited_ns; /* not yet sent */
	__u64 since_ns;
	__u64 until_ns;
	struct process_id peer; /* the waker, if it is in scope */
	__u64 is_unnamed;
};

/*
 * A thread's scheduler states, with --states. The log holds two batches of transitions, so that one
 * can be sent while the other fills.
 */
struct thread_states {
	__u64 since_ns;
	__u64 end_ns;
	__u64 sequence;
	__u32 state;
	__u32 muted;
	__u64 total_ns[STATE_COUNT];
	__u64 log[2][TRANSITION_BATCH];
	__u64 swept_sequence;
	struct process_id process;
	__u64 start_ns;
	__u32 tid;
	__u32 slot;
	__u32 process_slot;
	__u32 newest_sum;
	__u64 waker;			       /* the address of the task that is waking it, or 0 */
	__u8 ended_waits[2][TRANSITION_BATCH]; /* beside `log` */
	struct wait_sum sums[WIRE_WAIT_SUMS];
	/* These are for contention.h. All but the last are as of when it became runnable. */
	__u64 queue;
	__u64 throttled_clock_ns;
	__u32 queued_cpu;
	__u64 uncharged_ns;
};

#define HASH_MAP(name, key_type, value_type, entries)                                              \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(max_entries, entries);                                                      \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

#define ARRAY_MAP(name, kind, value_type, entries)                                                 \
	struct {                                                                                   \
		__uint(type, kind);                                                                \
		__uint(max_entries, entries);                                                      \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

/* Holds one program, to which others jump with bpf_tail_call(). */
#define JUMP_MAP(name)                                                                             \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                             \
		__uint(max_entries, 1);                                                            \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, sizeof(__u32));                                                 \
	} name SEC(".maps")

/*
 * This holds the task tables. It is an array, because a look-up in an array needs no helper call.
 * An index into it is a slot. Slots count from 1, and slots.h hands them out.
 */
ARRAY_MAP(task_entries, BPF_MAP_TYPE_ARRAY, struct task_entry, 1);
/* This is indexed like `task_entries`, by the slot of the process. */
ARRAY_MAP(process_extras, BPF_MAP_TYPE_ARRAY, struct process_extras, 1);
/*
 * This is indexed like `task_entries`. If ptally forks the command and traces nothing else, every
 * thread counts from its birth and needs no base, so the array keeps its size of 1.
 */
ARRAY_MAP(thread_bases, BPF_MAP_TYPE_ARRAY, struct thread_base, 1);

/*
 * These two lead from a task's address to its slot. The tid cannot be the key, because an exec from
 * a second thread changes it.
 *
 * Each address has a home, which it shares with others. The first task to come keeps its slot in
 * the low half of the home, and never touches the hash, which is much slower. Later ones go into
 * the hash, and the high half counts them. In the hash, 0 means that the entry is being deleted.
 */
#define ONE_IN_HASH (1ULL << 32)
ARRAY_MAP(thread_homes, BPF_MAP_TYPE_ARRAY, __u64, 1);
HASH_MAP(thread_slots, __u64, __u32, 1);
/*
 * Leads from a process's identity to its slot. It holds only processes that were preexisting or
 * have had several threads. Any other is found through its one thread.
 */
HASH_MAP(process_slots, struct process_id, __u32, 1);
HASH_MAP(states, __u64, struct thread_states, 1);
HASH_MAP(lost_totals, __u64, struct wire_lost_totals, LOST_CGROUPS);
/* The value in both is the cgroup's index in the scope. */
HASH_MAP(watched_cgroups, struct wire_cgroup_key, __u8, 1);
HASH_MAP(removed_cgroups, struct wire_cgroup_path, __u8, 1);
HASH_MAP(root_pids, __u32, __u64, 1); /* gives the latest start time that a --pid may have */

struct drop_counts {
	__u64 count[DROP_REASON_COUNT];
};

ARRAY_MAP(drops, BPF_MAP_TYPE_PERCPU_ARRAY, struct drop_counts, 1);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} ring SEC(".maps");

struct wire_control control;

/*
 * These values are too large for the stack, so a zeroed one is inserted and filled in place. It has
 * a section of its own, so that `settings` is at the same offset in every build.
 */
static const union {
	struct thread_states states;
	struct wire_lost_totals lost_totals;
} zeroed SEC(".rodata.zeroed");

__noinline int count_drops(enum drop_reason reason, __u64 count)
{
	const __u32 only = 0;
	struct drop_counts *counts = bpf_map_lookup_elem(&drops, &only);
	__u64 index = reason;

	barrier_var(index);
	/*
	 * The count is per CPU, but the add must be atomic because the free hook can interrupt it.
	 */
	if (counts && index < DROP_REASON_COUNT)
		__sync_fetch_and_add(&counts->count[index], count);
	if (!READ_ONCE(control.has_drops))
		control.has_drops = true;
	return 0;
}

static __always_inline void count_drop(enum drop_reason reason)
{
	count_drops(reason, 1);
}
