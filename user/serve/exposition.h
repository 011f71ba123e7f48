/* A scrape's text, in Prometheus's format 0.0.4. */
#pragma once

#include "capture/pid_namespace.h"
#include "serve/ledger.h"
#include "serve/store/store.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The daemon's own figures. A zero that cannot be a measurement is left out of the scrape. */
struct own_measurements {
	uint64_t cpu_ns;
	uint64_t resident_bytes;
	uint64_t bpf_memory_bytes;
	uint64_t bpf_cpu_ns; /* counted only while kernel.bpf_stats_enabled is set */
	enum pid_namespace pid_namespace;
	const struct store_status *store; /* NULL without one */
};

/* Appends every series. The ledger must have been published. */
void exposition_write(struct buffer *out, const struct ledger *ledger,
		      const struct own_measurements *own);
