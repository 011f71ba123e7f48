#include "recording/args_history.h"

#include "base/byte_row.h"

/*
 * Damage to a file loses all later arguments until the history is next emptied, so the writer
 * empties it after this many chunks or bytes.
 */
enum {
	HISTORY_CHUNKS = 32,
	HISTORY_SMALL_BYTES = 4096, /* A history this small is emptied at every chunk. */
	HISTORY_TARGET_BYTES = 1024 * 1024,
	HISTORY_LIMIT_BYTES = 4 * 1024 * 1024,
};

enum {
	MIN_COPY_BYTES = 6,
	SLACK_BYTES = 32
};

/*
 * Each argument list opens with a number. It is 0, or these flags and the position: how many bytes
 * of arguments came before in the file. A reader compares that with its own count to notice missing
 * chunks. The history's length would not do, since it could match by chance.
 */
enum opening_flag {
	OPENING_HAS_POSITION = 1 << 0,
	OPENING_EMPTIES = 1 << 1,
	OPENING_POSITION_UNIT = 1 << 2
};

/* Says that the bytes at offset `to` in the history repeat those at the earlier offset `from`. */
struct copy {
	size_t to;
	size_t from;
	size_t size_bytes;
};

void args_history_begin_chunk(struct args_history *history)
{
	history->chunks++;
	history->has_stated_position = false;
}

static uint64_t load_word(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

/* Returns how many bytes match at the two offsets. It reads up to a row past the text's end. */
static size_t common_bytes(const struct buffer *text, size_t from, size_t to)
{
	const size_t most_bytes = text->length - to;

	for (size_t same_bytes = 0; same_bytes < most_bytes; same_bytes += sizeof(byte_row)) {
		const size_t in_row = row_first(row_at(text->data + from + same_bytes) !=
						row_at(text->data + to + same_bytes));

		if (in_row < sizeof(byte_row))
			return MIN(same_bytes + in_row, most_bytes);
	}
	return most_bytes;
}

/* One look at its far end mostly shows that a candidate is no longer than the best so far. */
static bool may_be_longer(const struct buffer *text, size_t from, struct copy best)
{
	return from < best.to && best.to + best.size_bytes < text->length &&
	       text->data[from + best.size_bytes] == text->data[best.to + best.size_bytes];
}

/*
 * Finds the longest earlier match for the text at `to`, and adds `to` to the hash table. Entries
 * from before the history was emptied are harmless, since every match is checked against the text.
 * An entry's high bits hold more of the hash, so most misses need not touch text that is out of the
 * cache.
 */
static struct copy longest_copy(struct args_history *history, size_t to)
{
	const uint64_t hash = load_word(history->text.data + to) * 0x9e3779b97f4a7c15;
	const uint32_t tag =
		(uint32_t)(hash >> (32 - ARGS_BUCKET_BITS)) & ~(HISTORY_LIMIT_BYTES - 1U);
	uint32_t *places = history->places[hash >> (64 - ARGS_BUCKET_BITS)];
	struct copy best = { to };
	uint32_t newer = tag | (uint32_t)to;

	for (size_t entry = 0; entry < ARGS_PLACES_PER_BUCKET; entry++) {
		const uint32_t place = places[entry];
		const uint32_t from = place ^ tag;
		const size_t size_bytes = may_be_longer(&history->text, from, best) ?
						  common_bytes(&history->text, from, to) :
						  0;

		if (size_bytes > best.size_bytes)
			best = (struct copy){ to, from, size_bytes };
		places[entry] = newer;
		newer = place;
	}
	return best;
}

uint64_t args_history_open_list(struct args_history *history)
{
	const size_t history_bytes = history->text.length;
	const bool is_due =
		history_bytes < HISTORY_SMALL_BYTES || history->chunks >= HISTORY_CHUNKS;
	const bool empties =
		history_bytes >= HISTORY_TARGET_BYTES || (is_due && !history->has_stated_position);
	const uint64_t with_position =
		history->position_bytes * OPENING_POSITION_UNIT | OPENING_HAS_POSITION;
	const uint64_t opening = history->has_stated_position ? 0 : with_position;

	/* A recorder has slept since its last chunk, so the hash table has left the caches. */
	for (size_t at = 0; !history->has_stated_position && at < sizeof(history->places);
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)history->places + at);
	history->has_stated_position = true;
	if (!empties)
		return opening;
	history->text.length = history->chunks = 0;
	return with_position | OPENING_EMPTIES;
}

/*
 * Writes the new bytes from `written` up to the copy, and then the copy. A copy of no bytes ends
 * the list.
 */
static void write_piece(const struct buffer *text, size_t written, struct copy copy,
			struct buffer *out)
{
	buffer_add_varint(out, 2 * copy.size_bytes + (copy.to > written));
	if (copy.to > written) {
		buffer_add_varint(out, copy.to - written);
		buffer_add(out, text->data + written, copy.to - written);
	}
	if (copy.size_bytes)
		buffer_add_varint(out, copy.to - copy.from);
}

void args_write(struct args_history *history, struct bytes args, struct buffer *out)
{
	struct buffer *text = &history->text;

	if (!buffer_reserve(text, args.length + sizeof(byte_row))) {
		out->failed = true;
		return;
	}
	size_t written = text->length;

	buffer_add_bytes(text, args);
	history->position_bytes += args.length;
	memset(text->data + text->length, 0, sizeof(byte_row));
	for (size_t at = written; at + MIN_COPY_BYTES <= text->length;) {
		struct copy copy = longest_copy(history, at);

		if (copy.size_bytes < MIN_COPY_BYTES) {
			at++;
			continue;
		}
		/* The match may also reach back into the bytes that are not yet written. */
		while (copy.to > written && copy.from &&
		       text->data[copy.to - 1] == text->data[copy.from - 1])
			copy = (struct copy){ copy.to - 1, copy.from - 1, copy.size_bytes + 1 };
		write_piece(text, written, copy, out);
		at = written = copy.to + copy.size_bytes;
	}
	write_piece(text, written, (struct copy){ .to = text->length }, out);
}

static void apply_opening(struct args_history *history, uint64_t opening)
{
	if (opening & OPENING_EMPTIES) {
		history->text.length = 0;
		history->position_bytes = opening / OPENING_POSITION_UNIT;
		history->is_lost = false;
	} else if (opening / OPENING_POSITION_UNIT != history->position_bytes) {
		history->is_lost = true;
	}
}

/*
 * Copies forwards, so that a copy which overlaps its own output repeats it. Most copies are short,
 * and those may write up to SLACK_BYTES past their end.
 */
static inline void copy_back(char *to, size_t distance_bytes, size_t size_bytes)
{
	const char *from = to - distance_bytes;

	if (size_bytes <= SLACK_BYTES && distance_bytes >= SLACK_BYTES) {
		memcpy(to, from, SLACK_BYTES);
		return;
	}
	for (const char *end = to + size_bytes; to < end;) {
		const size_t step_bytes = (size_t)MIN(end - to, to - from);

		memcpy(to, from, step_bytes);
		to += step_bytes;
	}
}

/* Reads a list's pieces, and appends them to the text. With NULL for that, it only skips them. */
FIELD_INLINE void read_pieces(struct fields *fields, struct buffer *text, size_t limit_bytes)
{
	char *const data = text ? text->data : NULL;
	size_t length = text ? text->length : 0;

	for (;;) {
		const uint64_t code = fields_read_varint(fields);

		if (code % 2) {
			struct bytes new_bytes;

			fields_read_bytes(fields, fields_read_varint(fields), &new_bytes);
			if (text && new_bytes.length > limit_bytes - length)
				break;
			if (text)
				memcpy(data + length, new_bytes.data, new_bytes.length);
			length += new_bytes.length;
		}
		const uint64_t size_bytes = code / 2;

		if (!size_bytes && text)
			text->length = length;
		if (!size_bytes)
			return;
		const uint64_t distance_bytes = fields_read_varint(fields);

		if (!text)
			continue;
		if (size_bytes > limit_bytes - length || distance_bytes - 1 >= length)
			break;
		copy_back(data + length, distance_bytes, size_bytes);
		length += size_bytes;
	}
	fields->is_malformed = true;
}

struct bytes args_read(struct args_history *history, uint64_t opening, struct fields *fields)
{
	struct buffer *text = &history->text;
	/* Working on a copy lets the cursor stay in registers. */
	struct fields copy = { .at = fields->at, .end = fields->end };

	if (opening)
		apply_opening(history, opening);
	const size_t start = text->length;
	const size_t limit_bytes = MIN(start + ARGS_LIMIT_BYTES, (size_t)HISTORY_LIMIT_BYTES);

	if (history->is_lost)
		read_pieces(&copy, NULL, 0);
	else if (buffer_reserve(text, ARGS_LIMIT_BYTES + SLACK_BYTES))
		read_pieces(&copy, text, limit_bytes);
	else
		copy.is_malformed = true;
	fields->at = copy.at;
	fields->is_malformed |= copy.is_malformed;
	history->position_bytes += text->length - start;
	history->read_bytes += text->length - start;
	return (struct bytes){ text->data ? text->data + start : "", text->length - start };
}
