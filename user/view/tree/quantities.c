/* These functions read a quantity from either kind of view; see tree.h. */
#include "view/tree/tree.h"

const struct metric_info *tree_quantity_info(const struct tree_view *view, size_t quantity)
{
	return view->snapshot ? &gauges[quantity] : &metrics[quantity];
}

struct sum tree_total(const struct tree_view *view, size_t quantity)
{
	return view->snapshot ? snapshot_total(view->snapshot, view->tree, (enum gauge)quantity) :
				subtree_total(view->tree, (enum metric)quantity);
}

struct sum *tree_roll_up(const struct tree_view *view, size_t quantity)
{
	return view->snapshot ? snapshot_roll_up(view->snapshot, view->tree, (enum gauge)quantity) :
				subtree_metric_roll_up(view->tree, (enum metric)quantity);
}
