/* The measurements of `top`'s frames. */
#include <signal.h>

#include "top_rig.h"

/* `count` children of 10 ms each, all born and dead within the second that begins then. */
static void brief_children(const struct process_info *parent, uint64_t from_ns, uint32_t count,
			   const char *command)
{
	static uint32_t pid = 1000;

	for (uint32_t at = 1; at <= count; at++) {
		const struct process_info child =
			rig_spawn(pid++, parent, from_ns + 10 * at, command);

		builder_exit(&rig.builder, &child, from_ns + MS(20), MS(10), 0);
	}
}

START_TEST(worked_example)
{
	static const struct {
		uint32_t pid, parent, cpu_ms, rss_mib;
		const char *command;
	} cast[] = { { 1, 0, 1, 1, "init" },	       { 100, 0, 20, 64, "cargo" },
		     { 200, 0, 5, 1, "zsh" },	       { 101, 1, 1200, 2048, "rustc a" },
		     { 102, 1, 980, 1024, "rustc b" }, { 103, 3, 300, 256, "cc" } };
	struct event_builder *builder = rig_begin(NULL, 0);
	struct process_info all[ARRAY_SIZE(cast)];

	for (size_t at = 0; at < ARRAY_SIZE(cast); at++) {
		all[at] = rig_spawn(cast[at].pid, at ? &all[cast[at].parent] : NULL, 10 * at,
				    cast[at].command);
		builder_sample(builder, &all[at], MS(1000), MS(cast[at].cpu_ms),
			       MIB(cast[at].rss_mib));
	}
	builder_sweep(builder, MS(1000));
	assert_cell("cargo", "CPU%", "2.0");
	assert_cell("cargo", "TREE%", "250.0");
	assert_cell("cargo", "RSS", "3.3G");
	assert_cell("init", "TREE%", "250.6");
	assert_shows("shared pages");
	assert_shows("rustc 87.0%, cc 12.0%, cargo 0.8%, zsh 0.2%, init 0.0% = 100.0% of observed");
	type("3");
	assert_cell("rustc", "CPU%", "218.0");
	assert_cell("rustc", "ALIVE", "2");
	builder_sweep(builder, MS(2000));
	type("1");
	assert_cell("cargo", "TREE%", "0.0");
	assert_cell("cargo", "RSS", "3.3G");
	assert_cell("cargo", "TIME", "2.50s");
	rig_end();
}
END_TEST

START_TEST(brief_children_fold_under_their_parent)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info make = rig_spawn(10, NULL, 0, "make");
	const struct process_info slow = rig_spawn(11, &make, 5, "cc1 slow.c");

	builder_sample(builder, &slow, MS(1000), MS(500), MIB(1));
	builder_sweep(builder, MS(1000));
	brief_children(&make, MS(1000), 36, "cc1 x.c");
	builder_exit(builder, &slow, MS(1500), MS(600), 1 << 8);
	const struct process_info shell = rig_spawn(12, &make, MS(1100), "sh");

	brief_children(&shell, MS(1100), 4, "as");
	builder_exit(builder, &shell, MS(1200), 0, 0);
	builder_sweep(builder, MS(2000));
	assert_cell("├─cc1 ×37 [1 failed]", "CPU%", "46.0");
	assert_cell("└─sh ×1", "TREE%", "4.0");
	assert_cell("  └─as ×4", "CPU%", "4.0");
	assert_cell("make", "CPU%", "0.0");
	assert_cell("make", "TREE%", "50.0");
	assert_cell("make", "NEW/s", "41.0");
	assert_shows("▄▄ make");
	builder_sweep(builder, MS(3000));
	assert_hides("cc1");
	assert_shows("▄▄  make");
	assert_cell("make", "TIME", "1.00s");
	rig_end();
}
END_TEST

START_TEST(wait_and_io_are_rates)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info dd = rig_spawn(10, NULL, 0, "dd");
	struct event usage = make_usage_event(&dd, MS(2000), MS(100));

	usage.usage.counters.value[COUNTER_RUNQUEUE_NS] = MS(500);
	usage.usage.counters.value[COUNTER_READ_BYTES] = MIB(4);
	usage.usage.counters.value[COUNTER_WRITE_BYTES] = MIB(60);
	builder_send(builder, usage);
	builder_sweep(builder, MS(2000));
	assert_cell("dd", "WAIT%", "25.0");
	assert_cell("dd", "READ/s", "2.0M");
	assert_cell("dd", "WRITE/s", "30.0M");
	assert_cell("dd", "RSS", "warming");
	rig.canvas.columns = 80;
	assert_cell("dd", "IO/s", "32.0M");
	builder->model->capture.supported_counters = 1 << COUNTER_CPU_NS;
	assert_cell("dd", "IO/s", "n/a");
	rig_end();
}
END_TEST

START_TEST(first_sweep_has_levels_but_no_rates)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info daemon = rig_spawn(10, NULL, 0, "daemon");

	builder_sample(builder, &daemon, MS(5), MS(4), MIB(8));
	builder_sweep(builder, MS(5));
	assert_cell("daemon", "TREE%", "warming");
	assert_cell("daemon", "RSS", "8.0M");
	rig_end();
}
END_TEST

START_TEST(daemon_stays_under_its_dead_creator)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info shell = rig_spawn(10, NULL, 0, "bash");
	const struct process_info middle = rig_spawn(11, &shell, 10, "setsid");
	const struct process_info daemon = rig_spawn(12, &middle, 20, "daemon");

	builder_exit(builder, &middle, 30, 0, 0);
	rig.player.history_ns = 0;
	for (uint64_t second = 1; second <= 50; second++) {
		builder_sample(builder, &daemon, MS(1000 * second), MS(300 * second), MIB(1));
		builder_sweep(builder, MS(1000 * second));
	}
	assert_cell("└─setsid [exit 0]", "TREE%", "30.0");
	assert_cell("bash", "TREE%", "30.0");
	rig_end();
}
END_TEST

START_TEST(loss_is_a_row_and_bounds_the_subtrees)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info make = rig_spawn(10, NULL, 0, "make");
	const uint64_t at_ns = BUILDER_START_NS + MS(500);

	builder_send(builder,
		     (struct event){ EVENT_DROPS, at_ns, .drops.count[DROP_RING_FULL] = 90 });
	builder_send(builder, (struct event){ EVENT_LOST_TOTALS, at_ns,
					      .lost.totals = { 30, .counters = { { MS(300) } } } });
	builder_sample(builder, &make, MS(1000), MS(100), MIB(1));
	builder_sweep(builder, MS(1000));
	assert_cell("(lost) ×30", "TREE%", "30.0");
	assert_cell("make", "CPU%", "10.0");
	assert_cell("make", "TREE%", ">=10.0");
	assert_shows("]  40.0% of 400%");
	builder_sweep(builder, MS(2000));
	assert_cell("make", "TREE%", "0.0");
	assert_cell("make", "TIME", ">=100ms");
	builder_send(builder, (struct event){ EVENT_DROPS, at_ns + MS(2000),
					      .drops.count[DROP_MAP_FULL] = 2 });
	builder_sweep(builder, MS(3000));
	assert_shows(">=0.0% of 400%");
	type("?");
	assert_shows("raise --buffer-size");
	rig.canvas = (struct canvas){ 40, 3, .text = rig.canvas.text, .runs = rig.canvas.runs };
	assert_shows("LOSS 30 processes 2 faults");
	rig_end();
}
END_TEST

START_TEST(groups_by_container_and_user)
{
	static const char id[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
	struct event_builder *builder = rig_begin(NULL, 0);
	struct process_info inside = make_process_info(20, NULL, 0);
	char path[128];

	snprintf(path, sizeof(path), "/system.slice/docker-%s.scope", id);
	builder_send(builder, (struct event){ EVENT_CGROUP, BUILDER_START_NS,
					      .cgroup = { 7, .path = bytes_of(path) } });
	inside.cgroup = 7;
	inside.uid = 33;
	builder_exec(builder, &inside, 1, "nginx");
	rig_spawn(10, NULL, 0, "init");
	brief_children(&inside, 0, 25, "php");
	builder_sweep(builder, MS(1000));
	type("4");
	assert_cell("0123456789ab", "CPU%", "25.0");
	assert_cell("(no container)", "CPU%", "0.0");
	builder_send(builder, (struct event){ EVENT_CONTAINER, BUILDER_START_NS + MS(1500),
					      .container = { bytes_of(id), bytes_of("web") } });
	builder_send(builder, (struct event){ EVENT_USER, BUILDER_START_NS + MS(1500),
					      .user = { 33, bytes_of("www") } });
	builder_sweep(builder, MS(2000));
	type("/web");
	press(PRESS_ENTER);
	press(PRESS_ENTER);
	assert_shows("nginx");
	assert_hides("init");
	press(PRESS_ESCAPE);
	type("5[");
	assert_cell("www", "CPU%", "25.0");
	rig_end();
}
END_TEST

START_TEST(failures_survive_a_storm_of_exits)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info make = rig_spawn(10, NULL, 0, "make");

	brief_children(&make, 0, 500, "true");
	const struct process_info crash = rig_spawn(11, &make, MS(100), "crash");
	const struct process_info hog = rig_spawn(12, &make, MS(100), "hog");

	builder_exit(builder, &crash, MS(200), MS(7), SIGSEGV);
	builder_send(builder, (struct event){ EVENT_EXIT, BUILDER_START_NS + MS(300), hog,
					      .exit = { BUILDER_START_NS + MS(300), MIB(900),
							SIGKILL, EXIT_OOM } });
	builder_exit(builder, &hog, MS(300), 0, SIGKILL);
	builder_sweep(builder, MS(1000));
	assert_shows("502 ended, 1 failed, 1 OOM-killed");
	type("6");
	assert_shows("true");
	type("x");
	assert_hides(" true\n");
	assert_cell("OOM-killed ", "PEAK", "900M");
	assert_cell("SIGSEGV", "CPU", "7.00ms");
	assert_cell("SIGSEGV", "WALL", "100ms");
	rig_end();
}
END_TEST

START_TEST(history_is_bounded_and_accounts_are_not)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info make = rig_spawn(10, NULL, 0, "make");
	const struct frame_history *history = rig.screen.history;
	char name[32];

	rig.player.history_bytes = 64 << 10;
	builder_sweep(builder, MS(1000));
	type("Fz");
	for (uint64_t second = 1; second <= 1000; second++) {
		snprintf(name, sizeof(name), "unique-%u", (unsigned int)second);
		brief_children(&make, MS(1000 * second), 5, name);
		builder_sweep(builder, MS(1000 * second + 1000));
	}
	ck_assert_uint_le(history->size_bytes, 64 << 10);
	ck_assert_uint_lt(history->nodes.count, 100);
	ck_assert_uint_lt(builder->model->processes.count, 30);
	ck_assert_uint_lt(builder->model->texts.texts.count, 300);
	assert_shows("PAUSED");
	assert_cell("make", "TREE%", "5.0");
	builder_exit(builder, &make, MS(1001500), MS(1000), 0);
	builder_sweep(builder, MS(1002000));
	type("G");
	assert_shows("CPU       51.0s");
	assert_shows("5,001 ended");
	rig_end();
}
END_TEST

START_TEST(window_and_interval_choose_the_frames)
{
	struct event_builder *builder = rig_begin(
		&(struct frame_builder_options){
			MS(2000), { INSTANT_OFFSET, MS(2000) }, { INSTANT_OFFSET, MS(5500) } },
		0);
	const struct process_info busy = rig_spawn(10, NULL, 0, "busy");
	const struct event last = { EVENT_SWEEP, BUILDER_START_NS + MS(6000) };

	for (uint64_t second = 1; second <= 5; second++) {
		builder_sample(builder, &busy, MS(1000 * second), MS(10 * second * second), MIB(1));
		builder_sweep(builder, MS(1000 * second));
	}
	ck_assert_int_eq(builder->sink.handle(builder->sink.context, &last), -ECANCELED);
	ck_assert_uint_eq(rig.screen.history->frames.count, 2);
	type("g");
	assert_cell("busy", "CPU%", "6.0");
	rig_end();
}
END_TEST

START_TEST(cut_recording_ends_in_bounds)
{
	rig_begin(NULL, 0);
	const struct process_info make = rig_spawn(10, NULL, 0, "make");

	brief_children(&make, MS(80), 1, "cc");
	ck_assert_int_eq(frame_builder_finish(&rig.frames), 0);
	assert_shows("cut short");
	assert_cell("make", "TREE%", ">=10.0");
	rig_end();
}
END_TEST

START_TEST(chain_of_any_depth)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	struct process_info last = rig_spawn(1, NULL, 0, "first");

	for (uint32_t pid = 2; pid <= 30000; pid++)
		last = builder_fork(builder, pid, &last, pid);
	builder_exec(builder, &last, MS(1), "deepest");
	builder_sample(builder, &last, MS(1000), MS(990), MIB(1));
	builder_sweep(builder, MS(1000));
	assert_cell("first", "TREE%", "99.0");
	press(PRESS_END);
	assert_selected("29999:");
	assert_selected("deepest");
	rig_end();
}
END_TEST

TEST_SUITE(top, worked_example, brief_children_fold_under_their_parent, wait_and_io_are_rates,
	   first_sweep_has_levels_but_no_rates, daemon_stays_under_its_dead_creator,
	   loss_is_a_row_and_bounds_the_subtrees, groups_by_container_and_user,
	   failures_survive_a_storm_of_exits, history_is_bounded_and_accounts_are_not,
	   window_and_interval_choose_the_frames, cut_recording_ends_in_bounds, chain_of_any_depth);
