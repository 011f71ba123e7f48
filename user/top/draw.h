/* The parts of the screen. Each draws from the canvas's present line on. */
#pragma once

#include "top/screen.h"

/* header.c */
void draw_status(const struct screen *screen, struct canvas *canvas);
void draw_summary(const struct screen *screen, struct canvas *canvas);
void draw_footer(const struct screen *screen, struct canvas *canvas);

/* table.c: the headings, and at most that many rows, scrolled to the selection. */
void draw_table(struct screen *screen, struct canvas *canvas, size_t page_rows);

/* detail.c */
size_t detail_lines(const struct screen *screen);
void draw_detail(const struct screen *screen, struct canvas *canvas);
void draw_account(const struct screen *screen, struct canvas *canvas);

/* help.c */
void draw_help(struct screen *screen, struct canvas *canvas);

/* screen.c: whether a followed root is not alive in this frame. */
bool screen_root_is_absent(const struct screen *screen);

/* cells.c */

/* Times as millipercent of a core, bytes a second, and counts in thousandths a second. */
struct measurement rate_measurement(const struct rows *rows, enum use use, uint64_t amount,
				    bool is_bound);
struct measurement rss_measurement(const struct load *load, bool is_bound);

/* Whether processes that the frame lost may belong in a sum over a subtree, or over everything. */
bool frame_is_partial(const struct frame *frame, bool is_whole);

/* As format_measurement(), in five columns or so: "12.3M". */
struct label format_brief_size(struct measurement measurement);
struct label format_births(struct measurement measurement);
struct label format_time_of_day(uint64_t unix_ns);

/* Draws the count between the two texts, or nothing at all if it is zero. */
void draw_count_if_any(struct canvas *canvas, enum ink ink, const char *before, uint64_t count,
		       const char *after);

enum ink ending_ink(const struct ending *ending);
