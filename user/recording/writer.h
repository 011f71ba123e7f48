/* Writes events as a recording. It only appends, so a pipe will do. */
#pragma once

#include "base/macros.h"
#include "event/event.h"

struct recording_writer;

/* In any mode, a chunk that holds the sync marker is compressed, to hide it. */
enum writer_mode {
	WRITER_PLAIN,	/* no event waits a second; not compressed */
	WRITER_FILE,	/* the same, but compressed except in a storm */
	WRITER_ARCHIVE, /* the same, but always compressed */
	WRITER_RELAY,	/* for another process that is waiting: not compressed, and sent at once */
};

/* The descriptor stays the caller's. Returns NULL if memory ran out. */
struct recording_writer *recording_writer_new(int fd, enum writer_mode mode);

/* Takes whole chunks, the first with the file's header before it. Returns 0 or a negative errno. */
typedef int chunk_output(void *context, struct bytes bytes);

/* The same, for a recording that goes to a function instead of a descriptor. */
struct recording_writer *recording_writer_new_to(chunk_output *output, void *context,
						 enum writer_mode mode);
void recording_writer_free(struct recording_writer *writer);
DEFINE_CLEANUP(recording_writer)

/* EVENT_START and EVENT_END go out at once. After one error every call returns that error. */
int recording_writer_add(struct recording_writer *writer, const struct event *event);

/* Writes the open chunk if it is due. Call it at least every 250 ms. */
int recording_writer_idle(struct recording_writer *writer);
int recording_writer_flush(struct recording_writer *writer);

uint64_t recording_writer_size_bytes(const struct recording_writer *writer);
struct event_sink recording_writer_sink(struct recording_writer *writer);
