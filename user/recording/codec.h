/*
 * Converts events to and from the records inside a chunk; docs/recording-format.md has the layout.
 * A record stores only how it differs from earlier ones in its chunk. Every version can be read,
 * but only the latest is written.
 */
#pragma once

#include "base/buffer.h"
#include "event/event.h"
#include "recording/args_history.h"
#include "recording/file_fields.h"
#include "recording/known_texts.h"
#include "recording/short_records.h"

enum {
	CODEC_SLOTS = 512
};

/*
 * Some values are stored in these units to save space. CPU times from the scheduler's tick are
 * usually whole milliseconds, and sizes of memory and disk I/O are whole pages.
 */
enum {
	TICK_UNIT_NS = 1000000,
	PAGE_UNIT_BYTES = 4096
};

/* The process info and the time of the latest record whose pid maps to this slot. */
struct codec_slot {
	struct process_info info;
	uint64_t time_ns;
	uint32_t name; /* for short records: the number of its name plus 1, or 0 */
};

/* A zeroed codec is ready for its first chunk. */
struct codec {
	bool is_version_1;
	bool has_only_full_records; /* The version is below 4. */
	bool has_end;		    /* The latest record that was decoded is EVENT_END. */
	uint64_t record_count;	    /* This many have been decoded. */
	uint64_t time_ns;
	uint64_t slot_time_ns; /* This is when the current process's previous record was. */
	uint32_t last_slot;
	struct codec_slot slots[CODEC_SLOTS]; /* The index is the pid modulo CODEC_SLOTS. */
	struct known_texts texts;
	struct short_history shorts;
	struct args_history args;
	struct file_history files;
	struct event decoded; /* The reader builds the event of a full record here. */
	struct buffer
		body; /* The writer builds a record here, because its length must precede it. */
};

void codec_begin_chunk(struct codec *codec);
void codec_done(struct codec *codec);

void codec_encode(struct codec *codec, const struct event *event, struct buffer *records);

/*
 * Decodes one or a few records, removes them from `records`, and sends their events to the sink. A
 * kind that this version does not know is skipped. Returns 1, 0 if a record is malformed, -ENOMEM
 * or the sink's error.
 */
int codec_send(struct codec *codec, struct bytes *records, struct event_sink sink);
