#include "analysis/lanes.h"

/* Trace viewers drop slices that nest too deep, so a long chain goes on in another lane. */
enum {
	LEVEL_LIMIT = 64
};

/* This says where a node was placed, and from when the row below it is free for a child. */
struct placement {
	const struct lane_slot *slot; /* NULL until it is placed */
	uint64_t below_free_at_ns;
};

uint64_t lifetime_start_ns(const struct model *model, const struct process *process)
{
	const uint64_t start_ns = MAX(process->id.start_ns, model_start_ns(model));

	return MIN(start_ns, model_end_ns(model));
}

uint64_t lifetime_end_ns(const struct model *model, const struct process *process)
{
	const uint64_t end_ns = MIN(process->exit_info.end_ns ?: UINT64_MAX, model_end_ns(model));

	return MAX(end_ns, lifetime_start_ns(model, process));
}

/*
 * Gives the slot the first lane that is free at its start. `free_at_ns` is a binary tree in an
 * array: each leaf holds the time at which a lane becomes free, and each other node the earliest
 * time below it.
 */
static uint32_t occupy_first_free_lane(uint64_t *free_at_ns, size_t leaves,
				       const struct lane_slot *slot)
{
	size_t leaf = 1;

	while (leaf < leaves)
		leaf = 2 * leaf + (free_at_ns[2 * leaf] > slot->start_ns);
	free_at_ns[leaf] = slot->end_ns;
	for (size_t at = leaf / 2; at; at /= 2)
		free_at_ns[at] = MIN(free_at_ns[2 * at], free_at_ns[2 * at + 1]);
	return (uint32_t)(leaf - leaves);
}

static bool fits_under(const struct placement *parent, const struct lane_slot *slot)
{
	return parent->slot && parent->slot->level + 1 < LEVEL_LIMIT &&
	       slot->start_ns >= parent->below_free_at_ns &&
	       slot->start_ns < parent->slot->end_ns && slot->end_ns <= parent->slot->end_ns;
}

static int number_rows(struct lanes *lanes)
{
	CLEANUP_FREE uint32_t *first_rows = calloc(lanes->lane_count + 1UL, sizeof(*first_rows));

	if (!first_rows)
		return -ENOMEM;
	VECTOR_FOR_EACH(slot, &lanes->slots)
		first_rows[slot->lane + 1] = MAX(first_rows[slot->lane + 1], slot->level + 1);
	for (uint32_t lane = 0; lane < lanes->lane_count; lane++)
		first_rows[lane + 1] += first_rows[lane];
	VECTOR_FOR_EACH(slot, &lanes->slots)
		slot->row = first_rows[slot->lane] + slot->level;
	lanes->row_count = first_rows[lanes->lane_count];
	return 0;
}

/* Nodes are breadth first, so a parent comes before a child that starts with it. */
static int by_start(const void *left, const void *right)
{
	const struct lane_slot *a = left;
	const struct lane_slot *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->node, b->node);
}

static int place_slots(const struct subtree *tree, struct lanes *lanes)
{
	CLEANUP_FREE struct placement *placed = calloc(lanes->slots.count + 1, sizeof(*placed));
	size_t leaves = 1;

	while (leaves < lanes->slots.count)
		leaves *= 2;
	CLEANUP_FREE uint64_t *free_at_ns = calloc(2 * leaves, sizeof(*free_at_ns));

	if (!placed || !free_at_ns)
		return -ENOMEM;
	vector_sort(&lanes->slots, by_start);
	VECTOR_FOR_EACH(slot, &lanes->slots) {
		const uint32_t parent = tree ? tree->nodes.items[slot->node].parent : NO_NODE;

		if (parent != NO_NODE && fits_under(&placed[parent], slot)) {
			slot->lane = placed[parent].slot->lane;
			slot->level = placed[parent].slot->level + 1;
			placed[parent].below_free_at_ns = slot->end_ns;
		} else {
			slot->lane = occupy_first_free_lane(free_at_ns, leaves, slot);
			lanes->lane_count = MAX(lanes->lane_count, slot->lane + 1);
		}
		if (tree)
			placed[slot->node].slot = slot;
	}
	return number_rows(lanes);
}

int lanes_build(const struct subtree *tree, struct lanes *lanes)
{
	if (vector_reserve(&lanes->slots, tree->nodes.count) < 0)
		return -ENOMEM;
	for (uint32_t node = 0; node < tree->nodes.count; node++) {
		const struct process *process = tree->nodes.items[node].process;

		lanes->slots.items[lanes->slots.count++] = (struct lane_slot){
			.start_ns = lifetime_start_ns(tree->model, process),
			.end_ns = lifetime_end_ns(tree->model, process),
			.node = node,
		};
	}
	return place_slots(tree, lanes);
}

int lanes_pack(struct lanes *lanes)
{
	return place_slots(NULL, lanes);
}

void lanes_done(struct lanes *lanes)
{
	vector_done(&lanes->slots);
}
