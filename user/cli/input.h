/* Reads a recording or a store, in the same way for every command. */
#pragma once

#include "cli/command.h"
#include "encode/output.h"
#include "event/redact.h"
#include "model/metric.h"

struct input_options {
	bool keeps_going;
	bool wants_final_names; /* A container's name can come after its last event. */
	struct instant since;
	struct instant until;
	struct instant focus; /* The one instant that is to be shown; see input_focus(). */
	struct text_list places[PLACE_COUNT]; /* The values of --container, --pod and so on. */
	struct redactor *redactor;	      /* It may be NULL. */
	/*
	 * If a pipe had to be read to find its end, `copy_fd` is a temporary file with its
	 * contents. input_read() reads that file instead.
	 */
	bool has_copy;
	int copy_fd;
};

/* The options -k, --since, --until and the filters, which are stored in a struct input_options. */
extern const struct option_spec input_specs[];

/* The choices for --format, indexed by enum format. */
extern const char *const row_formats[];

/* Returns what the filters select. It points into `options`. */
struct selection input_selection(const struct input_options *options);

/* Both check the command line, and return 0, or EXIT_USAGE after printing an error. */
int check_input_options(const struct command *command, const struct input_options *options);
int check_one_input(const struct command *command, const struct input_options *options,
		    const struct operands *operands);

/*
 * Turns --since and --until into wall-clock times where they depend on what the input covers. It
 * also resolves offsets into a store, so that input_read() need not begin at the oldest file. Call
 * it before you give the window to a model of your own, and then call input_read() once.
 *
 * It is meant for commands that print as they read, so it waits for the end of a pipe only if an
 * instant counts back from there. A time of day on a pipe is left for model_resolve() to resolve.
 */
int input_resolve_window(const char *path, struct input_options *options, struct failure *failure);

/*
 * Resolves the instant of a command that shows only one, such as `tree --at`. If no window was
 * given, only the file of a store that holds this instant will be read.
 */
int input_focus(const char *path, struct input_options *options, struct instant *instant,
		struct failure *failure);

/*
 * Sends the events of a file, of "-", or of the part of a store around the window to the sink. It
 * warns if the recording is cut short. With filters, each container's names come before its first
 * process, unless the input is a pipe that is read as it arrives; the sink's model does the
 * filtering.
 */
int input_read(const char *path, const struct input_options *options, struct event_sink sink,
	       struct failure *failure);

/*
 * Builds a finished model of the input, and warns of each kind of loss in it. The window and the
 * selection in `wanted` are set from the options.
 */
int input_load(const char *path, const struct input_options *options, struct model_options wanted,
	       struct model **ret_model, struct failure *failure);

/* Gives the model only the events that warn_of_loss() needs. Returns 0 or -ENOMEM. */
int note_loss(struct model *model, const struct event *event);

/* Prints a warning for each kind of loss in the model, after `path` unless that is NULL. */
void warn_of_loss(const struct model *model, const char *path);

/*
 * Finds a process by PID@START_NS, or by a pid that only one process had. If the id is ambiguous,
 * the failure lists the candidates.
 */
int input_find_process(const struct model *model, const char *id,
		       const struct process **ret_process, struct failure *failure);

/* Fails, and names the remedy, if the recording did not measure this metric. */
int require_metric(const struct model *model, enum metric metric, struct failure *failure);
