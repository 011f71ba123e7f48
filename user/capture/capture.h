/* A live capture: BPF programs in, events out. It needs CAP_BPF and CAP_PERFMON. */
#pragma once

#include "base/failure.h"
#include "event/event.h"

enum {
	SCOPE_LIMIT = 64
};

/* The union of all that is given. An empty scope waits for capture_add_command(). */
struct scope {
	bool is_all;
	uint32_t pid_count;
	uint32_t pids[SCOPE_LIMIT]; /* with their descendants */
	uint32_t cgroup_count;
	const char *cgroups[SCOPE_LIMIT];    /* with the cgroups below them */
	const char *containers[SCOPE_LIMIT]; /* for each cgroup, the name that led to it, or NULL */
};

struct capture_options {
	struct scope scope;
	bool has_args;
	bool has_states;
	bool is_prompt; /* someone is watching: deliver within 100 ms, at some cost in wake-ups */
	uint64_t interval_ns;
	uint64_t ring_bytes; /* 0 for the default; else a power of two, of at least a page */
	uint32_t max_tasks;  /* 0 for a default that suits the host */
};

struct capture;

/* All return 0 or a negative errno. A sink's error comes back as it is, with no sentence. */

/* Loads and attaches the programs, which stay idle. */
int capture_open(const struct capture_options *options, struct capture **ret_capture,
		 struct failure *failure);
void capture_free(struct capture *capture);
DEFINE_CLEANUP(capture)

/* On return every task in scope is in the books, and has been sampled once. */
int capture_start(struct capture *capture, struct event_sink sink, struct failure *failure);

/* Makes a process that was forked after the start, and is waiting, the root. */
int capture_add_command(struct capture *capture, uint32_t pid, struct failure *failure);

/* Call capture_pump() whenever this is readable. It does a bounded amount of work. */
int capture_fd(const struct capture *capture);
int capture_pump(struct capture *capture, struct failure *failure);

/* Samples now, out of turn. */
int capture_sweep(struct capture *capture, struct failure *failure);

/* Settles the dying, reads the living a last time, and sends EVENT_END. */
int capture_finish(struct capture *capture, struct failure *failure);

/* Whether the programs meant for this kernel did not load, and slower ones did. */
bool capture_is_last_resort(const struct capture *capture);

/* The clock of the events, which a time namespace does not shift. */
uint64_t capture_now_ns(const struct capture *capture);
