/* Selections, the runs of containers, and the incident report, from made-up events. */
#include <signal.h>

#include "analysis/groups.h"
#include "container_fixtures.h"
#include "event_builder.h"
#include "view/incident/incident.h"

#define POD_OF(digit) "/kubepods/pod" digit "123456789abcdef0123456789abcdef"

enum {
	SHOP = 1,
	BLOG,
	SHOP_POD,
	SERVICE
};

static struct event_builder builder;
static struct process_info init;
static uint32_t next_pid;

static void add_cgroup(uint64_t serial, const char *path)
{
	builder_send(&builder, (struct event){ EVENT_CGROUP, BUILDER_START_NS,
					       .cgroup = { serial, .path = bytes_of(path) } });
}

static void add_names(const char *id, const char *name, const char *pod, const char *space)
{
	builder_send(&builder, (struct event){ EVENT_CONTAINER, BUILDER_START_NS,
					       .container = { bytes_of(id), bytes_of(name),
							      bytes_of(pod), bytes_of(space) } });
}

/* Begins a host with the pods prod/shop and staging/blog, each with a container called app. */
static void begin(enum place_kind kind, const char *const *pattern)
{
	struct model_options options = { .observers = { incident_observer() } };

	options.selection.by[kind].patterns = pattern;
	options.selection.by[kind].count = pattern != NULL;
	builder = builder_begin(&options, CAPTURE_INCIDENTS);
	add_names(ID, "app", "shop", "prod");
	add_names(OTHER_ID, "app", "blog", "staging");
	add_names("1123456789abcdef0123456789abcdef", "", "shop", "prod");
	add_cgroup(SHOP, POD_OF("1") "/" ID);
	add_cgroup(BLOG, POD_OF("2") "/" OTHER_ID);
	add_cgroup(SHOP_POD, POD_OF("1"));
	add_cgroup(SERVICE, "/system.slice/cron.service");
	init = builder_fork(&builder, 1, NULL, 0);
	builder_exec(&builder, &init, 0, "init");
	next_pid = 2;
}

static struct process_info start_in(uint64_t cgroup, const struct process_info *parent,
				    const char *command, uint64_t at_ns)
{
	struct process_info child = make_process_info(next_pid++, parent, at_ns);

	child.cgroup = cgroup;
	builder_send(&builder, (struct event){ EVENT_PROCESS, child.id.start_ns, child });
	if (command)
		builder_exec(&builder, &child, at_ns + 1, command);
	return child;
}

static void use(const struct process_info *process, uint64_t at_ns, uint64_t cpu_ns,
		uint64_t runqueue_ns)
{
	struct event event = make_usage_event(process, at_ns, cpu_ns);

	event.usage.counters.value[COUNTER_RUNQUEUE_NS] = runqueue_ns;
	builder_send(&builder, event);
}

static void send_kill(const struct process_info *victim, uint64_t at_ns, struct kill_event kill)
{
	builder_send(&builder,
		     (struct event){ EVENT_KILL, BUILDER_START_NS + at_ns, *victim, .kill = kill });
}

/* Sends a reading of shop's cgroup, which used all of its limit of 0.25 cores in those seconds. */
static void send_throttling(uint64_t since_ns, uint64_t at_ns, uint64_t seconds)
{
	const struct cgroup_figures figures = { { MS(250) * seconds, MS(750) * seconds,
						  10 * seconds,
						  10 * seconds, [FIGURE_LIMIT_MILLICPUS] = 250 },
						0xff };

	builder_send(&builder,
		     (struct event){ EVENT_CGROUP_USAGE, BUILDER_START_NS + at_ns,
				     .cgroup_usage = { bytes_of(ID), BUILDER_START_NS + since_ns,
						       figures } });
}

static const char *report_text(struct model *model)
{
	CLEANUP(report_done) struct report report = { 0 };
	const struct output output = capture_output(100);

	ck_assert_int_eq(report_build(model, &report), 0);
	ck_assert_int_eq(render_incident(&output, FORMAT_TABLE, false, &report), 0);
	return captured_text();
}

#define assert_says(text, part) ck_assert_msg(strstr(text, part), "'%s' is not in:\n%s", part, text)

START_TEST(patterns_as_people_type_them)
{
	static const struct {
		enum place_kind kind;
		const char *pattern;
		uint32_t selected; /* a bit for each cgroup's serial number */
	} cases[] = {
		{ PLACE_CONTAINER, "app", 1 << SHOP | 1 << BLOG },
		{ PLACE_CONTAINER, "blog/app", 1 << BLOG },
		{ PLACE_CONTAINER, "0123", 1 << SHOP },
		{ PLACE_CONTAINER, "containerd://0123", 1 << SHOP },
		{ PLACE_CONTAINER, "shop", 0 },
		{ PLACE_POD, " Shop ", 1 << SHOP | 1 << SHOP_POD },
		{ PLACE_POD, "pod/blog", 1 << BLOG },
		{ PLACE_POD, "staging/b*", 1 << BLOG },
		{ PLACE_POD, "prod/blog", 0 },
		{ PLACE_POD, "pro*", 0 },
		{ PLACE_NAMESPACE, "staging", 1 << BLOG },
		{ PLACE_UNIT, "cron", 1 << SERVICE },
	};

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
		begin(cases[at].kind, &cases[at].pattern);
		for (uint32_t serial = 0; serial <= SERVICE; serial++)
			ck_assert_msg(model_find_cgroup(builder.model, serial)->is_unselected ==
					      !(cases[at].selected >> serial & 1),
				      "'%s' and cgroup %u", cases[at].pattern, serial);
		model_free(builder.model);
	}
}
END_TEST

START_TEST(only_cost_inside_the_selection_counts)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	struct process_info mover = start_in(SERVICE, &init, "mover", MS(10));
	const struct process_info other = start_in(BLOG, &init, "other", MS(10));

	use(&mover, MS(100), MS(70), 0);
	mover.cgroup = SHOP;
	builder_send(&builder, (struct event){ EVENT_PROCESS, BUILDER_START_NS + MS(101), mover });
	const struct process_info child = start_in(SHOP, &mover, "child", MS(200));

	builder_exit(&builder, &child, MS(300), MS(5), 0);
	builder_exit(&builder, &mover, MS(400), MS(90), 0);
	builder_exit(&builder, &other, MS(500), MS(400), 0);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(600));

	ck_assert_uint_eq(model->processes.count, 2);
	ck_assert_ptr_null(model_find(model, mover.id)->parent);
	ck_assert_ptr_eq(model_find(model, child.id)->parent, model_find(model, mover.id));
	ck_assert_uint_eq(metric_total(model, METRIC_CPU).total.value, MS(25));
}
END_TEST

/* The runtime's first stages exit with 0, a hook ends early, and a child fails after the main one.
 */
START_TEST(the_status_is_the_main_processes)
{
	begin(PLACE_CONTAINER, (const char *const[]){ "shop/app" });
	const struct process_info stage = start_in(SHOP, &init, "runc init", MS(10));
	struct process_info app = start_in(SHOP, &stage, NULL, MS(20));

	builder_exit(&builder, &stage, MS(25), MS(4), 0);
	const struct process_info hook = start_in(SHOP, &app, "hook", MS(30));

	builder_exit(&builder, &hook, MS(40), 0, 0);
	use(&app, MS(49), MS(19), 0);
	builder_exec(&builder, &app, MS(50), "true");
	const struct process_info child = start_in(SHOP, &app, "child", MS(60));

	builder_exit(&builder, &app, MS(70), MS(20), 3 << 8);
	send_kill(&child, MS(71),
		  (struct kill_event){ SIGKILL, KILL_BY_KERNEL | KILL_BY_EXITING, app.id });
	builder_exit(&builder, &child, MS(72), 0, SIGKILL);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(100));
	CLEANUP(grouping_done)
	struct grouping programs = { .rules = { GROUP_BY_PROGRAM, METRIC_CPU } };
	const char *text = report_text(model);

	assert_says(text, "prod/shop/app exited once");
	assert_says(text, "true: exit 3 after 60");
	ck_assert_uint_eq(incident_of(model)->kills.count, 0);
	ck_assert_int_eq(grouping_add(&programs, model), 0);
	ck_assert_uint_eq(grouping_find(&programs, bytes_of("true"))->sum.total.value, MS(1));
	ck_assert_uint_eq(grouping_find(&programs, bytes_of("runc"))->sum.total.value, MS(23));
}
END_TEST

START_TEST(a_spike_and_who_took_the_cpu)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	const struct process_info server = start_in(SHOP, &init, "server", 0);
	const struct process_info backup = start_in(SHOP, &server, "backup", 0);
	const struct process_info early = start_in(SERVICE, &init, "early", 0);
	const struct process_info hog = start_in(BLOG, &init, "hog", 0);

	/* The busiest neighbour runs only while the pod does not wait. */
	for (uint64_t second = 1; second <= 10; second++) {
		const uint64_t at_ns = MS(1000) * second;
		const uint64_t crowded = saturating_sub(second, 8);

		use(&server, at_ns, MS(100) * second, MS(600) * crowded);
		use(&backup, at_ns, MS(900) * MIN(saturating_sub(second, 3), 2U), 0);
		use(&early, at_ns, MS(1000) * MIN(second, 8U), 0);
		use(&hog, at_ns, MS(1000) * crowded, 0);
		builder_sweep(&builder, at_ns + 1);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(10001));
	const char *text = report_text(model);

	assert_says(text, "up to 1.00 cores for 2.00s");
	assert_says(text, "90.0%  backup in prod/shop/app");
	assert_says(text, "it waited ~1.20s for CPUs that others had");
	assert_says(text, "100.0%  hog in staging/blog/app");
	ck_assert_ptr_null(strstr(text, "early"));
}
END_TEST

START_TEST(waiting_at_the_limit_blames_nobody)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	const struct process_info server = start_in(SHOP, &init, "server", 0);
	const struct process_info hog = start_in(BLOG, &init, "hog", 0);

	for (uint64_t second = 1; second <= 4; second++) {
		const uint64_t at_ns = MS(1000) * second;

		use(&server, at_ns, MS(250) * second, MS(750) * second);
		use(&hog, at_ns, at_ns, 0);
		builder_sweep(&builder, at_ns + 1);
		send_throttling(at_ns - MS(1000), at_ns, 1);
	}
	/* A long time without throttling must not hide the episode. */
	builder_send(&builder,
		     (struct event){ EVENT_CGROUP_USAGE, BUILDER_START_NS + MS(4001),
				     .cgroup_usage = { bytes_of(ID),
						       BUILDER_START_NS + MS(4000),
						       { { [FIGURE_PERIODS] = 6000 }, 0xff } } });
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(4001));
	const char *text = report_text(model);

	assert_says(text, "100.0% of the periods");
	assert_says(text, "held back for 3.00s by its limit of 0.25 cores");
	ck_assert_ptr_null(strstr(text, "hog"));
	ck_assert_ptr_null(strstr(text, "spike"));
}
END_TEST

/* The pod gets its whole quota, but unevenly. */
static void assert_nothing_is_taken(bool is_limit_read_early)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	const struct process_info server = start_in(SHOP, &init, "server", 0);
	const struct process_info hog = start_in(BLOG, &init, "hog", 0);
	struct event reading = { EVENT_CGROUP_USAGE, BUILDER_START_NS,
				 .cgroup_usage = { bytes_of(ID),
						   BUILDER_START_NS,
						   { { [FIGURE_LIMIT_MILLICPUS] = 250 }, 0xff } } };

	if (is_limit_read_early)
		builder_send(&builder, reading);
	for (uint64_t second = 1; second <= 8; second++) {
		const uint64_t at_ns = MS(1000) * second;
		const uint64_t cpu_ns = MS(250) * second + MS(240) * (second % 2);

		use(&server, at_ns, cpu_ns, at_ns - cpu_ns);
		use(&hog, at_ns, at_ns, 0);
		builder_sweep(&builder, at_ns + 1);
	}
	reading.time_ns += MS(8001);
	reading.cgroup_usage.figures.value[FIGURE_THROTTLED_NS] = MS(3000);
	builder_send(&builder, reading);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(8001));

	ck_assert_uint_eq(incident_of(model)->places.items[0]->runqueue_ns, MS(6000));
	ck_assert_uint_le(incident_of(model)->places.items[0]->taken_ns, MS(1));
}

START_TEST(a_late_limit_or_uneven_use_blames_nobody)
{
	assert_nothing_is_taken(false);
	assert_nothing_is_taken(true);
}
END_TEST

START_TEST(a_window_gets_the_throttling_of_the_cpu_time_in_it)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	builder.model->since_ns = BUILDER_START_NS + MS(6000) + 1;
	const struct process_info server = start_in(SHOP, &init, "server", 0);

	for (uint64_t second = 1; second <= 10; second++) {
		const uint64_t busy = saturating_sub(second, 6);

		use(&server, MS(1000) * second, MS(250) * busy, MS(750) * busy);
		builder_sweep(&builder, MS(1000) * second + 1);
	}
	send_throttling(0, MS(10001), 4);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(10001));

	assert_says(report_text(model), "held back for ~3.00s");
}
END_TEST

/* The pod gets a quarter of a CPU for 10 s. Only the first 2 s are read, if it has a limit. */
static const char *text_of_starved_pod(bool has_limit)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	const struct process_info server = start_in(SHOP, &init, "server", 0);

	for (uint64_t second = 1; second <= 10; second++) {
		use(&server, MS(1000) * second, MS(250) * second, MS(750) * second);
		builder_sweep(&builder, MS(1000) * second + 1);
		if (second == 2 && has_limit)
			send_throttling(0, MS(2001), 2);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(10001));

	return report_text(model);
}

START_TEST(what_was_not_measured_is_said)
{
	const char *text = text_of_starved_pod(true);

	assert_says(text, "held back for >=1.50s");
	ck_assert_ptr_null(strstr(text, "queued"));
	text = text_of_starved_pod(false);
	assert_says(text, "prod/shop/app waited 7.50s for a CPU, which neither");
}
END_TEST

START_TEST(a_cut_list_of_restarts_says_so)
{
	begin(PLACE_POD, (const char *const[]){ "shop" });
	for (uint64_t run = 1; run <= 5; run++) {
		const struct process_info app = start_in(SHOP, &init, "app", MS(100) * run);

		builder_exit(&builder, &app, MS(100) * run + MS(50), 0, 0);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(600));

	assert_says(report_text(model), "2 more came before; --full lists them");
}
END_TEST

START_TEST(an_oom_kill_and_a_signal)
{
	begin(PLACE_NAMESPACE, (const char *const[]){ "prod" });
	const struct process_info big = start_in(SHOP, &init, "big", 0);
	const struct process_info asker = start_in(SHOP, &big, "asker", 0);
	const struct process_info polite = start_in(SHOP, &big, "polite", 0);
	const struct process_info outsider = start_in(BLOG, &init, "outsider", 0);

	builder_sample(&builder, &asker, MS(500), 0, MIB(2));
	builder_sample(&builder, &outsider, MS(500), 0, MIB(900));
	send_kill(&polite, MS(600), (struct kill_event){ SIGTERM, 0, outsider.id });
	builder_exit(&builder, &polite, MS(700), 0, 0);
	send_kill(&big, MS(800),
		  (struct kill_event){ SIGKILL, KILL_BY_KERNEL | KILL_HAS_MEMORY, asker.id,
				       .rss_bytes = MIB(20), SHOP_POD, MIB(64), MIB(40) });
	builder_send(&builder, (struct event){ EVENT_EXIT, BUILDER_START_NS + MS(801), big,
					       .exit = { BUILDER_START_NS + MS(801), MIB(20),
							 SIGKILL, EXIT_OOM } });
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(1000));
	const char *text = report_text(model);

	assert_says(text, "killed big (2) in prod/shop/app\n");
	assert_says(text, "64.0MiB, that of prod/shop\n");
	assert_says(text, "asker (3) asked for more memory");
	assert_says(text, "tmpfs and shared memory 40.0MiB; big (2) 20.0MiB; asker (3) 2.00MiB\n");
	assert_says(text, "polite (4) in prod/shop/app got SIGTERM from outsider (5) in");
}
END_TEST

TEST_SUITE(incident, patterns_as_people_type_them, only_cost_inside_the_selection_counts,
	   the_status_is_the_main_processes, a_spike_and_who_took_the_cpu,
	   waiting_at_the_limit_blames_nobody, a_late_limit_or_uneven_use_blames_nobody,
	   a_window_gets_the_throttling_of_the_cpu_time_in_it, what_was_not_measured_is_said,
	   a_cut_list_of_restarts_says_so, an_oom_kill_and_a_signal);
