/*
 * Pairs paths that vanished with paths that appeared, where a whole directory has another name, as
 * with a second checkout, or build-old and build-new. Each pair of paths with the same last
 * components counts as one vote for the renaming that would explain it.
 */
#include "analysis/build/target.h"
#include "analysis/diff/diff.h"
#include "base/paths.h"

enum {
	MOVE_LIMIT = 16
};

/* A move is the renaming of a directory. Either name may be empty, and neither ends in a slash. */
struct move {
	struct bytes from;
	struct bytes to;
	size_t votes;
};

struct pairing {
	/* The rows that have only one side, sorted by their keys read backwards. */
	VECTOR(struct diff_row *) unmatched;
	VECTOR(struct move) moves;
	struct buffer key;
};

static void pairing_done(struct pairing *pairing)
{
	vector_done(&pairing->unmatched);
	vector_done(&pairing->moves);
	buffer_done(&pairing->key);
}

static int compare_backwards(struct bytes a, struct bytes b)
{
	const size_t same = common_suffix_bytes(a, b);

	if (same == a.length || same == b.length)
		return COMPARE(a.length, b.length);
	return COMPARE(a.data[a.length - 1 - same], b.data[b.length - 1 - same]);
}

static int by_tail(const void *left, const void *right)
{
	return compare_backwards((*(struct diff_row *const *)left)->key,
				 (*(struct diff_row *const *)right)->key);
}

static bool begins_component(struct bytes path, size_t tail)
{
	return tail == path.length || path.data[path.length - 1 - tail] == '/';
}

/*
 * Returns the length of the whole path components that end both this row's key and the next one's.
 * Returns 0 for the last row.
 */
static size_t shared_with_next(const struct pairing *pairing, size_t at)
{
	if (at + 1 >= pairing->unmatched.count)
		return 0;
	const struct bytes a = pairing->unmatched.items[at]->key;
	const struct bytes b = pairing->unmatched.items[at + 1]->key;
	size_t tail = common_suffix_bytes(a, b);

	while (tail && !(begins_component(a, tail) && begins_component(b, tail)))
		tail--;
	return tail;
}

static struct bytes directory_before(struct bytes path, size_t tail)
{
	return (struct bytes){ path.data, saturating_sub(path.length, tail + 1) };
}

static int by_directories(const void *left, const void *right)
{
	const struct move *a = left;
	const struct move *b = right;

	return bytes_compare(a->from, b->from) ?: bytes_compare(a->to, b->to);
}

static int most_voted_first(const void *left, const void *right)
{
	return COMPARE(((const struct move *)right)->votes, ((const struct move *)left)->votes) ?:
		       by_directories(left, right);
}

/*
 * Lists the renamings, with the most votes first. A vanished row and an appeared row vote if they
 * are neighbours and each is the other's best match.
 */
static int find_moves(struct pairing *pairing)
{
	size_t distinct = 0;

	for (size_t at = 0; at + 1 < pairing->unmatched.count; at++) {
		const struct diff_row *a = pairing->unmatched.items[at];
		const struct diff_row *b = pairing->unmatched.items[at + 1];
		const size_t tail = shared_with_next(pairing, at);
		const struct move move = { directory_before((a->old ? a : b)->key, tail),
					   directory_before((a->old ? b : a)->key, tail), 1 };

		if (!tail || !a->old == !b->old || tail < shared_with_next(pairing, at + 1) ||
		    (at && tail < shared_with_next(pairing, at - 1)))
			continue;
		if (vector_push(&pairing->moves, move) < 0)
			return -ENOMEM;
	}
	vector_sort(&pairing->moves, by_directories);
	for (size_t at = 0; at < pairing->moves.count; at++) {
		struct move *moves = pairing->moves.items;

		if (distinct && !by_directories(&moves[distinct - 1], &moves[at]))
			moves[distinct - 1].votes++;
		else
			moves[distinct++] = moves[at];
	}
	pairing->moves.count = distinct;
	vector_sort(&pairing->moves, most_voted_first);
	return 0;
}

/*
 * Writes the path as it is after the move. Returns false if it is not in the directory that moved.
 */
static bool rename_path(struct buffer *out, struct bytes path, const struct move *move)
{
	if (!bytes_start_with(path, move->from))
		return false;
	struct bytes rest = bytes_after(path, move->from.length);

	if (move->from.length && rest.length && !path_is_absolute(rest))
		return false;
	if (move->from.length && rest.length)
		rest = bytes_after(rest, 1);
	else if (bytes_is(rest, "."))
		rest.length = 0;
	out->length = 0;
	buffer_add_bytes(out, move->to);
	buffer_add_string(out, move->to.length && rest.length ? "/" : "");
	buffer_add_bytes(out, rest);
	buffer_add_string(out, out->length ? "" : ".");
	return !out->failed;
}

static int against_key(const void *key, const void *row)
{
	return compare_backwards(*(const struct bytes *)key, (*(struct diff_row *const *)row)->key);
}

/* Gives each vanished row's old sum to the appeared row that has its renamed path. */
static void apply_move(struct pairing *pairing, const struct move *move)
{
	for (size_t at = 0; at < pairing->unmatched.count; at++) {
		struct diff_row *row = pairing->unmatched.items[at];

		if (row->new || !row->old || !rename_path(&pairing->key, row->key, move))
			continue;
		const struct bytes key = buffer_bytes(&pairing->key);
		struct diff_row **found =
			bsearch(&key, pairing->unmatched.items, pairing->unmatched.count,
				sizeof(struct diff_row *), against_key);

		if (found && (*found)->new && !(*found)->old)
			(*found)->old = MOVE_POINTER(row->old);
	}
}

int diff_pair_moved(diff_rows *rows)
{
	CLEANUP(pairing_done) struct pairing pairing = { 0 };
	size_t matched = 0;
	size_t kept = 0;

	for (size_t at = 0; at < rows->count; at++) {
		struct diff_row *row = &rows->items[at];

		if (row->old && row->new)
			matched += !bytes_is(row->key, NO_TARGET_NAME) && !bytes_is(row->key, ".");
		else if (vector_push(&pairing.unmatched, row) < 0)
			return -ENOMEM;
	}
	vector_sort(&pairing.unmatched, by_tail);
	if (find_moves(&pairing) < 0)
		return -ENOMEM;
	/*
	 * If other paths match as they are, a single vote more likely means that one file was
	 * removed and another added.
	 */
	for (size_t at = 0; at < MIN(pairing.moves.count, (size_t)MOVE_LIMIT); at++)
		if (pairing.moves.items[at].votes > 1 || !matched)
			apply_move(&pairing, &pairing.moves.items[at]);
	for (size_t at = 0; at < rows->count; at++)
		if (rows->items[at].old || rows->items[at].new)
			rows->items[kept++] = rows->items[at];
	rows->count = kept;
	return pairing.key.failed ? -ENOMEM : 0;
}
