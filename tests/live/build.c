/* A real parallel build, with make and the C compiler, which the guest lacks. */
#include "support/live.h"

#define SOURCES 12

static void write_project(void)
{
	for (int i = 0; i < SOURCES; i++)
		file_write(
			text_format("part%d.c", i), 0644,
			text_format("#include <stdio.h>\nint part%d(void) { return puts(\"\"); }\n",
				    i));
	file_write("Makefile", 0644, "CC = gcc\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n");
}

START_TEST(parallel_make_is_exact)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct capture capture;

	write_project();
	capture = capture_run(ARGS(RUN, "--", "in-cgroup", cgroup.directory, "make", "-j4"));
	assert_cpu_matches_cgroup(&capture, &cgroup);
	ck_assert_uint_eq(count_rows_named(&capture, "cc1"), SOURCES);
	ck_assert_uint_eq(count_rows_named(&capture, "as"), SOURCES);
	assert_contains(capture.job->err.text, "cc1");
	assert_contains(output_of(ARGS("ptally", "tree", RECORDING)),
			text_format("cc1 \xc3\x97%d", SOURCES));
}
END_TEST

START_TEST(jobserver_passes_through)
{
	struct capture capture;

	write_project();
	file_write("outer.mk", 0644, "all:\n\t+ptally run --quiet -o " RECORDING " -- make\n");
	capture = capture_run(ARGS("make", "-j3", "-f", "outer.mk"));
	/* A make that has lost its jobserver says so here. */
	ck_assert_str_eq(capture.job->err.text, "");
	ck_assert_uint_eq(count_rows_named(&capture, "cc1"), SOURCES);
}
END_TEST

HOST_SUITE(build, parallel_make_is_exact, jobserver_passes_through);
