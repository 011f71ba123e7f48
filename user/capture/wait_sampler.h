/* Loads and runs the BPF programs that find what sleeping threads wait for, and for whom. */
#pragma once

#include "capture/object.h"
#include "capture/wait_records.h"

struct sampler_bpf;

/* A zeroed one is ready, and loads its programs when it is first run. */
struct wait_sampler {
	struct sampler_bpf *bpf;
	int load_error;
	uint64_t check_due_ns;	       /* when all holders are sought again; 0 before any search */
	uint64_t search_debt_until_ns; /* see may_search() */
};

/*
 * Puts a record into the ring for each new wait. Returns 1 if the ring filled, so that it must be
 * drained and this called again; else 0 or a negative errno. If the programs cannot be loaded, this
 * warns once and does nothing.
 */
int wait_sampler_run(struct wait_sampler *sampler, const struct object *object);

/*
 * Searches for the peers that the translated samples lack, and sends EVENT_WAIT_PEER for each that
 * it finds. Returns 0 or a negative errno.
 */
int wait_sampler_find_peers(struct wait_sampler *sampler, struct wait_records *records,
			    struct event_sink sink, uint64_t now_ns);
void wait_sampler_done(struct wait_sampler *sampler);
