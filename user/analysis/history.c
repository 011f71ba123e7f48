#include "analysis/history.h"

#include <fnmatch.h>

struct filter {
	const struct history *history;
	struct series_visitor visitor;
	struct buffer name;
};

void history_short_name(const struct series *series, struct buffer *out)
{
	struct bytes rest = buffer_bytes(&series->name);
	struct bytes id;

	if (series->process && bytes_split(&rest, '/', &id))
		buffer_printf(out, "%u/", series->process->id.pid);
	buffer_add_bytes(out, rest);
}

static bool name_matches(struct filter *filter, const struct series *series, bool is_short)
{
	filter->name.length = 0;
	if (is_short)
		history_short_name(series, &filter->name);
	else
		buffer_add_bytes(&filter->name, buffer_bytes(&series->name));
	const char *name = buffer_string(&filter->name);

	for (size_t at = 0; at < filter->history->pattern_count; at++) {
		const char *pattern = filter->history->patterns[at];

		if (!strcmp(pattern, name) || !fnmatch(pattern, name, 0))
			return true;
	}
	return false;
}

static int visit_if_wanted(void *context, const struct series *series)
{
	struct filter *filter = context;
	const bool is_wanted = !filter->history->pattern_count ||
			       name_matches(filter, series, false) ||
			       (series->process && name_matches(filter, series, true));

	if (filter->name.failed)
		return -ENOMEM;
	return is_wanted ? filter->visitor.handle(filter->visitor.context, series) : 0;
}

static int visit_process(struct filter *filter, const struct process *process,
			 struct series *series)
{
	static int (*const fillers[])(const struct model *, const struct process *,
				      struct series *) = { history_of_lifecycle, history_of_cpu,
							   history_of_rss };
	const struct model *model = filter->history->tree->model;

	for (size_t at = 0; at < ARRAY_SIZE(fillers); at++) {
		int result = fillers[at](model, process, series);

		if (result == 0)
			result = visit_if_wanted(filter, series);
		if (result)
			return result;
	}
	const struct series_visitor visitor = { visit_if_wanted, filter };

	return history_visit_threads(model, process, series, visitor) ?:
		       history_visit_waits(model, process, series, visitor);
}

int history_visit(const struct history *history, struct series_visitor visitor)
{
	CLEANUP(series_done) struct series series = { .capacity = history->capacity };
	const struct subtree *tree = history->tree;
	struct filter filter = { history, visitor };
	int result = 0;

	VECTOR_FOR_EACH(marked, &history->marks->all_series)
		if (result == 0)
			result = visit_if_wanted(&filter, marked);
	if (result == 0)
		result = history_of_tree_cpu(history->timeline, tree->root, &series);
	if (result == 0)
		result = visit_if_wanted(&filter, &series);
	if (result == 0)
		result = history_of_tree_rss(history->timeline, tree->root, &series);
	if (result == 0)
		result = visit_if_wanted(&filter, &series);
	for (size_t at = 0; result == 0 && at < tree->model->processes.count; at++)
		if (history->is_shown[at])
			result = visit_process(&filter, tree->model->processes.items[at], &series);
	buffer_done(&filter.name);
	return result;
}

struct ranked_process {
	uint64_t cpu_ns;
	uint32_t index;
};

static int costliest_first(const void *left, const void *right)
{
	const struct ranked_process *a = left;
	const struct ranked_process *b = right;

	return COMPARE(b->cpu_ns, a->cpu_ns) ?: COMPARE(a->index, b->index);
}

bool *history_choose_costliest(const struct subtree *tree, uint64_t limit)
{
	const size_t count = tree->nodes.count;
	CLEANUP_FREE struct ranked_process *ranked = calloc(count + 1, sizeof(*ranked));
	bool *is_chosen = ranked ? calloc(tree->model->processes.count + 1, sizeof(bool)) : NULL;

	if (!is_chosen)
		return NULL;
	for (size_t at = 0; at < count; at++) {
		const struct process *process = tree->nodes.items[at].process;

		ranked[at] = (struct ranked_process){ process_cost(process, COUNTER_CPU_NS),
						      process->index };
	}
	if (limit < count)
		qsort(ranked, count, sizeof(*ranked), costliest_first);
	for (size_t at = 0; at < MIN(limit, count); at++)
		is_chosen[ranked[at].index] = true;
	return is_chosen;
}
