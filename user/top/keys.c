/*
 * This file says what each key does. Where htop has a key for the same thing, we use that key. A
 * press_*() function that returns bool returns whether the key was one of its own.
 */
#include "base/utf8.h"
#include "top/screen.h"

#define F(number) (PRESS_F0 + (number))

enum {
	JUMP_FRAMES = 10,
	SHIFT_COLUMNS = 8
};

static void move_to(struct screen *screen, size_t position)
{
	const struct rows *rows = &screen->rows;

	if (!rows->shown.count)
		return;
	screen->cursor = MIN(position, rows->shown.count - 1);
	screen->has_selection = true;
	screen_select(screen, shown_row(rows, screen->cursor));
}

static bool press_motion(struct screen *screen, uint32_t key)
{
	const size_t page = MAX(screen->page_rows, (size_t)1);

	switch (key) {
	case PRESS_UP:
	case PRESS_PAGE_UP:
		move_to(screen, saturating_sub(screen->cursor, key == PRESS_UP ? 1 : page));
		return true;
	case PRESS_DOWN:
	case PRESS_PAGE_DOWN:
		move_to(screen,
			screen->cursor + (key == PRESS_DOWN ? screen->has_selection : page));
		return true;
	case PRESS_HOME:
	case PRESS_END:
		move_to(screen, key == PRESS_HOME ? 0 : SIZE_MAX);
		return true;
	case PRESS_LEFT:
		screen->shift_columns = saturating_sub(screen->shift_columns, SHIFT_COLUMNS);
		return true;
	case PRESS_RIGHT:
		screen->shift_columns += SHIFT_COLUMNS;
		return true;
	default:
		return false;
	}
}

static uint64_t busiest_frame(const struct frame_history *history)
{
	uint64_t busiest = history->first;
	uint64_t most = 0;

	for (uint64_t number = history->first; number < next_frame_number(history); number++) {
		const struct frame *frame = frame_at(history, number);
		const uint64_t cpu = frame_percent(frame, frame->usage.value[USAGE_CPU_NS]);

		if (cpu > most && !frame->is_warming) {
			most = cpu;
			busiest = number;
		}
	}
	return busiest;
}

static bool press_time(struct screen *screen, uint32_t key)
{
	uint64_t *frame = &screen->query.frame;
	bool is_paused = true;

	switch (key) {
	case ' ':
	case 'z':
	case 'Z':
		is_paused = !screen->is_paused;
		break;
	case '[':
	case '{':
		*frame = saturating_sub(*frame, key == '[' ? 1 : JUMP_FRAMES);
		break;
	case ']':
	case '}':
		*frame += key == ']' ? 1 : JUMP_FRAMES;
		break;
	case 'g':
		*frame = 0;
		break;
	case 'G':
		*frame = next_frame_number(screen->history) - 1;
		is_paused = false;
		break;
	case 'b':
		*frame = busiest_frame(screen->history);
		break;
	default:
		return false;
	}
	screen->is_paused = is_paused;
	if (!is_paused && !screen->is_replay)
		*frame = next_frame_number(screen->history) - 1;
	return true;
}

/* Returns the order that many places later, passing over one whose columns are not shown. */
static enum sort next_sort(const struct screen *screen, uint32_t places)
{
	const enum sort sort = (screen->query.sort + places) % SORT_COUNT;

	return sort == SORT_NETWORK && !screen_has_network(screen) ? (sort + places) % SORT_COUNT :
								     sort;
}

static bool press_sort(struct screen *screen, uint32_t key)
{
	static const char letters[SORT_COUNT] = {
		[SORT_PID] = 'N', [SORT_CPU] = 'C', [SORT_TREE] = 'P',	 [SORT_WAIT] = 'W',
		[SORT_RSS] = 'M', [SORT_IO] = 'O',  [SORT_BIRTHS] = 'B', [SORT_TIME] = 'T',
	};
	struct query *query = &screen->query;
	const char *letter = key && key < 128 ? memchr(letters, (int)key, SORT_COUNT) : NULL;

	if (letter)
		query->sort = (enum sort)(letter - letters);
	else if (key == '>' || key == '.' || key == F(6))
		query->sort = next_sort(screen, 1);
	else if (key == '<' || key == ',')
		query->sort = next_sort(screen, SORT_COUNT - 1);
	else if (key != 'I')
		return false;
	query->is_reversed = key == 'I' && !query->is_reversed;
	return true;
}

static void show_view(struct screen *screen, enum view view)
{
	/* A process is the same row in the tree and in the list. */
	if (view > VIEW_LIST || screen->query.view > VIEW_LIST)
		screen_select(screen, NULL);
	screen->query.view = view;
	screen->shift_columns = 0;
}

static bool press_view(struct screen *screen, uint32_t key)
{
	const enum view view = screen->query.view;

	if (key >= '1' && key < '1' + VIEW_COUNT)
		show_view(screen, (enum view)(key - '1'));
	else if (key == '\t' || key == PRESS_BACK_TAB)
		show_view(screen, (view + (key == '\t' ? 1 : VIEW_COUNT - 1)) % VIEW_COUNT);
	else if (key == 't' || key == F(5))
		show_view(screen, view == VIEW_TREE ? VIEW_LIST : VIEW_TREE);
	else if (key == 'u')
		show_view(screen, VIEW_USERS);
	else if (key == 'x')
		show_view(screen, VIEW_EXITS);
	else
		return false;
	screen->query.wants_failures =
		key == 'x' && !(view == VIEW_EXITS && screen->query.wants_failures);
	return true;
}

static int toggle_fold(struct query *query, const struct row *row)
{
	VECTOR_FOR_EACH(key, &query->toggled) {
		if (*key == row->key) {
			*key = query->toggled.items[--query->toggled.count];
			return 0;
		}
	}
	return vector_push(&query->toggled, row->key);
}

/*
 * Selects the next match and unfolds its ancestors. The search starts at the selected row or, with
 * `skips_selection`, just after it.
 */
static int search(struct screen *screen, bool skips_selection)
{
	const struct rows *rows = &screen->rows;
	const struct row *all = rows->all.items;
	const size_t count = rows->ordered.count;
	size_t from = 0;

	while (from < count && all[rows->ordered.items[from]].key != screen->selected_key)
		from++;
	from += skips_selection && from < count;
	screen->search_failed = *screen->search;
	for (size_t step = 0; screen->search_failed && step < count; step++) {
		const struct row *row = &all[rows->ordered.items[(from + step) % count]];

		if (!row_matches(rows, row, screen->search))
			continue;
		screen->search_failed = false;
		screen_select(screen, row);
		for (uint32_t at = row->parent; at != NO_ROW; at = all[at].parent)
			if (all[at].is_folded && toggle_fold(&screen->query, &all[at]) < 0)
				return -ENOMEM;
	}
	return 0;
}

static void edit(char *text, uint32_t key)
{
	size_t length = strlen(text);

	if (key == PRESS_BACKSPACE) {
		while (length && utf8_is_continuation(text[--length]))
			continue;
	} else if (key >= ' ' && key < PRESS_UP && length < QUERY_BYTES - 1) {
		text[length++] = (char)key;
	}
	text[length] = '\0';
}

static int press_in_prompt(struct screen *screen, uint32_t key)
{
	const bool is_search = screen->mode == MODE_SEARCH;
	char *text = is_search ? screen->search : screen->query.filter;

	if (key == PRESS_ESCAPE)
		*text = '\0';
	if (key == PRESS_ESCAPE || key == PRESS_ENTER) {
		screen->mode = MODE_ROWS;
		return 0;
	}
	if (press_motion(screen, key))
		return 0;
	edit(text, key);
	if (is_search)
		return search(screen, key == F(3));
	screen_select(screen, NULL);
	return 0;
}

static void press_in_help(struct screen *screen, uint32_t key)
{
	if (key == PRESS_DOWN || key == PRESS_PAGE_DOWN)
		screen->help_scroll += key == PRESS_DOWN ? 1 : screen->page_rows;
	else if (key == PRESS_UP || key == PRESS_PAGE_UP)
		screen->help_scroll = saturating_sub(screen->help_scroll,
						     key == PRESS_UP ? 1 : screen->page_rows);
	else
		screen->mode = MODE_ROWS;
}

/*
 * Follows the row's process, or stops if it is followed already. A row of several processes cannot
 * be followed, so the nearest process above it is followed instead.
 */
static void follow(struct screen *screen, const struct row *row)
{
	const struct row *all = screen->rows.all.items;

	while (row && (row->kind == ROW_JUST_ENDED || row->kind == ROW_CHAIN))
		row = row->parent == NO_ROW ? NULL : &all[row->parent];
	const bool is_new = row && row->kind != ROW_GROUP && row->node->id.pid &&
			    row->node != screen->query.root;

	screen_follow(screen, is_new ? row->node : NULL);
	if (is_new && screen->query.view == VIEW_EXITS)
		show_view(screen, VIEW_TREE);
}

/* Lists the members of a group. For any other row, it opens or closes the detail pane. */
static void open_row(struct screen *screen, const struct row *row)
{
	struct label storage;

	if (!row || row->kind != ROW_GROUP) {
		screen->shows_detail = !screen->shows_detail;
		return;
	}
	const enum place_kind place = view_place(screen->query.view);
	const struct bytes name = place != PLACE_COUNT ? labels_place(row->labels, place) :
							 row_name(&screen->rows, row, &storage);

	(void)snprintf(screen->query.filter, QUERY_BYTES, "%.*s",
		       (int)MIN(name.length, (size_t)QUERY_BYTES), name.data ?: "");
	show_view(screen, VIEW_LIST);
}

static void go_back(struct screen *screen)
{
	if (screen->shows_detail)
		screen->shows_detail = false;
	else if (*screen->query.filter)
		*screen->query.filter = '\0';
	else
		screen_follow(screen, NULL);
}

static int press_on_row(struct screen *screen, uint32_t key)
{
	const bool follows = key == 'F' || key == 'f' || key == F(7);
	const bool opens = key == PRESS_ENTER || key == F(2);

	if (!screen->is_chosen && (follows || opens))
		move_to(screen, 0);
	const struct row *row = screen_selected(screen);

	if (follows)
		follow(screen, row);
	else if (opens)
		open_row(screen, row);
	else if ((key == '+' || key == '-' || key == '=') && row && row->first_child != NO_ROW)
		return toggle_fold(&screen->query, row);
	return 0;
}

static int press_command(struct screen *screen, uint32_t key)
{
	switch (key) {
	case '?':
	case 'h':
	case F(1):
		screen->mode = MODE_HELP;
		screen->help_scroll = 0;
		return 0;
	case '/':
	case F(3):
		screen->mode = MODE_SEARCH;
		*screen->search = '\0';
		return search(screen, false);
	case 'n':
		return search(screen, true);
	case '\\':
	case F(4):
		screen->mode = MODE_FILTER;
		return 0;
	case '*':
		screen->query.folds_all = !screen->query.folds_all;
		screen->query.toggled.count = 0;
		return 0;
	case 'p':
		screen->shows_paths = !screen->shows_paths;
		return 0;
	case PRESS_ESCAPE:
		go_back(screen);
		return 0;
	case 'q':
	case F(10):
		screen->wants_quit = true;
		return 0;
	default:
		return press_on_row(screen, key);
	}
}

int screen_press(struct screen *screen, uint32_t key)
{
	const int result = screen_refresh(screen);

	if (result < 0)
		return result;
	if (screen->mode == MODE_HELP) {
		press_in_help(screen, key);
		return 0;
	}
	if (screen->mode != MODE_ROWS)
		return press_in_prompt(screen, key);
	if (press_motion(screen, key) || press_time(screen, key) || press_sort(screen, key) ||
	    press_view(screen, key))
		return 0;
	return press_command(screen, key);
}
