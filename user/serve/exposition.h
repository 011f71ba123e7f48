/* This writes the answer to a scrape, in Prometheus's text format 0.0.4. */
#pragma once

#include "capture/pid_namespace.h"
#include "serve/registry.h"
#include "serve/store/store.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* These describe the daemon itself. A cost of zero means unknown, and is left out of the scrape. */
struct own_measurements {
	uint64_t cpu_ns;
	uint64_t resident_bytes;
	uint64_t bpf_memory_bytes;
	uint64_t bpf_cpu_ns; /* counted only while kernel.bpf_stats_enabled is set */
	enum pid_namespace pid_namespace;
	const struct store_status *store; /* NULL without one */
};

/* Appends every series. Call registry_publish() first. */
void exposition_write(struct buffer *out, const struct registry *registry,
		      const struct own_measurements *own);
