/* What the files that print the report for people share. */
#pragma once

#include "view/report/report.h"

enum {
	LABEL_COLUMNS = 14,
	WIDEST_COLUMNS = 100
};

/*
 * This is the report while it is printed. Functions named add_* append to `line`, and those named
 * print_* write it out and empty it.
 */
struct page {
	struct output output;
	const struct report *report;
	enum format format;
	bool is_full;
	/* Each list of processes may take this many lines. */
	size_t examples;
	/* A finding's chain of waits may take this many. */
	size_t chain_lines;
	/* This counts the lines that were printed so far. */
	size_t lines;
	struct buffer line;
};

static inline void page_done(struct page *page)
{
	buffer_done(&page->line);
}

/* Prints the label, padded to `columns`, and then the pending line. */
void print_labelled(struct page *page, const char *label, size_t columns, enum style style,
		    enum style text_style);

/* Prints the pending line, escaped, between two pieces of markup. */
void print_markdown(struct page *page, const char *before, const char *after);

/* Prints the pending line as a labelled row of the overview at the top of the report. */
void print_fact(struct page *page, const char *label, enum style style);

/* overview.c. Prints the rows that say what ran, what it used, and what failed or still runs. */
void print_overview(struct page *page);
