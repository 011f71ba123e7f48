/*
 * Compresses command lines as LZ77 does: each is written as new bytes and as copies from the
 * command lines before it, which are the history. A build repeats a kilobyte of flags for every
 * file, and a chunk covers too little time to learn them again. The history is therefore the only
 * state of the codec that carries over from one chunk to the next.
 */
#pragma once

#include "event/event.h"
#include "recording/fields.h"

enum {
	ARGS_BUCKET_BITS = 11,
	ARGS_PLACES_PER_BUCKET = 2
};

/* A zeroed history is empty. One history serves either a writer or a reader. */
struct args_history {
	struct buffer text;
	/*
	 * This counts the bytes of all arguments in the file so far, including any that were lost.
	 */
	uint64_t position_bytes;
	uint64_t read_bytes;	  /* This counts only those that the reader decoded. */
	uint32_t chunks;	  /* This many have begun since the history was last emptied. */
	bool has_stated_position; /* The current chunk has written `position_bytes`. */
	bool is_lost;		  /* The reader has missed some of the text. */
	/*
	 * The writer's hash table, which maps eight bytes to the latest offsets in `text` that had
	 * their hash.
	 */
	uint32_t places[1 << ARGS_BUCKET_BITS][ARGS_PLACES_PER_BUCKET];
};

void args_history_begin_chunk(struct args_history *history);

/* Returns the number that opens the next list. The caller stores it, and then calls args_write().
 */
uint64_t args_history_open_list(struct args_history *history);
void args_write(struct args_history *history, struct bytes args, struct buffer *out);

/* Returns the next arguments, valid until the next call. They are empty while `is_lost` is set. */
struct bytes args_read(struct args_history *history, uint64_t opening, struct fields *fields);

/* Calls args_read() on a copy, which lets the caller's cursor stay in registers. */
FIELD_INLINE struct bytes fields_read_args(struct fields *fields, struct args_history *history,
					   uint64_t opening)
{
	struct fields copy = *fields;
	const struct bytes args = args_read(history, opening, &copy);

	fields->at = copy.at;
	fields->is_malformed = copy.is_malformed;
	return args;
}
