/* The critical path, targets and `diff`, on builds by the real make, ninja and gcc. */
#include "support/live.h"

/*
 * The chain is first, second, third. The decoy starts with the first and is held at a pipe until
 * the second's job, so it lives longer than the first and yet holds nothing up.
 *
 * The jobs sleep instead of using CPU, so a busy machine does not change their lengths. They sleep
 * for long enough that the build tool's own waits for a CPU cannot hide their order.
 */
#define FIRST "./first 0.4"
#define SECOND "cat gate && ./second 0.4"
#define THIRD "./third 0.4"
#define DECOY "./decoy 0 > gate"

static void assert_finds_chain(const char *const *build)
{
	const char *const *programs = ARGS("first", "second", "third", "decoy");
	const char *chain = "";

	for (size_t at = 0; programs[at]; at++)
		output_of(ARGS("cp", "/bin/sleep", programs[at]));
	assert_succeeds(mkfifo("gate", 0600));
	json_t *report = capture_run(args_join(ARGS(RUN, "--"), build)).report;

	for (size_t at = 0; at < size_at(report, "critical_path"); at++) {
		const char *name = string_at(report, text_format("critical_path.%zu.name", at));

		if (text_matches(name, "^(first|second|third|decoy)$"))
			chain = text_format("%s %s", chain, name);
	}
	ck_assert_str_eq(chain, " first second third");
	assert_matches(output_of(ARGS("ptally", "report", RECORDING)),
		       "critical path +inferred from timing");
}

START_TEST(recursive_make_gives_its_chain)
{
	file_write("Makefile", 0644,
		   "all: c d\n"
		   "c: inner\n\t" THIRD "\n"
		   "inner:\n\t$(MAKE) -f inner.mk\n"
		   "d:\n\t" DECOY "\n");
	file_write("inner.mk", 0644, "b: a\n\t" SECOND "\na:\n\t" FIRST "\n");
	assert_finds_chain(ARGS("make", "-j4"));
}
END_TEST

START_TEST(ninja_gives_its_chain)
{
	file_write("build.ninja", 0644,
		   "rule run\n  command = $job\n"
		   "build a: run\n  job = " FIRST "\n"
		   "build b: run a\n  job = " SECOND "\n"
		   "build c: run b\n  job = " THIRD "\n"
		   "build d: run\n  job = " DECOY "\n");
	assert_finds_chain(ARGS("ninja", "-j4"));
}
END_TEST

static void record_project(const char *directory, int functions_in_b)
{
	const char *source = "";

	assert_succeeds(mkdir(directory, 0755));
	for (int at = 0; at < functions_in_b; at++)
		source = text_format(
			"%sint f%d(int n) { int s = 0; while (n--) s += s * %d + n / 3; return s; }\n",
			source, at, at);
	file_write(text_format("%s/a.c", directory), 0644, "int a;\n");
	file_write(text_format("%s/b.c", directory), 0644, source);
	file_write(text_format("%s/Makefile", directory), 0644,
		   "CC = gcc\nCFLAGS = -O2\nall: a.o b.o\n");
	output_of(ARGS("ptally", "run", "-o", text_format("%s.ptally", directory), "--", "make",
		       "-j2", "-C", directory));
}

static void assert_gate(const char *old, const char *new, const char *percent, int status)
{
	struct job *job = job_run(ARGS("ptally", "diff", old, new, "--fail-above", percent), NULL);

	assert_status(job, status);
}

START_TEST(a_planted_regression_tops_diff)
{
	record_project("before", 1);
	record_project("after", 300);
	json_t *diff = document_from(
		ARGS("ptally", "diff", "before.ptally", "after.ptally", "--by", "target"));

	ck_assert_str_eq(string_at(diff, "groups.0.key"), "b.c");
	ck_assert_str_eq(string_at(diff, "groups.0.change"), "grew");
	ck_assert_int_eq(int_at(diff, "groups.0.delta"),
			 int_at(diff, "groups.0.new") - int_at(diff, "groups.0.old"));
	ck_assert_uint_eq(size_at(diff, "groups"), 3);
	ck_assert_str_eq(
		string_at(document_from(ARGS("ptally", "diff", "before.ptally", "after.ptally")),
			  "groups.0.key"),
		"cc1");
	assert_gate("before.ptally", "after.ptally", "20%", 3);
	assert_gate("after.ptally", "before.ptally", "0", 0);
	assert_gate("after.ptally", "after.ptally", "0", 0);
	assert_gate("before.ptally", "after.ptally", "much", 2);
	assert_gate("absent.ptally", "after.ptally", "5", 1);
	assert_matches(output_of(ARGS("ptally", "list", "after.ptally")),
		       " cc1 \\[(after/)?b\\.c\\] ");
	assert_matches(output_of(ARGS("ptally", "tree", "after.ptally")),
		       "cc1 .*\\[most: (after/)?b\\.c\\]");
}
END_TEST

START_TEST(a_broken_source_is_named)
{
	file_write("good.c", 0644, "int a;\n");
	file_write("bad.c", 0644, "not C\n");
	file_write("Makefile", 0644, "CC = gcc\nall: bad.o good.o\n");
	struct job *job = job_run(ARGS(RUN, "--", "make", "-k"), NULL);
	json_t *report = document_from(ARGS("ptally", "report", RECORDING));

	assert_status(job, 2);
	assert_contains(job->err.text, "gcc bad.c (exit 1");
	ck_assert_str_eq(string_at(report, "findings.0.kind"), "failed");
	ck_assert_str_eq(string_at(report, "findings.0.evidence.0.target"), absolute_path("bad.c"));
}
END_TEST

HOST_SUITE(insight, recursive_make_gives_its_chain, ninja_gives_its_chain,
	   a_planted_regression_tops_diff, a_broken_source_is_named);
