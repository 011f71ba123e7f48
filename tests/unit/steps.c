/* Whole builds divided into steps. The commands are shortened from those of the real tools. */
#include "analysis/groups.h"
#include "fixture.h"
#include "view/report/report.h"

/* Frees the model. Expects each process's target in order of birth, with "-" for none. */
static void assert_targets(struct model *model, const char *expected)
{
	CLEANUP(buffer_done) struct buffer found = { 0 };
	struct steps steps;

	ck_assert_int_eq(steps_build(model, &steps), 0);
	VECTOR_FOR_EACH(process, &model->processes) {
		const struct bytes label = step_label(&steps, step_of(&steps, *process));

		buffer_printf(&found, "%s%.*s", found.length ? ", " : "",
			      (int)MAX(label.length, 1U), label.length ? label.data : "-");
	}
	ck_assert_str_eq(buffer_string(&found), expected);
	steps_done(&steps);
	model_free(model);
}

START_TEST(each_source_has_its_own_compiler_and_assembler)
{
	assert_targets(FIXTURE(NULL, { 0, "gcc -c tiny.c z.s heavy.c", 0, 99 },
			       { 1, "cc1 tiny.c -o /tmp/cc.s", 1, 2 },
			       { 1, "as -o tiny.o /tmp/cc.s", 3, 4 }, { 1, "as -o z.o z.s", 5, 6 },
			       { 1, "cc1 heavy.c -o /tmp/cc.s", 7, 80 },
			       { 1, "as -o heavy.o /tmp/cc.s", 81, 90 }),
		       "-, tiny.c, tiny.c, z.s, heavy.c, heavy.c");
}
END_TEST

START_TEST(the_parent_of_a_compiler_is_a_driver)
{
	assert_targets(
		FIXTURE(NULL, { 0, "make", 0, 99 }, { 1, "xgcc -c a.c", 1, 9 },
			{ 2, "cc1 a.c", 2, 3 }, { 2, "as -o a.o /tmp/cc.s", 4, 5 },
			{ 1, "xgcc a.o -o app", 10, 19 }, { 5, "collect2 -o app a.o", 11, 12 },
			{ 1, "xgcc b.c c.c -o both", 20, 39 }, { 7, "cc1 b.c", 21, 22 },
			{ 7, "as -o /tmp/1.o", 23, 24 }, { 7, "cc1 c.c", 25, 26 },
			{ 7, "collect2 -o both /tmp/1.o", 27, 28 }, { 1, "cc1 by-hand.c", 40, 41 }),
		"-, a.c, a.c, a.c, app, app, both, b.c, b.c, c.c, both, by-hand.c");
}
END_TEST

#define GO_COMPILE(work, source) "compile -o /tmp/go-build7/" work "/_pkg_.a -p main -pack " source
#define GO_LINK(work, output) "link -o /tmp/go-build7/" work "/" output " -buildmode=exe x.a"

START_TEST(go_commands_go_by_their_directories)
{
	assert_targets(FIXTURE(NULL, { 0, "go build", 0, 99 },
			       { 1, GO_COMPILE("b001", "./cmd/alpha/main.go"), 1, 9 },
			       { 1, GO_COMPILE("b015", "/src/cmd/beta/main.go"), 2, 9 },
			       { 1, GO_COMPILE("b020", "/tmp/go-build7/b020/_testmain.go"), 3, 9 },
			       { 1, GO_COMPILE("b021", "./main.go"), 4, 9 },
			       { 1, GO_LINK("b015", "exe/a.out"), 10, 19 },
			       { 1, GO_LINK("b001", "exe/a.out"), 11, 19 },
			       { 1, GO_LINK("b020", "lib.test"), 12, 19 },
			       /* These two were compiled in an earlier build. */
			       { 1, GO_LINK("b030", "exe/a.out"), 13, 19 },
			       { 1, GO_LINK("b031", "exe/a.out"), 14, 19 }),
		       "-, cmd/alpha, cmd/beta, lib.test, src, cmd/beta, cmd/alpha, lib.test, "
		       "a.out (b030), a.out (b031)");
}
END_TEST

START_TEST(crates_of_one_name_are_told_apart)
{
	assert_targets(
		FIXTURE(NULL, { 0, "cargo build", 0, 99 },
			{ 1, "rustc --crate-name syn /r/src/index/syn-1.0.109/src/lib.rs", 1, 9 },
			{ 1, "rustc --crate-name syn /r/src/index/syn-2.0.1-rc.1/src/lib.rs", 2,
			  9 },
			{ 1, "rustc --crate-name log /r/src/index/log-0.4.0/src/lib.rs", 3, 9 },
			{ 1, "rustc --crate-name util old/src/lib.rs", 4, 9 },
			{ 1, "rustc --crate-name util new/src/lib.rs", 5, 9 },
			{ 1, "/src/target/debug/build/my-app-00812a/build-script-build", 10, 19 },
			{ 7, "cc -c glue.c", 11, 12 }, { 7, "ar cq libglue.a glue.o", 13, 14 },
			{ 1, "rustc --crate-name my_app src/lib.rs --crate-type lib", 20, 29 },
			{ 1, "rustc --crate-name my_app src/main.rs --crate-type bin", 30, 39 },
			{ 1, "rustc --crate-name my_app src/lib.rs --test", 31, 39 }),
		"-, syn v1.0.109, syn v2.0.1-rc.1, log, util (old), util (new), "
		"my-app (build script run), glue.c, my-app (build script run), my_app, "
		"my_app (bin), my_app (test)");
}
END_TEST

START_TEST(a_crate_gets_only_the_suffix_that_it_needs)
{
	assert_targets(
		FIXTURE(NULL, { 0, "cargo test", 0, 99 },
			{ 1, "rustc --crate-name other other/src/lib.rs", 1, 9 },
			{ 1, "rustc --crate-name other src/bin/other.rs --crate-type bin", 2, 9 },
			{ 1, "rustc --crate-name other src/bin/other.rs --test", 3, 9 },
			{ 1, "rustc --crate-name my_app src/lib.rs --test", 4, 9 },
			{ 1, "rustc --crate-name my_app src/main.rs --test", 5, 9 }),
		"-, other, other (bin), other (bin test), my_app (test), my_app (bin test)");
}
END_TEST

START_TEST(a_driver_under_another_name_is_known_by_its_executable)
{
	static const char args[] = "./myclang\0-c\0b.c";
	const struct bytes all = { args, sizeof(args) };
	const struct bytes name = bytes_of("myclang");

	ck_assert(bytes_is(target_parse_renamed(name, bytes_of("/bin/clang-14"), all).word, "b.c"));
	ck_assert_int_eq(target_parse_renamed(name, bytes_of("/bin/wc"), all).kind, TARGET_NONE);
}
END_TEST

static void assert_group(const struct model *model, enum metric metric, const char *key,
			 uint64_t count, uint64_t sum)
{
	CLEANUP(grouping_done) struct grouping grouping = { .rules = { GROUP_BY_TARGET, metric } };

	ck_assert_int_eq(grouping_add(&grouping, model), 0);
	ck_assert_int_eq(grouping_finish(&grouping), 0);
	const struct group *group = grouping_find(&grouping, bytes_of(key));

	ck_assert_ptr_nonnull(group);
	ck_assert_uint_eq(group->sum.members, count);
	ck_assert_uint_eq(group->sum.total.value, sum);
}

START_TEST(a_target_counts_each_step_once)
{
	CLEANUP(model_freep)
	struct model *model =
		FIXTURE(NULL, { 0, "make", 0, 2000 }, { 1, "g++ -c r.cc", 0, 850, 5 },
			{ 2, "cc1plus r.cc", 1, 800, 700, .peak_mib = 90 },
			{ 2, "as -o r.o", 801, 849, 40, .peak_mib = 9 },
			{ 1, "gcc a.c b.c -o app", 1000, 1500 }, { 5, "cc1 a.c", 1000, 1100 },
			{ 5, "as -o /tmp/1.o", 1100, 1150 }, { 5, "cc1 b.c", 1150, 1400 });

	assert_group(model, METRIC_WALL, "/src/r.cc", 1, MS(850));
	assert_group(model, METRIC_CPU, "/src/r.cc", 1, MS(745));
	assert_group(model, METRIC_RSS, "/src/r.cc", 1, MIB(90));
	assert_group(model, METRIC_WALL, "/src/a.c", 1, MS(150));
	assert_group(model, METRIC_WALL, "/src/app", 1, MS(100));
}
END_TEST

/* Frees the model. */
static void assert_longest(struct model *model, const char *expected)
{
	CLEANUP(buffer_done) struct buffer names = { 0 };
	struct report report;
	uint32_t steps[3];

	ck_assert_int_eq(report_build(model, &report), 0);
	const size_t count = graph_longest_steps(&report.graph, steps, ARRAY_SIZE(steps));

	for (size_t at = 0; at < count; at++) {
		buffer_add_string(&names, at ? ", " : "");
		describe_listed_step(&names, &report.graph, steps, count, at, true);
		buffer_printf(&names, " (%s)",
			      format_duration(report.graph.nodes.items[steps[at]].own_ns).text);
	}
	ck_assert_str_eq(buffer_string(&names), expected);
	report_done(&report);
	model_free(model);
}

START_TEST(a_job_without_a_target_can_be_the_longest)
{
	assert_longest(FIXTURE(NULL, { 0, "make", 0, 2200 }, { 1, "sh -c ./gen>a.c", 0, 2000 },
			       { 2, "python3 tools/gen.py", 1, 1999 },
			       { 1, "gcc -c a.c", 2001, 2101 }),
		       "gen.py (2.00s), a.c (100ms)");
}
END_TEST

START_TEST(a_step_begins_when_its_shell_executes_the_compiler)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info shell = builder_fork(&builder, 1, NULL, 0);

	builder_exec(&builder, &shell, 0, "bash -c generate;gcc");
	builder_send(&builder, (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = shell.id });
	struct process_info generator = builder_fork(&builder, 2, &shell, MS(1));

	builder_exec(&builder, &generator, MS(1), "generate");
	builder_exit(&builder, &generator, MS(2001), 0, 0);
	builder_exec(&builder, &shell, MS(2002), "gcc -c a.c");
	builder_exit(&builder, &shell, MS(2102), 0, 0);
	assert_longest(builder_end(&builder, MS(2103)), "generate (2.00s), a.c (100ms)");
}
END_TEST

START_TEST(the_longest_steps_have_different_names)
{
	assert_longest(FIXTURE(NULL, { 0, "make", 0, 999 }, { 1, "gcc -c a.c -o pic/a.o", 0, 300 },
			       { 1, "gcc -c a.c -o static/a.o", 1, 201 },
			       { 1, "gcc -c b.c", 2, 102 }),
		       "a.c [pic/a.o] (300ms), a.c [static/a.o] (200ms), b.c (100ms)");
	assert_longest(FIXTURE(NULL, { 0, "make", 0, 999 }, { 1, "gcc -c a.c", 0, 300 },
			       { 1, "gcc -c a.c", 301, 501 }),
		       "a.c [pid 2] (300ms), a.c [pid 3] (200ms)");
}
END_TEST

TEST_SUITE(steps, each_source_has_its_own_compiler_and_assembler,
	   the_parent_of_a_compiler_is_a_driver, go_commands_go_by_their_directories,
	   crates_of_one_name_are_told_apart, a_crate_gets_only_the_suffix_that_it_needs,
	   a_driver_under_another_name_is_known_by_its_executable, a_target_counts_each_step_once,
	   a_job_without_a_target_can_be_the_longest,
	   a_step_begins_when_its_shell_executes_the_compiler,
	   the_longest_steps_have_different_names);
