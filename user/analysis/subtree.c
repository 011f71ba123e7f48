#include "analysis/subtree.h"

/*
 * The children of every process, in one array. Those of the process with index N run from
 * members[ends[N - 1]], or the start, to just before members[ends[N]]. After the last process's
 * children come the processes that have no parent.
 */
struct child_lists {
	uint32_t *ends;
	const struct process **members;
};

static int by_id(const void *left, const void *right)
{
	return process_id_compare((*(const struct process *const *)left)->id,
				  (*(const struct process *const *)right)->id);
}

static void sort_siblings(const struct process **siblings, size_t count)
{
	for (size_t at = 1; at < count; at++) {
		if (by_id(&siblings[at - 1], &siblings[at]) > 0) {
			qsort(siblings, count, sizeof(const struct process *), by_id);
			return;
		}
	}
}

/*
 * Sorts the processes by parent, with a counting sort. The model removes parent links that would
 * form a cycle, and keeps them in `cut_links`. `links` says how many of those to include.
 */
static void gather_children(const struct model *model, size_t links,
			    const struct child_lists *lists)
{
	const size_t count = model->processes.count;
	uint32_t *ends = lists->ends;

	VECTOR_FOR_EACH(process, &model->processes)
		ends[((*process)->parent ? (*process)->parent->index : count) + 1]++;
	for (size_t at = 0; at < links; at++)
		ends[model->cut_links.items[at].parent->index + 1]++;
	for (size_t at = 1; at <= count; at++)
		ends[at] += ends[at - 1];
	VECTOR_FOR_EACH(process, &model->processes)
		lists->members[ends[(*process)->parent ? (*process)->parent->index : count]++] =
			*process;
	for (size_t at = 0; at < links; at++)
		lists->members[ends[model->cut_links.items[at].parent->index]++] =
			model->cut_links.items[at].child;
}

static void add_children(struct subtree *tree, const struct child_lists *lists, size_t list_index,
			 uint32_t parent)
{
	const uint32_t first = list_index ? lists->ends[list_index - 1] : 0;
	const uint32_t depth = parent == NO_NODE ? 0 : tree->nodes.items[parent].depth + 1;

	sort_siblings(lists->members + first, lists->ends[list_index] - first);
	for (uint32_t at = first; at < lists->ends[list_index]; at++) {
		/* Each process has one parent, so only the root can be reached twice. */
		if (lists->members[at] == tree->root)
			tree->cycles_broken++;
		else
			tree->nodes.items[tree->nodes.count++] = (struct subtree_node){
				.process = lists->members[at], .parent = parent, .depth = depth
			};
	}
}

int subtree_build(const struct model *model, const struct process *root, struct subtree *ret_tree)
{
	/* A subtree also follows the links that were cut to break a cycle, so that it has the whole
	 * cycle. */
	const size_t links = root ? model->cut_links.count : 0;
	const size_t count = model->processes.count;
	CLEANUP_FREE uint32_t *ends = calloc(count + 2, sizeof(*ends));
	CLEANUP_FREE const struct process **members =
		calloc(count + links + 1, sizeof(const struct process *));
	const struct child_lists lists = { ends, members };
	struct subtree tree = { .model = model, .root = root };

	if (!ends || !members || vector_reserve(&tree.nodes, count + 1) < 0 || !tree.nodes.items)
		return -ENOMEM;
	gather_children(model, links, &lists);
	if (root) {
		tree.nodes.items[tree.nodes.count++] =
			(struct subtree_node){ .process = root, .parent = NO_NODE };
	} else {
		add_children(&tree, &lists, count, NO_NODE);
		tree.cycles_broken = (uint32_t)model->cut_links.count;
	}
	tree.top_count = (uint32_t)tree.nodes.count;
	for (uint32_t at = 0; at < tree.nodes.count; at++) {
		struct subtree_node *node = &tree.nodes.items[at];

		node->first_child = (uint32_t)tree.nodes.count;
		add_children(&tree, &lists, node->process->index, at);
		node->child_count = (uint32_t)tree.nodes.count - node->first_child;
	}
	*ret_tree = tree;
	return 0;
}

void subtree_done(struct subtree *tree)
{
	vector_done(&tree->nodes);
}

bool subtree_is_whole(const struct subtree *tree)
{
	return tree->nodes.count == tree->model->processes.count &&
	       (!tree->root || process_id_equal(tree->root->id, tree->model->root));
}

bool may_have_lost_children(const struct model *model, const struct process *process)
{
	const struct loss *loss = &model->loss;

	if (loss->gaps)
		return true;
	/* With is_estimate, --since or --until cut the lost totals, maybe to zero processes. */
	return (loss->lost.processes || loss->is_estimate || model_is_incomplete(model)) &&
	       process->id.start_ns <= loss->to_ns &&
	       (!process->exit_info.end_ns || process->exit_info.end_ns >= loss->from_ns);
}

struct sum subtree_sum(const struct subtree *tree, measurement_adder *add, const void *context)
{
	struct sum sum = { 0 };

	VECTOR_FOR_EACH(node, &tree->nodes)
		add(context, node->process, &sum);
	return sum;
}

struct sum *subtree_roll_up(const struct subtree *tree, measurement_adder *add, const void *context)
{
	struct sum *sums = calloc(tree->nodes.count + 1, sizeof(*sums));

	for (size_t at = tree->nodes.count; sums && at-- > 0;) {
		const struct subtree_node *node = &tree->nodes.items[at];

		add(context, node->process, &sums[at]);
		for (uint32_t child = 0; child < node->child_count; child++)
			sum_merge(&sums[at], &sums[node->first_child + child]);
	}
	return sums;
}

struct metric_source {
	const struct model *model;
	enum metric metric;
};

static void add_metric(const void *context, const struct process *process, struct sum *sum)
{
	const struct metric_source *source = context;

	sum_add(sum, metric_read(source->model, process, source->metric));
	sum_add_merged(sum, source->model, process, source->metric);
	if (may_have_lost_children(source->model, process))
		sum_mark_incomplete(sum);
}

struct sum subtree_total(const struct subtree *tree, enum metric metric)
{
	const struct metric_source source = { tree->model, metric };

	return subtree_is_whole(tree) ? metric_total(tree->model, metric) :
					subtree_sum(tree, add_metric, &source);
}

struct sum *subtree_metric_roll_up(const struct subtree *tree, enum metric metric)
{
	const struct metric_source source = { tree->model, metric };
	struct sum *sums = subtree_roll_up(tree, add_metric, &source);

	if (sums && tree->root && subtree_is_whole(tree))
		sums[0] = metric_total(tree->model, metric);
	return sums;
}
