/*
 * What the BPF programs and user space share: ring buffer records, settings and map values.
 * Both sides are built together, so none of this is stored or has to stay compatible.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "shared/counters.h"

enum {
	WIRE_NAME_BYTES = 16,
	WIRE_COMPONENT_BYTES = 256,
	WIRE_PATH_BYTES = 4096,
	WIRE_CGROUP_PATH_BYTES = 768,
	WIRE_FRAGMENT_BYTES = 8192,
	WIRE_ARGS_BYTES = 128 * 1024,
	WIRE_MARK_BYTES = 2048,
	WIRE_HIERARCHIES = 32,
	WIRE_TRANSITION_BATCH = 16,
	WIRE_STATE_BITS = 3,
	WIRE_SLOTS_PER_BLOCK = 256,
};

enum wire_drop_reason {
	WIRE_DROP_RING_FULL,
	WIRE_DROP_MAP_FULL,
	WIRE_DROP_READ_FAILED,
	WIRE_DROP_NOT_FINALIZED,
	WIRE_DROP_INVISIBLE,
	WIRE_DROP_TRANSITIONS,
	WIRE_DROP_SKIPPED,
	WIRE_DROP_MARKS,
	WIRE_DROP_BUSY,
	WIRE_DROP_REASONS,
};

/* The hooks that the kernel can preempt. preemption.h says what that takes. */
enum wire_hook {
	WIRE_HOOK_EXEC,
	WIRE_HOOK_EXIT,
	WIRE_HOOK_RENAME,
	WIRE_HOOK_PREPARE_EXEC,
	WIRE_HOOKS,
};

enum wire_kind {
	WIRE_PROCESS,
	WIRE_IMAGE,
	WIRE_FRAGMENT,
	WIRE_THREAD_USAGE,
	WIRE_EXIT,
	WIRE_UNREPORTED,
	WIRE_MARK,
	WIRE_CGROUP,
	WIRE_TRANSITIONS,
	WIRE_SWEEP,
};

enum wire_info_flag {
	WIRE_INFO_PREEXISTING = 1 << 0, /* found running, not seen at its birth */
	WIRE_INFO_KERNEL = 1 << 1,
	WIRE_INFO_OUTSIDE = 1 << 2, /* has left the watched cgroups */
};

enum wire_usage_flag {
	WIRE_USAGE_VALID = 1 << 0,
	WIRE_USAGE_FINAL = 1 << 1,
	WIRE_USAGE_CLOSES = 1 << 2, /* the process's last record */
	WIRE_USAGE_HAS_RSS = 1 << 3,
	WIRE_USAGE_INCOMPLETE = 1 << 4, /* the task was gone before its final counters were read */
};

enum wire_exit_flag {
	WIRE_EXIT_OOM = 1 << 0,
	WIRE_EXIT_LATE = 1 << 1, /* noticed afterwards: the time is an upper bound */
	WIRE_EXIT_NO_STATUS = 1 << 2,
	WIRE_EXIT_PEAK_INCOMPLETE = 1 << 3,
	WIRE_EXIT_SHARED_MEMORY = 1 << 4, /* never had an address space of its own */
};

enum wire_image_flag {
	WIRE_IMAGE_PREEXISTING = 1 << 0, /* read from a running process, not at its exec */
	WIRE_IMAGE_ARGS_CUT = 1 << 1,
	WIRE_IMAGE_EXE_CUT = 1 << 2,
	WIRE_IMAGE_CWD_CUT = 1 << 3,
};

enum wire_unreported_flag {
	WIRE_UNREPORTED_CLOSES = 1 << 0,
	WIRE_UNREPORTED_INCOMPLETE = 1 << 1,
};

struct wire_id {
	__u64 start_ns;
	__u32 pid;
	__u32 zero;
};

struct wire_process_info {
	struct wire_id id;
	struct wire_id parent;
	struct wire_id
		known_ancestor; /* the nearest ancestor that user space had heard of at the birth */
	__u64 cgroup;
	__u32 uid;
	__u32 flags;
	__u32 execs;
	__u32 threads;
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
	struct wire_process_info info;
};

struct wire_usage {
	struct wire_process process;
	struct wire_thread thread;
};

struct wire_exit {
	struct wire_process process;
	struct wire_exit_info exit_info;
};

/* The counters of threads whose own records did not fit, and the exit if that did not. */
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
 * The parts follow each other in `data`. The two paths are NUL-ended components, leaf first.
 * Arguments too long for one record come before it, as fragments.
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
	struct wire_id id;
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

struct wire_cgroup {
	struct wire_header header;
	__u64 serial;
	__u32 hierarchy;
	__u32 path_bytes;
	char path[WIRE_CGROUP_PATH_BYTES + WIRE_COMPONENT_BYTES]; /* components, leaf first */
};

struct wire_transitions {
	struct wire_header header;
	struct wire_id id;
	__u64 thread_start_ns;
	__u64 first_sequence;
	__u32 tid;
	__u32 count;
	__u64 entries[WIRE_TRANSITION_BATCH]; /* time_ns << WIRE_STATE_BITS | state */
};

enum wire_sweep_flag {
	WIRE_SWEEP_SAMPLE = 1 << 0,
	WIRE_SWEEP_PROCESSES = 1 << 1,
};

/* What one pass over the maps found. */
struct wire_sweep_stats {
	__u32 threads;
	__u32 living_threads;
	__u32 dying_threads;
	__u32 processes;
	__u32 needs_exec_info;
	__u32 unfinished; /* the ring filled: drain it and pass again */
};

struct wire_cgroup_key {
	__u64 inode;
	__u64 hierarchy;
};

/* A cgroup's path from the true root of its hierarchy, padded with zeros. */
struct wire_cgroup_path {
	__u64 hierarchy;
	char path[1024];
};

/* The processes of one cgroup that came and went without any record arriving. */
struct wire_lost_totals {
	__u64 changed_ns;
	__u64 processes;
	__u64 execs;
	__u64 failures;
	__u64 signalled;
	__u64 oom_kills;
	__u64 counters[COUNTER_COUNT];
};

/* Takes the spill of cgroups that find the table full. */
#define WIRE_LOST_ELSEWHERE (~0ULL)

/* The kernel's structs that KCAST() can give to an address. */
#define WIRE_TYPE_NAMES(each)                                                                      \
	each(task_struct) each(pid) each(upid) each(dentry) each(mount) each(linux_binprm)
#define WIRE_TYPE_OF(name) WIRE_TYPE_##name,

enum wire_type {
	WIRE_TYPE_NAMES(WIRE_TYPE_OF) WIRE_TYPES
};

/* Fixed before loading, so the verifier drops the code that is switched off. */
struct wire_settings {
	__u64 ring_bytes;
	__u64 stub_growth_pages;
	__u32 bitmap_blocks;
	__u32 type_ids[WIRE_TYPES]; /* in the kernel's BTF */
	__u8 all;
	__u8 cgroups;
	__u8 args;
	__u8 states;
	__u8 is_preemptible; /* the kernel can preempt a hook */
	__u8 has_v1;
	__u8 hierarchy_rank[WIRE_HIERARCHIES];
};

enum wire_phase {
	WIRE_PHASE_IDLE,
	WIRE_PHASE_SEEDING,
	WIRE_PHASE_RUNNING,
	WIRE_PHASE_STOPPING,
};

/* Memory that both sides map. The hooks only read it, except when something is amiss. */
struct wire_control {
	__u64 start_ns;
	__u64 now_ns;
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 phase;
	__u32 supported_counters;
	__u32 wake_sent;
	__u32 has_drops; /* until then the counts need no reading */
	__u32 seed_adopted;
	__u32 seed_unfinished;
	struct wire_sweep_stats sweep_stats;
};

_Static_assert(sizeof(struct wire_process) == 88, "padding would leak kernel memory");
_Static_assert(sizeof(struct wire_thread) == 48 + 8 * COUNTER_COUNT,
	       "padding would leak kernel memory");
