/* This file prints what each file costs to change. */
#include "encode/table.h"
#include "view/json_model.h"
#include "view/rebuilds/rebuilds.h"

static int render_json(FILE *file, const struct file_costs *costs, size_t count)
{
	struct json json;

	json_begin_document(&json, file);
	json_bool(&json, "partial", costs->graph->is_partial);
	json_begin_array(&json, "files");
	for (size_t at = 0; at < count; at++) {
		const struct file_cost *cost = &costs->all.items[at];

		json_begin_object(&json, NULL);
		json_bytes(&json, "path", text_bytes(cost->path));
		json_u64(&json, "readers", cost->readers);
		json_u64(&json, "writers", cost->writers);
		json_u64(&json, "rebuild_steps", cost->rebuild.steps);
		json_u64(&json, "rebuild_cpu_ns", cost->rebuild.cpu_ns);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_loss(&json, &costs->graph->model->loss);
	return json_end_document(&json);
}

static void print_left_out(const struct output *output, const struct file_costs *costs,
			   size_t shown)
{
	if (shown < costs->all.count)
		(void)fprintf(output->file, "%s more; see --top\n",
			      format_count(costs->all.count - shown).text);
	if (costs->configure_inputs)
		(void)fprintf(output->file, "%s that only a configure step read; see --all\n",
			      format_count(costs->configure_inputs).text);
	if (costs->system_files)
		(void)fprintf(output->file,
			      "%s more files belong to the system and its toolchains; see --all\n",
			      format_count(costs->system_files).text);
}

int render_file_costs(const struct output *output, enum format format,
		      const struct file_costs *costs, size_t top)
{
	static const struct column columns[] = {
		{ "FILE", "path", .can_shrink = true },
		{ "READERS", "readers", .is_number = true, .drop_order = 1 },
		{ "WRITERS", "writers", .is_number = true, .drop_order = 4 },
		{ "REBUILDS", "rebuild_steps", .is_number = true, .drop_order = 2 },
		{ "CPU", "rebuild_cpu_ns", .is_number = true },
		{ "SHARE", "share", .is_number = true, .drop_order = 3 },
	};
	const struct graph *graph = costs->graph;
	const size_t count = MIN(top, costs->all.count);
	uint64_t all_cpu_ns = 0;

	if (format == FORMAT_JSON)
		return render_json(output->file, costs, count);
	struct table *table = table_new(output, format, columns, ARRAY_SIZE(columns));

	if (!table)
		return -ENOMEM;
	VECTOR_FOR_EACH(node, &graph->nodes)
		all_cpu_ns = saturating_add(all_cpu_ns, node->kind == NODE_STEP ? node->cpu_ns : 0);
	for (size_t at = 0; at < count; at++) {
		const struct file_cost *cost = &costs->all.items[at];
		const struct bytes path = text_bytes(cost->path);

		table_key(table, format == FORMAT_CSV ? path : path_label(graph->steps, path));
		table_number(table, cost->readers, UNIT_COUNT);
		table_number(table, cost->writers, UNIT_COUNT);
		table_number(table, cost->rebuild.steps, UNIT_COUNT);
		table_measurement(table,
				  (struct measurement){ cost->rebuild.cpu_ns,
							.is_lower_bound = graph->is_partial },
				  UNIT_NS);
		table_share(table, cost->rebuild.cpu_ns, all_cpu_ns);
	}
	const int result = table_finish(table);

	if (format == FORMAT_TABLE)
		print_left_out(output, costs, count);
	return result;
}
