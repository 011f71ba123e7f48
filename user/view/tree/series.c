/* What the two views of a tree have in common, so that each format is written once. */
#include "view/tree/tree.h"

const struct metric_info *tree_series(const struct tree_view *view, size_t series)
{
	return view->snapshot ? &gauges[series] : &metrics[series];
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
