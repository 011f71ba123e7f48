/*
 * The screen holds what the user sees and has chosen. It takes keys and draws on a canvas, and does
 * no I/O itself.
 */
#pragma once

#include "top/canvas.h"
#include "top/rows.h"

/* A key is one of these, or else the byte that was typed. */
enum key {
	PRESS_ESCAPE = 27,
	PRESS_UP = 256,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ENTER,
	PRESS_BACKSPACE,
	PRESS_BACK_TAB,
	PRESS_F0, /* F1 is PRESS_F0 + 1 */
};

enum mode {
	MODE_ROWS,
	MODE_SEARCH,
	MODE_FILTER,
	MODE_HELP,
};

struct screen {
	struct frame_history *history;
	struct query query;
	struct rows rows;
	struct rows programs; /* for the header's line of busiest programs */
	enum mode mode;
	bool is_replay;
	bool is_batch;
	bool is_complete; /* no more frames will come */
	bool is_paused;
	bool shows_detail;
	bool shows_paths;
	bool wants_quit;
	bool search_failed;
	char search[QUERY_BYTES];
	uint64_t selected_key; /* 0 for none */
	bool is_chosen;	       /* the user selected it; otherwise it is the tree's first row */
	bool has_selection;    /* whether that row is in this frame */
	size_t cursor;	       /* in rows.shown: where the selection is, or last was */
	size_t scroll;
	size_t page_rows; /* as last drawn */
	size_t shift_columns;
	size_t help_scroll;
};

void screen_done(struct screen *screen);

/* Each of these needs a frame in the history, and returns 0 or -ENOMEM. */
int screen_press(struct screen *screen, uint32_t key);
int screen_draw(struct screen *screen, struct canvas *canvas);

/* For batch output, this appends the final totals of a subtree that has ended. */
int screen_add_final_totals(struct screen *screen, struct canvas *canvas,
			    struct process_node *root);

/* Rebuilds the rows from the history and the query, and finds the selection in them. */
int screen_refresh(struct screen *screen);

/* Returns NULL if the selected row is not in this frame. */
const struct row *screen_selected(const struct screen *screen);

void screen_select(struct screen *screen, const struct row *row);

/* Limits the screen to that node's subtree. NULL removes the limit. */
void screen_follow(struct screen *screen, struct process_node *root);

static inline bool screen_has_network(const struct screen *screen)
{
	return screen->history->model->capture.flags & CAPTURE_NETWORK;
}
