#include "top/draw.h"

enum {
	FEWEST_ROWS = 3
};

/* A held actor stays in the reel however long ago it ended. */
static void hold(struct actor **place, struct actor *actor)
{
	if (*place) {
		(*place)->holders--;
		(*place)->screen_holds--;
	}
	if (actor) {
		actor->holders++;
		actor->screen_holds++;
	}
	*place = actor;
}

void screen_follow(struct screen *screen, struct actor *root)
{
	hold(&screen->query.root, root);
}

void screen_select(struct screen *screen, const struct row *row)
{
	screen->selected_key = row ? row->key : 0;
	screen->is_chosen = row;
	hold(&screen->query.kept, row && row->kind == ROW_PROCESS ? row->actor : NULL);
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

	/* Outside the tree the first row changes often, and the screen must not chase it. */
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
	const struct reel *reel = screen->reel;
	struct query *query = &screen->query;

	query->frame = MIN(MAX(query->frame, reel->first), reel_end(reel) - 1);
	if (!screen->is_chosen)
		screen_select(screen, NULL);
	const int result = rows_build(&screen->rows, reel, query);

	if (result == 0 && !screen->is_batch)
		find_selection(screen);
	return result;
}

/* Summing the survivors of a root that has ended would describe a different thing. */
bool screen_root_is_absent(const struct screen *screen)
{
	const struct actor *root = screen->query.root;
	const struct point *point = root ? actor_point_at(root, screen->query.frame) : NULL;

	return root && !(point && point->is_alive);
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
		draw_account(screen, canvas);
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
		result = rows_build(&screen->programs, screen->reel, &programs);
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

int screen_add_account(struct screen *screen, struct canvas *canvas, struct actor *root)
{
	screen_follow(screen, root);
	const int result = screen_refresh(screen);

	if (result == 0)
		draw_account(screen, canvas);
	screen_follow(screen, NULL);
	return canvas->text.failed ? -ENOMEM : result;
}
