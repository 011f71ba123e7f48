/* Targets and failures with the real gcc, ar and make, which the guest lacks. */
#include <unistd.h>

#include "support/live.h"

/* "NAME:TARGET " for each process that has a target, with the target's base name. */
static char *targets_of(const struct capture *capture)
{
	char *text = "";
	json_t *row;
	size_t at;

	json_array_foreach(capture->rows, at, row)
		if (json_is_string(value_at(row, "target")))
			text = text_format("%s%s:%s ", text, string_at(row, "name"),
					   strrchr(string_at(row, "target"), '/') + 1);
	return text;
}

START_TEST(drivers_are_divided_by_source)
{
	file_write("a.c", 0644, "int a;\n");
	file_write("b.c", 0644, "int b;\n");
	file_write("c.txt", 0644, "int c;\n");
	file_write("cfg.h", 0644, "\n");
	assert_succeeds(symlink("/usr/bin/gcc", "mycc"));
	const struct capture capture =
		capture_run(ARGS(RUN, "--", "sh", "-ec",
				 "gcc -c a.c b.c; ./mycc -MD --include cfg.h -xc -c c.txt; "
				 "ar rc lib.a a.o; ar rb a.o lib.a b.o; exit 0"));

	ck_assert_str_eq(targets_of(&capture), "cc1:a.c as:a.c cc1:b.c as:b.c "
					       "mycc:c.txt cc1:c.txt as:c.txt ar:lib.a ar:lib.a ");
}
END_TEST

START_TEST(an_ignored_error_is_not_blamed)
{
	file_write("bad.c", 0644, "not C\n");
	file_write("Makefile", 0644, "all:\n\t-burn 1 3\n\tgcc -c bad.c\n");
	struct job *job = job_run(ARGS(RUN, "--", "make"), NULL);
	const struct capture capture = capture_read(job);

	assert_status(job, 2);
	ck_assert_uint_eq(size_at(capture.report, "failure_causes"), 1);
	ck_assert_str_eq(string_at(capture.report, "failure_causes.0"),
			 string_at(row_named(&capture, "gcc"), "id"));
	assert_matches(output_of(ARGS("ptally", "report", "--full", RECORDING)),
		       "^tolerated .*\n +exit 3, pid [0-9]+: burn");
}
END_TEST

START_TEST(deep_paths_keep_their_ends)
{
	const char *deep = text_format("%0100d/%0100d", 1, 2);

	output_of(ARGS("mkdir", "-p", deep));
	file_write(text_format("%s/first.c", deep), 0644, "int a;\n");
	capture_run(ARGS(RUN, "--", "sh", "-ec", "gcc -c $0/first.c; cp first.o $0/copy.o; exit 0",
			 deep));
	const char *tree = output_of(ARGS("ptally", "tree", RECORDING));

	ck_assert_uint_le(text_width(tree), 125);
	assert_matches(tree, "gcc \\[.*/first\\.c\\]");
	assert_matches(tree, "cp first.o .*/copy\\.o$");
	assert_matches(output_of(ARGS("env", "COLUMNS=60", "ptally", "summary", "--by", "target",
				      RECORDING)),
		       "/first\\.c +1 ");
}
END_TEST

HOST_SUITE(toolchains, drivers_are_divided_by_source, an_ignored_error_is_not_blamed,
	   deep_paths_keep_their_ends);
