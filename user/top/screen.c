#include "top/draw.h"

enum {
	FEWEST_ROWS = 3
};

/* Stores the node in `*place` with a reference, which keeps it however long ago it ended. */
static void set_reference(struct process_node **place, struct process_node *node)
{
	if (*place) {
		(*place)->references--;
		(*place)->screen_references--;
	}
	if (node) {
		node->references++;
		node->screen_references++;
	}
	*place = node;
}

void screen_follow(struct screen *screen, struct process_node *root)
{
	set_reference(&screen->query.root, root);
}

void screen_select(struct screen *screen, const struct row *row)
{
	screen->selected_key = row ? row->key : 0;
	screen->is_chosen = row;
	set_reference(&screen->query.selected, row && row->kind == ROW_PROCESS ? row->node : NULL);
}

void screen_done(struct screen *screen)
{
	screen_follow(screen, NULL);
	screen_select(screen, NULL);
	vector_done(&screen->query.toggled);
	rows_done(&screen->rows);
	rows_done(&screen->programs);
}

const struct row *screen_selected(const struct screen *screen)
{
	return screen->has_selection ? shown_row(&screen->rows, screen->cursor) : NULL;
}

static void find_selection(struct screen *screen)
{
	const struct rows *rows = &screen->rows;

	/*
	 * Until the user selects a row, only the tree has a selection. In the other views the first
	 * row changes often, and the screen must not scroll after it.
	 */
	if (!screen->is_chosen)
		screen->cursor = screen->scroll = 0;
	if (!screen->is_chosen && rows->shown.count && rows->view == VIEW_TREE) {
		screen_select(screen, shown_row(rows, 0));
		screen->is_chosen = false;
	}
	screen->has_selection = false;
	screen->cursor = MIN(screen->cursor, saturating_sub(rows->shown.count, 1));
	for (size_t at = 0; at < rows->shown.count && !screen->has_selection; at++) {
		screen->has_selection = shown_row(rows, at)->key == screen->selected_key;
		if (screen->has_selection)
			screen->cursor = at;
	}
}

int screen_refresh(struct screen *screen)
{
	const struct frame_history *history = screen->history;
	struct query *query = &screen->query;

	query->frame = MIN(MAX(query->frame, history->first), next_frame_number(history) - 1);
	if (!screen->is_chosen)
		screen_select(screen, NULL);
	const int result = rows_build(&screen->rows, history, query);

	if (result == 0 && !screen->is_batch)
		find_selection(screen);
	return result;
}

/*
 * The screen then shows final totals, since a sum of the survivors is not what the user followed.
 */
bool screen_root_is_absent(const struct screen *screen)
{
	const struct process_node *root = screen->query.root;
	const struct node_sample *sample = root ? node_sample_at(root, screen->query.frame) : NULL;

	return root && !(sample && sample->is_alive);
}

static void draw_body(struct screen *screen, struct canvas *canvas, size_t end_line)
{
	const size_t lines = saturating_sub(end_line, canvas->line);
	const size_t pane_lines =
		screen->shows_detail ?
			MIN(detail_lines(screen), saturating_sub(lines, FEWEST_ROWS + 1)) :
			0;

	if (screen->mode == MODE_HELP) {
		draw_help(screen, canvas);
	} else if (screen_root_is_absent(screen) && screen->query.view != VIEW_EXITS) {
		draw_final_totals(screen, canvas);
	} else {
		draw_table(screen, canvas, saturating_sub(lines, pane_lines + 1));
		if (pane_lines) {
			canvas_skip_to_line(canvas, end_line - pane_lines);
			draw_detail(screen, canvas);
		}
	}
}

int screen_draw(struct screen *screen, struct canvas *canvas)
{
	const size_t lines = canvas->lines;
	int result = screen_refresh(screen);
	const struct query programs = { .frame = screen->query.frame,
					.view = VIEW_PROGRAMS,
					.sort = SORT_TREE,
					.root = screen->query.root };

	if (result == 0)
		result = rows_build(&screen->programs, screen->history, &programs);
	if (result < 0)
		return result;
	canvas_clear(canvas);
	draw_status(screen, canvas);
	if (screen->mode != MODE_HELP)
		draw_summary(screen, canvas);
	if (screen->is_batch) {
		draw_table(screen, canvas, screen->page_rows);
	} else {
		canvas->lines = MAX(saturating_sub(lines, 1), canvas->line);
		draw_body(screen, canvas, canvas->lines);
		canvas_skip_to_line(canvas, canvas->lines);
		canvas->lines = lines;
		draw_footer(screen, canvas);
	}
	return canvas->text.failed ? -ENOMEM : 0;
}

int screen_add_final_totals(struct screen *screen, struct canvas *canvas, struct process_node *root)
{
	screen_follow(screen, root);
	const int result = screen_refresh(screen);

	if (result == 0)
		draw_final_totals(screen, canvas);
	screen_follow(screen, NULL);
	return canvas->text.failed ? -ENOMEM : result;
}
