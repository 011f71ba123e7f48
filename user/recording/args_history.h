/*
 * Arguments, written as pieces of the arguments before them. A build repeats a kilobyte of flags
 * for every file, and a chunk is too brief to learn them anew, so this alone outlasts a chunk.
 */
#pragma once

#include "event/event.h"
#include "recording/fields.h"

enum {
	ARGS_BUCKET_BITS = 11,
	ARGS_PLACES_PER_BUCKET = 4
};

/* A zeroed one is empty. It serves either a writer or a reader. */
struct args_history {
	struct buffer text;
	uint64_t position_bytes;  /* of all the lists so far, lost ones too */
	uint64_t read_bytes;	  /* in all */
	uint32_t chunks;	  /* begun since it was last emptied */
	bool has_stated_position; /* this chunk has stated its position */
	bool is_lost;		  /* the reader has missed some of the text */
	/* The writer's: the latest places at which it saw eight bytes with each hash. */
	uint32_t places[1 << ARGS_BUCKET_BITS][ARGS_PLACES_PER_BUCKET];
};

void args_history_begin_chunk(struct args_history *history);

void args_write(struct args_history *history, struct bytes args, struct buffer *out);

/* The bytes last until the next call. There are none while the history is lost. */
struct bytes args_read(struct args_history *history, struct fields *fields);
