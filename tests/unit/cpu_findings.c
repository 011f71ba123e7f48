/* Why a command waited for a CPU, and which advice a host does not get, on made-up captures. */
#include <signal.h>

#include "analysis/activity.h"
#include "fixture.h"
#include "view/report/report.h"

#define OPTIONS                                                                                    \
	(&(struct model_options){ .keep = MODEL_KEEP_ARGS, .observers = { activity_observer() } })

/* Equal jobs run from the start for two seconds. The times are those of one job. */
struct scene {
	const char *command;
	uint32_t jobs;
	uint32_t cpu_ms;
	uint32_t queue_ms;
	struct cpu_supply_event supply; /* not sent if it has no CPUs */
};

static struct model *model_of(const struct model_options *options, struct scene scene)
{
	struct event_builder builder = builder_begin(options, 0);
	struct process_info root = builder_fork(&builder, 1, NULL, 0);

	builder_exec(&builder, &root, 0, scene.command ?: "make");
	builder_send(&builder, (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = root.id });
	for (uint32_t at = 0; at < scene.jobs; at++) {
		struct process_info job = builder_fork(&builder, 2 + at, &root, 0);
		struct event usage = make_usage_event(&job, MS(2000), MS(scene.cpu_ms));

		builder_exec(&builder, &job, 0, "job");
		usage.info = job;
		usage.usage.counters.value[COUNTER_RUNQUEUE_NS] = MS(scene.queue_ms);
		builder_send(&builder, usage);
		builder_exit(&builder, &job, MS(2000), MS(scene.cpu_ms), 0);
	}
	builder_exit(&builder, &root, MS(2000), 0, 0);
	scene.supply.since_ns = BUILDER_START_NS;
	if (scene.supply.cpus)
		builder_send(&builder,
			     (struct event){ EVENT_CPU_SUPPLY, BUILDER_START_NS + MS(2000),
					     .cpu_supply = scene.supply });
	return builder_end(&builder, MS(2000));
}

/* Frees the model, and returns each finding of the wanted kinds as "STAKE_MS SUMMARY REMEDY". */
static const char *advice_of(struct model *model, uint32_t kinds)
{
	CLEANUP(report_done) struct report report = { 0 };
	static struct buffer text;

	text.length = 0;
	ck_assert_int_eq(report_build(model, &report), 0);
	for (size_t at = 0; at < report.findings.count; at++) {
		const struct finding *finding = &report.findings.items[at];

		if (!(kinds >> finding->kind & 1))
			continue;
		buffer_printf(&text, "%s%llu ", text.length ? " | " : "",
			      (unsigned long long)(finding->stake_ns / NS_PER_MS));
		describe_finding(&text, &report, finding);
		buffer_add_char(&text, ' ');
		describe_remedy(&text, &report, finding);
	}
	model_free(model);
	return buffer_string(&text);
}

static const char *cpu_advice(struct scene scene)
{
	return advice_of(model_of(OPTIONS, scene),
			 1U << FINDING_QUEUE | 1U << FINDING_STARVED | 1U << FINDING_THROTTLED);
}

#define assert_advice(expected, ...)                                                               \
	ck_assert_str_eq(cpu_advice((struct scene){ __VA_ARGS__ }), expected)

START_TEST(too_many_jobs_need_cpus_that_nothing_else_wants)
{
	assert_advice("0 8.0 threads competed for 2 CPUs. -j2 would be as fast.", NULL, 8, 500,
		      1500, { .cpus = 2 });
	assert_advice("0 8.0 threads competed for 2 CPUs. 2 at a time would be as fast.", "sh", 8,
		      500, 1500, { .cpus = 2 });
	/* These jobs sleep for half of their time, so two of them would leave a CPU idle. */
	assert_advice("0 8.0 threads competed for 2 CPUs. -j4 would be as fast.", NULL, 16, 250,
		      750, { .cpus = 2 });
	assert_advice("0 8.0 threads competed for 2 CPUs. 2 in all would be as fast.", NULL, 1,
		      4000, 12000, { .cpus = 2 });
	/* One other thread beside 49 takes little, but would take half from a single job. */
	assert_advice("", NULL, 49, 40, 1960, { .cpus = 1 });
}
END_TEST

START_TEST(other_load_is_what_was_neither_used_nor_idle)
{
	assert_advice("240 Other load took 12.0% of its 1 CPU. Give it CPUs of its own.", NULL, 8,
		      220, 1780, { .cpus = 1 });
	/* The load is on a CPU that the command had no work for. */
	assert_advice("", NULL, 1, 1990, 10, { .cpus = 2 });
	/* The jobs waited while the CPUs were idle, which no load explains. */
	assert_advice("", NULL, 1, 1000, 1000, { .cpus = 2, .idle_ns = MS(3000) });
	/* An old recording does not say who had the CPUs. */
	assert_advice("", NULL, 4, 500, 1500);
}
END_TEST

START_TEST(a_quota_counts_only_when_it_throttles)
{
	assert_advice("1500 A quota of 0.25 CPUs throttled it. Raise the cgroup's CPU limit.", NULL,
		      1, 500, 1500, { 0, 2, 250, MS(3500), MS(1500) });
	/* Other load ran while the command was throttled, and so cost it nothing. */
	assert_advice("1500 A quota of 0.25 CPUs throttled it. Raise the cgroup's CPU limit.", NULL,
		      1, 500, 1500, { 0, 1, 250, 0, MS(1500) });
	assert_advice("", NULL, 1, 2000, 0, { 0, 4, 2000, MS(6000), 0 });
	/* Without the other load, the quota would have let it use only 1.2 s. */
	assert_advice("333 Other load took 50.0% of its 1 CPU. Give it CPUs of its own.", NULL, 1,
		      1000, 1000, { 0, 1, 600, 0, 0 });
}
END_TEST

START_TEST(usable_cpus_follow_affinity_and_quota)
{
	static const struct {
		struct cpu_supply_event supply;
		double usable;
		uint32_t whole;
	} cases[] = {
		{ { 0 }, 4, 4 },	   { { 0, 1 }, 1, 1 },	      { { 0, 8, 1500 }, 1.5, 2 },
		{ { 0, 8, 10 }, 0.01, 1 }, { { 0, 2, 16000 }, 2, 2 },
	};

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
		CLEANUP(model_freep)
		struct model *model =
			model_of(OPTIONS, (struct scene){ .supply = cases[at].supply });

		ck_assert_double_eq(model_usable_cpus(model), cases[at].usable);
		ck_assert_uint_eq(model_whole_cpus(model), cases[at].whole);
	}
}
END_TEST

START_TEST(a_window_gets_its_share)
{
	const struct model_options options = { .since = { INSTANT_OFFSET, .ns = MS(1500) } };
	CLEANUP(model_freep)
	struct model *model = model_of(
		&options, (struct scene){ NULL, 1, 500, 1500, { 0, 2, 250, MS(3500), MS(1500) } });

	ck_assert_uint_eq(model->cpu_supply.throttled_ns, MS(375));
	ck_assert_uint_eq(model->cpu_supply.other_ns, 0);
	ck_assert_double_eq(model_usable_cpus(model), 0.25);
}
END_TEST

START_TEST(fewer_jobs_are_advised_only_if_others_held_memory)
{
	const struct fixture_job victim = { 1, "big", 1, 99, 0, 0, SIGKILL, 2048, true };
	const uint32_t oom = 1U << FINDING_OOM;

	ck_assert_str_eq(advice_of(FIXTURE(OPTIONS, { 0, "make", 0, 100, .status = 2 << 8 }, victim,
					   { 1, "beside", 1, 100, .peak_mib = 1024 }),
				   oom),
			 "100 1 process was OOM-killed. Run fewer jobs, or give more memory.");
	ck_assert_str_eq(advice_of(FIXTURE(OPTIONS, { 0, "make", 0, 100 }, victim,
					   { 1, "earlier", 0, 1, .peak_mib = 1024 }),
				   oom),
			 "0 1 process was OOM-killed. Give it more memory.");
}
END_TEST

static const char *swarm_advice(uint32_t cpu_ms)
{
	struct fixture_job jobs[1001] = { { 0, "sh", 0, 1000 * cpu_ms, 10 } };

	for (uint32_t at = 0; at < 1000; at++)
		jobs[1 + at] =
			(struct fixture_job){ 1, "tool", at * cpu_ms, (at + 1) * cpu_ms, cpu_ms };
	return advice_of(fixture_model(OPTIONS, jobs, ARRAY_SIZE(jobs)),
			 1U << FINDING_TINY_PROCESSES);
}

START_TEST(batching_saves_only_the_starts)
{
	ck_assert_str_eq(swarm_advice(2),
			 "995 1,000 tiny processes took 2.00s of CPU. Batch them.");
	ck_assert_str_eq(swarm_advice(4), "");
}
END_TEST

/* A supervisor restarts a server that is OOM-killed each time, beside a cache. */
START_TEST(a_host_gets_no_build_advice)
{
	struct event_builder builder = builder_begin(OPTIONS, 0);
	struct process_info supervisor = builder_fork(&builder, 1, NULL, 0);
	CLEANUP(report_done) struct report report = { 0 };

	builder_exec(&builder, &supervisor, 0, "sh restart.sh");
	for (uint32_t at = 0; at < 5; at++) {
		struct process_info server =
			builder_fork(&builder, 2 + at, &supervisor, MS(1000 * at));
		const uint64_t end_ns = BUILDER_START_NS + MS(1000 * at + 900);

		builder_exec(&builder, &server, MS(1000 * at), "server app.conf");
		builder_sample(&builder, &server, MS(1000 * at + 900), MS(900), MIB(900));
		builder_send(&builder,
			     (struct event){ EVENT_EXIT, end_ns, server,
					     .exit = { end_ns, MIB(900), SIGKILL, EXIT_OOM } });
	}
	struct model *model = builder_end(&builder, MS(5000));

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_uint_eq(report.graph.step_count, 0);
	ck_assert_str_eq(advice_of(model, UINT32_MAX),
			 "0 5 processes were OOM-killed. Give it more memory.");
}
END_TEST

TEST_SUITE(cpu_findings, too_many_jobs_need_cpus_that_nothing_else_wants,
	   other_load_is_what_was_neither_used_nor_idle, a_quota_counts_only_when_it_throttles,
	   usable_cpus_follow_affinity_and_quota, a_window_gets_its_share,
	   fewer_jobs_are_advised_only_if_others_held_memory, batching_saves_only_the_starts,
	   a_host_gets_no_build_advice);
