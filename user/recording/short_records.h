/*
 * The short records of format version 4. Nearly every birth, exec, exit, usage and memory event is
 * of an ordinary process that the chunk already knows. Such an event is stored without a length and
 * without the fields that can be predicted. Any other gets a full record; see codec.c.
 */
#pragma once

#include "event/event.h"
#include "recording/known_texts.h"

enum {
	SHORT_RECORD_BIT = 0x80, /* in the first byte; the kind of a full record never has it */
	SHORT_RECORDS_AT_ONCE = 32,
	PARENT_SLOTS = 64,
};

/* What a chunk remembers about the processes that have one name. */
struct name_history {
	uint32_t exe;		     /* the number of the latest one's executable, plus 1; or 0 */
	struct counters counters[2]; /* at the latest exec, and in the latest other usage */
};

/* What short records refer to. It starts afresh in each chunk. */
struct short_history {
	uint32_t born_pid;   /* of the latest birth */
	uint32_t parent_pid; /* likewise */
	uint32_t cwd;	     /* the number of the latest exec's directory, plus 1; or 0 */
	uint32_t name_count; /* the entries of `names` from here on are left from earlier chunks */
	struct process_id parents[PARENT_SLOTS];    /* by pid modulo PARENT_SLOTS */
	struct name_history names[KNOWN_TEXTS + 1]; /* by the name's number plus 1; 0 is no name */
};

struct codec;

void short_history_begin_chunk(struct short_history *history);

/* Returns false, and writes nothing, if the event needs a full record. */
bool short_record_write(struct codec *codec, const struct event *event, struct buffer *records);

/* Does the work of codec_send() if the first record is short. */
int short_records_send(struct codec *codec, struct bytes *records, struct event_sink sink);
