/*
 * Reads a recording and sends its events to a sink. The bytes may arrive in pieces of any size, and
 * may be damaged or hostile.
 */
#pragma once

#include "base/failure.h"
#include "event/event.h"

struct recording_reader;

struct reader_summary {
	/* The end marker is missing: the file is still being written, or its writer was killed. */
	bool is_cut;
};

/* With `keep_going`, damage becomes an EVENT_GAP. Returns NULL if memory ran out. */
struct recording_reader *recording_reader_new(struct event_sink sink, bool keep_going);
void recording_reader_free(struct recording_reader *reader);
DEFINE_CLEANUP(recording_reader)

/*
 * Reads once from `fd`, and sends the events of every chunk that is now complete. Returns 1, 0 at
 * the end of the input, the sink's error, -EBADMSG for damage, or -EPROTO for a file that is not a
 * recording or is too new. The caller should put the file's name before the message.
 */
int recording_reader_pull(struct recording_reader *reader, int fd, struct failure *failure);

/*
 * Does the same for a file or a pipe that a user gave, which may be gzipped. Every call must have
 * the same `fd`. On a pipe it waits for no bytes beyond the chunk that is arriving.
 */
int recording_reader_pull_file(struct recording_reader *reader, int fd, struct failure *failure);
/* Call this at the end of the input. It handles the bytes that are left over. */
int recording_reader_finish(struct recording_reader *reader, struct reader_summary *ret_summary,
			    struct failure *failure);

/* From now on, all that is pulled is also written to `fd`, as a plain recording. */
void recording_reader_copy_to(struct recording_reader *reader, int fd);

/* Pulls all of a file or a pipe from its present offset, and finishes. */
int recording_reader_read(struct recording_reader *reader, int fd,
			  struct reader_summary *ret_summary, struct failure *failure);

/* Does the same with a reader that it creates and frees. */
int recording_read(int fd, struct event_sink sink, bool keep_going,
		   struct reader_summary *ret_summary, struct failure *failure);
