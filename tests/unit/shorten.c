/* Long paths in narrow tables. */
#include "encode/shorten.h"

#include "base/paths.h"
#include "base/utf8.h"
#include "encode/table.h"
#include "event_builder.h"

#define DEEP "/a/very/deep/directory/that/goes/on/and/on/for/longer/than/a/line"

START_TEST(paths_keep_what_tells_them_apart)
{
	static const char *const paths[] = { DEEP "/one.c", DEEP "/two.c",
					     "/home/left" DEEP "/main.c",
					     "/home/right" DEEP "/main.c" };
	const struct column column = { "PATH", .can_shrink = true };
	const struct output output = capture_output(24);
	struct table *table = table_new(&output, FORMAT_TABLE, &column, 1);

	for (size_t at = 0; at < ARRAY_SIZE(paths); at++)
		table_key(table, bytes_of(paths[at]));
	ck_assert_int_eq(table_finish(table), 0);
	ck_assert_str_eq(captured_text(), "PATH\n"
					  "…/than/a/line/one.c\n"
					  "…/than/a/line/two.c\n"
					  "…left…/a/line/main.c\n"
					  "…right…/a/line/main.c\n");
}
END_TEST

enum {
	SAMPLE_TEXTS = 300,
	SAMPLE_BYTES = 7,
	LONG_ROWS = 40,
	LONG_ROW_WORDS = 5000
};

static struct bytes read_sample(void *context, uint32_t index, struct buffer *scratch)
{
	buffer_add_string(scratch, (const char *)context + (size_t)index * SAMPLE_BYTES);
	return bytes_of(buffer_string(scratch));
}

START_TEST(shared_ends_match_a_comparison_of_all_pairs)
{
	char texts[SAMPLE_TEXTS][SAMPLE_BYTES] = { 0 };
	uint32_t seed = 1;

	for (size_t at = 0; at < SAMPLE_TEXTS; at++)
		for (size_t byte = 0; byte < (at + 3) % SAMPLE_BYTES; byte++)
			texts[at][byte] = "abc\xff"[rand_r(&seed) % 4];
	CLEANUP_FREE size_t *shared = compare_ends(read_sample, texts, SAMPLE_TEXTS);

	for (size_t at = 0; at < SAMPLE_TEXTS; at++) {
		size_t most = 0;

		for (size_t other = 0; other < SAMPLE_TEXTS; other++)
			if (strcmp(texts[at], texts[other]) != 0)
				most = MAX(most, common_suffix_bytes(bytes_of(texts[at]),
								     bytes_of(texts[other])));
		ck_assert_uint_eq(shared[at], most);
	}
}
END_TEST

/* The context is the word that fills the cell. Rows differ only far from either end. */
static void write_long_row(const void *context, uint32_t row, struct cell_parts *parts)
{
	buffer_add_string(&parts->before, "cc");
	for (uint32_t word = 0; word < LONG_ROW_WORDS; word++) {
		if (word == LONG_ROW_WORDS / 2)
			buffer_printf(&parts->key, " n%02u", row);
		buffer_add_string(&parts->key, context);
	}
}

/* The word changes after the cells are added, so a table that kept copies would print the old. */
START_TEST(long_cells_are_written_again_instead_of_copied)
{
	CLEANUP(buffer_done) struct buffer expected = { 0 };
	const struct column column = { "COMMAND", .can_shrink = true };
	const struct output output = capture_output(20);
	struct table *table = table_new(&output, FORMAT_TABLE, &column, 1);
	char word[] = " old";

	buffer_add_string(&expected, "COMMAND\n");
	for (uint32_t row = 0; row < LONG_ROWS; row++) {
		table_long_cell(table, write_long_row, word, row);
		buffer_printf(&expected, "cc…n%02u… new new new\n", row);
	}
	memcpy(word, " new", sizeof(word));
	ck_assert_int_eq(table_finish(table), 0);
	ck_assert_str_eq(captured_text(), buffer_string(&expected));
}
END_TEST

START_TEST(any_width_gives_whole_characters_that_fit)
{
	const struct bytes text = bytes_of("cp é/日本語/日本語のファイル名/x 日本/éé.c");

	for (size_t columns = 1; columns < 50; columns++) {
		for (size_t shared = 0; shared <= text.length; shared++) {
			CLEANUP(buffer_done) struct buffer out = { 0 };
			uint32_t code;

			shorten(&out, (struct long_text){ text, shared }, columns, "~");
			for (size_t at = 0, length; at < out.length; at += length) {
				length = utf8_decode(
					(struct bytes){ out.data + at, out.length - at }, &code);
				if (!length)
					ck_abort_msg("a character is cut at %zu columns", columns);
			}
			ck_assert_uint_le(utf8_width(buffer_bytes(&out)), columns);
		}
	}
}
END_TEST

TEST_SUITE(shorten, paths_keep_what_tells_them_apart, shared_ends_match_a_comparison_of_all_pairs,
	   long_cells_are_written_again_instead_of_copied,
	   any_width_gives_whole_characters_that_fit);
