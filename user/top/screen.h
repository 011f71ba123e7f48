/* What the user sees and has chosen. Keys go in and a canvas comes out; there is no I/O. */
#pragma once

#include "top/canvas.h"
#include "top/rows.h"

/* Below these, a key is a byte that was typed. */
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
	struct reel *reel;
	struct query query;
	struct rows rows;
	struct rows programs; /* for the top contributors */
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
	bool is_chosen;	       /* by the user, and not just the tree's first row */
	bool has_selection;    /* whether that row is in this frame */
	size_t cursor;	       /* in rows.shown: where the selection is, or last was */
	size_t scroll;
	size_t page_rows; /* as last drawn */
	size_t shift_columns;
	size_t help_scroll;
};

void screen_done(struct screen *screen);

/* Each needs a frame in the reel, and returns 0 or -ENOMEM. */
int screen_press(struct screen *screen, uint32_t key);
int screen_draw(struct screen *screen, struct canvas *canvas);

/* For batch output: after a frame, the final account of a subtree that has ended. */
int screen_add_account(struct screen *screen, struct canvas *canvas, struct actor *root);

/* Brings the rows up to date with the reel and the query, and finds the selection in them. */
int screen_refresh(struct screen *screen);

/* NULL if the selected row is not in this frame. */
const struct row *screen_selected(const struct screen *screen);

void screen_select(struct screen *screen, const struct row *row);

/* NULL follows nothing. */
void screen_follow(struct screen *screen, struct actor *root);
