/* The graph of builds whose times and files are made up. Steps are given by pid. */
#include "analysis/build/report.h"
#include "analysis/graph/file_costs.h"
#include "fixture.h"
#include "view/describe.h"

static uint32_t pid_of(const struct graph *graph, uint32_t node)
{
	return graph->nodes.items[node].process->id.pid;
}

/*
 * Frees the model. A file edge is "2>3", and an order edge "2~3". The path follows, or "?" if it is
 * not known, and then each race as "WRITER!OTHER".
 */
static void assert_graph(struct model *model, const char *expected)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };
	CLEANUP(edge_list_done) struct edge_list edges = { 0 };
	struct report report;
	const struct graph *graph = &report.graph;

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_int_eq(graph_list_edges(graph, &edges), 0);
	VECTOR_FOR_EACH(edge, &edges.all)
		buffer_printf(&text, "%u%c%u ", pid_of(graph, edge->from),
			      edge->kind == EDGE_FILE ? '>' : '~', pid_of(graph, edge->to));
	buffer_add_string(&text, graph_knows_path(graph) ? "path" : "path ?");
	for (size_t at = 0; graph_knows_path(graph) && at < graph->path.count; at++)
		buffer_printf(&text, " %u", pid_of(graph, graph->path.items[at]));
	VECTOR_FOR_EACH(race, &graph->races)
		buffer_printf(&text, " %u!%u", pid_of(graph, race->first),
			      pid_of(graph, race->second));
	ck_assert_str_eq(buffer_string(&text), expected);
	report_done(&report);
	model_free(model);
}

START_TEST(a_free_slot_shows_what_a_step_waited_for)
{
	assert_graph(FIXTURE(NULL, { 0, "ninja", 0, 3010 }, { 1, "gcc -c a.c", 1, 1000 },
			     { 2, "cc1 a.c", 2, 990 }, { 1, "gcc -c long.c", 2, 2500 },
			     { 1, "generate", 1001, 2000 }, { 1, "sh -c last", 2001, 3000 },
			     { 6, "gcc -c c.c", 2002, 2999 }),
		     "2~5 5~6 path 2 5 6");
}
END_TEST

#define TWO_SLOTS(command, gen_files, use_files)                                                   \
	FIXTURE(NULL, { 0, command, 0, 1910 }, { 1, "a", 1, 500 }, { 1, "b", 2, 510 },             \
		{ 1, "c", 501, 1000 }, { 1, "gen", 511, 800, .files = gen_files },                 \
		{ 1, "d", 801, 1300 }, { 1, "use", 1001, 1900, .files = use_files })

START_TEST(waiting_for_a_slot_is_no_edge)
{
	static const char *const commands[] = { "make -j2",	 "make -kj 2",	 "make --jobs=2",
						"make",		 "ninja -j2",	 "xargs -P2",
						"go build -p 2", "python run.py" };

	for (size_t at = 0; at < ARRAY_SIZE(commands); at++) {
		assert_graph(TWO_SLOTS(commands[at], ">x.h", "<x.h"), "5>7 path 5 7");
		assert_graph(TWO_SLOTS(commands[at], NULL, NULL), "path ?");
	}
}
END_TEST

START_TEST(a_phony_prerequisite_holds_back_all_that_follow)
{
	assert_graph(FIXTURE(NULL, { 0, "make -j2", 0, 3010, .files = "" }, { 1, "first", 1, 1000 },
			     { 1, "a", 1001, 2000 }, { 1, "b", 1002, 2010 },
			     { 1, "c", 2001, 3009 }),
		     "2~3 2~4 2~5 path 2 5");
}
END_TEST

START_TEST(a_busy_runner_is_not_taken_to_wait)
{
	assert_graph(FIXTURE(NULL, { 0, "make -j2", 0, 2200, 10, 120, .files = "" },
			     { 1, "a", 1, 1000 }, { 1, "b", 2, 1100 }, { 1, "c", 1101, 2000 },
			     { 1, "d", 1102, 2100 }),
		     "path 3");
}
END_TEST

START_TEST(a_sub_make_is_not_a_step)
{
	assert_graph(FIXTURE(NULL, { 0, "make -j4", 0, 3010 }, { 1, "make -C x", 1, 2005 },
			     { 1, "make -C y", 2, 1500 }, { 2, "gcc -c x1.c", 3, 1000 },
			     { 3, "gcc -c y1.c", 4, 1001 }, { 2, "gcc -c x2.c", 1002, 2000 },
			     { 1, "ld -o app", 2006, 3000 }),
		     "4~6 6~7 path 4 6 7");
}
END_TEST

START_TEST(a_job_slot_can_come_from_another_make)
{
	assert_graph(FIXTURE(NULL, { 0, "make -j2", 0, 3010, .files = "" },
			     { 1, "make -C x", 1, 3005 }, { 1, "make -C y", 2, 1002 },
			     { 2, "gcc -c x1.c", 3, 2100 }, { 3, "gcc -c y1.c", 4, 1000 },
			     { 2, "gcc -c x2.c", 1003, 3000 }),
		     "path 4");
}
END_TEST

START_TEST(a_script_waits_for_all_of_one_directory)
{
	assert_graph(FIXTURE(NULL, { 0, "make -j2", 0, 2200, .files = "" },
			     { 1, "sh -c for", 1, 2190 }, { 2, "make -C x", 2, 1110 },
			     { 3, "long", 3, 1000 }, { 3, "a", 4, 500 }, { 3, "b", 501, 1100 },
			     { 2, "make -C y", 1111, 2180 }, { 7, "c", 1112, 2100 }),
		     "4~8 path 4 8");
	assert_graph(FIXTURE(NULL, { 0, "sh build.sh", 0, 1600 }, { 1, "a", 1, 1000 },
			     { 1, "b", 2, 1010, 500, 500 }, { 1, "c", 1011, 1500 }),
		     "2~4 path 2 4");
}
END_TEST

START_TEST(a_file_is_followed_through_renames_and_updates)
{
	assert_graph(FIXTURE(NULL, { 0, "make", 0, 600 }, { 1, "gen", 1, 100, .files = ">t1" },
			     { 1, "mv", 101, 200, .files = "t1=lib.a" },
			     { 1, "ar", 201, 300, .files = "<lib.a +lib.a" },
			     { 1, "ld", 301, 400, .files = "<lib.a" },
			     { 1, "again", 401, 500, .files = ">lib.a" },
			     { 1, "ld", 501, 590, .files = "<lib.a" }),
		     "2>3 3>4 2>4 4>5 3>5 2>5 6>7 path 2 3 4 5");
}
END_TEST

START_TEST(a_redirection_belongs_to_the_step_and_a_log_to_none)
{
	assert_graph(FIXTURE(NULL, { 0, "sh build.sh", 0, 300, .files = ">out" },
			     { 1, "gen", 1, 100, .files = "|out" }, { 1, "other", 101, 150 },
			     { 1, "use", 151, 290, .files = "<out" }),
		     "2~3 2>4 3~4 path 2 3 4");
	assert_graph(FIXTURE(NULL, { 0, "make -j2", 0, 300, .files = ">log" },
			     { 1, "a", 1, 100, .files = "|log" },
			     { 1, "b", 2, 290, .files = "|log <log@50" }),
		     "path 3");
}
END_TEST

#define BESIDE(command, first, second)                                                             \
	FIXTURE(NULL, { 0, command, 0, 1100 }, { 1, "a", 1, 800, .files = first },                 \
		{ 1, "b", 200, 1090, .files = second })

START_TEST(races_are_told_from_pipelining)
{
	assert_graph(BESIDE("make -j2", ">x@300", "<x@900"), "2>3 path 2 3 2!3");
	assert_graph(BESIDE("make -j2", ">x@100", "<x@900"), "2>3 path 2 3 2!3");
	assert_graph(BESIDE("make -j2", ">x@300", "<x@250"), "path 3 2!3");
	assert_graph(BESIDE("make -j2", ">x@100", ">x@300"), "path 3 3!2");
	assert_graph(BESIDE("make -j2", "+log@100", "+log@300"), "path 3");
	assert_graph(BESIDE("make -j2", ">x.lock@100", ">x.lock@300"), "path 3");
	assert_graph(BESIDE("sh build.sh", ">x@100", "<x@900"), "2>3 path 2 3");
	assert_graph(BESIDE("cargo build", ">x.rmeta@100", "<x.rmeta@300"), "2>3 path 2 3");
	assert_graph(BESIDE("make -j2", ">x@100 <y@700", "<x@300 >y@400"), "3>2 path 3 2 3!2 2!3");
}
END_TEST

START_TEST(a_step_can_start_at_the_moment_of_the_write)
{
	CLEANUP(model_freep)
	struct model *model = BESIDE("cargo build", ">x.rmeta@101", "<x.rmeta@300");
	CLEANUP(report_done) struct report report = { 0 };

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_uint_eq(report.graph.span_ns, MS(100 + 890));
	ck_assert_uint_eq(report.graph.work_ns, MS(799 + 890));
}
END_TEST

START_TEST(own_time_leaves_out_the_wait_for_a_cpu)
{
	CLEANUP(model_freep)
	struct model *model =
		FIXTURE(NULL, { 0, "make -j", 0, 7010 }, { 1, "queued", 0, 7000, 2000, 5000 },
			{ 1, "threads", 0, 3000, 6000, 3000 }, { 1, "sleep", 0, 2500 });
	CLEANUP(report_done) struct report report = { 0 };
	const uint64_t expected_ms[][2] = { { 2000, 500 }, { 2000, 500 }, { 2500, 0 } };
	size_t at = 0;

	ck_assert_int_eq(report_build(model, &report), 0);
	VECTOR_FOR_EACH(node, &report.graph.nodes) {
		if (node->kind != NODE_STEP)
			continue;
		const uint64_t *expected = expected_ms[MIN(at, ARRAY_SIZE(expected_ms) - 1)];

		ck_assert_uint_eq(node->own_ns, MS(expected[0]));
		ck_assert_uint_eq(node->slack_ns, MS(expected[1]));
		at++;
	}
	ck_assert_uint_eq(at, 3);
}
END_TEST

START_TEST(a_program_that_does_its_own_work_is_one_step)
{
	assert_graph(FIXTURE(NULL, { 0, "python", 0, 3000 }, { 1, "git describe", 1000, 1100 }),
		     "path 1");
	assert_graph(FIXTURE(NULL, { 0, "sh -c x", 0, 3000 }, { 1, "sh ./configure", 1, 2000 },
			     { 2, "make -f conftest.make", 2, 10 },
			     { 2, "gcc conftest.c", 11, 1990 }, { 1, "make", 2001, 2990 },
			     { 5, "cc -c a.c", 2002, 2980 }),
		     "2~6 path 2 6");
}
END_TEST

START_TEST(only_orphans_that_were_waited_for_count)
{
	assert_graph(
		FIXTURE(NULL, { 0, "sh", 0, 1001 }, { 1, "work", 1, 1000 }, { 1, "daemon", 2, 0 }),
		"path 2");
	assert_graph(FIXTURE(NULL, { 0, "sh", 0, 1002 }, { 1, "work", 1, 1000 },
			     { 1, "late", 1001, 5000 }),
		     "2~3 path 2 3");
	assert_graph(FIXTURE(NULL, { 0, "sh", 0, 1001 }, { 1, "work", 1, 1000 },
			     { 0, "included", 2, 999 }),
		     "path 2");
}
END_TEST

START_TEST(a_deep_chain_needs_no_stack)
{
	enum {
		DEPTH = 30000
	};
	CLEANUP_FREE struct fixture_job *jobs = calloc(DEPTH, sizeof(*jobs));

	for (uint32_t at = 0; at < DEPTH; at++)
		jobs[at] = (struct fixture_job){ at, at + 1 < DEPTH ? "make" : "work", at,
						 3 * DEPTH - at };
	assert_graph(fixture_model(NULL, jobs, DEPTH), "path 30000");
}
END_TEST

/* Checks that the edges go forward in `sorted`, and that the path is as long as the span. */
static void assert_laws(const struct graph *graph)
{
	uint32_t rank_of[64];
	uint64_t path_ns = 0;

	ck_assert_uint_le(graph->nodes.count, ARRAY_SIZE(rank_of));
	for (uint32_t rank = 0; rank < graph->nodes.count; rank++)
		rank_of[graph->sorted[rank]] = rank;
	VECTOR_FOR_EACH(edge, &graph->edges)
		ck_assert_uint_lt(rank_of[edge->from], rank_of[edge->to]);
	VECTOR_FOR_EACH(step, &graph->path) {
		ck_assert_uint_eq(graph->nodes.items[*step].slack_ns, 0);
		path_ns += graph->nodes.items[*step].own_ns;
	}
	ck_assert_uint_le(graph->data_span_ns, graph->span_ns);
	ck_assert_uint_le(graph->span_ns, path_ns);
	ck_assert_uint_le(path_ns, graph->work_ns);
}

START_TEST(any_build_keeps_the_laws)
{
	static const char *const commands[] = { "make -j2",   "make",  "sh -c x", "gcc -c a.c",
						"cc a.c b.c", "ninja", "work",	  "cargo" };
	static const char *const files[] = { "",   "<p >q",  "<q >p",	     "+p <r",
					     "|r", ">r r=p", "<p@40 <q@900", ">q@41" };
	static const uint32_t times_ms[] = { 0, 1, 40, 41, 900, 901, 5000, UINT32_MAX };
	unsigned int seed = 1;

	for (size_t round = 0; round < 400; round++) {
		struct fixture_job jobs[14];

		for (uint32_t at = 0; at < ARRAY_SIZE(jobs); at++) {
			const uint32_t dice = (uint32_t)rand_r(&seed);

			jobs[at] = (struct fixture_job){
				at ? 1 + dice % at : 0,	       commands[dice >> 4 & 7],
				times_ms[dice >> 8 & 7],       times_ms[dice >> 11 & 7],
				times_ms[dice >> 14 & 7],      times_ms[dice >> 17 & 7],
				.files = files[dice >> 20 & 7]
			};
			jobs[at].files =
				strchr(jobs[at].files, '=') && round > 100 ? ">r" : jobs[at].files;
		}
		CLEANUP(model_freep)
		struct model *model = fixture_model(NULL, jobs, ARRAY_SIZE(jobs));
		CLEANUP(report_done) struct report report = { 0 };

		ck_assert_int_eq(report_build(model, &report), 0);
		assert_laws(&report.graph);
	}
}
END_TEST

static void assert_target(const char *command, const char *files, const char *expected)
{
	CLEANUP(model_freep)
	struct model *model =
		FIXTURE(NULL, { 0, "make", 0, 300 }, { 1, command, 1, 100, .files = files },
			{ 1, "cat", 101, 200, .files = "<needed" });
	CLEANUP(report_done) struct report report = { 0 };

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_str_eq(target_of(&report.steps, model->processes.items[1]).data, expected);
}

START_TEST(a_step_takes_its_target_from_its_files)
{
	assert_target("cc @arguments", "<x.h <x.c >tmp.s <tmp.s >x.o", "/src/x.c");
	assert_target("tsc", "<lib.d.ts <a.ts >a.js", "/src/a.ts");
	assert_target("tsc", "<a.ts <b.ts >all.js", "/src/all.js");
	assert_target("python gen.py", "<gen.py >tmp tmp=made.h", "/src/made.h");
	assert_target("bison", "<p.y >p.output >needed", "/src/needed");
	assert_target("sh check.sh", "<check.sh <input", "/src/check.sh");
	assert_target("sh autogen.sh", "<autogen.sh >Makefile.in", "/src/autogen.sh");
	assert_target("perl autoreconf", "<autoreconf >Makefile.in", "/src/autoreconf");
	assert_target("gcc -c link/y.c", "<real/y.c >y.o", "/src/real/y.c");
	assert_target("gcc -c alias.c", "<z.c >z.o", "/src/z.c");
}
END_TEST

START_TEST(steps_have_plain_names)
{
	CLEANUP(model_freep)
	struct model *model =
		FIXTURE(NULL, { 0, "make", 0, 400 },
			{ 1, "sh configure", 1, 100, .files = "<configure >Makefile" },
			{ 1, "sh -c a;\\\n\tb", 101, 200 },
			{ 1, "cmake -E cmake_link_script link.txt", 201, 390 },
			{ 4, "ar qc lib.a a.o", 202, 210 }, { 4, "ranlib lib.a", 211, 380 });
	CLEANUP(report_done) struct report report = { 0 };
	CLEANUP(buffer_done) struct buffer names = { 0 };

	ck_assert_int_eq(report_build(model, &report), 0);
	VECTOR_FOR_EACH(node, &report.graph.nodes) {
		if (node->kind != NODE_STEP)
			continue;
		describe_step(&names, &report.steps, node->main_process, 40);
		buffer_add_char(&names, '|');
	}
	ck_assert_str_eq(buffer_string(&names), "configure|sh -c 'a; b'|ar lib.a|");
}
END_TEST

START_TEST(the_inputs_of_configure_need_all)
{
	CLEANUP(model_freep)
	struct model *model =
		FIXTURE(NULL, { 0, "sh -c x", 0, 300 },
			{ 1, "sh configure", 1, 100, 90, .files = "<config.in <both.h >config.h" },
			{ 1, "cc -c a.c", 101, 290, 90, .files = "<both.h <config.h" });
	CLEANUP(report_done) struct report report = { 0 };

	ck_assert_int_eq(report_build(model, &report), 0);
	for (size_t has_all = 0; has_all < 2; has_all++) {
		CLEANUP(file_costs_done) struct file_costs costs = { 0 };

		ck_assert_int_eq(file_costs_build(&report.graph, has_all, &costs), 0);
		ck_assert_uint_eq(costs.all.count, 2 + has_all);
		ck_assert_uint_eq(costs.configure_inputs, 1 - has_all);
		ck_assert_uint_eq(costs.system_files, 0);
	}
}
END_TEST

TEST_SUITE(graph, steps_have_plain_names, the_inputs_of_configure_need_all,
	   a_free_slot_shows_what_a_step_waited_for, waiting_for_a_slot_is_no_edge,
	   a_phony_prerequisite_holds_back_all_that_follow, a_busy_runner_is_not_taken_to_wait,
	   a_sub_make_is_not_a_step, a_job_slot_can_come_from_another_make,
	   a_script_waits_for_all_of_one_directory, a_file_is_followed_through_renames_and_updates,
	   a_redirection_belongs_to_the_step_and_a_log_to_none, races_are_told_from_pipelining,
	   a_step_can_start_at_the_moment_of_the_write, own_time_leaves_out_the_wait_for_a_cpu,
	   a_program_that_does_its_own_work_is_one_step, only_orphans_that_were_waited_for_count,
	   a_deep_chain_needs_no_stack, any_build_keeps_the_laws,
	   a_step_takes_its_target_from_its_files);
