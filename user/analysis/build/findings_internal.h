/* Declares what the files that make findings share. */
#pragma once

#include "analysis/build/report.h"
#include "base/clock.h"

/* A process that uses less CPU time than this counts as tiny. */
#define TINY_CPU_NS (5 * NS_PER_MS)

/* Adds the evidence to the finding, which keeps only the EVIDENCE_LIMIT largest. */
void finding_add_evidence(struct finding *finding, const struct process *process, uint64_t amount,
			  uint64_t count);

void findings_add(struct findings *findings, const struct finding *finding);

/* Returns the wall time less the delay that other load caused, which has a finding of its own. */
uint64_t unloaded_wall_ns(const struct report *report);

/* Returns whether saving that much wall time is worth reporting. */
bool is_significant(const struct report *report, uint64_t stake_ns);

/* Adds the finding if its stake is significant. */
void findings_add_if_significant(struct findings *findings, const struct report *report,
				 const struct finding *finding);

/* Each adds what it finds, and returns 0 or -ENOMEM. */
int find_quiet_intervals(const struct report *report, struct findings *findings);
int find_memory_peak(const struct report *report, struct findings *findings);
int find_unused_capacity(const struct report *report, struct findings *findings);
int find_shared_prerequisite(const struct report *report, struct findings *findings);
int find_duplicate_work(const struct report *report, struct findings *findings);
int find_cache_misses(const struct report *report, struct findings *findings);
int find_repeats(const struct report *report, struct findings *findings);
int find_tiny_processes(const struct report *report, struct findings *findings);

/*
 * Returns whether the step ran mkdir or ln. Other steps may then need it without reading any of its
 * files, because the capture does not see the use of a directory or a symbolic link.
 */
bool makes_directory_or_link(const struct graph *graph, uint32_t node);

/* A tally adds up the evidence that has one key, such as a name. Tallies are kept in a hash_set. */
struct tally {
	const void *key;
	uint64_t second_key;
	struct evidence evidence;
};

/*
 * Finds or creates a tally. A new one has `process` as its example. Returns NULL if memory ran out.
 */
struct tally *tally_get(struct hash_set *tallies, const void *key, uint64_t second_key,
			const struct process *process);

/* Returns the tally with those keys, or NULL. */
struct tally *tally_find(const struct hash_set *tallies, const void *key, uint64_t second_key);
void tallies_add_evidence(const struct hash_set *tallies, struct finding *finding);
void tallies_done(struct hash_set *tallies);

/* A copy of the steps' own times, to change in order to see what the graph would then allow. */
struct what_if {
	const struct report *report;
	uint64_t *own_ns; /* by node */
	uint64_t *finish_ns;
};

/* Returns 0 or -ENOMEM; either way the result needs what_if_done(). */
int what_if_begin(struct what_if *what_if, const struct report *report);
void what_if_done(struct what_if *what_if);

/* Returns the most wall time that the changed times could save, if they also save that much CPU. */
uint64_t what_if_room_ns(const struct what_if *what_if, uint64_t saved_cpu_ns);

/* This gathers a finding about work that was done more than once. Set the first two members. */
struct waste {
	const struct report *report;
	struct finding finding;
	struct what_if without;
};

/* Counts the CPU time of a needless process, in the finding and the tally. Returns 0 or -ENOMEM. */
int waste_add(struct waste *waste, struct tally *tally, const struct process *process,
	      uint64_t cpu_ns);
/* Adds the finding, with the tallies as its evidence, if it is large enough. */
void waste_report(struct waste *waste, const struct hash_set *tallies, struct findings *findings);
void waste_done(struct waste *waste);
