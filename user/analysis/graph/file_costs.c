#include "analysis/graph/file_costs.h"

#include "base/numbering.h"
#include "base/paths.h"

struct collector {
	struct file_costs *costs;
	struct numbering paths;
	uint32_t *written_by; /* by file: the latest step that was seen to write it, plus 1 */
	VECTOR(struct node_item) reads; /* a path's number, and a step */
	struct node_lists readers;	/* by the path's number */
	struct dependents dependents;
};

static void collector_done(struct collector *collector)
{
	numbering_done(&collector->paths);
	free(collector->written_by);
	vector_done(&collector->reads);
	node_lists_done(&collector->readers);
	dependents_done(&collector->dependents);
}

/* Returns the index of the path's row, which it adds if there is none, or -ENOMEM. */
static int64_t row_of(struct collector *collector, const struct text *path)
{
	const int64_t row = numbering_get(&collector->paths, path);

	if (row == (int64_t)collector->costs->all.count &&
	    vector_push(&collector->costs->all, (struct file_cost){ path }) < 0)
		return -ENOMEM;
	return row;
}

static int collect_step(struct collector *collector, uint32_t step)
{
	const struct graph *graph = collector->costs->graph;
	const struct file_log *log = &graph->model->files;

	FOR_EACH_INDEX(file, &graph->writes, step) {
		collector->written_by[*file] = step + 1;
		if (log->files.items[*file].is_removed)
			continue;
		const int64_t row = row_of(collector, log->files.items[*file].path);

		if (row < 0)
			return -ENOMEM;
		collector->costs->all.items[row].writers++;
	}
	FOR_EACH_INDEX(read, &graph->reads, step) {
		const struct file_version *version = &log->versions.items[*read];

		if (collector->written_by[version->file] == step + 1 ||
		    log->files.items[version->file].is_removed)
			continue;
		const int64_t row = row_of(collector, version->path);

		if (row < 0 ||
		    vector_push(&collector->reads, (struct node_item){ (uint32_t)row, step }) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Returns whether the file belongs to the system or to a toolchain, such as one in ~/.rustup. */
static bool is_system_file(const struct steps *steps, const struct file_cost *cost)
{
	static const char *const directories[] = { "/usr",  "/lib", "/lib32", "/lib64", "/bin",
						   "/sbin", "/etc", "/opt",   "/nix" };
	const struct bytes path = text_bytes(cost->path);

	if (cost->writers || path_is_within(path, steps->command_directory) ||
	    path_is_within(path, steps->source_directory))
		return false;
	for (size_t at = 0; at < ARRAY_SIZE(directories); at++)
		if (path_is_within(path, bytes_of(directories[at])))
			return true;
	return bytes_contain(path, "/.");
}

/* Most builds do not configure again when such a file changes. */
static bool is_configure_input(const struct collector *collector, uint32_t row)
{
	FOR_EACH_INDEX(step, &collector->readers, row)
		if (!is_configuring(collector->costs->graph->nodes.items[*step].main_process))
			return false;
	return list_length(&collector->readers, row);
}

static int costliest_first(const void *left, const void *right)
{
	const struct file_cost *a = left;
	const struct file_cost *b = right;
	const int by_cost = COMPARE(b->rebuild.cpu_ns, a->rebuild.cpu_ns);

	return by_cost ? by_cost : bytes_compare(text_bytes(a->path), text_bytes(b->path));
}

int file_costs_build(const struct graph *graph, bool has_all_files, struct file_costs *costs)
{
	CLEANUP(collector_done)
	struct collector collector = {
		costs, .written_by = calloc(graph->model->files.files.count + 1, sizeof(uint32_t))
	};
	size_t kept = 0;

	*costs = (struct file_costs){ graph };
	if (!collector.written_by || dependents_begin(&collector.dependents, graph) < 0)
		return -ENOMEM;
	for (uint32_t at = 0; at < graph->nodes.count; at++)
		if (graph->nodes.items[at].kind == NODE_STEP && collect_step(&collector, at) < 0)
			return -ENOMEM;
	if (node_lists_build(&collector.readers, costs->all.count, collector.reads.items,
			     collector.reads.count, graph->nodes.count) < 0)
		return -ENOMEM;
	for (uint32_t row = 0; row < costs->all.count; row++) {
		struct file_cost cost = costs->all.items[row];

		if (!has_all_files && is_system_file(graph->steps, &cost))
			continue;
		if (!has_all_files && is_configure_input(&collector, row)) {
			costs->configure_inputs++;
			continue;
		}
		cost.readers = list_length(&collector.readers, row);
		if (dependents_sum(&collector.dependents, &collector.readers, row, &cost.rebuild) <
		    0)
			return -ENOMEM;
		costs->all.items[kept++] = cost;
	}
	costs->system_files = costs->all.count - kept - costs->configure_inputs;
	costs->all.count = kept;
	vector_sort(&costs->all, costliest_first);
	return 0;
}

void file_costs_done(struct file_costs *costs)
{
	vector_done(&costs->all);
}
