/*
 * This file filters, sorts and folds the rows. It never recurses, because a tree can be very deep.
 */
#include <ctype.h>

#include "top/rows.h"
#include "view/describe.h"

/* Searches without regard to case. The NULs between arguments match spaces. */
static bool contains(struct bytes haystack, const char *needle)
{
	const size_t length = strlen(needle);

	for (size_t from = 0; from + length <= haystack.length; from++) {
		size_t at = 0;

		while (at < length && tolower((uint8_t)(haystack.data[from + at] ?: ' ')) ==
					      tolower((uint8_t)needle[at]))
			at++;
		if (at == length)
			return true;
	}
	return false;
}

uint32_t row_pid(const struct row *row)
{
	return row->exit ? row->exit->id.pid : row->kind == ROW_PROCESS ? row->node->id.pid : 0;
}

bool row_matches(const struct rows *rows, const struct row *row, const char *text)
{
	struct label storage;
	uint64_t pid;

	if (contains(row_name(rows, row, &storage), text))
		return true;
	if (row->kind == ROW_GROUP || row->kind == ROW_CHAIN)
		return false;
	return (parse_count(text, &pid) == 0 && pid && pid == row_pid(row)) ||
	       contains(text_bytes(row->labels->image.args), text) ||
	       contains(labels_place(row->labels, PLACE_CONTAINER), text) ||
	       contains(labels_place(row->labels, PLACE_POD), text) ||
	       contains(labels_place(row->labels, PLACE_UNIT), text) ||
	       !strcmp(describe_user(rows->history->model, row->labels->uid).text, text);
}

/* Marks the rows that match, and their ancestors, as wanted. */
static void apply_filter(struct rows *rows, const char *filter)
{
	for (size_t at = rows->all.count; at-- > 0;) {
		struct row *row = &rows->all.items[at];

		row->first_child = row->next_sibling = NO_ROW;
		row->is_wanted = row->is_wanted || !*filter || row_matches(rows, row, filter);
		if (row->is_wanted && row->parent != NO_ROW)
			rows->all.items[row->parent].is_wanted = true;
	}
}

struct rank {
	uint64_t value; /* the smallest comes first */
	uint64_t tie;
	uint32_t row;
};

struct ranking {
	const struct rows *rows;
	const struct query *query;
};

/* Amounts are complemented, so that the largest sorts first. */
static uint64_t sort_value(const struct row *row, enum sort sort)
{
	const uint64_t *tree = row->tree.usage.value;

	switch (sort) {
	case SORT_PID:
		return row_pid(row) ?: UINT64_MAX;
	case SORT_CPU:
		return ~row->own.usage.value[USAGE_CPU_NS];
	case SORT_TREE:
		return ~tree[USAGE_CPU_NS];
	case SORT_WAIT:
		return ~tree[USAGE_RUNQUEUE_NS];
	case SORT_RSS:
		return ~row->tree.rss_bytes;
	case SORT_IO:
		return ~saturating_add(tree[USAGE_READ_BYTES], tree[USAGE_WRITE_BYTES]);
	case SORT_NETWORK:
		return ~saturating_add(tree[USAGE_NET_SENT_BYTES], tree[USAGE_NET_RECEIVED_BYTES]);
	case SORT_BIRTHS:
		return ~row_births(row);
	case SORT_TIME:
		return ~(row->kind == ROW_PROCESS ? row->tree.time_ns : 0);
	default:
		return 0;
	}
}

static int by_rank(const void *left, const void *right, void *context)
{
	const struct ranking *ranking = context;
	const struct row *all = ranking->rows->all.items;
	const struct rank *a = left;
	const struct rank *b = right;
	struct label storage[2];
	int order = COMPARE(a->value, b->value);

	if (ranking->query->sort == SORT_NAME)
		order = bytes_compare(row_name(ranking->rows, &all[a->row], &storage[0]),
				      row_name(ranking->rows, &all[b->row], &storage[1]));
	if (order)
		return ranking->query->is_reversed ? -order : order;
	return COMPARE(a->tie, b->tie) ?: COMPARE(a->row, b->row);
}

/* Sorts the wanted rows, links the children of each in that order, and returns the first root. */
static int link_siblings(struct rows *rows, const struct query *query, uint32_t *ret_first)
{
	CLEANUP_FREE struct rank *ranks = calloc(rows->all.count + 1, sizeof(*ranks));
	size_t count = 0;

	if (!ranks)
		return -ENOMEM;
	for (uint32_t at = 0; at < rows->all.count; at++) {
		const struct row *row = &rows->all.items[at];

		if (row->is_wanted)
			ranks[count++] = (struct rank){ sort_value(row, query->sort),
							sort_value(row, SORT_PID), at };
	}
	if (rows->view != VIEW_EXITS)
		qsort_r(ranks, count, sizeof(*ranks), by_rank, &(struct ranking){ rows, query });
	*ret_first = NO_ROW;
	while (count--) {
		struct row *row = &rows->all.items[ranks[count].row];
		uint32_t *first = row->parent == NO_ROW ? ret_first :
							  &rows->all.items[row->parent].first_child;

		row->next_sibling = *first;
		*first = ranks[count].row;
	}
	return 0;
}

/* Kernel threads begin folded. While there is a filter nothing is folded, so every match shows. */
static bool is_folded(const struct row *row, const struct query *query)
{
	bool folded =
		(row->node->end_state.flags & PROCESS_KERNEL) || (query->folds_all && row->depth);

	if (row->first_child == NO_ROW || *query->filter)
		return false;
	VECTOR_FOR_EACH(key, &query->toggled)
		folded ^= *key == row->key;
	return folded;
}

int rows_arrange(struct rows *rows, const struct query *query)
{
	struct row *all = rows->all.items;
	uint32_t at;

	apply_filter(rows, query->filter);
	if (link_siblings(rows, query, &at) < 0)
		return -ENOMEM;
	while (at != NO_ROW) {
		struct row *row = &all[at];

		if (row->parent != NO_ROW) {
			const struct row *parent = &all[row->parent];

			row->depth = parent->depth + 1;
			row->tree_lines = parent->tree_lines << 1 | (row->next_sibling != NO_ROW);
			row->is_hidden = parent->is_hidden || parent->is_folded;
		}
		row->is_folded = is_folded(row, query);
		if (vector_push(&rows->ordered, at) < 0 ||
		    (!row->is_hidden && vector_push(&rows->shown, at) < 0))
			return -ENOMEM;
		if (row->first_child != NO_ROW) {
			at = row->first_child;
			continue;
		}
		while (at != NO_ROW && all[at].next_sibling == NO_ROW)
			at = all[at].parent;
		at = at == NO_ROW ? NO_ROW : all[at].next_sibling;
	}
	return 0;
}
