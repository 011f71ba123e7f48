/* What a process ran: names, arguments and working directory. */
#include <stdlib.h>

#include "support/live.h"

#define ARGUMENT_LIMIT_BYTES (128 * KIB)
#define LONG_ARGUMENTS 600

START_TEST(every_way_to_exec)
{
	static const char *const names[] = {
		"execs",
		"by-execve-with-a-long-name",
		"by-execveat-with-a-long-name",
		"by-fexecve-with-a-long-name",
		"script-with-a-long-name",
	};
	struct capture capture;
	json_t *child;

	for (size_t i = 1; i <= 3; i++)
		workload_copy("execs", names[i]);
	workload_copy("execs", "interpreter");
	file_write(names[4], 0755, "#!./interpreter\n");
	file_write("not-a-program", 0755, "\x7f no format starts like this\n");
	capture =
		capture_run(ARGS(RUN, "--", "execs", "0", names[1], names[2], names[3], names[4]));

	ck_assert_uint_eq(size_at(capture.root, "images"), COUNT_OF(names));
	ck_assert_int_eq(int_at(capture.report, "execs"), COUNT_OF(names));
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		json_t *image = json_array_get(array_at(capture.root, "images"), i);

		ck_assert_str_eq(string_at(image, "name"), names[i]);
		assert_between(int_at(image, "start_ns"), int_at(capture.root, "start_ns"),
			       int_at(capture.root, "end_ns"));
	}
	ck_assert_str_eq(string_at(capture.root, "name"), names[4]);

	child = row_where(&capture, "exit_code", 11);
	ck_assert_str_eq(string_at(child, "name"), names[4]);
	assert_json(child, "argv", document_show(array_at(capture.root, "argv")));
	assert_json(child, "images", "[]");
}
END_TEST

START_TEST(row_describes_the_process)
{
	int64_t before_ns = boot_clock_ns(), after_ns;
	struct capture capture;
	json_t *row;

	assert_succeeds(mkdir("mounted", 0755));
	mount_tmpfs("mounted", "");
	capture = capture_run(ARGS(RUN, "--", "sh", "-c",
				   "mkdir mounted/deep && cd mounted/deep && burn 20 3; exit 0"));
	after_ns = boot_clock_ns();
	row = row_named(&capture, "burn");

	assert_json(row, "argv", "[\"burn\", \"20\", \"3\"]");
	assert_json(row, "argv_truncated", "false");
	assert_json(row, "uid", "0");
	assert_json(row, "exit_code", "3");
	assert_json(row, "signal", "null");
	assert_json(row, "oom_killed", "false");
	assert_json(row, "state_ns", "null");
	assert_json(row, "inexact", "{}");
	ck_assert_str_eq(string_at(row, "exe"), workload_path("burn"));
	ck_assert_str_eq(string_at(row, "cwd"), absolute_path("mounted/deep"));
	ck_assert_str_eq(string_at(capture.root, "cwd"), absolute_path("."));

	assert_between(int_at(capture.root, "start_ns"), before_ns, int_at(row, "start_ns"));
	assert_between(int_at(capture.root, "end_ns"), int_at(row, "end_ns"), after_ns);
	assert_between(int_at(capture.report, "wall_ns"), life_ns(row), after_ns - before_ns);
}
END_TEST

/* With "noop" before them and a NUL after each, these fill the limit to the byte. */
static const char *const *long_arguments(void)
{
	const char **arguments = calloc(LONG_ARGUMENTS + 1, sizeof(*arguments));
	int64_t left = ARGUMENT_LIMIT_BYTES - (int64_t)sizeof("noop");

	ck_assert_ptr_nonnull(arguments);
	for (int i = 1; i < LONG_ARGUMENTS; i++) {
		arguments[i] = text_format("-DOPTION_%d=%0*d", i, i % 300, i);
		if (i == LONG_ARGUMENTS / 2)
			arguments[i] = "";
		if (i == LONG_ARGUMENTS - 1)
			arguments[i] = "source.c";
		left -= (int64_t)strlen(arguments[i]) + 1;
	}
	arguments[0] = text_format("%0*d", (int)left - 1, 0);
	return args_join(ARGS("noop"), arguments);
}

static void assert_argv_starts_with(json_t *row, const char *const *expected)
{
	for (size_t i = 0; expected[i]; i++)
		ck_assert_str_eq(string_at(row, text_format("argv.%zu", i)), expected[i]);
}

START_TEST(long_arguments_are_exact_or_marked)
{
	const char *const *command = long_arguments();
	struct capture capture = capture_run(
		args_join(ARGS(RUN, "--", "sh", "-c", "\"$@\"; \"$@\" more; exit", "sh"), command));
	json_t *fits = value_at(capture.rows, "1"), *too_long = value_at(capture.rows, "2");

	ck_assert_uint_eq(size_at(fits, "argv"), args_count(command));
	assert_argv_starts_with(fits, command);
	assert_json(fits, "argv_truncated", "false");

	assert_argv_starts_with(too_long, command);
	assert_json(too_long, "argv_truncated", "true");
}
END_TEST

START_TEST(no_args_keeps_names_only)
{
	struct capture capture =
		capture_run(ARGS(RUN, "--no-args", "--", "sh", "-c", "noop hunter2; exit 0"));

	assert_child_of(row_named(&capture, "noop"), capture.root);
	assert_lacks(document_show(capture.rows), "hunter2");
	assert_lacks(document_show(capture.report), "hunter2");
	assert_lacks(capture.job->err.text, "hunter2");
}
END_TEST

/* --states chooses the build that copies short names and paths without a call. */
START_TEST(names_and_paths_of_every_length_are_exact)
{
	const char *const script = "name=; for n in $(seq 70); do name=${name}x; mkdir $n; cd $n; "
				   "ln -s $0 $name; ./$name; done";
	const char *name = "", *directory = "mounted";
	struct capture capture;

	assert_succeeds(mkdir("mounted", 0755));
	mount_tmpfs("mounted", "");
	capture = capture_run(ARGS(RUN, "--states", "--", "sh", "-ec",
				   text_format("cd mounted; %s", script), workload_path("noop")));
	for (int length = 1; length <= 70; length++) {
		name = text_format("%sx", name);
		directory = text_format("%s/%d", directory, length);
		json_t *row = row_named(&capture, name);

		ck_assert_str_eq(string_at(row, "cwd"), absolute_path(directory));
		ck_assert_str_eq(string_at(row, "exe"), workload_path("noop"));
	}
}
END_TEST

TEST_SUITE(images, every_way_to_exec, names_and_paths_of_every_length_are_exact,
	   row_describes_the_process, long_arguments_are_exact_or_marked, no_args_keeps_names_only);
