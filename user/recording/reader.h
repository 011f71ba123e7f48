/* Reads a recording from bytes that arrive in any pieces. It trusts none of them. */
#pragma once

#include "base/failure.h"
#include "event/event.h"

struct recording_reader;

struct reader_summary {
	bool is_cut; /* no end marker: it is still being written, or its writer was killed */
};

/* With `keep_going`, damage becomes an EVENT_GAP. Returns NULL if memory ran out. */
struct recording_reader *recording_reader_new(struct event_sink sink, bool keep_going);
void recording_reader_free(struct recording_reader *reader);
DEFINE_CLEANUP(recording_reader)

/*
 * A pull is one read from `fd`, and returns 1, or 0 at the end. These also return the sink's error,
 * or one of their own with a sentence that lacks only the file's name in front: -EBADMSG for
 * damage, -EPROTO for what is no recording or a newer one.
 */
int recording_reader_pull(struct recording_reader *reader, int fd, struct failure *failure);

/*
 * The same for a file or a pipe that a user gave, which may be gzipped. Every call must have the
 * same `fd`. On a pipe it waits for no bytes beyond the chunk that is arriving.
 */
int recording_reader_pull_file(struct recording_reader *reader, int fd, struct failure *failure);
int recording_reader_finish(struct recording_reader *reader, struct reader_summary *ret_summary,
			    struct failure *failure);

/* From now on, all that is pulled is also written to `fd`, as a plain recording. */
void recording_reader_copy_to(struct recording_reader *reader, int fd);

/* Pulls all of a file or a pipe from its present offset, and finishes. */
int recording_reader_read(struct recording_reader *reader, int fd,
			  struct reader_summary *ret_summary, struct failure *failure);

/* The same, with a reader of its own. */
int recording_read(int fd, struct event_sink sink, bool keep_going,
		   struct reader_summary *ret_summary, struct failure *failure);
