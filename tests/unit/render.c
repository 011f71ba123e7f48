/* Escapers, tables and the folded tree. */
#include "analysis/build/args_summary.h"
#include "base/utf8.h"
#include "encode/escape.h"
#include "encode/json.h"
#include "encode/table.h"
#include "event_builder.h"
#include "view/loss.h"
#include "view/tree/tree.h"

#define ODD "=a\xe6\xff\n\"<;\x1b\xc2\x9b\xe2\x80\xae日"

START_TEST(odd_bytes_stay_text)
{
	CLEANUP(buffer_done) struct buffer out = { 0 };
	struct json json;

	escape_csv(&out, bytes_of(ODD));
	ck_assert_str_eq(buffer_string(&out),
			 "\"'=a\\xe6\\xff\\x0a\"\"<;\\x1b\\xc2\\x9b\\xe2\\x80\\xae日\"");
	out.length = 0;
	escape_xml(&out, bytes_of("<a&\"\x01"));
	ck_assert_str_eq(buffer_string(&out), "&#60;a&#38;&#34;\\x01");
	json_begin_document(&json, capture_output(80).file);
	json_bytes(&json, "name", bytes_of(ODD));
	ck_assert_int_eq(json_end_document(&json), 0);
	ck_assert_ptr_null(strpbrk(captured_text(), "<\x1b\x9b"));
	ck_assert_str_eq(json_string_value(json_object_get(captured_json(), "name")),
			 "=a\\xe6\\xff\n\"<;\x1b\xc2\x9b\xe2\x80\xae日");
}
END_TEST

START_TEST(tables_fit_any_width)
{
	const struct column columns[] = { { "N", .is_number = true },
					  { "SPARE", .drop_order = 1 },
					  { "NAME", .can_shrink = true } };

	for (size_t width = 20; width < 70; width++) {
		const struct output output = capture_output(width);
		struct table *table = table_new(&output, FORMAT_TABLE, columns, 3);

		table_measurement(table, (struct measurement){ MS(1500), .is_lower_bound = true },
				  UNIT_NS);
		table_string(table, "spare");
		table_string(table, "日本語の長い名前がここに続いていきます and more");
		ck_assert_int_eq(table_finish(table), 0);
		ck_assert_ptr_nonnull(strstr(captured_text(), ">=1.50s  "));
		ck_assert_int_eq(strstr(captured_text(), "spare") != NULL, width >= 40);
		for (struct bytes rest = bytes_of(captured_text()), line;
		     bytes_split(&rest, '\n', &line);)
			ck_assert_uint_le(utf8_width(line), width);
	}
}
END_TEST

static const char *tree_text(struct model *model)
{
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	const struct output output = capture_output(1000);

	ck_assert_int_eq(subtree_build(model, model->processes.items[0], &tree), 0);
	ck_assert_int_eq(
		render_tree_table(&output, &(struct tree_view){ &tree, NULL, UINT64_MAX, true }),
		0);
	model_free(model);
	return captured_text();
}

START_TEST(siblings_fold_across_folded_parents)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info make = builder_fork(&builder, 1, NULL, 0);

	builder_exec(&builder, &make, 0, "make -j4");
	for (uint32_t step = 1; step <= 212; step++) {
		struct process_info gcc = builder_fork(&builder, 2 * step, &make, step);
		struct process_info cc1 = builder_fork(&builder, 2 * step + 1, &gcc, step);

		builder_exec(&builder, &gcc, step, "gcc");
		builder_exec(&builder, &cc1, step, "cc1");
		builder_exit(&builder, &cc1, step + 1, MS(9), 0);
		builder_exit(&builder, &gcc, step + 1, MS(1), 0);
	}
	ck_assert_str_eq(
		tree_text(builder_end(&builder, 999)),
		"TREE CPU   SHARE  OWN CPU  QUEUE  READ  WRITE  PID  PROCESS\n"
		"   2.12s  100.0%        0      0     0      0    1  make -j4\n"
		"   2.12s  100.0%    212ms      0     0      0       └─gcc ×212\n"
		"   1.91s   90.0%    1.91s      0     0      0         └─cc1 ×212\n"
		"425 processes, 2.12s of CPU. All but OWN CPU covers the whole subtree.\n");
}
END_TEST

START_TEST(a_deep_chain_takes_linear_space)
{
	enum {
		DEPTH = 100000
	};
	struct event_builder builder = builder_begin(&(struct model_options){ 0 }, 0);
	struct process_info last = builder_fork(&builder, 1, NULL, 0);

	for (uint32_t pid = 2; pid <= DEPTH; pid++)
		last = builder_fork(&builder, pid, &last, pid);
	const char *text = tree_text(builder_end(&builder, DEPTH));

	ck_assert_ptr_nonnull(strstr(text, "[99999] "));
	ck_assert_uint_lt(strlen(text), (size_t)150 * DEPTH);
}
END_TEST

START_TEST(an_abridged_command_keeps_what_follows_its_program)
{
	struct event_builder builder = builder_begin(
		&(struct model_options){
			MODEL_KEEP_ARGS,
			.args_truncation = { 0, args_summary_truncation().write_note } },
		0);
	struct process_info gcc = builder_fork(&builder, 1, NULL, 0);
	CLEANUP(buffer_done) struct buffer text = { 0 };

	buffer_printf(&text, "/%0300d/gcc -D%0120d日本 -c main.c", 0, 0);
	builder_exec(&builder, &gcc, 0, buffer_string(&text));
	text.length = 0;
	buffer_printf(&text, "gcc [main.c] -D%0120d日 ...\n", 0);
	ck_assert_ptr_nonnull(strstr(tree_text(builder_end(&builder, 9)), buffer_string(&text)));
}
END_TEST

START_TEST(lost_arguments_are_counted_and_shown)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info gcc = builder_fork(&builder, 1, NULL, 0);
	CLEANUP(buffer_done) struct buffer warnings = { 0 };

	gcc.execs++;
	builder_send(&builder, (struct event){ EVENT_IMAGE, BUILDER_START_NS, gcc,
					       .image = { IMAGE_ARGS_CUT | IMAGE_ARGS_LOST,
							  bytes_of("gcc") } });
	describe_loss(&warnings, builder.model);
	ck_assert_ptr_nonnull(strstr(buffer_string(&warnings), "1 argument list was lost"));
	ck_assert_ptr_nonnull(strstr(tree_text(builder_end(&builder, 9)), " gcc ...\n"));
}
END_TEST

TEST_SUITE(render, an_abridged_command_keeps_what_follows_its_program,
	   lost_arguments_are_counted_and_shown, odd_bytes_stay_text, tables_fit_any_width,
	   siblings_fold_across_folded_parents, a_deep_chain_takes_linear_space);
