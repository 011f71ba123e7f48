/*
 * Writes `export --format svg`: a flame graph in one file. Its script adds zoom and search, but the
 * picture is complete where scripts do not run.
 */
#include <inttypes.h>

#include "analysis/build/report.h"
#include "analysis/trie.h"
#include "base/sort.h"
#include "encode/escape.h"
#include "encode/table.h"
#include "export/embed.h"
#include "export/export.h"
#include "view/loss.h"

EMBED(svg_style, FROM_FILE("flame/svg.css"));
EMBED(svg_script, FROM_FILE("flame/svg.js"));

enum {
	FRAME_LIMIT = 10000, /* browsers slow down with more; the narrowest are left out */
	ROW_PX = 18,
	HEADING_PX = 26,
	CONTROLS_PX = 34,
	MIN_ROWS = 5,	       /* room for a tooltip */
	LABELLED_PERMILLE = 25 /* without the script, narrower frames have no label */
};

struct drawing {
	FILE *file;
	const struct model *model;
	const struct process *root; /* the wrapped command, or NULL */
	struct trie trie;
	enum unit unit;
	uint64_t total;
	uint64_t threshold; /* frames no wider than this are left out */
	uint64_t omitted;
	uint32_t depth;
	struct buffer text;
};

static void drawing_done(struct drawing *drawing)
{
	trie_done(&drawing->trie);
	buffer_done(&drawing->text);
}

/* Returns the text escaped for XML. The result is valid until the next call. */
static const char *escaped(struct drawing *drawing, struct bytes text)
{
	drawing->text.length = 0;
	escape_xml(&drawing->text, text);
	return buffer_string(&drawing->text);
}

/*
 * Sets the threshold so that at most FRAME_LIMIT frames are drawn, and finds the depth of those. No
 * frame is wider than its parent, so every ancestor of a drawn frame is drawn too.
 */
static int choose_frames(struct drawing *drawing)
{
	const size_t count = drawing->trie.nodes.count;
	CLEANUP_FREE uint64_t *widths = calloc(count, sizeof(*widths));

	if (!widths)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++)
		widths[at] = drawing->trie.nodes.items[at].total.value;
	sort_numbers(widths, count);
	drawing->threshold = count > FRAME_LIMIT ? widths[count - FRAME_LIMIT - 1] : 0;
	VECTOR_FOR_EACH(node, &drawing->trie.nodes) {
		if (node->total.value > drawing->threshold)
			drawing->depth = MAX(drawing->depth, node->depth);
		else
			drawing->omitted += node->total.value > 0;
	}
	drawing->depth = MAX(drawing->depth, MIN_ROWS - 1U);
	return 0;
}

/*
 * Returns a frame's colour as 0xRRGGBB. This hashes the name with FNV-1a, because hash_bytes()
 * differs between runs, and a program should have the same colour in every graph.
 */
static uint32_t colour_of(const struct trie_node *node)
{
	uint32_t hash = 2166136261U;

	if (node->kind != FRAME_PROCESS)
		return node->kind == FRAME_THREAD ? 0x9ecae1 : 0xc4c8ce;
	for (size_t at = 0; at < node->name->length; at++)
		hash = (hash ^ (uint8_t)node->name->data[at]) * 16777619U;
	return (235 + hash % 21) << 16 | (115 + (hash >> 8) % 110) << 8 | (55 + (hash >> 20) % 60);
}

/* Writes the frame's <title>, which is the text of its tooltip. */
static void write_details(struct drawing *drawing, const struct trie_node *node)
{
	const struct sum own = trie_own(node);
	const uint64_t early = node->terminal.early + node->intermediate.early;
	const uint64_t count = node->depth ? own.members : drawing->trie.processes;
	FILE *file = drawing->file;

	(void)fprintf(file, "<title>%s\ntotal %s (%s)", escaped(drawing, text_bytes(node->name)),
		      format_measurement(node->total, drawing->unit).text,
		      format_share(node->total.value, drawing->total).text);
	if (own.members)
		(void)fprintf(file, "\nown %s (%s)",
			      format_measurement(own.total, drawing->unit).text,
			      format_share(own.total.value, drawing->total).text);
	if (count)
		(void)fprintf(file, "\n%s process%s", format_count(count).text,
			      count == 1 ? "" : "es");
	if (early)
		(void)fprintf(file, "\n%s began earlier; only what came after is counted",
			      format_count(early).text);
	if (node->folded)
		(void)fprintf(file, "\n%s by recursion past %d levels",
			      format_count(node->folded).text, TRIE_RECURSION_DEPTH);
	if (node->kind == FRAME_LOST)
		(void)fputs("\nprocesses that have no record", file);
	if (node->kind == FRAME_DEEPER)
		(void)fprintf(file, "\nall that lies past %d levels", TRIE_DEPTH_LIMIT);
	(void)fputs("</title>", file);
}

/*
 * Writes a frame as a nested <svg>, which clips its label at whatever width the graph is shown.
 * `start` is its left edge, in the unit of the metric.
 */
static void write_frame(struct drawing *drawing, const struct trie_node *node, uint64_t start)
{
	const double whole = (double)MAX(drawing->total, 1U);
	const double share = node->depth ? (double)node->total.value / whole : 1;

	(void)fprintf(drawing->file,
		      "<svg class=\"frame%s\" x=\"%.4f%%\" y=\"%" PRIu32
		      "\" width=\"%.4f%%\" height=\"%d\" data-depth=\"%" PRIu32
		      "\" data-start=\"%" PRIu64 "\" data-value=\"%" PRIu64 "\">",
		      share * 1000 < LABELLED_PERMILLE ? " narrow" : "",
		      100 * (double)start / whole, (drawing->depth - node->depth) * ROW_PX,
		      100 * share, ROW_PX - 1, node->depth, start, node->total.value);
	write_details(drawing, node);
	(void)fprintf(drawing->file,
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#%06" PRIx32 "\"/>"
		      "<text x=\"4\" y=\"13\">%s</text></svg>\n",
		      colour_of(node), escaped(drawing, text_bytes(node->name)));
}

static void write_frames(struct drawing *drawing)
{
	const struct trie *trie = &drawing->trie;
	/* For each depth, this is where the next frame starts. */
	uint64_t next_start[TRIE_PATH_LIMIT + 2] = { 0 };

	for (uint32_t at = TRIE_ROOT; at != NO_NODE;) {
		const struct trie_node *node = &trie->nodes.items[at];
		const uint64_t start = next_start[node->depth];
		const bool is_drawn = at == TRIE_ROOT || node->total.value > drawing->threshold;

		next_start[node->depth] = saturating_add(start, node->total.value);
		next_start[node->depth + 1] = start;
		if (is_drawn)
			write_frame(drawing, node, start);
		at = is_drawn ? trie_next(trie, at) : trie_skip(trie, at);
	}
}

/* Appends the notes that go under the heading, one on each line, and returns how many there are. */
static uint32_t collect_notes(const struct drawing *drawing, struct buffer *notes)
{
	const struct model *model = drawing->model;
	uint32_t count = 0;

	buffer_printf(
		notes, "%s %s in %s process%s over %s, from %s\n",
		format_measurement(drawing->trie.nodes.items[TRIE_ROOT].total, drawing->unit).text,
		metrics[drawing->trie.rules.metric].name,
		format_count(drawing->trie.processes).text,
		drawing->trie.processes == 1 ? "" : "es",
		format_duration(elapsed_ns(model, drawing->root)).text,
		format_wall_time(model_unix_ns(model, model_start_ns(model))).text);
	describe_loss(notes, model);
	if (drawing->omitted)
		buffer_printf(notes,
			      "%s frames of %s or less are not drawn or searched; their cost is in "
			      "the frames below\n",
			      format_count(drawing->omitted).text,
			      format_value(drawing->threshold, drawing->unit).text);
	for (size_t at = 0; at < notes->length; at++)
		count += notes->data[at] == '\n';
	return count;
}

static void write_heading(struct drawing *drawing, struct bytes notes)
{
	const struct bytes title = drawing->root ? process_name(drawing->root) :
						   text_bytes(drawing->model->capture.host);
	const char *metric = metrics[drawing->trie.rules.metric].name;
	const char *name = escaped(drawing, title.length ? title : bytes_of("ptally"));
	uint32_t y_px = HEADING_PX;

	(void)fprintf(drawing->file,
		      "<title>%s: %s by ancestry</title>\n<style>%s</style>\n"
		      "<rect id=\"paper\" width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text id=\"heading\" x=\"12\" y=\"%d\">%s: %s by ancestry</text>\n",
		      name, metric, svg_style, HEADING_PX, name, metric);
	for (struct bytes note; bytes_split(&notes, '\n', &note);) {
		y_px += ROW_PX;
		(void)fprintf(drawing->file,
			      "<text class=\"note\" x=\"12\" y=\"%" PRIu32 "\">%s</text>\n", y_px,
			      escaped(drawing, note));
	}
	(void)fprintf(drawing->file,
		      "<foreignObject id=\"controls\" class=\"hidden\" y=\"%" PRIu32
		      "\" width=\"100%%\" height=\"%d\">"
		      "<div xmlns=\"http://www.w3.org/1999/xhtml\">"
		      "<input id=\"search\" aria-label=\"Search\" placeholder=\"Search (/)\"/>"
		      "<button id=\"reset\">Reset zoom (Esc)</button>"
		      "<span id=\"matched\" role=\"status\"/></div></foreignObject>\n",
		      y_px + 8, CONTROLS_PX);
}

static int write_svg(FILE *file, const struct export_request *request)
{
	const struct model *model = request->model;
	CLEANUP(buffer_done) struct buffer notes = { 0 };
	CLEANUP(drawing_done)
	struct drawing drawing = {
		.file = file,
		.model = model,
		.root = model->root.pid ? model_find(model, model->root) : NULL,
		.trie.rules.metric = request->metric,
		.unit = metrics[request->metric].unit,
	};

	if (trie_add(&drawing.trie, model, NULL) < 0 || trie_finish(&drawing.trie) < 0 ||
	    choose_frames(&drawing) < 0)
		return -ENOMEM;
	drawing.total = drawing.trie.nodes.items[TRIE_ROOT].total.value;
	const uint32_t top_px =
		HEADING_PX + ROW_PX * collect_notes(&drawing, &notes) + CONTROLS_PX + ROW_PX;
	const uint32_t graph_px = (drawing.depth + 1) * ROW_PX;

	(void)fprintf(file,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu32
		      "\" font-family=\"monospace\" font-size=\"12\">\n",
		      top_px + graph_px + ROW_PX);
	write_heading(&drawing, buffer_bytes(&notes));
	(void)fprintf(file,
		      "<svg id=\"graph\" x=\"1%%\" y=\"%" PRIu32
		      "\" width=\"98%%\" height=\"%" PRIu32 "\">\n",
		      top_px, graph_px);
	write_frames(&drawing);
	(void)fprintf(file,
		      "</svg>\n<g id=\"tip\" class=\"hidden\"><rect rx=\"3\"/><text/></g>\n"
		      "<script><![CDATA[\n%s]]></script>\n</svg>\n",
		      svg_script);
	return drawing.text.failed || notes.failed ? -ENOMEM : 0;
}

const struct exporter svg_exporter = { .write = write_svg };
