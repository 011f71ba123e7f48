/*
 * A descriptor for each kind of event. It lists the event's fields, so that the recording format,
 * the store's reader and `ptally events` need no code of their own for a new kind.
 */
#pragma once

#include <stddef.h>

#include "event/event.h"

enum field_type {
	FIELD_NONE, /* ends a list */
	FIELD_U32,
	FIELD_U64,
	FIELD_TEXT,	   /* a struct bytes */
	FIELD_TIME,	   /* a uint64_t on the boot clock, or 0 for none */
	FIELD_CGROUP,	   /* a uint64_t with a cgroup's serial number */
	FIELD_PROCESS_ID,  /* a struct process_id */
	FIELD_COUNTERS,	   /* a struct counters */
	FIELD_COUNTER_SET, /* a uint32_t with a bit for each counter */
	FIELD_DROP_COUNTS, /* a uint64_t for each drop_reason */
	FIELD_FIGURES,	   /* a uint64_t for each cgroup_figure */
	FIELD_TRANSITIONS, /* a struct transitions_event */
	FIELD_PATH,	   /* a struct bytes that often begins as an earlier one did */
	FIELD_READS,	   /* a struct reads_event */
};

struct event_field {
	enum field_type type;
	uint32_t offset_bytes; /* in struct event */
	const char *key; /* if set, `ptally events` shows this number or text under that key */
};

struct event_descriptor {
	const char *name;
	const struct event_field *fields;
};

/* Returns NULL for a kind that this version does not know. */
const struct event_descriptor *event_descriptor_of(uint64_t kind);

static inline void *event_field_at(const struct event *event, const struct event_field *field)
{
	return (char *)event + field->offset_bytes;
}

/* Whether `ptally events` prints a line with the fields of this kind. */
bool event_is_listed(enum event_kind kind);

/* Adds to every time and every cgroup serial number in the event, to move it into another boot. */
void event_shift(struct event *event, uint64_t shift_ns, uint64_t serial_shift);
