/* A state recorder: the one form of every time series. Each value holds until the next. */
#pragma once

#include "base/buffer.h"
#include "model/process.h"

enum recorder_type {
	RECORDER_ENUM,
	RECORDER_NUMERIC
};

enum recorder_source {
	SOURCE_MARK,
	SOURCE_TREE_CPU,
	SOURCE_TREE_RSS,
	SOURCE_LIFECYCLE,
	SOURCE_CPU,
	SOURCE_RSS,
	SOURCE_THREAD,
};

struct recorder_state {
	struct bytes name; /* borrowed */
	int64_t number;
};

/* Inclusive. It guides plots and rejects nothing. */
struct recorder_range {
	bool is_set;
	long double min;
	long double max;
};

struct recorder_entry {
	uint64_t time_ns;
	uint32_t state;	    /* an enum's value, as an index in `states` */
	long double number; /* wide enough for any double and any 64-bit integer */
};

/* A zeroed one is ready for recorder_begin(). */
struct recorder {
	struct buffer name;
	enum recorder_type type;
	enum recorder_source source;
	const struct process *process; /* whose it is, if anyone's */
	const struct thread *thread;
	VECTOR(struct recorder_state) states;
	struct bytes units; /* borrowed; data is NULL if there are none */
	struct recorder_range range;
	uint64_t start_ns;
	uint64_t end_ns;   /* the last value holds until then */
	uint64_t capacity; /* 0 is no limit; recorder_begin() leaves it */
	uint64_t dropped;  /* entries that gave way to later ones */
	uint64_t lost;	   /* entries that the capture missed; it shows where as "unknown" */
	bool is_carried;   /* the only entry is from before `start_ns` */
	size_t first;	   /* those before it have given way */
	VECTOR(struct recorder_entry) entries;
};

/* Empties it, keeping its memory. The caller then adds the name. */
void recorder_begin(struct recorder *recorder, enum recorder_type type, enum recorder_source source,
		    uint64_t start_ns, uint64_t end_ns);
void recorder_done(struct recorder *recorder);

/*
 * Repeats are kept, and times never go back. Of the entries before the start only the last is kept,
 * as the value at the start; those after the end are left out. Both return 0 or -ENOMEM.
 */
int recorder_add_state(struct recorder *recorder, uint64_t time_ns, uint32_t state);
int recorder_add_number(struct recorder *recorder, uint64_t time_ns, long double number);

static inline size_t recorder_count(const struct recorder *recorder)
{
	return recorder->entries.count - recorder->first;
}

static inline const struct recorder_entry *recorder_entry(const struct recorder *recorder,
							  size_t at)
{
	return &recorder->entries.items[recorder->first + at];
}

static inline uint64_t recorder_entry_end_ns(const struct recorder *recorder, size_t at)
{
	return at + 1 < recorder_count(recorder) ? recorder_entry(recorder, at + 1)->time_ns :
						   recorder->end_ns;
}

static inline struct bytes recorder_state_name(const struct recorder *recorder, size_t at)
{
	return recorder->states.items[recorder_entry(recorder, at)->state].name;
}

const char *recorder_type_name(enum recorder_type type);

/* Whether it has the form of the names that ptally gives, which no mark may take. */
bool recorder_name_is_reserved(struct bytes name);

/* Decimal, with an optional sign, fraction and exponent, and within a double's range. */
bool parse_number(struct bytes text, long double *ret_number);
bool number_is_integer(long double number); /* and fits an int64_t */
/* The shortest form that reads back the same. */
struct label format_number(long double number);
