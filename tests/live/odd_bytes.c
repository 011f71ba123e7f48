/* Names and arguments are arbitrary bytes, and no output may let them act as anything else. */
#include "support/csv.h"
#include "support/live.h"

/* A formula, half a character, a bad byte, a line break, quotes, markup and two terminal escapes.
 */
#define ODD                                                                                        \
	"=a\xe6\x97 \xff\n\"';,<b>|\x1b[31m\xc2\x9b"                                               \
	"1mz"
#define ODD_IN_JSON                                                                                \
	"=a\\xe6\\x97 \\xff\n\"';,<b>|\x1b[31m\xc2\x9b"                                            \
	"1mz"

static void assert_safe_on_a_terminal(const char *text)
{
	ck_assert_msg(json_string(text), "not UTF-8:\n%.4000s", text);
	assert_lacks(text, "\x1b");
	assert_lacks(text, "\xc2\x9b");
}

static void check_table(const char *table)
{
	assert_safe_on_a_terminal(table);
	assert_contains(table, "=a");
	assert_lacks(table, "\n\"'");
}

static void check_csv(const char *command)
{
	const char *text = output_of(ARGS("ptally", command, RECORDING, "--format", "csv")),
		   *column;
	json_t *records = csv_parse(text), *record, *cell;
	size_t i;

	assert_safe_on_a_terminal(text);
	assert_contains(text, "=a");
	ck_assert_uint_eq(json_array_size(records), 2);
	json_array_foreach(records, i, record)
		json_object_foreach(record, column, cell)
			ck_assert_msg(strspn(json_string_value(cell), "=+-@\t\r") == 0,
				      "%s: a spreadsheet would evaluate %s %s", command, column,
				      document_show(cell));
}

static void check_row(json_t *row)
{
	ck_assert_str_eq(string_at(row, "name"), ODD_IN_JSON);
	ck_assert_str_eq(string_at(row, "argv.3"), ODD_IN_JSON);
	ck_assert_str_eq(string_at(row, "argv.4"), "caf\xc3\xa9 \xf0\x9f\x90\x9d");
	ck_assert_str_eq(string_at(row, "cwd"), text_format("%s/" ODD_IN_JSON, absolute_path(".")));
}

START_TEST(every_format_survives)
{
	static const char script[] = "cd \"./$1\" && \"./$1\" 50 3 \"$1\" \"$2\"; exit 0";
	struct capture capture;

	assert_succeeds(mkdir(ODD, 0755));
	workload_copy("burn", ODD "/" ODD);
	capture = capture_run(
		ARGS(RUN, "--", "sh", "-c", script, "sh", ODD, "caf\xc3\xa9 \xf0\x9f\x90\x9d"));

	check_row(row_where(&capture, "exit_code", 3));
	ck_assert_uint_eq(size_at(document_from(ARGS("ptally", "tree", RECORDING)), "members"), 2);
	check_table(capture.job->err.text);
	check_table(output_of(ARGS("ptally", "report", RECORDING)));
	check_table(output_of(ARGS("ptally", "list", RECORDING)));
	check_table(output_of(ARGS("ptally", "tree", RECORDING)));
	check_csv("list");
	check_csv("tree");
}
END_TEST

HOST_SUITE(odd_bytes, every_format_survives);
