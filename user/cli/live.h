/* Provides the options and the main loop that the capturing commands share. */
#pragma once

#include "base/clock.h"
#include "capture/capture.h"
#include "capture/tuning.h"
#include "cli/input.h"

struct scope_options {
	bool is_all;
	struct text_list pids;
	struct text_list cgroups;
	struct text_list containers;
};

struct tuning_options {
	bool has_states;
	bool has_files;
	bool has_network;
	bool omits_args;
	const char *redact; /* NULL without --redact */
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

#define REDACT_OPTION(offset)                                                                                      \
	{                                                                                                          \
		"redact", 0, OPTION_FLAG_OR_TEXT, offset, "PATTERN",                                               \
			.help = "hide passwords and tokens in arguments, and what this regular expression matches" \
	}

extern const struct option_spec scope_specs[];
extern const struct option_spec tuning_specs[];

bool scope_is_given(const struct scope_options *scope);

/* For a command that can also read a recording, where --container is a filter and not a scope. */
void move_containers_to_filter(struct scope_options *scope, struct input_options *input);

/*
 * These check parsed options and copy them into the settings of a capture. Each returns 0, or
 * EXIT_USAGE after printing an error. apply_scope() returns a negative errno if it cannot find a
 * container.
 */
int apply_scope(const struct command *command, const struct scope_options *given,
		struct scope *scope, struct failure *failure);
int apply_pids(const struct command *command, const struct text_list *pids, struct scope *scope);
int apply_tuning(const struct command *command, const struct tuning_options *given,
		 struct capture_options *options);

/* `pattern` is the value of --redact. If it is NULL, so is the redactor. */
int apply_redaction(const struct command *command, const char *pattern,
		    struct redactor **ret_redactor);

/* Blocks SIGINT, SIGTERM and SIGHUP, and returns a descriptor that they make readable. */
int open_stop_signals(void);

/*
 * Like open_stop_signals(), for a command that can be blocked in a write to `output_fd` and so
 * never see the descriptor. Unless the output is a regular file, such a signal also sets an alarm,
 * which ends the process if it has not stopped within a few seconds.
 */
int open_stop_event(int output_fd);

struct live_loop {
	struct capture *capture;
	int stop_fd;
	int output_fd;	      /* The loop ends when this pipe loses its reader. It may be -1. */
	uint64_t duration_ns; /* The loop ends after this long, unless it is 0. */
	const bool *is_over;  /* The sink sets this to end the loop. It may be NULL. */
};

/* Passes a started capture's events to its sink until the loop ends, then finishes the capture. */
int live_loop_run(const struct live_loop *loop, struct failure *failure);

/* Tells whether the scope consists only of pids, and the event shows that they have all ended. */
bool ends_scope(const struct scope *scope, const struct event *event);
