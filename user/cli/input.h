/* Reading recordings, the same way for every command. */
#pragma once

#include "cli/command.h"
#include "encode/output.h"
#include "model/metric.h"

struct input_options {
	bool keeps_going;
	struct instant since;
	struct instant until;
	struct instant focus; /* set by input_focus() */
	/* A pipe that had to be read to find its end is kept in `copy_fd`. input_read() closes it.
	 */
	bool has_copy;
	int copy_fd;
};

/* For a struct input_options: -k, --since and --until. */
extern const struct option_spec input_specs[];

/* Choices for --format, by enum format. */
extern const char *const row_formats[];

/* Each returns -1 to go on, or EXIT_USAGE after a message. */
int check_input_options(const struct command *command, const struct input_options *options);
int check_one_input(const struct command *command, const struct input_options *options,
		    const struct operands *operands);

/*
 * Call it before giving the window to a model of your own, and then call input_read() once. It
 * turns into wall-clock times the instants that depend on what the recording covers, and a store's
 * offsets, without which input_read() has to begin at the oldest file.
 *
 * It is for commands that print as they read, so it waits for the end of a pipe only if an instant
 * counts back from there. A time of day on a pipe is left for model_resolve() to place.
 */
int input_resolve_window(const char *path, struct input_options *options, struct failure *failure);

/* For a command that shows one instant: without a window, a store opens only that one's file. */
int input_focus(const char *path, struct input_options *options, struct instant *instant,
		struct failure *failure);

/* Streams a file, "-", or the part of a store around the window into the sink. Warns of cuts. */
int input_read(const char *path, const struct input_options *options, struct event_sink sink,
	       struct failure *failure);

/*
 * A finished model of the recording, with a warning for each kind of loss in it. The window in
 * `wanted` is set from the options.
 */
int input_load(const char *path, const struct input_options *options, struct model_options wanted,
	       struct model **ret_model, struct failure *failure);

/* `path` may be NULL. */
void warn_of_loss(const struct model *model, const char *path);

/* Takes PID@START_NS, or a pid that only one process had; else the error lists the candidates. */
int input_find_process(const struct model *model, const char *id,
		       const struct process **ret_process, struct failure *failure);

/* Fails, with the remedy, if the recording did not measure this metric. */
int require_metric(const struct model *model, enum metric metric, struct failure *failure);
