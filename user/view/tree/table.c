/*
 * This file prints a tree for people, costliest first. Siblings with the same name share a line,
 * which is called a fold; see analysis/fold.h.
 */
#include "analysis/fold.h"
#include "base/utf8.h"
#include "encode/table.h"
#include "view/describe.h"
#include "view/tree/tree.h"
#include "analysis/graph/graph.h"

enum {
	/* Deeper lines print their depth instead, or a long chain would give quadratic output. */
	INDENT_LIMIT = 24,
	SHOWN_LIMIT = 12,
	/* A line in a pipe or a file is about 120 columns wide, and more in a deep tree. */
	PIPED_COMMAND_COLUMNS = 56,
	AFTER_TARGET_BYTES = 200
};

struct shown_column {
	const char *heading;
	size_t quantity;
	/* The column shows the processes' own value, without their descendants. */
	bool is_own;
	uint8_t drop_order;
};

struct layout {
	const struct tree_view *view;
	const struct output *output;
	const struct shown_column *shown;
	size_t shown_count;
	struct folding folding;
	struct steps steps;
	/* This holds `shown_count` sums for each fold. */
	struct sum *sums;
};

static const struct shown_column totals_columns[] = {
	{ "TREE CPU", METRIC_CPU, false, 0 },
	{ "OWN CPU", METRIC_CPU, true, 1 },
	{ "QUEUE", METRIC_RUNQUEUE, false, 6 },
	{ "READ", METRIC_READ, false, 8 },
	{ "WRITE", METRIC_WRITE, false, 8 },
	{ "SENT", METRIC_NET_SENT, false, 2 },
	{ "RECEIVED", METRIC_NET_RECEIVED, false, 2 },
	{ "RUNNING", METRIC_FIRST_STATE + STATE_RUNNING, false, 7 },
	{ "RUNNABLE", METRIC_FIRST_STATE + STATE_RUNNABLE, false, 3 },
	{ "SLEEPING", METRIC_FIRST_STATE + STATE_SLEEPING, false, 3 },
	{ "UNINTR", METRIC_FIRST_STATE + STATE_UNINTERRUPTIBLE, false, 4 },
	{ "STOPPED", METRIC_FIRST_STATE + STATE_STOPPED, false, 5 },
};

static const struct shown_column snapshot_columns[] = {
	{ "TREE%", GAUGE_CPU, false, 0 },    { "CPU%", GAUGE_CPU, true, 1 },
	{ "TREE RSS", GAUGE_RSS, false, 2 }, { "RSS", GAUGE_RSS, true, 3 },
	{ "READ", GAUGE_READ, false, 8 },    { "WRITE", GAUGE_WRITE, false, 8 },
};

static void layout_done(struct layout *layout)
{
	folding_done(&layout->folding);
	steps_done(&layout->steps);
	free(layout->sums);
}

/*
 * Groups the processes into folds, which are ordered by the subtree's total in the first column. A
 * process is shown if it or one of its descendants counts in the view.
 */
static int fold_tree(struct layout *layout)
{
	const struct subtree *tree = layout->view->tree;
	CLEANUP_FREE uint64_t *weights = calloc(tree->nodes.count + 1, sizeof(*weights));
	CLEANUP_FREE bool *is_shown = calloc(tree->nodes.count + 1, sizeof(*is_shown));
	const struct fold_rules rules = { layout->view->folds, weights, is_shown };

	if (!weights || !is_shown)
		return -ENOMEM;
	for (size_t at = tree->nodes.count; at-- > 0;) {
		const struct subtree_node *node = &tree->nodes.items[at];

		if (tree_has_member(layout->view, node->process)) {
			is_shown[at] = true;
			weights[at] =
				saturating_add(weights[at], tree_own(layout->view, node->process,
								     layout->shown[0].quantity)
								    .value);
		}
		if (process_merged(node->process))
			weights[at] = saturating_add(
				weights[at],
				process_merged(node->process)->cost.value[COUNTER_CPU_NS]);
		if (node->parent != NO_NODE) {
			is_shown[node->parent] |= is_shown[at];
			weights[node->parent] = saturating_add(weights[node->parent], weights[at]);
		}
	}
	return folding_build(tree, &rules, &layout->folding);
}

/* Returns the fold's process with that index. */
static const struct process *member_of(const struct layout *layout, const struct fold *fold,
				       uint32_t at)
{
	const struct subtree_node *nodes = layout->view->tree->nodes.items;
	const uint32_t *members = layout->folding.members + fold->first_member;

	/* Callers visit the members in order, and they lie far apart in memory, so prefetch. */
	if (fold->member_count - at > FETCH_AHEAD)
		prefetch_process(nodes[members[at + FETCH_AHEAD]].process);
	return nodes[members[at]].process;
}

/* Returns how many processes the fold has, with those that its members stand for. */
static uint64_t count_members(const struct layout *layout, const struct fold *fold)
{
	uint64_t count = fold->member_count;

	for (uint32_t at = 0;
	     layout->view->tree->model->options.merging.kind && at < fold->member_count; at++)
		if (process_merged(member_of(layout, fold, at)))
			count += process_merged(member_of(layout, fold, at))->count;
	return count;
}

/* Adds the own values of the fold's processes to its row of sums. */
static void add_members(const struct layout *layout, const struct fold *fold, struct sum *row)
{
	const struct tree_view *view = layout->view;

	for (uint32_t member = 0; member < fold->member_count; member++) {
		const struct process *process = member_of(layout, fold, member);
		const bool may_be_incomplete =
			!view->snapshot && may_have_lost_children(view->tree->model, process);

		for (size_t at = 0; tree_has_member(view, process) && at < layout->shown_count;
		     at++) {
			sum_add(&row[at], tree_own(view, process, layout->shown[at].quantity));
			sum_add_merged(&row[at], view->tree->model, process,
				       (enum metric)layout->shown[at].quantity);
			if (may_be_incomplete && !layout->shown[at].is_own)
				sum_mark_incomplete(&row[at]);
		}
	}
}

/* Computes every line's sums. Children come after their parents, so this goes backwards. */
static int sum_folds(struct layout *layout)
{
	const struct subtree *tree = layout->view->tree;
	const size_t width = layout->shown_count;

	layout->sums = calloc(layout->folding.folds.count * width + 1, sizeof(*layout->sums));
	if (!layout->sums)
		return -ENOMEM;
	for (size_t index = layout->folding.folds.count; index-- > 0;) {
		const struct fold *fold = &layout->folding.folds.items[index];
		struct sum *row = &layout->sums[index * width];

		add_members(layout, fold, row);
		for (size_t at = 0; fold->parent != NO_NODE && at < width; at++)
			if (!layout->shown[at].is_own)
				sum_merge(&layout->sums[fold->parent * width + at], &row[at]);
	}
	/* The command's line includes the lost processes, since they all descend from it. */
	for (size_t at = 0; tree->root && !layout->view->snapshot && at < width; at++)
		if (!layout->shown[at].is_own && tree->model->loss.lost.processes)
			layout->sums[at] = tree_total(layout->view, layout->shown[at].quantity);
	return 0;
}

/* Appends the indentation and the lines that connect a fold to its parent. */
static void add_branches(const struct layout *layout, uint32_t index, struct buffer *line)
{
	const struct fold *folds = layout->folding.folds.items;
	const uint32_t depth = folds[index].depth;
	bool is_last[INDENT_LIMIT + 1];

	if (depth > INDENT_LIMIT) {
		buffer_printf(line, "%*s[%u] ", 2 * INDENT_LIMIT, "", depth);
		return;
	}
	for (uint32_t at = index; folds[at].depth; at = folds[at].parent)
		is_last[folds[at].depth] = folding_is_last_sibling(&layout->folding, at);
	for (uint32_t level = 1; level < depth; level++)
		buffer_add_string(line,
				  is_last[level] ? "  " : output_glyph(layout->output, "│ ", "| "));
	if (depth)
		buffer_add_string(line, is_last[depth] ? output_glyph(layout->output, "└─", "`-") :
							 output_glyph(layout->output, "├─", "|-"));
}

/*
 * Returns what the process works on, which is its step's target or else its script. The result is
 * empty if it would only repeat the process's name.
 */
static struct bytes work_label(const struct layout *layout, const struct process *process)
{
	const struct step *step = step_of(&layout->steps, process);

	if (process->flags & PROCESS_ADOPTED)
		return (struct bytes){ 0 };
	if (step)
		return step_label(&layout->steps, step);
	const struct bytes label = program_label(process);

	return bytes_equal(label, process_name(process)) ? (struct bytes){ 0 } : label;
}

/* A driver of several sources has assemblers, whose step is that of the sibling before them. */
static bool is_placed_by_order(const struct layout *layout, const struct process *process)
{
	const struct step *step = step_of(&layout->steps, process);

	return step && !step->head->children && tool_role(process_name(process)) == ROLE_ASSEMBLER;
}

/* Appends "[most: X]" to a line of several processes, where X is what the costliest worked on. */
static void add_costliest_work(const struct layout *layout, const struct fold *fold,
			       struct cell_parts *line)
{
	const struct process *worker = NULL;
	uint64_t most = 0;
	uint64_t most_merged = 0;

	for (uint32_t at = 0; at < fold->member_count; at++) {
		const struct process *process = member_of(layout, fold, at);
		const uint64_t own =
			tree_has_member(layout->view, process) ?
				tree_own(layout->view, process, layout->shown[0].quantity).value :
				0;

		if (own > most && work_label(layout, process).length) {
			most = own;
			worker = process;
		}
		if (process_merged(process))
			most_merged = MAX(most_merged, process_merged(process)->most);
	}
	/* What a merged process worked on is not known. */
	if (!worker || most < most_merged || (most_merged && is_placed_by_order(layout, worker)))
		return;
	buffer_add_string(&line->before, " [most: ");
	buffer_add_bytes(&line->key, work_label(layout, worker));
	buffer_add_char(&line->after, ']');
}

/*
 * Describes a single process. The cell's key is the target for a build step, and the arguments for
 * any other process, since that is what tells it from its siblings.
 */
static void add_command(const struct layout *layout, const struct process *process,
			struct cell_parts *line)
{
	const struct bytes work = work_label(layout, process);

	describe_name(&line->before, process);
	buffer_add_string(&line->before, work.length ? " [" : "");
	if (!step_of(&layout->steps, process)) {
		buffer_add_bytes(&line->before, work);
		buffer_add_string(&line->before, work.length ? "]" : "");
		describe_arguments(&line->key, process->image, false);
		return;
	}
	buffer_add_bytes(&line->key, work);
	buffer_add_char(&line->after, ']');
	describe_arguments(&line->after, process->image, false);
	if (line->after.length > AFTER_TARGET_BYTES) {
		line->after.length = AFTER_TARGET_BYTES;
		while (utf8_is_continuation(line->after.data[line->after.length]))
			line->after.length--;
		buffer_add_string(&line->after, "...");
	}
}

/* This is the cell_writer of the PROCESS column. Its items are the indexes of the folds. */
static void write_process_cell(const void *context, uint32_t index, struct cell_parts *line)
{
	const struct layout *layout = context;
	const struct fold *fold = &layout->folding.folds.items[index];
	const struct process *first = member_of(layout, fold, 0);
	const struct sum *row = &layout->sums[index * layout->shown_count];
	const uint64_t count = count_members(layout, fold);

	add_branches(layout, index, &line->before);
	if (count == 1) {
		if (!tree_has_member(layout->view, first))
			buffer_add_string(&line->before, "(ended) ");
		else if (!layout->view->snapshot && process_failed(first))
			buffer_printf(&line->before, "(%s) ", describe_status(first).text);
		add_command(layout, first, line);
		return;
	}
	describe_name(&line->before, first);
	buffer_printf(&line->before, " %s%s", output_glyph(layout->output, "×", "x"),
		      format_count(count).text);
	/*
	 * The second column is the processes' own cost. If their children did most of the work, as
	 * with a compiler driver, the children's line names that work instead.
	 */
	if (row[1].total.value >= row[0].total.value / 2)
		add_costliest_work(layout, fold, line);
}

static void add_line(const struct layout *layout, struct table *table, uint32_t index,
		     uint64_t total_value)
{
	char pid[16] = "";
	const struct fold *fold = &layout->folding.folds.items[index];
	const struct sum *row = &layout->sums[index * layout->shown_count];

	for (size_t at = 0; at < layout->shown_count; at++) {
		table_measurement(
			table, sum_measurement(&row[at]),
			tree_quantity_info(layout->view, layout->shown[at].quantity)->unit);
		if (!at && !layout->view->snapshot)
			table_share(table, row[0].total.value, total_value);
	}
	if (count_members(layout, fold) == 1)
		(void)snprintf(pid, sizeof(pid), "%u", member_of(layout, fold, 0)->id.pid);
	table_text(table, bytes_of(pid), STYLE_DIM);
	table_long_cell(table, write_process_cell, layout, index);
}

/* Adds a line for the lost processes, if there is no single root whose line includes them. */
static void add_lost_line(const struct layout *layout, struct table *table, uint64_t total_value)
{
	const struct subtree *tree = layout->view->tree;
	const struct lost_totals *lost = &tree->model->loss.lost;

	if (layout->view->snapshot || tree->root || !subtree_is_whole(tree) || !lost->processes)
		return;
	for (size_t at = 0; at < layout->shown_count; at++) {
		const size_t quantity = layout->shown[at].quantity;
		const struct sum sum = metric_of_lost(tree->model, (enum metric)quantity, lost);

		table_measurement(table, sum_measurement(&sum),
				  tree_quantity_info(layout->view, quantity)->unit);
		if (!at)
			table_share(table, sum.total.value, total_value);
	}
	table_string(table, "");
	table_printf(table, STYLE_WARNING, "(lost) %s%s", output_glyph(layout->output, "×", "x"),
		     format_count(lost->processes).text);
}

static struct table *begin_table(const struct layout *layout)
{
	struct column columns[SHOWN_LIMIT + 3];
	size_t count = 0;
	size_t depth = 0;

	VECTOR_FOR_EACH(fold, &layout->folding.folds)
		depth = MAX(depth, MIN(fold->depth, (uint32_t)INDENT_LIMIT));
	for (size_t at = 0; at < layout->shown_count; at++) {
		columns[count++] = (struct column){ .heading = layout->shown[at].heading,
						    .is_number = true,
						    .drop_order = layout->shown[at].drop_order };
		if (!at && !layout->view->snapshot)
			columns[count++] = (struct column){ .heading = "SHARE",
							    .is_number = true,
							    .drop_order = 5 };
	}
	columns[count++] = (struct column){ .heading = "PID", .is_number = true, .drop_order = 2 };
	columns[count++] = (struct column){ .heading = "PROCESS",
					    .can_shrink = true,
					    .piped_width = PIPED_COMMAND_COLUMNS + 2 * depth };
	return table_new(layout->output, FORMAT_TABLE, columns, count);
}

static void print_footer(const struct layout *layout, const struct sum *total)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	const struct snapshot *snapshot = layout->view->snapshot;
	const struct subtree *tree = layout->view->tree;

	if (snapshot) {
		buffer_printf(&text, "At %s",
			      describe_instant(tree->model, snapshot->time_ns).text);
		if (!model_is_of_job(tree->model))
			buffer_printf(&text, " on %s", describe_host(tree->model).data);
		buffer_printf(&text, ": %s alive, CPU%% %s from %s of them. ",
			      format_count(total->members).text,
			      format_measurement(sum_measurement(total), UNIT_MILLIPERCENT).text,
			      format_count(total->contributors).text);
		if (snapshot->stale_ns)
			buffer_printf(&text, "* is stale, sampled %s earlier. ",
				      format_duration(snapshot->stale_ns).text);
		buffer_add_string(&text, "TREE RSS counts shared pages once per process.");
	} else {
		buffer_printf(&text,
			      "%s process%s, %s of CPU. All but OWN CPU covers the whole subtree.",
			      format_count(total->members).text, total->members == 1 ? "" : "es",
			      format_measurement(sum_measurement(total), UNIT_NS).text);
	}
	if (tree->cycles_broken)
		buffer_printf(&text, " Parent cycles cut: %u.", tree->cycles_broken);
	output_paragraph(layout->output, buffer_string(&text), STYLE_DIM);
}

/* Leaves out the columns that need a flag which the capture did not have. Returns how many stay. */
static size_t choose_totals_columns(const struct model *model, struct shown_column *columns)
{
	size_t count = 0;

	for (size_t at = 0; at < ARRAY_SIZE(totals_columns); at++)
		if (metric_support(model, (enum metric)totals_columns[at].quantity).state !=
		    MEASUREMENT_UNAVAILABLE)
			columns[count++] = totals_columns[at];
	return count;
}

int render_tree_table(const struct output *output, const struct tree_view *view)
{
	struct shown_column columns[ARRAY_SIZE(totals_columns)];
	CLEANUP(layout_done)
	struct layout layout = {
		.view = view,
		.output = output,
		.shown = view->snapshot ? snapshot_columns : columns,
		.shown_count = view->snapshot ? ARRAY_SIZE(snapshot_columns) :
						choose_totals_columns(view->tree->model, columns),
	};
	const struct sum total = tree_total(view, layout.shown[0].quantity);

	if (steps_build_from_files(view->tree->model, &layout.steps) < 0 ||
	    fold_tree(&layout) < 0 || sum_folds(&layout) < 0)
		return -ENOMEM;
	struct table *table = begin_table(&layout);

	if (!table)
		return -ENOMEM;
	for (uint32_t at = layout.folding.top_count ? 0 : NO_NODE; at != NO_NODE;
	     at = folding_next(&layout.folding, at, view->max_depth))
		add_line(&layout, table, at, total.total.value);
	add_lost_line(&layout, table, total.total.value);
	const int result = table_finish(table);

	print_footer(&layout, &total);
	return result;
}
