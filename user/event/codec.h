/*
 * Events to and from the records inside a chunk; docs/recording-format.md has the layout. Records
 * are written against the ones before them, so each chunk begins with a fresh codec.
 */
#pragma once

#include "base/buffer.h"
#include "event/event.h"

enum {
	CODEC_SLOTS = 512
};

struct codec {
	uint64_t time_ns;
	struct subject last;
	struct subject slots[CODEC_SLOTS]; /* the latest subject, by pid modulo the size */
};

void codec_reset(struct codec *codec);
void codec_encode(struct codec *codec, const struct event *event, struct buffer *records);

/* Takes one record off `records`. Returns 1, 0 for a kind it does not know, or -EBADMSG. */
int codec_decode(struct codec *codec, struct bytes *records, struct event *ret_event);
