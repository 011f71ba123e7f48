#include "analysis/fold.h"

struct builder {
	const struct subtree *tree;
	const struct fold_rules *rules;
	struct folding folding;
	uintptr_t *names; /* by node */
	uint32_t member_count;
};

/*
 * Returns the address of each node's name. Names are interned, so sorting by address brings equal
 * ones together.
 */
static uintptr_t *gather_names(const struct subtree *tree)
{
	uintptr_t *names = calloc(tree->nodes.count + 1, sizeof(*names));

	for (size_t node = 0; names && node < tree->nodes.count; node++) {
		const struct process *process = tree->nodes.items[node].process;

		names[node] = (uintptr_t)process_title(process);
		if (!names[node] && process->image)
			names[node] = (uintptr_t)process->image->name;
	}
	return names;
}

static int by_name(const void *left, const void *right, void *context)
{
	const uintptr_t *names = context;
	const uint32_t a = *(const uint32_t *)left;
	const uint32_t b = *(const uint32_t *)right;

	return COMPARE(names[a], names[b]) ?: COMPARE(a, b);
}

static int heavier_first(const void *left, const void *right, void *members)
{
	const struct fold *a = left;
	const struct fold *b = right;
	const uint32_t *nodes = members;

	return COMPARE(b->weight, a->weight) ?:
		       COMPARE(nodes[a->first_member], nodes[b->first_member]);
}

static void add_members(struct builder *builder, uint32_t first_node, uint32_t count)
{
	for (uint32_t node = first_node; node < first_node + count; node++)
		if (!builder->rules->is_shown || builder->rules->is_shown[node])
			builder->folding.members[builder->member_count++] = node;
}

/* Sorts the members from `first` on by name, unless they all have the same one. */
static void sort_members(struct builder *builder, uint32_t first)
{
	uint32_t *members = builder->folding.members;

	for (uint32_t at = first + 1; at < builder->member_count; at++) {
		if (builder->names[members[at]] != builder->names[members[first]]) {
			qsort_r(members + first, builder->member_count - first, sizeof(*members),
				by_name, builder->names);
			return;
		}
	}
}

/* Turns the members from `first` on into the children of `parent`. */
static int add_folds(struct builder *builder, uint32_t first, uint32_t parent)
{
	struct folding *folding = &builder->folding;
	const uint32_t *members = folding->members;
	const size_t first_fold = folding->folds.count;
	const uint32_t depth = parent == NO_NODE ? 0 : folding->folds.items[parent].depth + 1;

	if (builder->rules->merges)
		sort_members(builder, first);
	for (uint32_t at = first; at < builder->member_count; at++) {
		const struct fold fresh = { .first_member = at, .parent = parent, .depth = depth };
		const bool joins = builder->rules->merges && at > first &&
				   builder->names[members[at]] == builder->names[members[at - 1]];

		if (!joins && vector_push(&folding->folds, fresh) < 0)
			return -ENOMEM;
		struct fold *fold = vector_last(&folding->folds);

		fold->member_count++;
		fold->weight = saturating_add(fold->weight, builder->rules->weights[members[at]]);
	}
	if (folding->folds.count > first_fold + 1)
		qsort_r(folding->folds.items + first_fold, folding->folds.count - first_fold,
			sizeof(struct fold), heavier_first, folding->members);
	return 0;
}

static int add_children(struct builder *builder, uint32_t parent)
{
	struct folding *folding = &builder->folding;
	const struct fold fold = folding->folds.items[parent];
	const uint32_t first_member = builder->member_count;
	const uint32_t first_child = (uint32_t)folding->folds.count;

	for (uint32_t at = fold.first_member; at < fold.first_member + fold.member_count; at++) {
		const struct subtree_node *node = &builder->tree->nodes.items[folding->members[at]];

		add_members(builder, node->first_child, node->child_count);
	}
	const int result = add_folds(builder, first_member, parent);

	folding->folds.items[parent].first_child = first_child;
	folding->folds.items[parent].child_count = (uint32_t)folding->folds.count - first_child;
	return result;
}

int folding_build(const struct subtree *tree, const struct fold_rules *rules,
		  struct folding *ret_folding)
{
	CLEANUP_FREE uintptr_t *names = gather_names(tree);
	struct builder builder = { .tree = tree, .rules = rules, .names = names };

	builder.folding.members = names ? calloc(tree->nodes.count + 1, sizeof(uint32_t)) : NULL;
	if (!builder.folding.members)
		return -ENOMEM;
	add_members(&builder, 0, tree->top_count);
	int result = add_folds(&builder, 0, NO_NODE);

	builder.folding.top_count = (uint32_t)builder.folding.folds.count;
	for (uint32_t at = 0; result == 0 && at < builder.folding.folds.count; at++)
		result = add_children(&builder, at);
	if (result < 0)
		folding_done(&builder.folding);
	else
		*ret_folding = builder.folding;
	return result;
}

void folding_done(struct folding *folding)
{
	vector_done(&folding->folds);
	free(MOVE_POINTER(folding->members));
}

bool folding_is_last_sibling(const struct folding *folding, uint32_t at)
{
	const uint32_t parent = folding->folds.items[at].parent;

	if (parent == NO_NODE)
		return at + 1 == folding->top_count;
	const struct fold *above = &folding->folds.items[parent];

	return at + 1 == above->first_child + above->child_count;
}

uint32_t folding_next(const struct folding *folding, uint32_t at, uint64_t max_depth)
{
	const struct fold *fold = &folding->folds.items[at];

	if (fold->child_count && fold->depth < max_depth)
		return fold->first_child;
	while (at != NO_NODE && folding_is_last_sibling(folding, at))
		at = folding->folds.items[at].parent;
	return at == NO_NODE ? NO_NODE : at + 1;
}
