/*
 * Writes the JSON that page/recording.js reads. The format is private to the page.
 *
 * Each fact about processes is a column: an array with one value for each process, in the model's
 * order. An index of -1 means none. Times are nanoseconds from the start of the report.
 */
#pragma once

#include "analysis/build/report.h"
#include "encode/json.h"
#include "export/export.h"

struct page_writer {
	struct json json;
	const struct model *model;
	struct report report;
	struct buffer pending_text; /* built up for page_flush_text() */
	struct buffer printable;    /* scratch space for page_text() */
};

/* These return 0 or -ENOMEM. */
int html_write_data(FILE *file, const struct export_request *request);
int page_write_processes(struct page_writer *writer);
int page_write_timeline(struct page_writer *writer);
int page_write_graph(struct page_writer *writer);
int page_write_strips(struct page_writer *writer);
int page_write_waits(struct page_writer *writer);

/*
 * Writes a string with its control characters escaped, so that none can reorder or hide what the
 * page shows.
 */
void page_text(struct page_writer *writer, const char *key, struct bytes text);
/* Writes `pending_text` as page_text() would, and then empties it. */
void page_flush_text(struct page_writer *writer, const char *key);
/* Writes a time as an offset from the report's start, limited to the report's wall time. */
void page_time(struct page_writer *writer, const char *key, uint64_t time_ns);

/* Writes an array. `statement` writes one value for each `item`, which points into the vector. */
#define PAGE_COLUMN(writer, key, item, vector, statement)                                          \
	do {                                                                                       \
		json_begin_array(&(writer)->json, key);                                            \
		VECTOR_FOR_EACH(item, vector)                                                      \
			statement;                                                                 \
		json_end_array(&(writer)->json);                                                   \
	} while (0)
