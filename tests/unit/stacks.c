/* The trie and its outputs, on histories that a kernel would not give on demand. */
#include "view/stacks/stacks.h"

#include "event_builder.h"
#include "export/export.h"

#define assert_shows(text, part)                                                                   \
	ck_assert_msg(strstr(text, part), "no '%s' in:\n%.4000s", part, text)

static const struct sources one_source = { .read = 1 };

static struct process_info spawn(struct event_builder *builder, uint32_t pid,
				 const struct process_info *parent, uint64_t at_ms,
				 const char *command)
{
	struct process_info process = builder_fork(builder, pid, parent, MS(at_ms));

	builder_exec(builder, &process, MS(at_ms), command);
	return process;
}

static void run(struct event_builder *builder, uint32_t pid, const struct process_info *parent,
		uint64_t at_ms, const char *command, uint64_t cpu_ms)
{
	const struct process_info process = spawn(builder, pid, parent, at_ms, command);

	builder_exit(builder, &process, MS(at_ms + cpu_ms), MS(cpu_ms), 0);
}

/* One shell has children and one has none, so make;sh holds both kinds. */
static struct model *tell_build(void)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info make = spawn(&builder, 1, NULL, 0, "make");
	const struct process_info shell = spawn(&builder, 2, &make, 1, "sh");

	run(&builder, 3, &shell, 2, "cc", 20);
	run(&builder, 4, &shell, 30, "cc", 60);
	builder_exit(&builder, &shell, MS(100), MS(3), 0);
	run(&builder, 5, &make, 100, "sh", 7);
	run(&builder, 6, &make, 110, "rm", 1);
	run(&builder, 7, &make, 120, "rm", 1);
	run(&builder, 8, &make, 130, "rm", 1);
	builder_exit(&builder, &make, MS(200), MS(7), 0);
	return builder_end(&builder, MS(200));
}

static const char *render(const struct model *model, struct trie_rules rules,
			  struct stacks_view view, bool is_folded)
{
	CLEANUP(trie_done) struct trie trie = { .rules = rules };
	const struct output output = capture_output(SIZE_MAX);

	trie.rules.keeps_values = true;
	view.trie = &trie;
	view.sources = &one_source;
	view.top = view.top ?: 10;
	ck_assert_int_eq(trie_add(&trie, model, NULL) ?: trie_finish(&trie), 0);
	ck_assert_int_eq(is_folded ? render_stacks_folded(output.file, &view) :
				     render_stacks_text(&output, &view),
			 0);
	return captured_text();
}

static const char *folded(const struct model *model, struct trie_rules rules)
{
	return render(model, rules, (struct stacks_view){ 0 }, true);
}

/* With each run of spaces as one. */
static const char *report(const struct model *model, enum metric metric, struct stacks_view view)
{
	char *text = (char *)render(model, (struct trie_rules){ metric }, view, false);
	size_t kept = 0;

	for (const char *at = text; *at; at++)
		if (*at != ' ' || at[1] != ' ')
			text[kept++] = *at;
	text[kept] = '\0';
	return text;
}

START_TEST(the_report_keeps_the_two_kinds_apart)
{
	CLEANUP(model_freep) struct model *model = tell_build();
	const char *text = report(model, METRIC_CPU, (struct stacks_view){ .top = 1 });

	ck_assert_str_eq(text, "Unique Stacks: 3\nTotal: 100ms cpu in 8 processes\n\n"
			       "Top 1 Stacks by leaf sum:\n\nSum: 80.0ms, Count: 2\n"
			       "LVL PROGRAM COUNT LOCAL % STACK % MEDIAN P99 MEAN STDDEV\n"
			       "#0 make 1 7.00ms 7.0% 100ms 100.0% 7.00ms 7.00ms 7.00ms 0\n"
			       "#1 sh 1 3.00ms 3.0% 83.0ms 83.0% 3.00ms 3.00ms 3.00ms 0\n"
			       "#2 cc 2 80.0ms 80.0% 80.0ms 80.0% 60.0ms 60.0ms 40.0ms 20.0ms\n\n"
			       "Top 1 Stacks by leaf count:\n\nSum: 3.00ms, Count: 3\n"
			       "LVL PROGRAM COUNT LOCAL % STACK % MEDIAN P99 MEAN STDDEV\n"
			       "#0 make 1 7.00ms 7.0% 100ms 100.0% 7.00ms 7.00ms 7.00ms 0\n"
			       "#1 rm 3 3.00ms 3.0% 3.00ms 3.0% 1.00ms 1.00ms 1.00ms 0\n");
	text = report(model, METRIC_CPU,
		      (struct stacks_view){ .program = "sh", .is_one_list = true });
	assert_shows(text, "sh is in 2 of 3 stacks: 2 processes, local cost 10.0ms (10.0%)");
	assert_shows(text, "#1 sh 1 7.00ms 7.0% 7.00ms");
	ck_assert_ptr_null(strstr(text, " rm "));
}
END_TEST

START_TEST(lifetimes_and_peaks_do_not_nest)
{
	CLEANUP(model_freep) struct model *model = tell_build();

	assert_shows(report(model, METRIC_WALL, (struct stacks_view){ 0 }),
		     "COUNT LOCAL MEDIAN P99 MEAN STDDEV\n#0 make 1 200ms 200ms");
	assert_shows(folded(model, (struct trie_rules){ METRIC_RSS }), "make;rm 1048576\n");
}
END_TEST

START_TEST(loss_is_marked_and_in_the_total)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info make = spawn(&builder, 1, NULL, 0, "make");
	const struct process_info unseen = make_process_info(2, &make, MS(1));
	struct process_info orphan = make_process_info(3, &unseen, MS(2));

	orphan.known_ancestor = make.id;
	builder_exec(&builder, &orphan, MS(2), "cc");
	builder_exit(&builder, &orphan, MS(9), MS(5), 0);
	builder_send(&builder,
		     (struct event){ EVENT_DROPS, BUILDER_START_NS + MS(10),
				     .drops = { BUILDER_START_NS, { [DROP_RING_FULL] = 9 } } });
	builder_send(&builder, (struct event){ EVENT_LOST_TOTALS, BUILDER_START_NS + MS(10),
					       .lost.totals = { 4, .counters = { { MS(3) } } } });
	builder_exit(&builder, &make, MS(20), MS(2), 0);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(20));

	ck_assert_str_eq(folded(model, (struct trie_rules){ 0 }),
			 "(lost) 3000000\nmake 2000000\nmake;(lost);cc 5000000\n");
	ck_assert_str_eq(render(model, (struct trie_rules){ 0 },
				(struct stacks_view){ .aggregation = AGGREGATE_COUNT }, true),
			 "(lost) 4\nmake 1\nmake;(lost);cc 1\n");
	const char *text = report(model, METRIC_CPU, (struct stacks_view){ 0 });

	assert_shows(text, "Total: 10.0ms cpu in 6 processes\nLost: 3.00ms in 4 processes");
	assert_shows(text, "#0 make 1 2.00ms 20.0% >=7.00ms");
	assert_shows(text, "#1 (lost) - - - >=5.00ms 50.0% - - - -\n");
	assert_shows(text, "#2 cc 1 5.00ms 50.0% >=5.00ms");
}
END_TEST

START_TEST(only_a_lost_creator_puts_a_top_under_lost)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info outsider = make_process_info(1, NULL, 0);
	const struct process_info unseen = make_process_info(2, &outsider, MS(1));
	struct process_info root = make_process_info(3, &outsider, MS(2));
	struct process_info orphan = make_process_info(4, &unseen, MS(3));

	orphan.known_ancestor = outsider.id;
	builder_exec(&builder, &root, MS(2), "make");
	builder_exec(&builder, &orphan, MS(3), "cc");
	builder_exit(&builder, &root, MS(8), MS(2), 0);
	builder_exit(&builder, &orphan, MS(9), MS(5), 0);
	builder_send(&builder, (struct event){ EVENT_LOST_TOTALS, BUILDER_START_NS + MS(10),
					       .lost.totals = { 1, .counters = { { MS(3) } } } });
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(20));

	ck_assert_str_eq(folded(model, (struct trie_rules){ 0 }),
			 "(lost) 3000000\n(lost);cc 5000000\nmake 2000000\n");
}
END_TEST

START_TEST(an_older_ancestor_gets_no_invented_lifetime)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info shell = { .id = { MS(5), 1 },
				      .parent = { 1, 99 },
				      .flags = INFO_PREEXISTING };

	builder_exec(&builder, &shell, 0, "bash");
	run(&builder, 2, &shell, 10, "ls", 5);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(50));

	assert_shows(report(model, METRIC_WALL, (struct stacks_view){ 0 }),
		     "#0 bash (earlier) 1 >=50.0ms >=50.0ms");
}
END_TEST

START_TEST(threads_take_their_cost_from_their_process)
{
	struct event_builder builder = builder_begin(NULL, 0);

	for (uint32_t pid = 10; pid <= 20; pid += 10) {
		const struct process_info server = spawn(&builder, pid, NULL, 0, "db");
		struct event worker = make_usage_event(&server, MS(50), 30);

		worker.usage.tid = pid + 1;
		worker.usage.name = bytes_of("io");
		builder_send(&builder, worker);
		builder_send(&builder, (struct event){ EVENT_UNREPORTED, worker.time_ns, server,
						       .unreported.counters = { { 1 } } });
		builder_exit(&builder, &server, MS(60), 4, 0);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(60));

	ck_assert_str_eq(folded(model, (struct trie_rules){ 0 }), "db 70\n");
	ck_assert_str_eq(folded(model, (struct trie_rules){ .threads = THREADS_BY_NAME }),
			 "db 2\ndb;[thread io] 60\ndb;[thread thread] 8\n");
	ck_assert_str_eq(folded(model, (struct trie_rules){ .threads = THREADS_EACH }),
			 "db 2\ndb;[thread io 11] 30\ndb;[thread io 21] 30\n"
			 "db;[thread thread 10] 4\ndb;[thread thread 20] 4\n");
}
END_TEST

/* Each process is its parent's only child, and the names repeat with that period. */
static struct model *tell_chain(uint32_t length, uint32_t period)
{
	struct event_builder builder = builder_begin(&(struct model_options){ 0 }, 0);
	struct process_info process;
	char name[16];

	for (uint32_t at = 0; at < length; at++) {
		snprintf(name, sizeof(name), "p%u", at % period);
		process = spawn(&builder, at + 1, at ? &process : NULL, at, name);
		builder_exit(&builder, &process, MS(at + 1), 1, 0);
	}
	return builder_end(&builder, MS(length));
}

static size_t export_size(const struct model *model, const struct exporter *exporter)
{
	const struct output output = capture_output(SIZE_MAX);

	ck_assert_int_eq(exporter->write(output.file, &(struct export_request){ model }), 0);
	return (size_t)ftell(output.file);
}

static void check_chain(uint32_t length, uint32_t period, size_t line_count, const char *note)
{
	CLEANUP(model_freep) struct model *model = tell_chain(length, period);
	const char *text = folded(model, (struct trie_rules){ 0 });
	uint64_t total = 0;
	size_t lines = 0;

	for (; *text; text++) {
		lines += *text == '\n';
		if (*text == ' ')
			total += strtoull(text + 1, NULL, 10);
	}
	ck_assert_uint_eq(total, length);
	ck_assert_uint_eq(lines, line_count);
	assert_shows(report(model, METRIC_CPU, (struct stacks_view){ 0 }), note);
	ck_assert_uint_lt(export_size(model, &svg_exporter), 20000 + 400 * line_count);
	ck_assert_uint_lt(export_size(model, &pprof_exporter), 500 * line_count);
}

START_TEST(deep_chains_stay_small)
{
	check_chain(100000, 1, TRIE_RECURSION_DEPTH, "#127 p0 (99,872 folded) 1 1ns");
	check_chain(100000, 2, TRIE_DEPTH_LIMIT + 2, "#256 (deeper) - -");
	check_chain(1000, 1000, 1000, "#257 p999 1 1ns");
}
END_TEST

START_TEST(a_wide_graph_says_what_it_leaves_out)
{
	struct event_builder builder = builder_begin(&(struct model_options){ 0 }, 0);
	char name[16];

	for (uint32_t at = 1; at <= 10500; at++) {
		snprintf(name, sizeof(name), "p%u", at);
		const struct process_info process = spawn(&builder, at, NULL, 0, name);

		builder_exit(&builder, &process, MS(1), at, 0);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(1));

	export_size(model, &svg_exporter);
	assert_shows(captured_text(), "501 frames of 501ns or less are not drawn");
	assert_shows(captured_text(), ">p502<");
	ck_assert_ptr_null(strstr(captured_text(), ">p501<"));
}
END_TEST

START_TEST(huge_costs_saturate)
{
	struct event_builder builder = builder_begin(NULL, 0);

	for (uint32_t pid = 1; pid <= 3; pid++) {
		const struct process_info process = spawn(&builder, pid, NULL, 0, "hog");

		builder_exit(&builder, &process, MS(1), pid > 1 ? UINT64_MAX : 0, 0);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(1));

	ck_assert_str_eq(folded(model, (struct trie_rules){ 0 }), "hog 18446744073709551615\n");
	assert_shows(report(model, METRIC_CPU, (struct stacks_view){ 0 }), "Total: >=");
}
END_TEST

TEST_SUITE(stacks, the_report_keeps_the_two_kinds_apart, lifetimes_and_peaks_do_not_nest,
	   loss_is_marked_and_in_the_total, only_a_lost_creator_puts_a_top_under_lost,
	   an_older_ancestor_gets_no_invented_lifetime, threads_take_their_cost_from_their_process,
	   deep_chains_stay_small, a_wide_graph_says_what_it_leaves_out, huge_costs_saturate);
