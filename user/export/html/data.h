/*
 * The JSON that page/recording.js reads. It is private to the page. Processes are columns, in the
 * model's order; -1 is no index; and times count from the start of the report.
 */
#pragma once

#include "analysis/build/report.h"
#include "analysis/subtree.h"
#include "encode/json.h"
#include "export/export.h"

struct page_writer {
	struct json json;
	const struct model *model;
	struct report report;
	struct subtree forest;
	struct buffer words; /* gathered for page_words() */
	struct buffer printable;
};

/* These four return 0 or -ENOMEM. */
int html_write_data(FILE *file, const struct export_request *request);
int page_write_processes(struct page_writer *writer);
int page_write_timeline(struct page_writer *writer);
int page_write_strips(struct page_writer *writer);

/* Made printable, so that no control character can reorder or hide what the page shows. */
void page_text(struct page_writer *writer, const char *key, struct bytes text);
/* The same for what `words` holds, which it empties. */
void page_words(struct page_writer *writer, const char *key);
/* An instant, cut to the report's wall time. */
void page_time(struct page_writer *writer, const char *key, uint64_t time_ns);

/* An array: the statement writes one value for each `item`, a pointer into the vector. */
#define PAGE_COLUMN(writer, key, item, vector, statement)                                          \
	do {                                                                                       \
		json_begin_array(&(writer)->json, key);                                            \
		VECTOR_FOR_EACH(item, vector)                                                      \
			statement;                                                                 \
		json_end_array(&(writer)->json);                                                   \
	} while (0)
