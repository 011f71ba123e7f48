/* These functions draw the parts of the screen, each from the canvas's present line on. */
#pragma once

#include "top/screen.h"

/* header.c */
void draw_status(const struct screen *screen, struct canvas *canvas);
void draw_summary(const struct screen *screen, struct canvas *canvas);
void draw_footer(const struct screen *screen, struct canvas *canvas);

/* In table.c. Draws the headings and at most that many rows, scrolled to the selection. */
void draw_table(struct screen *screen, struct canvas *canvas, size_t page_rows);

/* detail.c */
size_t detail_lines(const struct screen *screen);
void draw_detail(const struct screen *screen, struct canvas *canvas);
void draw_final_totals(const struct screen *screen, struct canvas *canvas);

/* help.c */
void draw_help(struct screen *screen, struct canvas *canvas);

/* In screen.c. Returns whether a process is being followed but is not alive in this frame. */
bool screen_root_is_absent(const struct screen *screen);

/* cells.c */

/*
 * Converts an amount used in the frame into a rate. A time becomes thousandths of a percent of a
 * core, another counter its amount a second, and a count of processes thousandths a second.
 */
struct measurement rate_measurement(const struct rows *rows, enum usage_field field,
				    uint64_t amount, bool is_lower_bound);
struct measurement rss_measurement(const struct row_totals *totals, bool is_lower_bound);

/*
 * Returns whether a sum in this frame is only a lower bound. `is_whole` says that the sum includes
 * the lost processes, as a sum over everything does and a sum over a subtree does not.
 */
bool frame_is_partial(const struct frame *frame, bool is_whole);

/* This is like format_measurement(), but takes about five columns: "12.3M". */
struct label format_brief_size(struct measurement measurement);
struct label format_births(struct measurement measurement);
struct label format_time_of_day(uint64_t unix_ns);

/* Draws the count between the two texts, or nothing at all if it is zero. */
void draw_count_if_any(struct canvas *canvas, enum attribute attr, const char *before,
		       uint64_t count, const char *after);

enum attribute end_state_attr(const struct end_state *end_state);
