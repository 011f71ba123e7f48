/* Process histories told as events, for tests that need no kernel. */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "encode/output.h"
#include "model/model.h"
#include "support/suite.h"

#define MS(count) ((uint64_t)(count)*NS_PER_MS)
#define MIB(count) ((uint64_t)(count) << 20)

/* Every time given to a story counts from here, which is when its capture starts. */
#define STORY_START_NS (1000 * NS_PER_S)
#define STORY_UNIX_NS (1900000000 * NS_PER_S)
#define STORY_INTERVAL_NS MS(1000)

struct story {
	struct model *model;
	struct event_sink sink; /* the model, unless the test sends the events elsewhere */
};

/* NULL options keep everything. `flags` are capture_flags, beyond CAPTURE_ARGS. */
struct story story_begin(const struct model_options *options, uint32_t flags);
void story_tell(struct story *story, struct event event);

/* The subject is the caller's handle on the process. `parent` may be NULL. */
struct process_info story_subject(uint32_t pid, const struct process_info *parent, uint64_t at_ns);
struct process_info story_fork(struct story *story, uint32_t pid, const struct process_info *parent,
			       uint64_t at_ns);

/* The command is split at spaces. It runs in /src. */
void story_exec(struct story *story, struct process_info *process, uint64_t at_ns,
		const char *command);

/* A reading of its only thread; `cpu_ns` is cumulative. */
struct event story_reading(const struct process_info *process, uint64_t at_ns, uint64_t cpu_ns);
void story_sample(struct story *story, const struct process_info *process, uint64_t at_ns,
		  uint64_t cpu_ns, uint64_t rss_bytes);
void story_sweep(struct story *story, uint64_t at_ns);

/* Exit and settlement, with a peak of 1 MiB. */
void story_exit(struct story *story, const struct process_info *process, uint64_t at_ns,
		uint64_t cpu_ns, uint32_t wait_status);

/* Ends the capture and finishes the model, which the caller frees. */
struct model *story_end(struct story *story, uint64_t at_ns);

/* Collects what a renderer prints. It lasts until the next call. */
struct output capture_output(size_t columns);
const char *captured_text(void);

/* The same text, read by jansson. */
json_t *captured_json(void);
