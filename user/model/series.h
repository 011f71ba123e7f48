/* A time series of numbers or of named states. Each value holds until the next one. */
#pragma once

#include "base/buffer.h"
#include "model/process.h"

enum series_type {
	SERIES_ENUM,
	SERIES_NUMERIC
};

enum series_source {
	SOURCE_MARK,
	SOURCE_TREE_CPU,
	SOURCE_TREE_RSS,
	SOURCE_LIFECYCLE,
	SOURCE_CPU,
	SOURCE_RSS,
	SOURCE_THREAD,
	SOURCE_WAIT,
};

struct series_state {
	struct bytes name; /* borrowed */
	int64_t number;
};

/* An inclusive range. It sets the scale of a plot; values outside it are still accepted. */
struct series_range {
	bool is_set;
	long double min;
	long double max;
};

struct series_entry {
	uint64_t time_ns;
	uint32_t state;	    /* an enum's value, as an index in `states` */
	uint32_t wait_span; /* an index in the model's wait spans plus one, or 0 */
	long double number; /* wide enough for any double and any 64-bit integer */
};

/* A zeroed series is ready for series_begin(). */
struct series {
	struct buffer name;
	enum series_type type;
	enum series_source source;
	const struct process *process; /* the process that it describes, or NULL */
	const struct thread *thread;
	VECTOR(struct series_state) states;
	struct bytes units; /* borrowed; data is NULL if there are none */
	struct series_range range;
	uint64_t start_ns;
	uint64_t end_ns;	     /* the last value holds until then */
	uint64_t capacity;	     /* 0 is no limit; series_begin() leaves it */
	uint64_t dropped;	     /* old entries removed to stay within the capacity */
	uint64_t lost;		     /* entries that the capture missed, shown as "unknown" */
	bool has_only_earlier_entry; /* the only entry is from before `start_ns` */
	size_t first;		     /* the index of the oldest entry that was not dropped */
	VECTOR(struct series_entry) entries;
};

/* Empties the series but keeps its memory. The caller then adds the name. */
void series_begin(struct series *series, enum series_type type, enum series_source source,
		  uint64_t start_ns, uint64_t end_ns);
void series_done(struct series *series);

/*
 * These append an entry. Repeated values are kept, and times never go back. Of the entries before
 * the start only the last is kept, as the value at the start; those after the end are left out.
 * Both return 0 or -ENOMEM.
 */
int series_add_state(struct series *series, uint64_t time_ns, uint32_t state);
int series_add_number(struct series *series, uint64_t time_ns, long double number);

static inline size_t series_count(const struct series *series)
{
	return series->entries.count - series->first;
}

static inline const struct series_entry *series_entry(const struct series *series, size_t at)
{
	return &series->entries.items[series->first + at];
}

static inline uint64_t series_entry_end_ns(const struct series *series, size_t at)
{
	return at + 1 < series_count(series) ? series_entry(series, at + 1)->time_ns :
					       series->end_ns;
}

static inline struct bytes series_state_name(const struct series *series, size_t at)
{
	return series->states.items[series_entry(series, at)->state].name;
}

const char *series_type_name(enum series_type type);

/* Returns whether the name has the form of ptally's own series, which no mark may use. */
bool series_name_is_reserved(struct bytes name);

/* Parses a decimal number with an optional sign, fraction and exponent, within a double's range. */
bool parse_number(struct bytes text, long double *ret_number);
bool number_is_integer(long double number); /* and fits an int64_t */
/* Formats the number in the shortest form that parses back to the same value. */
struct label format_number(long double number);
