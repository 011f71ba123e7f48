/*
 * A live capture, which turns what the BPF programs see into events. It needs CAP_BPF and
 * CAP_PERFMON.
 */
#pragma once

#include "base/failure.h"
#include "event/event.h"
#include "event/redact.h"

enum {
	SCOPE_LIMIT = 64
};

/*
 * The processes to capture: all that any of these fields selects. It may be empty at first, and get
 * its command from capture_add_command().
 */
struct scope {
	bool is_all;
	uint32_t pid_count;
	uint32_t pids[SCOPE_LIMIT]; /* with their descendants */
	uint32_t cgroup_count;
	const char *cgroups[SCOPE_LIMIT];    /* with the cgroups below them */
	const char *containers[SCOPE_LIMIT]; /* for each cgroup, the name that led to it, or NULL */
};

/* Returns false for a scope that holds only a command that is still to be started. */
static inline bool scope_has_running_tasks(const struct scope *scope)
{
	return scope->is_all || scope->cgroup_count || scope->pid_count;
}

struct capture_options {
	struct scope scope;
	bool forks_command; /* the next process that the calling thread forks is the command */
	bool has_footprint;
	bool has_args;
	bool has_states;
	bool has_files;
	bool has_network;
	bool has_incidents; /* report signals, and the figures of containers and of the host */
	bool omits_waits;   /* do not sample what sleeping threads wait for */
	bool slows_down;    /* lengthen the interval as time passes; see sample_schedule.c */
	bool is_prompt;	    /* deliver events within 100 ms, at the cost of more wake-ups */
	uint64_t interval_ns;
	uint64_t ring_bytes;	   /* 0 for the default; else a power of two, of at least a page */
	uint32_t max_tasks;	   /* 0 for a default that suits the host */
	struct redactor *redactor; /* NULL to keep arguments whole */
};

struct capture;

/* The functions below return 0 or a negative errno. A sink's error leaves `failure` unset. */

/* Loads and attaches the programs, which stay idle. */
int capture_open(const struct capture_options *options, struct capture **ret_capture,
		 struct failure *failure);
void capture_free(struct capture *capture);
DEFINE_CLEANUP(capture)

/* Starts sending events. On return, every task in scope is tracked and has been sampled once. */
int capture_start(struct capture *capture, struct event_sink sink, struct failure *failure);

/* Adds the wrapped command to the scope. It must have been forked, and be waiting to run. */
int capture_add_command(struct capture *capture, uint32_t pid, struct failure *failure);

/*
 * Call capture_pump() whenever this descriptor is readable. Each call does a bounded amount of
 * work.
 */
int capture_fd(const struct capture *capture);
int capture_pump(struct capture *capture, struct failure *failure);

/* Samples all threads now, without waiting for the interval. */
int capture_sweep(struct capture *capture, struct failure *failure);

/* Reads the figures of the containers and of the host now, if the capture has them. */
int capture_read_containers(struct capture *capture);

/* Finalizes the threads that are exiting, samples the others a last time, and sends EVENT_END. */
int capture_finish(struct capture *capture, struct failure *failure);

/*
 * Returns whether the programs meant for this kernel failed to load, so that slower ones are in
 * use.
 */
bool capture_is_last_resort(const struct capture *capture);

/* Returns the time on the events' clock, which a time namespace does not shift. */
uint64_t capture_now_ns(const struct capture *capture);
