/*
 * This file writes a tree as JSON or CSV, with a node or row for each process in the subtree's
 * order.
 */
#include "view/row.h"
#include "view/tree/tree.h"

/*
 * This holds each node's totals over its subtree. It keeps only the values and two flags, because a
 * struct sum for every quantity of a million nodes would take a GiB.
 */
struct rolled_up {
	uint64_t *values[COUNTER_COUNT];
	/*
	 * For each node, these two have a bit for each quantity that has no value, or is a lower
	 * bound.
	 */
	uint32_t *missing;
	uint32_t *partial;
};

static void rolled_up_done(struct rolled_up *all)
{
	for (size_t quantity = 0; quantity < COUNTER_COUNT; quantity++)
		free(all->values[quantity]);
	free(all->missing);
	free(all->partial);
}

static int roll_up_all(const struct tree_view *view, struct rolled_up *all)
{
	const size_t count = view->tree->nodes.count;

	all->missing = calloc(count + 1, sizeof(*all->missing));
	all->partial = calloc(count + 1, sizeof(*all->partial));
	for (size_t quantity = 0; quantity < tree_quantity_count(view); quantity++) {
		CLEANUP_FREE struct sum *sums = tree_roll_up(view, quantity);
		uint64_t *values = all->values[quantity] = calloc(count + 1, sizeof(*values));

		if (!sums || !values || !all->missing || !all->partial)
			return -ENOMEM;
		for (size_t node = 0; node < count; node++) {
			if (sums[node].total.value)
				values[node] = sums[node].total.value;
			all->missing[node] |= (uint32_t)!sums[node].contributors << quantity;
			all->partial[node] |= (uint32_t)sums[node].total.is_lower_bound << quantity;
		}
	}
	return 0;
}

static struct measurement subtree_measurement(const struct rolled_up *all, size_t node,
					      size_t quantity)
{
	return (struct measurement){
		.value = all->values[quantity][node],
		.state = all->missing[node] >> quantity & 1 ? MEASUREMENT_UNAVAILABLE :
							      MEASUREMENT_AVAILABLE,
	};
}

static bool is_listed(const struct tree_view *view, const struct subtree_node *node)
{
	return node->depth <= view->max_depth && tree_has_member(view, node->process);
}

static void json_measurements(struct json *json, const char *key, const struct tree_view *view,
			      const struct measurement *measurements)
{
	json_begin_object(json, key);
	if (!view->snapshot)
		json_costs(json, measurements);
	for (size_t quantity = 0; view->snapshot && quantity < GAUGE_COUNT; quantity++)
		json_measurement(json, gauges[quantity].key, measurements[quantity],
				 gauges[quantity].unit);
	json_end_object(json);
}

static void json_node(struct json *json, const struct tree_view *view, const struct rolled_up *all,
		      size_t at)
{
	const struct subtree_node *node = &view->tree->nodes.items[at];
	struct measurement own[COUNTER_COUNT];
	struct measurement subtree[COUNTER_COUNT];

	for (size_t quantity = 0; quantity < tree_quantity_count(view); quantity++) {
		own[quantity] = tree_own(view, node->process, quantity);
		subtree[quantity] = subtree_measurement(all, at, quantity);
	}
	json_begin_object(json, NULL);
	json_process(json, "id", node->process);
	json_process(json, "parent",
		     node->parent == NO_NODE ? NULL :
					       view->tree->nodes.items[node->parent].process);
	json_bytes(json, "name", process_name(node->process));
	json_u64(json, "depth", node->depth);
	json_measurements(json, "own", view, own);
	json_measurements(json, "subtree", view, subtree);
	json_bool(json, "partial", all->partial[at]);
	if (view->snapshot)
		json_text(json, "state", measurement_state_name(own[GAUGE_CPU].state));
	json_end_object(json);
}

static void json_tree_totals(struct json *json, const struct tree_view *view)
{
	struct sum totals[COUNTER_COUNT];

	for (size_t quantity = 0; quantity < tree_quantity_count(view); quantity++)
		totals[quantity] = tree_total(view, quantity);
	if (!view->snapshot) {
		json_totals(json, totals);
		return;
	}
	json_u64(json, "time_ns", view->snapshot->time_ns);
	json_begin_object(json, "totals");
	for (size_t quantity = 0; quantity < GAUGE_COUNT; quantity++)
		json_sum(json, gauges[quantity].key, &totals[quantity], gauges[quantity].unit);
	json_end_object(json);
}

int render_tree_json(const struct output *output, const struct tree_view *view)
{
	CLEANUP(rolled_up_done) struct rolled_up all = { 0 };
	const struct subtree *tree = view->tree;
	struct json json;

	if (roll_up_all(view, &all) < 0)
		return -ENOMEM;
	json_begin_document(&json, output->file);
	json_process(&json, "root", tree->root ?: model_find(tree->model, tree->model->root));
	json_begin_array(&json, "members");
	VECTOR_FOR_EACH(node, &tree->nodes)
		if (tree_has_member(view, node->process))
			json_process(&json, NULL, node->process);
	json_end_array(&json);
	json_tree_totals(&json, view);
	json_u64(&json, "cycles_broken", tree->cycles_broken);
	json_begin_array(&json, "nodes");
	for (size_t at = 0; at < tree->nodes.count; at++)
		if (is_listed(view, &tree->nodes.items[at]))
			json_node(&json, view, &all, at);
	json_end_array(&json);
	json_loss(&json, &tree->model->loss);
	return json_end_document(&json);
}

/* Counters are ordered by their ids, so that a new counter moves no existing column. */
static size_t quantity_in_column(const struct tree_view *view, size_t column)
{
	return view->snapshot ? column : counter_with_id[column];
}

static void csv_node(struct table *table, const struct tree_view *view, const struct rolled_up *all,
		     size_t at)
{
	const struct subtree_node *nodes = view->tree->nodes.items;
	const struct subtree_node *node = &nodes[at];

	table_string(table, format_process_id(node->process->id).text);
	table_string(table, node->parent == NO_NODE ?
				    "" :
				    format_process_id(nodes[node->parent].process->id).text);
	table_text(table, process_name(node->process), STYLE_PLAIN);
	table_number(table, node->depth, UNIT_COUNT);
	table_string(table, all->partial[at] ? "true" : "false");
	for (size_t column = 0; column < tree_quantity_count(view); column++) {
		const size_t quantity = quantity_in_column(view, column);
		const enum unit unit = tree_quantity_info(view, quantity)->unit;

		table_measurement(table, tree_own(view, node->process, quantity), unit);
		table_measurement(table, subtree_measurement(all, at, quantity), unit);
	}
}

int render_tree_csv(const struct output *output, const struct tree_view *view)
{
	CLEANUP(rolled_up_done) struct rolled_up all = { 0 };
	struct column columns[TABLE_COLUMN_LIMIT] = {
		{ .key = "id" },    { .key = "parent" },  { .key = "name" },
		{ .key = "depth" }, { .key = "partial" },
	};
	struct label keys[COUNTER_COUNT];
	size_t count = 5;

	for (size_t column = 0; column < tree_quantity_count(view); column++) {
		const size_t quantity = quantity_in_column(view, column);
		const char *key = tree_quantity_info(view, quantity)->key;

		(void)snprintf(keys[quantity].text, sizeof(keys[quantity].text), "subtree_%s", key);
		columns[count++].key = key;
		columns[count++].key = keys[quantity].text;
	}
	struct table *table =
		roll_up_all(view, &all) < 0 ? NULL : table_new(output, FORMAT_CSV, columns, count);

	if (!table)
		return -ENOMEM;
	for (size_t at = 0; at < view->tree->nodes.count; at++)
		if (is_listed(view, &view->tree->nodes.items[at]))
			csv_node(table, view, &all, at);
	return table_finish(table);
}
