/* This file writes stacks for other programs, as folded lines and as JSON. */
#include <inttypes.h>

#include "base/printable.h"
#include "view/json_model.h"
#include "view/stacks/stacks.h"

bool stacks_is_program(const struct stacks_view *view, const struct trie_node *node)
{
	return view->program && node->kind != FRAME_ROOT &&
	       bytes_is(text_bytes(node->name), view->program);
}

bool *stacks_select(const struct stacks_view *view)
{
	const struct trie_node *nodes = view->trie->nodes.items;
	bool *is_selected = calloc(view->trie->nodes.count, sizeof(*is_selected));

	if (!is_selected)
		return NULL;
	is_selected[TRIE_ROOT] = !view->program;
	for (size_t at = 1; at < view->trie->nodes.count; at++)
		is_selected[at] =
			is_selected[nodes[at].parent] || stacks_is_program(view, &nodes[at]);
	return is_selected;
}

struct measurement stacks_local(const struct trie *trie, const struct trie_node *node,
				const struct population *population)
{
	struct measurement local = sum_measurement(&population->own);

	if (trie->rules.metric == METRIC_RSS)
		local.value = trie_distribution(trie, node, population).max;
	return local;
}

/*
 * Appends a frame's name. The folded format has no escapes of its own, so a byte that would be
 * misread is written as \xNN. flamegraph.pl splits frames at ";", reads "sleep 5" as a frame and a
 * second weight, and strips a suffix such as "_[k]".
 */
static void add_folded_name(struct buffer *line, struct bytes name)
{
	size_t number_at = name.length;
	size_t plain_from = 0;

	if (!name.length)
		name = bytes_of("(unknown)");
	while (number_at && name.data[number_at - 1] &&
	       strchr("0123456789.", name.data[number_at - 1]))
		number_at--;
	for (size_t at = 0; at < name.length; at++) {
		const char c = name.data[at];
		const bool is_suffix = c == '_' && at + 4 == name.length &&
				       name.data[at + 1] == '[' && name.data[at + 3] == ']';

		if (c != ';' && !is_suffix && !(c == ' ' && (!at || at + 1 == number_at)))
			continue;
		buffer_add_printable(
			line, (struct bytes){ name.data + plain_from, at - plain_from }, false);
		buffer_printf(line, "\\x%02x", c);
		plain_from = at + 1;
	}
	buffer_add_printable(
		line, (struct bytes){ name.data + plain_from, name.length - plain_from }, false);
}

/* Returns the number that ends a node's folded line, which leaves out its descendants. */
static uint64_t folded_weight(const struct stacks_view *view, const struct trie_node *node)
{
	const uint64_t terminal = stacks_local(view->trie, node, &node->terminal).value;
	const uint64_t intermediate = stacks_local(view->trie, node, &node->intermediate).value;

	if (view->aggregation == AGGREGATE_COUNT)
		return trie_own(node).members;
	return view->trie->rules.metric == METRIC_RSS ? MAX(terminal, intermediate) :
							saturating_add(terminal, intermediate);
}

int render_stacks_folded(FILE *file, const struct stacks_view *view)
{
	const struct trie *trie = view->trie;
	CLEANUP(buffer_done) struct buffer line = { 0 };
	CLEANUP_FREE bool *is_selected = stacks_select(view);
	size_t lengths[TRIE_PATH_LIMIT + 1] = { 0 };

	if (!is_selected)
		return -ENOMEM;
	for (uint32_t at = TRIE_ROOT; (at = trie_next(trie, at)) != NO_NODE && !ferror(file);) {
		const struct trie_node *node = &trie->nodes.items[at];

		line.length = lengths[node->depth - 1];
		add_folded_name(&line, text_bytes(node->name));
		if (is_selected[at] && trie_own(node).members)
			(void)fprintf(file, "%s %" PRIu64 "\n", buffer_string(&line),
				      folded_weight(view, node));
		buffer_add_char(&line, ';');
		lengths[node->depth] = line.length;
		if (line.failed)
			return -ENOMEM;
	}
	return 0;
}

/* Writes the statistics of a node's processes without children, or of those with children. */
static void json_population(struct json *json, const char *key, const struct trie *trie,
			    const struct trie_node *node, const struct population *population)
{
	static const char *const keys[] = {
		"min", "median", "p90", "p99", "max", "mean", "stddev"
	};
	const struct distribution distribution = trie_distribution(trie, node, population);
	const uint64_t values[] = { distribution.min,	   distribution.median, distribution.p90,
				    distribution.p99,	   distribution.max,	distribution.mean,
				    distribution.deviation };

	if (!population->own.members) {
		json_none(json, key);
		return;
	}
	json_begin_object(json, key);
	json_u64(json, "count", population->own.members);
	json_u64(json, "began_earlier", population->early);
	json_measurement(json, "sum", population->own.total, UNIT_COUNT);
	for (size_t at = 0; at < ARRAY_SIZE(keys); at++)
		json_u64_or_none(json, keys[at], values[at], distribution.count);
	json_text(json, "inexact", measurement_quality(population->own.total));
	json_end_object(json);
}

static void json_node(struct json *json, const struct trie *trie, uint32_t at)
{
	static const char *const kinds[] = { "root", "process", "thread", "lost", "deeper" };
	const struct trie_node *node = &trie->nodes.items[at];

	json_begin_object(json, NULL);
	json_u64(json, "id", at);
	json_u64_or_none(json, "parent", node->parent, node->parent != TRIE_ROOT);
	json_u64(json, "level", node->depth - 1);
	json_bytes(json, "name", text_bytes(node->name));
	json_text(json, "kind", kinds[node->kind]);
	json_u64(json, "folded", node->folded);
	json_measurement(json, "total", node->total, UNIT_COUNT);
	json_text(json, "inexact", measurement_quality(node->total));
	json_population(json, "terminal", trie, node, &node->terminal);
	json_population(json, "intermediate", trie, node, &node->intermediate);
	json_end_object(json);
}

int render_stacks_json(FILE *file, const struct stacks_view *view)
{
	const struct trie *trie = view->trie;
	const struct measurement total = trie->nodes.items[TRIE_ROOT].total;
	CLEANUP_FREE bool *is_selected = stacks_select(view);
	struct json json;

	if (!is_selected)
		return -ENOMEM;
	/* The ancestors of a selected node are written too, since it refers to its parent. */
	for (size_t at = trie->nodes.count; at-- > 1;)
		is_selected[trie->nodes.items[at].parent] |= is_selected[at];
	json_begin_document(&json, file);
	json_text(&json, "metric", metrics[trie->rules.metric].key);
	json_u64(&json, "unique_stacks", trie->unique_stacks);
	json_u64(&json, "processes", trie->processes);
	json_measurement(&json, "total", total, UNIT_COUNT);
	json_text(&json, "inexact", measurement_quality(total));
	json_begin_array(&json, "nodes");
	for (uint32_t at = TRIE_ROOT; (at = trie_next(trie, at)) != NO_NODE;)
		if (is_selected[at])
			json_node(&json, trie, at);
	json_end_array(&json);
	json_sources(&json, view->sources, &trie->loss);
	return json_end_document(&json);
}
