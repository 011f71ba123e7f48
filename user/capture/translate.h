/* Turns the ring buffer's records into events. */
#pragma once

#include "base/buffer.h"
#include "capture/container_meter.h"
#include "capture/files.h"
#include "capture/wait_records.h"
#include "event/event.h"
#include "shared/wire.h"

enum {
	PENDING_ARGS = 64
};

/* Long arguments arrive in fragments, ahead of their exec and mixed with other records. */
struct pending_args {
	struct process_id id;
	struct buffer text;
};

/* Zero one, and set `sink`, `files.sink` and `page_bytes`. */
struct translator {
	struct event_sink sink;
	uint64_t page_bytes;
	struct container_meter *meter;	/* may be NULL */
	struct sweep_event sweep_stats; /* to be sent with the next EVENT_SWEEP */
	struct buffer paths;
	struct wait_records waits;
	struct pending_args pending[PENDING_ARGS];
	size_t next_pending;
	struct file_translator files;
};

/* `context` is the translator. Returns 0, -ENOMEM or the sink's error. */
int translate_record(void *context, const void *record, size_t size_bytes);
void translator_done(struct translator *translator);
