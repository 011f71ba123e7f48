/* The predictions for builds whose times are made up. */
#include "view/simulate/simulate.h"

#include "analysis/build/report.h"
#include "analysis/footprint.h"
#include "fixture.h"

#define NEAR_MS(actual_ns, ms) ck_assert_double_eq_tol((double)(actual_ns) / 1e6, ms, (ms) / 50.0)
#define SAYS(text, words) ck_assert_msg(strstr(text, words), "no '%s' in:\n%s", words, text)

struct rig {
	struct model *model;
	struct report report;
	struct forecast forecast;
};

/* Takes the model. */
static struct rig *rig_new(struct model *model, uint32_t cpus)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	ck_assert_ptr_nonnull(rig);
	rig->model = model;
	ck_assert_int_eq(report_build(model, &rig->report), 0);
	ck_assert_int_eq(forecast_begin(&rig->forecast, &rig->report.graph, cpus, true), 0);
	return rig;
}

static void rig_free(struct rig **rig)
{
	forecast_done(&(*rig)->forecast);
	report_done(&(*rig)->report);
	model_free((*rig)->model);
	free(*rig);
}

#define RIG(name, cpus, ...)                                                                       \
	CLEANUP(rig_free) struct rig *name = rig_new(FIXTURE(NULL, __VA_ARGS__), cpus)

/* Simulates the default runs, and returns the text. `memory_bytes` can be 0. */
static const char *answer(struct rig *rig, uint64_t memory_bytes)
{
	const struct output output = capture_output(1000);

	forecast_find_useful_jobs(&rig->forecast);
	forecast_add_default_runs(&rig->forecast);
	if (memory_bytes)
		forecast_fit_memory(&rig->forecast, memory_bytes);
	forecast_simulate_runs(&rig->forecast);
	ck_assert_int_eq(render_forecast_table(&output, &rig->forecast), 0);
	return captured_text();
}

static uint64_t wall_ns(struct rig *rig, uint32_t jobs)
{
	return forecast_jobs(&rig->forecast, jobs).wall_ns;
}

START_TEST(fewer_jobs_can_need_more_memory)
{
	RIG(rig, 0, { 0, "make -j2", 0, 3005, .files = "" }, { 1, "w1", 1, 2000, .files = ">w1" },
	    { 1, "w2", 2, 2001 }, { 1, "a", 2001, 2600, .peak_mib = 100 },
	    { 1, "b", 2002, 3000, .peak_mib = 100, .files = "<w1" });
	const char *text = answer(rig, MIB(150));

	SAYS(text, "-j1 is safe");
	ck_assert_uint_lt(forecast_jobs(&rig->forecast, 3).memory_bytes, MIB(110));
	const struct output output = capture_output(1000);

	ck_assert_int_eq(render_forecast_csv(&output, &rig->forecast), 0);
	text = captured_text();
	SAYS(text, "memory_bytes,safe_jobs,any_jobs_safe");
	SAYS(text, ",1,false");
	forecast_fit_memory(&rig->forecast, MIB(300));
	ck_assert(rig->forecast.memory.is_any_safe);
	ck_assert_uint_ge(rig->forecast.memory.safe_bytes, MIB(200));
}
END_TEST

/* The slots are full throughout, but two steps of two threads each share the two CPUs. */
START_TEST(the_best_order_can_gain_while_the_slots_are_full)
{
	RIG(rig, 2, { 0, "make -j1", 0, 4006, .files = "" }, { 1, "a", 1, 1201, 2400 },
	    { 1, "b", 1202, 2002, 1600 }, { 1, "sleep 1", 2003, 3103, 1 },
	    { 1, "sleep 2", 3104, 4004, 1 });

	forecast_add_run(&rig->forecast, 2);
	forecast_simulate_runs(&rig->forecast);
	ck_assert_uint_lt(rig->forecast.runs[0].best_order_wall_ns,
			  rig->forecast.runs[0].wall_ns / 10 * 9);
}
END_TEST

/* Process `parent` runs four jobs of a second, two at a time. */
#define FOUR_JOBS(parent, ms)                                                                      \
	{ parent, "a", (ms) + 3, (ms) + 1000 }, { parent, "b", (ms) + 4, (ms) + 1001 },            \
		{ parent, "c", (ms) + 1001, (ms) + 2000 },                                         \
	{                                                                                          \
		parent, "d", (ms) + 1002, (ms) + 2001                                              \
	}

START_TEST(a_sub_make_keeps_its_own_jobs)
{
	RIG(wide, 0, { 0, "make -j2", 0, 2005, .files = "" }, { 1, "make -j2", 1, 2003 },
	    { 1, "make -j2", 2, 2004 }, FOUR_JOBS(2, 0), FOUR_JOBS(3, 0));
	RIG(serial, 0, { 0, "make -j1", 0, 4008, .files = "" }, { 1, "make -j2", 1, 2003 },
	    { 1, "make -j2", 2004, 4007 }, FOUR_JOBS(2, 0), FOUR_JOBS(3, 2004));
	const char *text = answer(wide, 0);

	SAYS(text, "keep their recorded number");
	NEAR_MS(wall_ns(wide, 1), 4000);
	NEAR_MS(wall_ns(wide, 6), 2000);
	ck_assert_uint_eq(serial->forecast.simulator.recorded_jobs, 1);
	NEAR_MS(wall_ns(serial, 6), 2000);
}
END_TEST

/* The workers have two of the three seconds, and share them among the slots. */
START_TEST(rustc_uses_the_spare_slots)
{
	RIG(one, 16, { 0, "cargo build -j1", 0, 3002, .files = "" },
	    { 1, "rustc a.rs", 1, 3001, 1000, .workers = 8, .workers_ms = 2000 });
	RIG(two, 16, { 0, "cargo build -j2", 0, 2002, .files = "" },
	    { 1, "rustc a.rs", 1, 2001, 1000, .workers = 8, .workers_ms = 2000 });
	RIG(other, 16, { 0, "cargo build -j2", 0, 2002, .files = "" },
	    { 1, "mold a.o", 1, 2001, 1000, .workers = 8, .workers_ms = 2000 });
	RIG(one_unit, 16, { 0, "cargo build -j1", 0, 3002, .files = "" },
	    { 1, "rustc a.rs", 1, 3001, 1000, .workers = 1, .workers_ms = 2000 });
	RIG(busy, 16, { 0, "cargo build -j1", 0, 6003, .files = "" },
	    { 1, "rustc a.rs", 1, 3001, 1000, .workers = 8, .workers_ms = 2000 },
	    { 1, "rustc b.rs", 3002, 6002, 1000, .workers = 8, .workers_ms = 2000 });

	for (uint32_t jobs = 1; jobs <= 8; jobs *= 2) {
		NEAR_MS(wall_ns(one, jobs), 1000 + 2000.0 / jobs);
		NEAR_MS(wall_ns(two, jobs), 1000 + 2000.0 / jobs);
		NEAR_MS(wall_ns(other, jobs), 2000);
	}
	NEAR_MS(wall_ns(one_unit, 8), 3000);
	NEAR_MS(wall_ns(busy, 2), 3000);
	NEAR_MS(wall_ns(busy, 4), 2000);
}
END_TEST

START_TEST(a_wrapper_passes_its_jobs_down)
{
	static const char *const commands[][2] = { { "cmake --build . -j2", "make -j2" },
						   { "make", "make -j2" },
						   { "make -j4", "ninja -j2" } };

	for (size_t at = 0; at < ARRAY_SIZE(commands); at++) {
		RIG(rig, 0, { 0, commands[at][0], 0, 2005, .files = "" },
		    { 1, commands[at][1], 1, 2003 }, FOUR_JOBS(2, 0));

		ck_assert_uint_eq(rig->forecast.simulator.recorded_jobs, 2);
		NEAR_MS(wall_ns(rig, 1), 4000);
		NEAR_MS(wall_ns(rig, 4), 1000);
	}
}
END_TEST

START_TEST(a_failed_build_is_marked)
{
	RIG(rig, 0, { 0, "make -j2", 0, 2005, .status = 2 << 8, .files = "" }, FOUR_JOBS(1, 0));

	forecast_find_useful_jobs(&rig->forecast);
	ck_assert(!is_worth_forecasting(&rig->report.graph));
	ck_assert_int_eq(render_forecast_json(capture_output(80).file, &rig->forecast), 0);
	ck_assert(json_is_true(json_object_get(captured_json(), "failed")));
}
END_TEST

/* Sends a sample of a process that has 100 MiB, of which it inherited `inherited_mib`. */
static void send_memory(struct event_builder *builder, const struct process_info *process,
			uint64_t at_ns, uint64_t inherited_mib)
{
	const uint64_t pages_per_mib = MIB(1) / builder->model->capture.page_bytes;

	builder_send(
		builder,
		(struct event){ EVENT_MEMORY, BUILDER_START_NS + at_ns, *process,
				.memory = { MEMORY_IS_READING, .anon_pages = 100 * pages_per_mib,
					    .peak_pages = 100 * pages_per_mib,
					    .inherited_pages = inherited_mib * pages_per_mib } });
}

START_TEST(a_step_holds_no_more_than_the_recording_did)
{
	const struct model_options options = { .keep = GRAPH_KEEP,
					       .observers = { footprint_observer() } };
	struct event_builder builder = builder_begin(&options, CAPTURE_FOOTPRINT);
	struct process_info make = builder_fork(&builder, 1, NULL, 0);
	struct process_info forks[4];

	builder.model->capture.page_bytes = 4096;
	builder_exec(&builder, &make, 0, "make");
	builder_send(&builder, (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = make.id });
	struct process_info job = builder_fork(&builder, 2, &make, MS(1));

	builder_exec(&builder, &job, MS(1), "job");
	send_memory(&builder, &job, MS(2), 0);
	for (uint32_t at = 0; at < ARRAY_SIZE(forks); at++)
		forks[at] = builder_fork(&builder, 3 + at, &job, MS(10 + at));
	/* Each fork faults often, and a reading then shows that it copied nothing. */
	for (uint32_t at = 0; at < ARRAY_SIZE(forks); at++) {
		struct event usage = make_usage_event(&forks[at], MS(100 + at), MS(1));

		usage.usage.counters.value[COUNTER_MINOR_FAULTS] = 100000;
		builder_send(&builder, usage);
		send_memory(&builder, &forks[at], MS(100 + at), 100);
	}
	builder_sweep(&builder, MS(200));
	for (uint32_t at = 0; at < ARRAY_SIZE(forks); at++)
		builder_exit(&builder, &forks[at], MS(300 + at), MS(1), 0);
	builder_exit(&builder, &job, MS(310), MS(1), 0);
	builder_exit(&builder, &make, MS(311), MS(1), 0);
	CLEANUP(rig_free) struct rig *rig = rig_new(builder_end(&builder, MS(311)), 0);
	const uint64_t bytes = forecast_jobs(&rig->forecast, 1).memory_bytes;

	ck_assert_uint_ge(bytes, MIB(100));
	ck_assert_uint_le(bytes, MIB(120));
}
END_TEST

START_TEST(a_serial_recording_gets_a_condition)
{
	CLEANUP(buffer_done) struct buffer line = { 0 };
	RIG(rig, 0, { 0, "make", 0, 2002, .files = "" }, { 1, "a", 1, 1000 },
	    { 1, "b", 1001, 2001 });
	const char *text = answer(rig, 0);

	SAYS(text, "only if the Makefile allows it");
	describe_scaling(&line, &rig->report.graph);
	SAYS(buffer_string(&line), "if the Makefile allows it, 1.00s at -j2");
}
END_TEST

START_TEST(unlimited_jobs_need_not_be_the_best)
{
	RIG(rig, 2, { 0, "make -j2", 0, 3005, .files = "" }, { 1, "long", 1, 3001, 3000 },
	    { 1, "a", 2, 1002, 1000 }, { 1, "b", 1003, 2003, 1000 }, { 1, "c", 2004, 3004, 1000 });

	forecast_find_useful_jobs(&rig->forecast);
	NEAR_MS(rig->forecast.best_wall_ns, 3000);
	NEAR_MS(wall_ns(rig, MOST_JOBS), 4000);
	ck_assert_uint_eq(rig->forecast.useful_jobs, 2);
}
END_TEST

START_TEST(waits_side_by_side_leave_the_sleep)
{
	RIG(rig, 0, { 0, "make", 0, 2004 }, { 1, "job", 1, 2003 }, { 2, "a", 2, 2002, 100, 900 },
	    { 2, "b", 2, 2002, 100, 900 }, { 2, "c", 2, 2002, 100, 900 });

	NEAR_MS(rig->report.graph.work_ns, 1100);
}
END_TEST

START_TEST(a_parent_or_a_pipe_does_not_bring_the_wait_back)
{
	RIG(rig, 0, { 0, "make", 0, 2004 }, { 1, "gcc -pipe -c a.c", 1, 2003, 1, 1 },
	    { 2, "cc1 a.c", 2, 2000, 1000, 998 }, { 2, "as -o a.o", 2, 2002, 5, 5 });

	NEAR_MS(rig->report.graph.work_ns, 1000);
}
END_TEST

START_TEST(a_name_speeds_up_its_share)
{
	static const struct {
		const char *name;
		double wall_ms;
	} cases[] = { { "a.c", 1500 }, { "gcc a.c", 1500 }, { "a.o", 1500 },
		      { "gcc", 1000 }, { "cc1", 1150 },	    { "as", 1850 },
		      { "b.c", 1500 }, { "cc1 b.c", 1550 }, { "sleep 0", 2000 } };

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
		RIG(rig, 0, { 0, "make", 0, 2006 }, { 1, "gcc -c a.c", 1, 1001 },
		    { 2, "cc1 a.c", 1, 801, 800 }, { 2, "as -o a.o", 801, 1001, 200 },
		    { 1, "gcc -c b.c", 1002, 2002 }, { 5, "cc1 b.c", 1002, 1902, 900 },
		    { 5, "as -o b.o", 1902, 2002, 100 }, { 1, "sleep 0", 2003, 2005 });
		const struct graph *graph = &rig->report.graph;
		double factors[] = { 1, 1, 1, 1, 1, 1, 1, 1 };

		ck_assert_int_eq(speed_up_named(graph, bytes_of("make"), 2, factors), -ENOENT);
		ck_assert_int_eq(speed_up_named(graph, bytes_of(cases[at].name), 2, factors), 0);
		ck_assert_int_eq(simulator_speed_up(&rig->forecast.simulator, factors), 0);
		NEAR_MS(wall_ns(rig, 1), cases[at].wall_ms);
	}
}
END_TEST

START_TEST(a_late_chain_goes_by_its_longest_step)
{
	RIG(rig, 0, { 0, "make -j2", 0, 4025, .files = "" }, FOUR_JOBS(1, 0),
	    { 1, "echo", 2001, 2020, .files = ">x" }, { 1, "long", 2021, 4020, .files = "<x" });
	const char *text = answer(rig, 0);

	SAYS(text, "Start first: long (2.00s).");
}
END_TEST

START_TEST(memory_advice_says_what_it_rests_on)
{
	RIG(script, 0, { 0, "sh run.sh", 0, 1005 }, { 1, "a", 1, 1000, .peak_mib = 60 },
	    { 1, "b", 2, 1001, .peak_mib = 60 });
	RIG(timed, 0, { 0, "make -j2", 0, 2005 }, FOUR_JOBS(1, 0));
	const char *text = answer(script, MIB(100));

	SAYS(text, "the command does not fit: it can need 121MiB.");
	ck_assert_ptr_null(strstr(text, "-j1"));
	text = answer(timed, MIB(100));
	SAYS(text, "the memory at any other -j can be too high or too low");
}
END_TEST

TEST_SUITE(simulate, fewer_jobs_can_need_more_memory,
	   the_best_order_can_gain_while_the_slots_are_full, a_sub_make_keeps_its_own_jobs,
	   rustc_uses_the_spare_slots, a_wrapper_passes_its_jobs_down, a_failed_build_is_marked,
	   a_step_holds_no_more_than_the_recording_did, a_serial_recording_gets_a_condition,
	   unlimited_jobs_need_not_be_the_best, waits_side_by_side_leave_the_sleep,
	   a_parent_or_a_pipe_does_not_bring_the_wait_back, a_name_speeds_up_its_share,
	   a_late_chain_goes_by_its_longest_step, memory_advice_says_what_it_rests_on);
