#include "encode/shorten.h"

#include "base/paths.h"
#include "base/utf8.h"

/*
 * The texts are arranged in a crit-bit tree, read backwards from their ends. A branch tests one bit
 * in which the texts below it differ, so following the branches leads to the most similar text
 * without reading any other. Text N adds at most one leaf and one branch, and both have index N.
 */
struct tree_link {
	uint32_t index : 31;
	bool is_branch : 1;
};

struct branch {
	size_t offset; /* All texts below the branch end in the same `offset` bytes. */
	uint32_t bit;
	struct tree_link children[2];
	uint32_t first_equal; /* This is the index of the first text that equals text N. */
};

/* Returns the byte at that offset from the end plus 1, or 0 if the text is too short. */
static uint32_t symbol_at(struct bytes text, size_t offset)
{
	return offset < text.length ? (uint8_t)text.data[text.length - 1 - offset] + 1U : 0;
}

/* Follows the text down the tree, to a leaf or to the first branch that tests beyond `offset`. */
static struct tree_link *descend(struct branch *branches, struct tree_link *link, struct bytes text,
				 size_t offset)
{
	while (link->is_branch && branches[link->index].offset <= offset) {
		struct branch *branch = &branches[link->index];

		link = &branch->children[(symbol_at(text, branch->offset) & branch->bit) != 0];
	}
	return link;
}

size_t *compare_ends(text_reader *read_text, void *context, uint32_t count)
{
	CLEANUP_FREE struct branch *branches = calloc(count + 1UL, sizeof(*branches));
	CLEANUP(buffer_done) struct buffer scratch = { 0 };
	CLEANUP(buffer_done) struct buffer other_scratch = { 0 };
	size_t *shared_bytes = branches ? calloc(count + 1UL, sizeof(*shared_bytes)) : NULL;
	struct tree_link root = { .index = 0 };

	if (!shared_bytes)
		return NULL;
	for (uint32_t at = 1; at < count; at++) {
		scratch.length = other_scratch.length = 0;
		const struct bytes text = read_text(context, at, &scratch);
		const uint32_t nearest = descend(branches, &root, text, SIZE_MAX)->index;
		const struct bytes other = read_text(context, nearest, &other_scratch);
		const size_t shared = common_suffix_bytes(text, other);
		const uint32_t differing = symbol_at(text, shared) ^ symbol_at(other, shared);

		branches[at] = (struct branch){ .offset = shared,
						.bit = differing & -differing,
						.first_equal = differing ? at : nearest };
		if (!differing)
			continue;
		struct tree_link *link = descend(branches, &root, text, shared);
		const bool side = symbol_at(text, shared) & branches[at].bit;

		branches[at].children[side] = (struct tree_link){ .index = at & INT32_MAX };
		branches[at].children[!side] = *link;
		*link = (struct tree_link){ .index = at & INT32_MAX, .is_branch = true };
		/* Any other text that shares as much with this one already does with `nearest`. */
		shared_bytes[at] = shared;
		shared_bytes[nearest] = MAX(shared_bytes[nearest], shared);
	}
	for (uint32_t at = 1; at < count; at++)
		shared_bytes[at] = shared_bytes[branches[at].first_equal];
	return shared_bytes;
}

/* Returns the longest ending of the text that fits in `columns`. */
static struct bytes fit_end(struct bytes text, size_t columns)
{
	size_t start = text.length;

	for (size_t at = text.length, used = 0; at-- > 0;) {
		if (utf8_is_continuation(text.data[at]))
			continue;
		used += utf8_width((struct bytes){ text.data + at, start - at });
		if (used > columns)
			break;
		start = at;
	}
	return bytes_after(text, start);
}

static bool is_separator(char byte)
{
	return byte == '/' || byte == ' ';
}

/*
 * Returns the word that holds the last difference from the most similar text. If the word is too
 * wide, the part that leads up to the difference is preferred.
 */
static struct bytes differing_word(struct long_text text, size_t columns)
{
	const char *const data = text.text.data;
	size_t difference_end = text.text.length - text.shared_bytes;

	while (difference_end < text.text.length && utf8_is_continuation(data[difference_end]))
		difference_end++;
	size_t start = saturating_sub(difference_end, 1);
	size_t end = difference_end;

	while (start && !is_separator(data[start - 1]))
		start--;
	while (end < text.text.length && !is_separator(data[end]))
		end++;
	const struct bytes up_to_difference =
		fit_end((struct bytes){ data + start, difference_end - start }, columns);

	return utf8_fit((struct bytes){ up_to_difference.data,
					(size_t)(data + end - up_to_difference.data) },
			columns);
}

/*
 * Appends an ellipsis and the end of the text. The end starts at a slash or a space, which reads
 * better, unless that would cut off the difference from the most similar text.
 */
static void add_end(struct buffer *out, struct long_text text, size_t columns, const char *ellipsis)
{
	struct bytes end = fit_end(text.text, columns - 1);

	for (size_t at = 0; at < end.length; at++) {
		if (!is_separator(end.data[at]))
			continue;
		if (end.length - at > text.shared_bytes + 1 || end.length <= text.shared_bytes)
			end = bytes_after(end, at);
		break;
	}
	buffer_add_string(out, ellipsis);
	buffer_add_bytes(out, end);
}

void shorten(struct buffer *out, struct long_text text, size_t columns, const char *ellipsis)
{
	enum {
		LEAST_COLUMNS_FOR_TWO_PARTS = 8
	};
	struct bytes first = { 0 };

	if (utf8_fit(text.text, columns).length == text.text.length) {
		buffer_add_bytes(out, text.text);
		return;
	}
	if (columns >= LEAST_COLUMNS_FOR_TWO_PARTS) {
		if (fit_end(text.text, columns - 1).length <= text.shared_bytes)
			first = differing_word(text, columns / 2);
		else if (memchr(text.text.data, ' ', text.text.length) &&
			 fit_end(text.text, columns - 1 - columns / 3).length > text.shared_bytes)
			first = utf8_fit(text.text, columns / 3);
	}
	if (first.length && first.data != text.text.data) {
		buffer_add_string(out, ellipsis);
		columns--;
	}
	buffer_add_bytes(out, first);
	if (columns)
		add_end(out, text, columns - utf8_width(first), ellipsis);
}
