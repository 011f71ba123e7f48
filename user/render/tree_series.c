/* What the two views of a tree have in common, so that each format is written once. */
#include "render/tree.h"

const struct metric_info *tree_series(const struct tree_view *view, size_t series)
{
	return view->snapshot ? &gauges[series] : &metrics[series];
}

bool tree_has_member(const struct tree_view *view, const struct process *process)
{
	return !view->snapshot || process_is_alive_at(process, view->snapshot->time_ns);
}

struct figure tree_own(const struct tree_view *view, const struct process *process, size_t series)
{
	return view->snapshot ? snapshot_read(view->snapshot, process, (enum gauge)series) :
				metric_read(view->tree->model, process, (enum metric)series);
}

struct sum tree_total(const struct tree_view *view, size_t series)
{
	return view->snapshot ? snapshot_total(view->snapshot, view->tree, (enum gauge)series) :
				subtree_total(view->tree, (enum metric)series);
}

struct sum *tree_roll_up(const struct tree_view *view, size_t series)
{
	return view->snapshot ? snapshot_roll_up(view->snapshot, view->tree, (enum gauge)series) :
				subtree_account_roll_up(view->tree, (enum metric)series);
}
