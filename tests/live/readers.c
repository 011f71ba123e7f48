/* `report`, `list` and `tree` over a real recording, as a user sees them. */
#include <stdlib.h>

#include "support/csv.h"
#include "support/live.h"

#define NOOPS 30
#define SCREEN_LINES 24

static const char *const readers[] = { "report", "list", "tree" };

static struct capture capture_sample(void)
{
	const char *script = text_format("storm exec %d; burn 100 3 %0300d; exit 0", NOOPS, 0);

	return capture_run(ARGS(RUN, "--json", "report.json", "--", "sh", "-c", script));
}

static void check_csv_against_json(const struct capture *capture)
{
	json_t *records =
		csv_parse(output_of(ARGS("ptally", "list", RECORDING, "--format", "csv")));
	json_t *row;
	size_t i;

	ck_assert_uint_eq(json_array_size(records), json_array_size(capture->rows));
	json_array_foreach(capture->rows, i, row) {
		json_t *record = json_array_get(records, i);

		ck_assert_str_eq(string_at(record, "id"), string_at(row, "id"));
		ck_assert_str_eq(string_at(record, "name"), string_at(row, "name"));
		ck_assert_str_eq(string_at(record, "cpu_ns"),
				 document_show(value_at(row, "cpu_ns")));
	}
}

static void check_top_rows(const struct capture *capture)
{
	json_t *top =
		document_from(ARGS("ptally", "list", RECORDING, "--sort", "cpu", "--top", "2"));
	int64_t first_ns = int_at(top, "processes.0.cpu_ns");
	int64_t second_ns = int_at(top, "processes.1.cpu_ns");
	size_t i, costlier = 0;
	json_t *row;

	ck_assert_uint_eq(size_at(top, "processes"), 2);
	ck_assert_int_ge(first_ns, second_ns);
	json_array_foreach(capture->rows, i, row)
		costlier += int_at(row, "cpu_ns") > second_ns;
	ck_assert_uint_le(costlier, 1);
}

START_TEST(formats_agree)
{
	struct capture capture = capture_sample();
	json_t *tree = document_from(ARGS("ptally", "tree", RECORDING));
	const char *piped =
		output_of(ARGS("sh", "-c", "cat " RECORDING " | ptally report - --format json"));

	ck_assert_int_eq(file_status(RECORDING).st_mode & 07777, 0600);
	ck_assert_str_eq(file_read("report.json"),
			 output_of(ARGS("ptally", "report", RECORDING, "--format", "json")));
	ck_assert_str_eq(file_read("report.json"), piped);

	assert_json(tree, "totals.cpu_ns",
		    document_show(value_at(capture.report, "totals.cpu_ns")));
	assert_json(tree, "cycles_broken", "0");
	ck_assert_uint_eq(size_at(tree, "members"), NOOPS + 3);
	/* Breadth first: burn comes before storm's children, although it was born after them. */
	ck_assert_str_eq(string_at(tree, "members.2"),
			 string_at(row_named(&capture, "burn"), "id"));

	check_csv_against_json(&capture);
	check_top_rows(&capture);
}
END_TEST

static const char *on_terminal(const char *reader, unsigned short columns)
{
	struct job *job = job_run(ARGS("ptally", reader, RECORDING),
				  &(struct job_options){ .terminal_columns = columns });

	assert_status(job, 0);
	return job->out.text;
}

START_TEST(tables_are_for_people)
{
	struct capture capture = capture_sample();
	const char *report = capture.job->err.text;
	const char *tree = output_of(ARGS("ptally", "tree", RECORDING));

	ck_assert_str_eq(capture.job->out.text, "");
	ck_assert_uint_le(text_count(report, "\n"), SCREEN_LINES);
	assert_matches(report, "wall");
	assert_matches(report, "cpu.*[0-9] ?m?s");
	assert_matches(report, "queue");
	assert_matches(report, text_format("\\b%d\\b", NOOPS + 3));
	assert_contains(report, "tolerated 1 non-zero status");
	assert_contains(report, "burn");
	assert_lacks(report, "\x1b");

	assert_contains(tree, text_format("noop \xc3\x97%d", NOOPS));
	ck_assert_uint_eq(text_count(tree, "noop"), 1);

	assert_contains(on_terminal("report", 80), "\x1b[");
	setenv("NO_COLOR", "1", 1);
	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		const char *table = on_terminal(readers[i], 72);

		assert_lacks(table, "\x1b");
		ck_assert_msg(text_width(table) <= 72, "wider than 72 columns:\n%.4000s", table);
	}
}
END_TEST

START_TEST(every_command_has_help_with_an_example)
{
	const char *const *commands = ARGS("run", "report", "list", "tree");
	const char *overview = output_of(ARGS("ptally", "--help"));

	for (; *commands; commands++) {
		const char *help = output_of(ARGS("ptally", *commands, "--help"));

		assert_contains(overview, *commands);
		assert_matches(help, text_format("example(.|\n)*ptally %s", *commands));
	}
}
END_TEST

static void assert_fails(const char *const *argv, int status, const char *culprit)
{
	struct job *job = job_run(argv, NULL);

	assert_status(job, status);
	assert_contains(job->err.text, culprit);
	ck_assert_str_eq(job->out.text, "");
}

START_TEST(failure_is_1_and_wrong_usage_is_2)
{
	file_write("notes.txt", 0644,
		   "These lines are long enough for a header, but no recording.\n");
	assert_fails(ARGS("ptally", "report", "absent.ptally"), 1, "absent.ptally");
	assert_fails(ARGS("ptally", "list", "notes.txt"), 1, "notes.txt");
	assert_fails(ARGS("ptally", "frobnicate"), 2, "frobnicate");
	assert_fails(ARGS("ptally", "tree", "notes.txt", "--frobnicate"), 2, "frobnicate");
	assert_fails(ARGS("ptally", "list", "notes.txt", "--format", "yaml"), 2, "yaml");
}
END_TEST

HOST_SUITE(readers, formats_agree, tables_are_for_people, every_command_has_help_with_an_example,
	   failure_is_1_and_wrong_usage_is_2);
