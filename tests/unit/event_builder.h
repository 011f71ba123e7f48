/*
 * Builds the events of an imaginary capture and feeds them to a model, so that a test needs no
 * kernel.
 */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "encode/output.h"
#include "model/model.h"
#include "support/suite.h"

#define MS(count) ((uint64_t)(count)*NS_PER_MS)
#define MIB(count) ((uint64_t)(count) << 20)

/* The capture starts at this time. Every `at_ns` argument is relative to it. */
#define BUILDER_START_NS (1000 * NS_PER_S)
#define BUILDER_UNIX_NS (1900000000 * NS_PER_S)
#define BUILDER_INTERVAL_NS MS(1000)

struct event_builder {
	struct model *model;
	struct event_sink sink; /* the model, unless the test sends the events elsewhere */
};

/*
 * Creates a model and sends the start event. If `options` is NULL, the model keeps everything.
 * `flags` are capture_flags; CAPTURE_ARGS is always added.
 */
struct event_builder builder_begin(const struct model_options *options, uint32_t flags);
/* Sends one event to the sink. An error fails the test. */
void builder_send(struct event_builder *builder, struct event event);

/*
 * Returns the process info that identifies a new process, and sends nothing. `parent` may be NULL.
 */
struct process_info make_process_info(uint32_t pid, const struct process_info *parent,
				      uint64_t at_ns);
/* Does the same, and also sends the event that creates the process. */
struct process_info builder_fork(struct event_builder *builder, uint32_t pid,
				 const struct process_info *parent, uint64_t at_ns);

/* Sends an exec event. The command is split at spaces, and its working directory is /src. */
void builder_exec(struct event_builder *builder, struct process_info *process, uint64_t at_ns,
		  const char *command);
/* Does the same for a process that has used that much CPU time before its exec. */
void builder_exec_after(struct event_builder *builder, struct process_info *process, uint64_t at_ns,
			const char *command, uint64_t cpu_ns);

/*
 * Returns a usage event for the process's only thread, without sending it. `cpu_ns` is cumulative.
 */
struct event make_usage_event(const struct process_info *process, uint64_t at_ns, uint64_t cpu_ns);
/* Sends such a usage event, with the resident size added. */
void builder_sample(struct event_builder *builder, const struct process_info *process,
		    uint64_t at_ns, uint64_t cpu_ns, uint64_t rss_bytes);
void builder_sweep(struct event_builder *builder, uint64_t at_ns);

/* Sends the exit event, with a peak of 1 MiB, and then the thread's final usage. */
void builder_exit(struct event_builder *builder, const struct process_info *process, uint64_t at_ns,
		  uint64_t cpu_ns, uint32_t wait_status);

/* Ends the capture and finishes the model, which the caller frees. */
struct model *builder_end(struct event_builder *builder, uint64_t at_ns);

/*
 * Decodes the first record, which must not be followed by a short one. Returns 1, 0 for a kind that
 * is not known, or -EBADMSG.
 */
struct codec;
int decode_record(struct codec *codec, struct bytes *records, struct event *ret_event);

/* Returns an output that collects what is printed to it. The text is valid until the next call. */
struct output capture_output(size_t columns);
const char *captured_text(void);

/* Parses the collected text as JSON. The result is valid until the next call. */
json_t *captured_json(void);

#define RANDOM_SEED UINT64_C(88172645463325252)

/* Returns the next number of a sequence that is the same in every run. Start from RANDOM_SEED. */
static inline uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}
