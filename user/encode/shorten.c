#include "encode/shorten.h"

#include <errno.h>

#include "base/paths.h"
#include "base/utf8.h"

static int by_end(const void *left, const void *right)
{
	const struct bytes a = (*(const struct long_text *const *)left)->text;
	const struct bytes b = (*(const struct long_text *const *)right)->text;
	const size_t shared = shared_end_bytes(a, b);

	if (shared == MIN(a.length, b.length))
		return COMPARE(a.length, b.length);
	return COMPARE(a.data[a.length - 1 - shared], b.data[b.length - 1 - shared]);
}

/* When texts are sorted by their ends, the most similar to each is one of its two neighbours. */
int compare_ends(struct long_text *texts, size_t count)
{
	CLEANUP_FREE struct long_text **sorted = calloc(count + 1, sizeof(struct long_text *));
	size_t with_previous = 0;

	if (!sorted)
		return -ENOMEM;
	for (size_t at = 0; at < count; at++)
		sorted[at] = &texts[at];
	qsort(sorted, count, sizeof(struct long_text *), by_end);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct bytes text = sorted[first]->text;

		while (end < count && bytes_equal(sorted[end]->text, text))
			end++;
		const size_t with_next =
			end < count ? shared_end_bytes(text, sorted[end]->text) : 0;

		for (size_t at = first; at < end; at++)
			sorted[at]->shared_bytes = MAX(with_previous, with_next);
		with_previous = with_next;
	}
	return 0;
}

/* The longest end of the text that fits. */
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

/* The word that holds the last difference, or as much as fits of it up to that difference. */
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
	const struct bytes lead =
		fit_end((struct bytes){ data + start, difference_end - start }, columns);

	return utf8_fit((struct bytes){ lead.data, (size_t)(data + end - lead.data) }, columns);
}

/* Cutting at a slash or a space reads better, unless it loses the difference. */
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

	if (utf8_width(text.text) <= columns) {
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
