/* Shared by the files that make findings. */
#pragma once

#include "analysis/build/report.h"
#include "base/clock.h"

#define TINY_CPU_NS (5 * NS_PER_MS)

/* Keeps the evidence if it is among the largest. */
void finding_add_evidence(struct finding *finding, const struct process *process, uint64_t amount,
			  uint64_t count);

/* Adds the finding if enough is at stake to be worth a reader's time. */
void findings_add_if_significant(struct findings *findings, const struct report *report,
				 const struct finding *finding);

/* Each adds what it finds, and returns 0 or -ENOMEM. */
int find_quiet_intervals(const struct report *report, struct findings *findings);
int find_repeats(const struct report *report, struct findings *findings);
int find_tiny_processes(const struct report *report, struct findings *findings);

/* Evidence that adds up by a key, such as a name. A zeroed set is empty. */
struct tally {
	const void *key;
	uint64_t second_key;
	struct evidence evidence;
};

/* NULL if memory ran out. A new one has `process` as its example. */
struct tally *tally_get(struct hash_set *tallies, const void *key, uint64_t second_key,
			const struct process *process);
void tallies_add_evidence(const struct hash_set *tallies, struct finding *finding);
void tallies_done(struct hash_set *tallies);
