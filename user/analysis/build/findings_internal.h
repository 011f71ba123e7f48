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

/* Adds the finding if a fix could save enough time to be worth reporting. */
void findings_add_if_significant(struct findings *findings, const struct report *report,
				 const struct finding *finding);

/* Each adds what it finds, and returns 0 or -ENOMEM. */
int find_quiet_intervals(const struct report *report, struct findings *findings);
int find_memory_peak(const struct report *report, struct findings *findings);
int find_repeats(const struct report *report, struct findings *findings);
int find_tiny_processes(const struct report *report, struct findings *findings);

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
void tallies_add_evidence(const struct hash_set *tallies, struct finding *finding);
void tallies_done(struct hash_set *tallies);
