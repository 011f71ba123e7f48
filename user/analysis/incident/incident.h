/*
 * Finds out what happened in the places that a selection covers: their use of CPU and memory, who
 * competed with them, their restarts, and who killed their processes. It is an observer, because it
 * needs the processes outside the selection, which the finished model no longer has.
 *
 * Every text here belongs to the model. A place is NULL for a process in no container, pod or unit.
 */
#pragma once

#include "model/model.h"

enum {
	HOLDER_LIMIT = 5,
	/* Of exits, kills and OOM kills, this many of the latest are kept. All are counted. */
	KEPT_LIMIT = 1000,
};

/* What the kernel measured for a container's cgroups or the host, within the window. */
struct place_figures {
	struct cgroup_figures figures; /* counters are summed, and levels are the highest */
	uint64_t measured_ns;
	bool is_estimate; /* a counter was interpolated at the window's edge */
	bool is_partial;  /* its processes also ran at times that no reading covers */
};

/* The sum of those readings of a place's cgroups in which the throttling was a large delay. */
struct throttling {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t periods;
	uint64_t throttled_periods;
	uint64_t throttled_ns;
};

/* A delay is large from a tenth of the periods, or of the CPU time that was wanted. */
static inline bool is_large_delay(uint64_t part, uint64_t whole)
{
	return scale(part, 10, whole) >= 1;
}

struct container_exit {
	uint64_t start_ns;
	struct exit_info exit_info;
	const struct text *program;
};

/* The sums over the rounds in which a place ran, since its cgroups were last read. */
struct unread_rounds {
	uint64_t length_ns;
	uint64_t cpu_ns;
	uint64_t taken_ns;
};

/* A selected container, pod or unit. The runs of a container that restarts are one place. */
struct place_account {
	const struct text *place;
	uint64_t cpu_ns;
	uint64_t runqueue_ns;
	uint64_t taken_ns; /* the CPU time that it would have had without the other places */
	struct place_figures measured;
	struct throttling throttling;
	uint64_t starts;
	uint64_t exit_count;
	uint64_t failures;
	VECTOR(struct container_exit) exits;
	uint64_t read_cpu_ns; /* `cpu_ns` when its cgroups were last read */
	struct unread_rounds unread;
	/* This is the part of `taken_ns` that its limit would not have let it use. */
	uint64_t over_limit_ns;
	/* These are for the round that is open; see cpu.c. */
	uint64_t round_cpu_ns;
	uint64_t round_runqueue_ns;
	double taken_share;
};

/* One program in one place, selected or not. */
struct program_account {
	const struct text *place;
	const struct text *name;
	struct place_account *selected; /* NULL if its place is not */
	uint64_t taken_ns;		/* from the selected places other than its own */
	uint64_t spike_cpu_ns;
	bool is_runtime; /* its cost is that of starting a container, which is no spike */
	bool is_in_round;
	uint64_t round_cpu_ns;
};

/* The time around the selection's highest use of CPU. It has no length if that does not stand out.
 */
struct spike {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t cpu_ns;
	uint64_t peak_millicpus;
	uint64_t usual_millicpus; /* the median */
};

/* A process as it was at some moment. */
struct actor {
	struct process_id id;
	const struct text *name; /* NULL if nothing is known of it */
	const struct text *place;
	const struct text *parent_name;
	uint64_t rss_bytes;
};

struct kill {
	uint64_t time_ns;
	uint32_t signal_number;
	uint32_t flags; /* enum kill_flag */
	bool has_sender;
	struct actor victim;
	struct actor sender; /* for an OOM kill, the process that asked for memory */
	struct exit_info exit_info;
	/* The rest is for an OOM kill. */
	const struct text *full_cgroup; /* its path; NULL if the host was out of memory */
	const struct text *full_place;
	uint64_t limit_bytes;
	uint64_t shmem_bytes;
	uint64_t others_killed;		    /* with the victim, as when memory.oom.group is set */
	struct actor others[HOLDER_LIMIT];  /* the first of those */
	struct actor holders[HOLDER_LIMIT]; /* the largest first */
};

struct kill_list {
	VECTOR(struct kill) latest;
	uint64_t count;
};

struct cpu_round {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t cpu_ns;
	size_t first_use; /* in `uses`; its own end where the next round's begin */
};

struct program_use {
	struct program_account *program;
	uint64_t cpu_ns;
};

struct incident {
	VECTOR(struct place_account *) places;	   /* costliest first */
	VECTOR(struct program_account *) programs; /* by what they took, most first */
	struct place_figures host;
	struct spike spike;
	bool is_taken_traced; /* with --states; otherwise it is estimated */
	struct kill_list kills;
	struct kill_list oom_kills;
	/* Only this folder uses the rest. */
	struct arena memory;
	struct text_pool sender_names; /* those of senders that are not in the model */
	struct hash_set places_by_name;
	struct hash_set programs_by_name;
	VECTOR(struct program_account *) in_round;
	VECTOR(struct cpu_round) rounds;
	VECTOR(struct program_use) uses;
	uint64_t round_from_ns; /* 0 until a selected process has appeared */
	uint64_t surveys;
	bool is_finished;
	bool has_failed; /* memory ran out while it was being finished */
};

struct model_observer incident_observer(void);

/* The model must be finished. Returns NULL if it did not have that observer. */
const struct incident *incident_of(const struct model *model);
