/*
 * What user space and the BPF programs share besides events: settings, control fields and the
 * values of maps. Both sides are built together, so none of this has to stay compatible.
 */
#pragma once

#include "shared/events.h"
#include "shared/files.h"
#include "shared/waits.h"

enum {
	WIRE_HIERARCHIES = 32,
	WIRE_SLOTS_PER_BLOCK = 256,
	WIRE_LARGEST_EXIT_BATCH = 15,
	WIRE_SCRATCH_SLOTS_PER_CPU = 3,
};

enum wire_sweep_flag {
	WIRE_SWEEP_SAMPLE = 1 << 0,
	WIRE_SWEEP_PROCESSES = 1 << 1,
};

/* What one sweep counted. */
struct wire_sweep_stats {
	__u32 threads;
	__u32 living_threads;
	__u32 dying_threads;
	__u32 processes;
	__u32 needs_exec_info;
	__u32 unfinished; /* the ring filled, so user space must drain it and sweep again */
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

/* The sums over those processes of one cgroup of which no record ever fitted in the ring. */
struct wire_lost_totals {
	__u64 changed_ns;
	struct lost_totals totals;
};

/* The key of the entry for all cgroups that find the table of lost totals full. */
#define WIRE_LOST_ELSEWHERE (~0ULL)

/* The kernel's structs that KCAST() can give to an address. */
#define WIRE_TYPE_NAMES(each)                                                                      \
	each(task_struct) each(pid) each(upid) each(dentry) each(mount) each(linux_binprm)         \
		each(file) each(pt_regs) each(cgroup) each(socket) each(unix_sock)                 \
			each(poll_wqueues) each(poll_table_entry) each(path)
#define WIRE_TYPE_OF(name) WIRE_TYPE_##name,

enum wire_type {
	WIRE_TYPE_NAMES(WIRE_TYPE_OF) WIRE_TYPES
};

/*
 * The kernel's functions that the programs call. If libbpf had to find them, it would parse all of
 * the kernel's BTF, which is a fifth of the time that a capture takes to start. So each is compiled
 * as a call to a helper with a made-up number, and link_constants() replaces that.
 */
#define WIRE_FUNCTION_NAMES(each)                                                                  \
	each(bpf_rdonly_cast) each(bpf_preempt_disable) each(bpf_preempt_enable)                   \
		each(bpf_task_acquire) each(bpf_task_release)
#define WIRE_FUNCTION_OF(name) WIRE_FUNCTION_##name,

enum wire_function {
	WIRE_FUNCTION_NAMES(WIRE_FUNCTION_OF) WIRE_FUNCTIONS,
	WIRE_FIRST_HELPER_NUMBER = 0x70746b00,
	WIRE_FIRST_SETTING_NUMBER = 0x70746c00 /* see SETTING() */
};

/* These are fixed before loading, so the verifier removes the code that is switched off. */
struct wire_settings {
	/* If these four are all zero, the build with PLAIN_CAPTURE is loaded. */
	__u32 all;
	__u32 cgroups;
	__u32 states;
	__u32 network;

	__u32 ring_bytes;
	__u32 fork_growth_pages;
	__u32 least_reported_pages; /* MEMORY_LEAST_REPORTED_BYTES */
	__u32 max_tasks;
	__u32 homes;
	__u32 bitmap_blocks;
	__u32 exit_batch;	    /* see finalize_earlier_exits() */
	__u32 type_ids[WIRE_TYPES]; /* in the kernel's BTF */
	__u32 is_in_host_pid_namespace;
	__u32 has_bases; /* see thread_bases */
	__u32 footprint;
	__u32 args;
	__u32 files;
	__u32 file_call_filter[2]; /* for these three, see fill_file_calls() */
	__u32 openat_number;
	__u32 openat_entry;
	__u32 start_unix_s; /* see is_read_of_old_file() */
	__u32 kills;
	__u32 is_preemptible; /* the kernel can preempt a hook */
	__u32 has_backups;    /* further programs allow for that; see is_preemption_off() */
	__u32 has_v1;

	/* SETTING() reads the numbers above, and not these tables. */
	__u8 hierarchy_rank[WIRE_HIERARCHIES];
	__u8 wait_calls[WIRE_WAIT_CALLS];   /* see fill_wait_calls() */
	__u8 file_calls[WIRE_CALL_NUMBERS]; /* see fill_file_calls() */
};

enum network_direction {
	NETWORK_SENT,
	NETWORK_RECEIVED,
	NETWORK_DIRECTIONS
};

enum wire_phase {
	WIRE_PHASE_IDLE,
	WIRE_PHASE_SEEDING,
	WIRE_PHASE_RUNNING,
	WIRE_PHASE_STOPPING,
};

/* Memory that both sides map. The hooks write to it only after a drop or when the ring fills. */
struct wire_control {
	__u64 start_ns;
	__u64 now_ns;
	__u64 pid_namespace;
	__u64 own_task;				   /* the address of ptally's main thread */
	__u64 recovered_calls[NETWORK_DIRECTIONS]; /* see bpf/hooks/network.h */
	__u32 pid_level;
	__u32 registers_offset_bytes; /* see saved_registers_offset() */
	__u32 phase;
	__u32 supported_counters;
	__u32 wake_sent;
	__u32 has_drops; /* while this is zero, user space need not read the counts of drops */
	__u32 has_one_file_entry; /* see note_if_last_entry() */
	__u32 awaits_command;	  /* the next process that `own_task` forks is the command */
	__u32 sweep_epoch;
	__u32 sweep_flags;
	__u32 seed_adopted;
	__u32 seed_unfinished;
	struct wire_sweep_stats sweep_stats;
};
