/* What the commands that capture have in common: their options, and their loop. */
#pragma once

#include "base/clock.h"
#include "capture/capture.h"
#include "capture/tuning.h"
#include "cli/command.h"

struct scope_options {
	bool is_all;
	struct text_list pids;
	struct text_list cgroups;
	struct text_list containers;
};

struct tuning_options {
	bool has_states;
	bool omits_args;
	uint64_t interval_ns;
	uint64_t ring_bytes;
	uint64_t max_tasks;
};

/* The steps of a build last seconds, so they are sampled more often than a host's load. */
#define BUILD_INTERVAL_NS (250 * NS_PER_MS)
#define HOST_INTERVAL_NS NS_PER_S

#define TUNING_WITH_INTERVAL(ns)                                                                   \
	{                                                                                          \
		.interval_ns = (ns), .ring_bytes = TUNING_DEFAULT, .max_tasks = TUNING_DEFAULT     \
	}

extern const struct option_spec scope_specs[];
extern const struct option_spec tuning_specs[];

bool scope_is_given(const struct scope_options *scope);

/* Each returns -1 to go on, or an exit status after a message. */
int apply_scope(const struct command *command, const struct scope_options *given,
		struct scope *scope, struct failure *failure);
int apply_pids(const struct command *command, const struct text_list *pids, struct scope *scope);
int apply_tuning(const struct command *command, const struct tuning_options *given,
		 struct capture_options *options);

/* Blocks SIGINT, SIGTERM and SIGHUP, and returns a descriptor that they make readable. */
int open_stop_signals(void);

/* The same for a command that writes to `output_fd`: if that is stuck, it dies soon after. */
int open_stop_event(int output_fd);

struct live_loop {
	struct capture *capture;
	int stop_fd;
	int output_fd;	      /* the loop ends if this is a pipe and its reader goes; or -1 */
	uint64_t duration_ns; /* 0 for no limit */
	const bool *is_over;  /* the sink can end the loop through this; or NULL */
};

/* Pumps a started capture until something ends the loop, then finishes it. */
int live_loop_run(const struct live_loop *loop, struct failure *failure);

/* Whether the event shows that every process of a scope of pids alone has ended. */
bool ends_scope(const struct scope *scope, const struct event *event);
