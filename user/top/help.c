/* This file draws the help page: any loss and its remedies, the keys, and what the columns mean. */
#include "top/draw.h"
#include "view/loss.h"

enum {
	TERM_COLUMNS = 16,
	LOSS_LINES = 3
};

static const struct {
	const char *term;
	const char *meaning;
} entries[] = {
	{ "Arrows", "select a row; scroll the arguments. Also PgUp PgDn Home End" },
	{ "1 to 6, Tab", "tree, list, programs, containers, users, exits" },
	{ "7 to 9", "pods, namespaces, units" },
	{ "F5 t, u, x", "tree or list; users; failed exits or all exits" },
	{ "F2 Enter", "details of a process, or the members of a group" },
	{ "F3 /, n", "search by command, title, pid, user, pod or container; next" },
	{ "F4 \\", "filter likewise" },
	{ "F6 > <, I", "sort by the next or previous column; invert" },
	{ "P C W M O B T N", "sort by TREE%, CPU%, WAIT%, RSS, I/O, NEW/s, TIME, PID" },
	{ "+ -, *", "fold or unfold the selected subtree; all subtrees" },
	{ "F7 F", "follow the selected subtree, up to its final account" },
	{ "Z Space", "pause or resume; capture goes on" },
	{ "[ ] { }", "step back or forward by one frame, or by ten" },
	{ "g, G, b", "go to the oldest frame, the newest, the busiest" },
	{ "p, Esc, F10 q", "show program paths; close, clear or stop following; quit" },
	{ "", "" },
	{ "CPU% TREE%", "own CPU, and the subtree's, dead or alive; 100 is one core" },
	{ "S  WAITS ON", "R running, S asleep, D disk, T stopped; and what it waits for" },
	{ "WAIT% NEW/s", "time queued for a CPU; births. In the tree, of the subtree" },
	{ "RSS IO/s TIME", "likewise. RSS counts shared pages once for each process" },
	{ "cc1 x37", "37 of that name ended in this frame; ':' in the CPU bar" },
	{ ">=", "at least that much: some cost was lost, or is not yet read" },
	{ "warming n/a -", "one reading so far; not in this kernel; nothing is alive" },
};

void draw_help(struct screen *screen, struct canvas *canvas)
{
	CLEANUP(buffer_done) struct buffer sentences = { 0 };

	describe_loss(&sentences, screen->history->model);
	struct bytes rest = buffer_bytes(&sentences);

	for (struct bytes sentence; bytes_split(&rest, '\n', &sentence);)
		canvas_wrap(canvas, ATTR_WARNING, sentence, LOSS_LINES);
	screen->help_scroll = MIN(
		screen->help_scroll,
		saturating_sub(ARRAY_SIZE(entries), saturating_sub(canvas->lines, canvas->line)));
	for (size_t at = screen->help_scroll; at < ARRAY_SIZE(entries); at++) {
		canvas_printf(canvas, ATTR_ACCENT, "%*s  ", TERM_COLUMNS, entries[at].term);
		canvas_printf(canvas, ATTR_PLAIN, "%s", entries[at].meaning);
		canvas_end_line(canvas);
	}
}
