/*
 * This file prints the top stacks for people. Each stack is a table with a row for each level,
 * starting at the root.
 */
#include <inttypes.h>

#include "encode/table.h"
#include "view/stacks/stacks.h"

struct ranked_stack {
	uint32_t node;
	/*
	 * This is the position in depth-first order. It breaks ties, so that the result does not
	 * depend on the order of the input.
	 */
	uint32_t order;
	uint64_t count;
	struct measurement cost;
};

struct page {
	const struct output *output;
	const struct stacks_view *view;
	const struct trie *trie;
	enum unit unit;
	uint64_t total;
	VECTOR(struct ranked_stack) stacks;
	/*
	 * This caches each node's distribution. An ancestor appears in many stacks, and its values
	 * would otherwise be sorted again for each.
	 */
	struct distribution *ancestors;
	struct buffer text;
	/* These record which markers were printed, so that print_notes() can explain them. */
	bool has_shown_early;
	bool has_shown_lost;
	bool has_shown_folded;
};

static void page_done(struct page *page)
{
	vector_done(&page->stacks);
	free(page->ancestors);
	buffer_done(&page->text);
}

static void flush_paragraph(struct page *page, enum style style)
{
	output_paragraph(page->output, buffer_string(&page->text), style);
	page->text.length = 0;
}

static void add_name(struct page *page, struct table *table, const struct trie_node *node,
		     const struct population *population)
{
	enum style style = node->kind == FRAME_LOST ? STYLE_WARNING : STYLE_PLAIN;

	buffer_add_bytes(&page->text, text_bytes(node->name));
	if (population->early && population->early == population->own.members)
		buffer_add_string(&page->text, " (earlier)");
	else if (population->early)
		buffer_printf(&page->text, " (%s earlier)", format_count(population->early).text);
	if (node->folded)
		buffer_printf(&page->text, " (%s folded)", format_count(node->folded).text);
	page->has_shown_early |= population->early > 0;
	page->has_shown_lost |= node->kind == FRAME_LOST;
	page->has_shown_folded |= node->folded || node->kind == FRAME_DEEPER;
	if (stacks_is_program(page->view, node))
		style = STYLE_GOOD;
	table_text(table, buffer_bytes(&page->text), style);
	page->text.length = 0;
}

static void add_cost(const struct page *page, struct table *table, struct measurement cost)
{
	table_measurement(table, cost, page->unit);
	table_share(table, cost.value, measurement_has_value(cost) ? page->total : 0);
}

/*
 * Adds the median, P99, mean and standard deviation. If the values are lower bounds, so are the
 * first three, but the deviation is then only an estimate.
 */
static void add_distribution(const struct page *page, struct table *table,
			     struct distribution distribution, struct measurement measurement)
{
	const uint64_t values[] = { distribution.median, distribution.p99, distribution.mean };

	if (!distribution.count)
		measurement = (struct measurement){ .state = MEASUREMENT_UNAVAILABLE };
	for (size_t at = 0; at < ARRAY_SIZE(values); at++) {
		measurement.value = values[at];
		table_measurement(table, measurement, page->unit);
	}
	measurement.value = distribution.deviation;
	measurement.is_estimate =
		distribution.count > 1 && (measurement.is_estimate || measurement.is_lower_bound);
	measurement.is_lower_bound = false;
	table_measurement(table, measurement, page->unit);
}

/*
 * Adds the row for one level of a stack. As in llvm-xray, the last level shows the processes that
 * had no children, and the other levels show those that had some.
 */
static void add_level(struct page *page, struct table *table, uint32_t at, bool is_leaf)
{
	const struct trie_node *node = &page->trie->nodes.items[at];
	const struct population *population = is_leaf ? &node->terminal : &node->intermediate;
	struct distribution of_leaf = { 0 };
	struct distribution *distribution = is_leaf ? &of_leaf : &page->ancestors[at];
	struct measurement local = sum_measurement(&population->own);
	struct measurement stack = node->total;

	if (!distribution->count)
		*distribution = trie_distribution(page->trie, node, population);
	if (page->trie->rules.metric == METRIC_RSS)
		local.value = distribution->max;
	stack.value = saturating_sub(stack.value, node->terminal.own.total.value);
	if (is_leaf) {
		/* Lost processes may have ended this stack too. */
		stack = local;
		stack.is_lower_bound |=
			page->trie->nodes.items[node->parent].may_have_lost_children;
	}
	table_printf(table, STYLE_PLAIN, "#%" PRIu32, node->depth - 1);
	add_name(page, table, node, population);
	table_measurement(table,
			  population->own.members ? measurement_of(population->own.members) : local,
			  UNIT_COUNT);
	if (metric_is_summable(page->trie->rules.metric)) {
		add_cost(page, table, local);
		add_cost(page, table, stack);
	} else {
		table_measurement(table, local, page->unit);
	}
	add_distribution(page, table, *distribution, local);
}

static int print_stack(struct page *page, const struct ranked_stack *stack)
{
	enum {
		FIRST_SHARE = 4,
		FIRST_SPREAD = 7
	};
	const bool is_peak = page->trie->rules.metric == METRIC_RSS;
	struct column columns[] = {
		{ "LVL" },
		{ "PROGRAM", .can_shrink = true },
		{ "COUNT", .is_number = true },
		{ is_peak ? "PEAK" : "LOCAL", .is_number = true },
		{ "%", .is_number = true, .drop_order = 3 },
		{ "STACK", .is_number = true },
		{ "%", .is_number = true, .drop_order = 2 },
		{ "MEDIAN", .is_number = true, .drop_order = 1 },
		{ "P99", .is_number = true, .drop_order = 4 },
		{ "MEAN", .is_number = true, .drop_order = 5 },
		{ "STDDEV", .is_number = true, .drop_order = 6 },
	};
	const size_t unused =
		metric_is_summable(page->trie->rules.metric) ? 0 : FIRST_SPREAD - FIRST_SHARE;
	uint32_t path[TRIE_PATH_LIMIT];
	const uint32_t depth = trie_path(page->trie, stack->node, path);

	/* A metric that does not add up over a subtree has no STACK and "%" columns. */
	memmove(columns + FIRST_SPREAD - unused, columns + FIRST_SPREAD,
		(ARRAY_SIZE(columns) - FIRST_SPREAD) * sizeof(*columns));
	(void)fputc('\n', page->output->file);
	buffer_printf(&page->text, "%s: %s, Count: %s", is_peak ? "Peak" : "Sum",
		      format_measurement(stack->cost, page->unit).text,
		      format_count(stack->count).text);
	flush_paragraph(page, STYLE_PLAIN);
	struct table *table =
		table_new(page->output, FORMAT_TABLE, columns, ARRAY_SIZE(columns) - unused);

	if (!table)
		return -ENOMEM;
	for (uint32_t level = 0; level < depth; level++)
		add_level(page, table, path[level], level + 1 == depth);
	return table_finish(table);
}

static int by_cost(const void *left, const void *right)
{
	const struct ranked_stack *a = left;
	const struct ranked_stack *b = right;

	return COMPARE(b->cost.value, a->cost.value) ?: COMPARE(a->order, b->order);
}

static int by_count(const void *left, const void *right)
{
	const struct ranked_stack *a = left;
	const struct ranked_stack *b = right;

	return COMPARE(b->count, a->count) ?: by_cost(left, right);
}

static int print_ranking(struct page *page, enum aggregation aggregation)
{
	const size_t shown = MIN(page->stacks.count, page->view->top);
	const char *cost = page->trie->rules.metric == METRIC_RSS ? "peak" : "sum";
	int result = 0;

	if (!shown)
		return 0;
	vector_sort(&page->stacks, aggregation == AGGREGATE_COUNT ? by_count : by_cost);
	(void)fputc('\n', page->output->file);
	if (page->view->top != UINT64_MAX)
		buffer_printf(&page->text, "Top %" PRIu64 " ", page->view->top);
	buffer_printf(&page->text,
		      "Stacks by leaf %s:", aggregation == AGGREGATE_COUNT ? "count" : cost);
	flush_paragraph(page, STYLE_BOLD);
	for (size_t at = 0; result == 0 && at < shown && !ferror(page->output->file); at++)
		result = print_stack(page, &page->stacks.items[at]);
	return result;
}

/* Lists the selected stacks that end in a process without children. */
static int collect_stacks(struct page *page)
{
	const struct trie *trie = page->trie;
	CLEANUP_FREE bool *is_selected = stacks_select(page->view);

	page->ancestors = calloc(trie->nodes.count, sizeof(*page->ancestors));
	if (!is_selected || !page->ancestors)
		return -ENOMEM;
	for (uint32_t at = TRIE_ROOT; at != NO_NODE; at = trie_next(trie, at)) {
		const struct trie_node *node = &trie->nodes.items[at];

		if (!is_selected[at] || !node->terminal.own.members)
			continue;
		const struct ranked_stack stack = { at, (uint32_t)page->stacks.count,
						    node->terminal.own.members,
						    stacks_local(trie, node, &node->terminal) };

		if (vector_push(&page->stacks, stack) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void add_processes(struct page *page, uint64_t count)
{
	buffer_printf(&page->text, "%s process%s", format_count(count).text,
		      count == 1 ? "" : "es");
}

/* Prints in how many stacks the view's program appears, and what it cost by itself. */
static void print_program(struct page *page)
{
	struct sum own = { 0 };

	VECTOR_FOR_EACH(node, &page->trie->nodes) {
		const struct sum more = trie_own(node);

		if (more.members && stacks_is_program(page->view, node))
			sum_merge(&own, &more);
	}
	buffer_printf(&page->text, "%s is in %zu of %" PRIu64 " stacks", page->view->program,
		      page->stacks.count, page->trie->unique_stacks);
	if (own.members) {
		buffer_add_string(&page->text, ": ");
		add_processes(page, own.members);
	}
	if (own.members && metric_is_summable(page->trie->rules.metric) &&
	    page->trie->rules.threads == THREADS_FOLDED)
		buffer_printf(&page->text, ", local cost %s (%s)",
			      format_measurement(own.total, page->unit).text,
			      format_share(own.total.value, page->total).text);
	flush_paragraph(page, STYLE_BOLD);
}

static void print_heading(struct page *page)
{
	const struct trie *trie = page->trie;
	const struct trie_node *nodes = trie->nodes.items;
	const char *metric = metrics[trie->rules.metric].name;

	buffer_printf(&page->text, "Unique Stacks: %" PRIu64, trie->unique_stacks);
	flush_paragraph(page, STYLE_BOLD);
	buffer_add_string(&page->text, "Total: ");
	if (metric_is_summable(trie->rules.metric))
		buffer_printf(&page->text, "%s %s in ",
			      format_measurement(nodes[TRIE_ROOT].total, page->unit).text, metric);
	add_processes(page, trie->processes);
	if (page->view->sources->read > 1)
		buffer_printf(&page->text, " from %s recordings",
			      format_count(page->view->sources->read).text);
	if (!metric_is_summable(trie->rules.metric))
		buffer_printf(&page->text, "; %s does not nest, so it is shown by level", metric);
	flush_paragraph(page, STYLE_PLAIN);
	if (trie->lost_node) {
		const struct sum lost = trie_own(&nodes[trie->lost_node]);

		buffer_add_string(&page->text, "Lost: ");
		if (lost.contributors)
			buffer_printf(&page->text, "%s in ",
				      format_measurement(lost.total, page->unit).text);
		add_processes(page, lost.members);
		buffer_add_string(&page->text, ", in the total but in no stack");
		flush_paragraph(page, STYLE_WARNING);
	}
	print_skipped(page->output, page->view->sources, &trie->loss);
	if (page->view->program)
		print_program(page);
}

static void print_notes(struct page *page)
{
	if (page->has_shown_early || page->has_shown_lost || page->has_shown_folded)
		(void)fputc('\n', page->output->file);
	if (page->has_shown_early)
		output_paragraph(page->output,
				 "(earlier): began before the capture or --since; only what came "
				 "after is counted.",
				 STYLE_DIM);
	if (page->has_shown_lost)
		output_paragraph(page->output, "(lost): one or more ancestors that have no record.",
				 STYLE_DIM);
	if (!page->has_shown_folded)
		return;
	buffer_printf(&page->text,
		      "(folded), (deeper): direct recursion shares a frame past %d levels, and "
		      "all nesting ends after %d.",
		      TRIE_RECURSION_DEPTH, TRIE_DEPTH_LIMIT);
	flush_paragraph(page, STYLE_DIM);
}

int render_stacks_text(const struct output *output, const struct stacks_view *view)
{
	CLEANUP(page_done)
	struct page page = {
		.output = output,
		.view = view,
		.trie = view->trie,
		.unit = metrics[view->trie->rules.metric].unit,
		.total = view->trie->nodes.items[TRIE_ROOT].total.value,
	};
	int result = collect_stacks(&page);

	if (result < 0)
		return result;
	print_heading(&page);
	result = print_ranking(&page, view->is_one_list ? view->aggregation : AGGREGATE_TIME);
	if (result == 0 && !view->is_one_list)
		result = print_ranking(&page, AGGREGATE_COUNT);
	print_notes(&page);
	return page.text.failed ? -ENOMEM : result;
}
