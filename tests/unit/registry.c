/* What `serve` charges to which series, from stories. */
#include <signal.h>

#include "event_builder.h"
#include "serve/address.h"
#include "serve/exposition.h"
#include "support/text.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define NO_POD ",pod=\"\",namespace=\"\""
#define NO_NAMES ",container=\"\"" NO_POD
#define IN_WEB ",unit=\"web.service\"" NO_NAMES
#define IN_DB ",unit=\"db.service\"" NO_NAMES
#define CPU(program, workload)                                                                     \
	"ptally_cpu_seconds_total{program=\"" program "\"" workload ",mode=\"user\"} "
#define MINUTES(count) MS((count)*60000)

enum {
	WEB = 1,
	DB,
	CONTAINER
};

static struct registry *registry;
static struct event_builder builder;
static struct buffer text;
static struct process_info init;
static uint32_t next_pid;

static void name_cgroup(uint64_t serial, const char *path)
{
	builder_send(&builder, (struct event){ EVENT_CGROUP, BUILDER_START_NS,
					       .cgroup = { serial, .path = bytes_of(path) } });
}

static void begin(uint64_t max_groups)
{
	registry = registry_new(&(struct registry_options){ max_groups, MINUTES(5) });
	builder = (struct event_builder){ registry->model, model_sink(registry->model) };
	builder_send(&builder, (struct event){ EVENT_START, BUILDER_START_NS,
					       .start = { .supported_counters = UINT32_MAX,
							  .max_tasks = 80 } });
	name_cgroup(WEB, "/system.slice/web.service");
	name_cgroup(DB, "/system.slice/db.service");
	name_cgroup(CONTAINER, "/docker/" ID);
	init = builder_fork(&builder, 1, NULL, 0);
	builder_exec(&builder, &init, 0, "init");
	next_pid = 2;
}

static void end(void)
{
	registry_free(registry);
	buffer_done(&text);
}

static struct process_info fork_in(uint64_t cgroup, uint64_t at_ns)
{
	struct process_info child = make_process_info(next_pid++, &init, at_ns);

	child.cgroup = cgroup;
	builder_send(&builder, (struct event){ EVENT_PROCESS, child.id.start_ns, child });
	return child;
}

static void move_to(struct process_info *process, uint64_t cgroup, uint64_t at_ns)
{
	process->cgroup = cgroup;
	builder_send(&builder, (struct event){ EVENT_PROCESS, BUILDER_START_NS + at_ns, *process });
}

static void run(const char *program, uint64_t cgroup, uint64_t at_ns, uint64_t cpu_ns)
{
	struct process_info child = fork_in(cgroup, at_ns);

	builder_exec(&builder, &child, at_ns, program);
	builder_exit(&builder, &child, at_ns + cpu_ns, cpu_ns, 0);
}

static const char *scrape_at(uint64_t at_ns)
{
	text.length = 0;
	ck_assert_int_eq(registry_publish(registry, BUILDER_START_NS + at_ns), 0);
	exposition_write(&text, registry, &(struct own_measurements){ 0 });
	return buffer_string(&text);
}

static void name_container(const char *name)
{
	builder_send(&builder,
		     (struct event){ EVENT_CONTAINER, BUILDER_START_NS,
				     .container = { bytes_of(ID), bytes_of(name), bytes_of("pod"),
						    bytes_of("space") } });
}

START_TEST(cost_stays_where_it_was_spent)
{
	begin(100);
	struct process_info child = fork_in(WEB, 0);

	builder_sample(&builder, &child, MS(2), MS(1), 0);
	move_to(&child, DB, MS(2));
	builder_sample(&builder, &child, MS(5), MS(3), 0);
	builder_exec(&builder, &child, MS(6), "first");
	builder_sample(&builder, &child, MS(100), MS(13), 0);
	builder_exec(&builder, &child, MS(101), "second");
	builder_sample(&builder, &child, MS(200), MS(43), 0);
	move_to(&child, WEB, MS(200));
	builder_exit(&builder, &child, MS(2000), MS(1543), SIGKILL);
	const char *page = scrape_at(MS(2000));

	assert_contains(page, CPU("first", IN_WEB) "0.001\n");
	assert_contains(page, CPU("first", IN_DB) "0.012\n");
	assert_contains(page, CPU("second", IN_DB) "0.03\n");
	assert_contains(page, CPU("second", IN_WEB) "1.5\n");
	assert_contains(page, "started_total{program=\"first\"" IN_DB "} 1\n");
	assert_contains(page, "{program=\"second\"" IN_WEB ",outcome=\"signal\"} 1\n");
	assert_lacks(page, "program=\"init\",unit");
	assert_lacks(page, "reason=\"(null)\"");
	end();
}
END_TEST

START_TEST(only_a_brief_pre_exec_goes_to_the_next_program)
{
	begin(100);
	struct process_info busy = fork_in(WEB, 0);
	const struct process_info idle = fork_in(DB, 0);

	builder_sample(&builder, &busy, MS(300), MS(300), 0);
	builder_exec(&builder, &busy, MS(301), "later");
	builder_sample(&builder, &idle, MS(302), MS(1), MIB(3));
	const char *page = scrape_at(MS(400));

	assert_contains(page, CPU("init", IN_WEB) "0.3\n");
	assert_contains(page, CPU("later", IN_WEB) "0\n");
	assert_contains(page, CPU("init", IN_DB) "0\n");
	assert_contains(page, "ptally_processes{program=\"init\"" IN_DB "} 1\n");
	assert_contains(page, "ptally_resident_bytes{program=\"init\"" IN_DB "} 3145728\n");
	page = scrape_at(MS(2000));
	assert_contains(page, CPU("init", IN_DB) "0.001\n");
	assert_contains(page, "started_total{program=\"init\"" IN_DB "} 1\n");
	end();
}
END_TEST

#define WITH_ID ",container_id=\"" ID "\""
#define UNNAMED WITH_ID NO_NAMES
#define NAMED(name) WITH_ID ",container=\"" name "\",pod=\"pod\",namespace=\"space\""

START_TEST(late_names_neither_move_nor_repeat_cost)
{
	begin(100);
	run("job", CONTAINER, 0, MS(10));
	name_container("one");
	const char *page = scrape_at(MS(100));

	assert_contains(page, CPU("job", NAMED("one")) "0.01\n");
	assert_lacks(page, CPU("job", UNNAMED));

	name_container("two");
	run("job", CONTAINER, MS(100), MS(20));
	name_container("one");
	run("job", CONTAINER, MS(200), MS(40));
	page = scrape_at(MS(300));
	assert_contains(page, CPU("job", NAMED("one")) "0.05\n");
	assert_contains(page, CPU("job", NAMED("two")) "0.02\n");
	ck_assert_uint_eq(registry->table.groups.count, 3);
	end();

	begin(100);
	run("job", CONTAINER, 0, MS(10));
	scrape_at(MS(100));
	name_container("one");
	run("job", CONTAINER, MS(100), MS(20));
	page = scrape_at(MS(200));
	assert_contains(page, CPU("job", UNNAMED) "0.01\n");
	assert_contains(page, CPU("job", NAMED("one")) "0.02\n");
	end();
}
END_TEST

START_TEST(a_new_container_waits_a_moment_for_its_name)
{
	begin(100);
	builder_send(&builder,
		     (struct event){ EVENT_CONTAINER, BUILDER_START_NS,
				     .container = { bytes_of("another"), bytes_of("name") } });
	run("job", CONTAINER, 0, MS(10));
	const char *page = scrape_at(MS(900));

	assert_lacks(page, ID);
	page = scrape_at(MS(1100));
	assert_contains(page, CPU("job", UNNAMED) "0.01\n");
	end();
}
END_TEST

START_TEST(programs_merge_before_workloads_do)
{
	begin(3);
	run("a", WEB, 0, MS(1));
	run("b", WEB, 0, MS(2));
	run("c", WEB, 0, MS(4));
	run("a", WEB, 0, MS(8));
	ck_assert_uint_eq(registry->table.groups.count, 3);
	run("a", DB, 0, MS(16));
	run("a", CONTAINER, 0, MS(32));
	const char *page = scrape_at(MS(100));

	assert_contains(page, CPU("a", IN_WEB) "0.009\n");
	assert_contains(page, CPU("(other)", IN_WEB) "0.006\n");
	assert_contains(page, CPU("(other)", IN_DB) "0.016\n");
	assert_contains(page, CPU("(other)", ",unit=\"(other)\",container_id=\"(other)\","
					     "container=\"(other)\"" NO_POD) "0.032\n");
	scrape_at(MINUTES(6));
	run("c", CONTAINER, MINUTES(6), MS(64));
	page = scrape_at(MINUTES(7));
	assert_contains(page, CPU("c", UNNAMED) "0.064\n");
	end();
}
END_TEST

START_TEST(finished_groups_linger_and_go)
{
	begin(100);
	run("once", WEB, 0, MS(10));
	run("again", WEB, 0, MS(10));
	const char *page = scrape_at(MINUTES(5));

	assert_contains(page, CPU("once", IN_WEB) "0.01\n");
	/* No scrape has missed it yet, so it must not start over. */
	ck_assert_int_eq(registry_tidy(registry, BUILDER_START_NS + MINUTES(6)), 0);
	name_cgroup(WEB, "/system.slice/web.service");
	run("again", WEB, MINUTES(6), MS(1));
	page = scrape_at(MINUTES(7));
	assert_contains(page, CPU("again", IN_WEB) "0.011\n");
	assert_lacks(page, "\"once\"");

	ck_assert_int_eq(registry_tidy(registry, BUILDER_START_NS + MINUTES(60)), 0);
	ck_assert_uint_eq(registry->table.groups.count, 1);
	ck_assert_uint_eq(registry->table.workloads.count, 1);
	ck_assert_uint_eq(registry->model->processes.count, 1);
	ck_assert_uint_eq(registry->model->cgroups.by_serial.count, 1);
	page = scrape_at(MINUTES(61));
	assert_contains(page, "started_total{program=\"init\"" NO_NAMES "} 1\n");
	end();
}
END_TEST

START_TEST(names_that_escape_alike_share_a_series)
{
	begin(100);
	run("a\xff", WEB, 0, MS(1));
	run("a\\xff", WEB, 0, MS(2));
	run("\"é\n\t", WEB, 0, MS(4));
	const char *page = scrape_at(MS(100));

	assert_contains(page, CPU("a\\\\xff", IN_WEB) "0.003\n");
	assert_contains(page, CPU("\\\"é\\\\x0a\\\\x09", IN_WEB) "0.004\n");
	ck_assert_uint_eq(registry->table.groups.count, 3);
	end();
}
END_TEST

START_TEST(lost_counts_once)
{
	const struct event lost = { EVENT_LOST_TOTALS, BUILDER_START_NS + MS(1),
				    .lost = { WEB,
					      { 10, .failures = 2, .signalled = 1, .oom_kills = 1,
						.counters = { { [COUNTER_CPU_NS] = MS(70) } } } } };

	begin(2);
	builder_send(&builder, lost);
	builder_send(&builder, lost);
	const char *page = scrape_at(MS(100));

	assert_contains(page, CPU("(lost)", IN_WEB) "0.07\n");
	assert_contains(page, "{program=\"(lost)\"" IN_WEB ",outcome=\"success\"} 7\n");
	assert_contains(page, "oom_kills_total{program=\"(lost)\"" IN_WEB "} 1\n");
	scrape_at(MINUTES(6));
	builder_send(&builder, lost);
	page = scrape_at(MINUTES(6));
	assert_lacks(page, "(lost)");
	end();
}
END_TEST

START_TEST(health_returns_once_the_table_has_room)
{
	begin(100);
	builder_send(&builder, (struct event){ EVENT_DROPS, BUILDER_START_NS,
					       .drops = { .count[DROP_MAP_FULL] = 1 } });
	builder_sweep(&builder, MS(1000));
	ck_assert(registry_is_missing_tasks(registry));
	builder_send(&builder, (struct event){ EVENT_SWEEP, BUILDER_START_NS + MINUTES(1),
					       .sweep = { .threads = 79 } });
	ck_assert(registry_is_missing_tasks(registry));
	builder_sweep(&builder, MINUTES(2));
	ck_assert(!registry_is_missing_tasks(registry));
	end();
}
END_TEST

START_TEST(parses_listen_addresses)
{
	const char *const wrong[] = { "",	    "9747",   "host",  "host:",	  "host:-1",
				      "host:65536", "::1:80", "[]:80", "[::1:80", "[::1]" };
	struct listen_address address;

	ck_assert_int_eq(parse_listen_address("[::1]:65535", &address), 0);
	ck_assert_str_eq(address.host, "::1");
	ck_assert_uint_eq(address.port, 65535);
	ck_assert_int_eq(parse_listen_address(":80", &address), 0);
	ck_assert_str_eq(address.host, "");
	for (size_t at = 0; at < COUNT_OF(wrong); at++)
		ck_assert_msg(parse_listen_address(wrong[at], &address) < 0, "took '%s'",
			      wrong[at]);
}
END_TEST

TEST_SUITE(registry, a_new_container_waits_a_moment_for_its_name, cost_stays_where_it_was_spent,
	   only_a_brief_pre_exec_goes_to_the_next_program, late_names_neither_move_nor_repeat_cost,
	   programs_merge_before_workloads_do, finished_groups_linger_and_go,
	   names_that_escape_alike_share_a_series, lost_counts_once,
	   health_returns_once_the_table_has_room, parses_listen_addresses);
