/* Long paths in narrow tables. */
#include "encode/shorten.h"

#include "base/utf8.h"
#include "encode/table.h"
#include "story.h"

#define DEEP "/a/very/deep/directory/that/goes/on/and/on/for/longer/than/a/line"

START_TEST(paths_keep_what_tells_them_apart)
{
	static const char *const paths[] = { DEEP "/one.c", DEEP "/two.c",
					     "/home/left" DEEP "/main.c",
					     "/home/right" DEEP "/main.c" };
	const struct column column = { "PATH", .is_elastic = true };
	const struct output output = capture_output(24);
	struct table *table = table_new(&output, FORMAT_TABLE, &column, 1);

	for (size_t at = 0; at < ARRAY_SIZE(paths); at++)
		table_subject(table, bytes_of(""), bytes_of(paths[at]), bytes_of(""));
	ck_assert_int_eq(table_finish(table), 0);
	ck_assert_str_eq(captured_text(), "PATH\n"
					  "…/than/a/line/one.c\n"
					  "…/than/a/line/two.c\n"
					  "…left…/a/line/main.c\n"
					  "…right…/a/line/main.c\n");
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

TEST_SUITE(shorten, paths_keep_what_tells_them_apart, any_width_gives_whole_characters_that_fit);
