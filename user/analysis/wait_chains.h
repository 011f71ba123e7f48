/* Follows who waited for whom at one instant: make for sh, sh for flock, flock for a lock. */
#pragma once

#include "analysis/subtree.h"

struct chain_link {
	const struct process *process;
	const struct wait *wait; /* NULL if it was running, or no sample saw its wait */
	bool begins_chain;
	bool is_deadlock;  /* it ends its chain, by waiting for an earlier link of that chain */
	uint32_t children; /* if its peer is its youngest child, how many it had to choose from */
};

/*
 * The chains follow each other, and that of the subtree's root comes first. Each link's process is
 * the peer of the link before it or, if that names no peer, its child. No process appears twice.
 */
struct wait_chains {
	VECTOR(struct chain_link) links;
};

/*
 * Makes a link for every member of the subtree that was waiting then, and for their peers. The
 * model needs its wait spans. Returns 0 or -ENOMEM.
 */
int wait_chains_build(const struct subtree *tree, uint64_t at_ns, struct wait_chains *chains);

/* Makes the one chain that begins at that process. It has at least one link. */
int wait_chain_build(const struct model *model, const struct process *first, uint64_t at_ns,
		     struct wait_chains *chains);
void wait_chains_done(struct wait_chains *chains);

/* Returns how many links the chain that begins at that index has. */
size_t wait_chain_length(const struct wait_chains *chains, size_t first);

/*
 * Returns the most telling wait among the threads of a process in a live model, as of the last
 * sample. Returns NULL if one of them was awake.
 */
const struct wait *current_wait_of(const struct process *process);

/* A span can also sum the brief waits of a thread that was mostly busy. This rules those out. */
static inline bool wait_fills_span(const struct wait *span)
{
	return span->time_ns >= (span->to_ns - span->from_ns) / 2;
}

/* Returns the last instant of the window at which the waits are known. */
uint64_t last_sampled_ns(const struct model *model);
