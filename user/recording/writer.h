/* Writes events as a recording. It only appends, so the output can be a pipe. */
#pragma once

#include "base/macros.h"
#include "event/event.h"

struct recording_writer;

/*
 * The mode says when chunks are written and compressed. Except for WRITER_RELAY, each event is
 * written within a second. In any mode, a chunk whose data contains the sync marker is compressed,
 * so that a reader cannot mistake that for the start of a chunk.
 */
enum writer_mode {
	WRITER_PLAIN,	/* It does not compress. */
	WRITER_FILE,	/* It compresses unless events come so fast that this would be costly. */
	WRITER_ARCHIVE, /* It always compresses. */
	WRITER_RELAY,	/* It does not compress, and sends at once to a waiting process. */
};

/* The caller still owns the descriptor. Returns NULL if memory ran out. */
struct recording_writer *recording_writer_new(int fd, enum writer_mode mode);

/* Receives whole chunks, the first with the file's header. Returns 0 or a negative errno. */
typedef int chunk_output(void *context, struct bytes bytes);

/* Creates a writer whose output goes to a function instead of a descriptor. */
struct recording_writer *recording_writer_new_to(chunk_output *output, void *context,
						 enum writer_mode mode);
void recording_writer_free(struct recording_writer *writer);
DEFINE_CLEANUP(recording_writer)

/* EVENT_START and EVENT_END are written at once. After an error, every call returns that error. */
int recording_writer_add(struct recording_writer *writer, const struct event *event);

/* Writes the current chunk if it is old enough. Call it whenever events have been collected. */
int recording_writer_idle(struct recording_writer *writer);
int recording_writer_flush(struct recording_writer *writer);

uint64_t recording_writer_size_bytes(const struct recording_writer *writer);
struct event_sink recording_writer_sink(struct recording_writer *writer);
