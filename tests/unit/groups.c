/* Grouping by each key, and the table that `summary` prints. */
#include "event_builder.h"
#include "view/summary/summary.h"

static struct event_builder begin(struct grouping *grouping)
{
	const struct model_options options = grouping_model_options(grouping);

	return builder_begin(&options, 0);
}

static void add(struct grouping *grouping, struct event_builder *builder, uint64_t end_ms)
{
	CLEANUP(model_freep) struct model *model = builder_end(builder, MS(end_ms));

	ck_assert_int_eq(grouping_add(grouping, model), 0);
}

static const char *summary_text(struct grouping *grouping, enum format format)
{
	const struct output output = capture_output(SIZE_MAX);
	const struct summary_view view = { grouping, &(struct sources){ 1 }, UINT64_MAX };

	ck_assert_int_eq(render_summary(&output, format, &view), 0);
	return captured_text();
}

/* "KEY=SUM/COUNT ...", largest first, with ">" or "~" before a sum that is inexact. */
static const char *sums(struct grouping *grouping)
{
	const struct output output = capture_output(SIZE_MAX);

	ck_assert_int_eq(grouping_finish(grouping), 0);
	VECTOR_FOR_EACH(group, &grouping->groups) {
		const struct sum *sum = &(*group)->sum;

		fprintf(output.file, "%s=%s%s%lu/%lu ", (*group)->key->data,
			sum->total.is_lower_bound ? ">" : "", sum->total.is_estimate ? "~" : "",
			sum->total.value, sum->members);
	}
	return captured_text();
}

static void tell_mark(struct event_builder *builder, const struct process_info *process,
		      uint64_t at_ms, const char *name, const char *value, const char *states)
{
	builder_send(builder, (struct event){ EVENT_MARK, BUILDER_START_NS + MS(at_ms), *process,
					      .mark = { bytes_of(name), bytes_of(value),
							bytes_of(states) } });
}

START_TEST(the_ledger_sorts_by_any_column)
{
	CLEANUP(grouping_done) struct grouping grouping = { 0 };
	struct event_builder builder = begin(&grouping);

	for (uint32_t pid = 201; pid > 0; pid--) {
		struct process_info process = builder_fork(&builder, pid, NULL, 0);

		builder_exec(&builder, &process, 0, pid > 200 ? "ld" : "cc");
		builder_exit(&builder, &process, MS(1), pid, 0);
	}
	add(&grouping, &builder, 1);
	ck_assert_str_eq(sums(&grouping), "cc=20100/200 ld=201/1 ");
	summary_sort(&grouping, SUMMARY_MEDIAN);
	ck_assert_str_eq(summary_text(&grouping, FORMAT_CSV),
			 "key,count,min,median,p90,p99,max,sum,mean,inexact\n"
			 "ld,1,201,201,201,201,201,201,201,\n"
			 "cc,200,1,101,181,199,200,20100,101,\n");
	summary_sort(&grouping, SUMMARY_KEY);
	ck_assert_str_eq(grouping.groups.items[0]->key->data, "cc");
}
END_TEST

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* A process uses 10 on the host, 20 in a container and 5 back on the host; 3 lost ones use 7. */
static void tell_move(struct grouping *grouping)
{
	struct event_builder builder = begin(grouping);
	struct process_info process = builder_fork(&builder, 1, NULL, 0);

	builder_send(&builder, (struct event){ EVENT_CGROUP, BUILDER_START_NS,
					       .cgroup = { 5, 0, bytes_of("/docker/" ID) } });
	builder_send(&builder, (struct event){ EVENT_CONTAINER, BUILDER_START_NS,
					       .container = { bytes_of(ID), bytes_of("web") } });
	builder_send(&builder, (struct event){ EVENT_USER, BUILDER_START_NS,
					       .user = { 0, bytes_of("root") } });
	process.cgroup = 5;
	builder_send(&builder, make_usage_event(&process, MS(10), 10));
	process.cgroup = 0;
	builder_send(&builder, make_usage_event(&process, MS(20), 30));
	builder_exit(&builder, &process, MS(30), 35, 0);
	builder_send(&builder, (struct event){ EVENT_LOST_TOTALS, BUILDER_START_NS + MS(30),
					       .lost = { 5, { 3, .counters = { { 7 } } } } });
	add(grouping, &builder, 30);
}

static json_int_t lost_cpu_ns(struct grouping *grouping)
{
	summary_text(grouping, FORMAT_JSON);
	return json_integer_value(
		json_object_get(json_object_get(captured_json(), "loss"), "cpu_ns"));
}

START_TEST(places_charge_segments_and_take_in_lost)
{
	CLEANUP(grouping_done) struct grouping cgroups = { .rules.by = GROUP_BY_CGROUP };
	CLEANUP(grouping_done) struct grouping containers = { .rules.by = GROUP_BY_CONTAINER };
	CLEANUP(grouping_done) struct grouping users = { .rules.by = GROUP_BY_USER };

	tell_move(&cgroups);
	ck_assert_str_eq(sums(&cgroups), "/docker/" ID "=27/4 /=15/1 ");
	ck_assert_uint_eq(cgroups.groups.items[0]->distribution.min, 20);
	ck_assert_int_eq(lost_cpu_ns(&cgroups), 0);
	tell_move(&containers);
	tell_move(&containers);
	ck_assert_str_eq(sums(&containers), "web=54/8 (none)=30/2 ");
	tell_move(&users);
	ck_assert_str_eq(sums(&users), "root=>35/1 ");
	ck_assert_int_eq(lost_cpu_ns(&users), 7);
	ck_assert_uint_eq(users.total.total.value, 42);
}
END_TEST

static void tell_phases(struct grouping *grouping)
{
	struct event_builder builder = begin(grouping);
	const struct process_info script = builder_fork(&builder, 1, NULL, 0);

	builder_sample(&builder, &script, MS(10), 1, 0);
	tell_mark(&builder, &script, 10, "phase", "build", "build=0,test=1");
	builder_sample(&builder, &script, MS(20), 11, 0);
	tell_mark(&builder, &script, 25, "other", "idle", "");
	tell_mark(&builder, &script, 30, "phase", "1", "");
	tell_mark(&builder, &script, 35, "phase", "undeclared", "");
	const struct process_info child = builder_fork(&builder, 2, &script, MS(40));

	builder_exit(&builder, &child, MS(50), 1000, 0);
	tell_mark(&builder, &script, 110, "phase", "build", "");
	builder_exit(&builder, &script, MS(120), 111, 0);
	add(grouping, &builder, 120);
}

START_TEST(phases_interpolate_only_at_their_edges)
{
	CLEANUP(grouping_done) struct grouping cpu = { .rules = { GROUP_BY_PHASE } };
	CLEANUP(grouping_done) struct grouping wall = { .rules = { GROUP_BY_PHASE, METRIC_WALL } };

	tell_phases(&cpu);
	ck_assert_str_eq(sums(&cpu), "test=~1080/2 build=~30/1 (none)=1/1 ");
	ck_assert_uint_eq(cpu.rejected_marks, 1);
	summary_sort(&cpu, SUMMARY_START);
	ck_assert_str_eq(cpu.groups.items[1]->key->data, "build");
	tell_phases(&wall);
	ck_assert_str_eq(sums(&wall), "test=90000000/2 build=30000000/1 (none)=10000000/1 ");
}
END_TEST

/* Cutting each of them at each mark would take 400 million steps. */
START_TEST(many_processes_over_many_phases_still_add_up)
{
	CLEANUP(grouping_done) struct grouping grouping = { .rules = { GROUP_BY_PHASE } };
	struct event_builder builder = begin(&grouping);
	const struct process_info script = builder_fork(&builder, 1, NULL, 0);

	for (uint32_t at = 0; at < 20000; at++) {
		const struct process_info child = builder_fork(&builder, at + 2, &script, 0);

		tell_mark(&builder, &script, at, "phase", at % 2 ? "odd" : "even", "");
		builder_exit(&builder, &child, MS(20000), 999983, 0);
	}
	add(&grouping, &builder, 20000);
	ck_assert_int_eq(grouping_finish(&grouping), 0);
	ck_assert_uint_eq(grouping.groups.count, 2);
	ck_assert_uint_eq(grouping.groups.items[0]->sum.total.value +
				  grouping.groups.items[1]->sum.total.value,
			  UINT64_C(20000) * 999983);
}
END_TEST

static struct process_info run_in(struct event_builder *builder, uint32_t pid,
				  const struct process_info *parent, const char *cwd,
				  struct bytes args)
{
	struct process_info process = builder_fork(builder, pid, parent, MS(pid));

	process.execs = 1;
	builder_send(builder, (struct event){ EVENT_IMAGE, process.id.start_ns, process,
					      .image = { .name = bytes_of(args.data),
							 .cwd = bytes_of(cwd),
							 .args = args } });
	builder_exit(builder, &process, MS(100), pid, 0);
	return process;
}

#define WORDS(text) ((struct bytes){ text, sizeof(text) })

/* As `make -C TOP` from /work, with most of the work in TOP/lib. */
static void tell_build(struct grouping *grouping, const char *top, const char *lib)
{
	struct event_builder builder = begin(grouping);
	const struct process_info make = run_in(&builder, 1, NULL, "/work", WORDS("make"));
	const struct process_info gcc = run_in(&builder, 10, &make, lib, WORDS("gcc\0-c\0a.c"));

	builder_send(&builder, (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = make.id });
	run_in(&builder, 20, &gcc, lib, WORDS("cc1\0a.c"));
	run_in(&builder, 5, &make, top, WORDS("gcc\0-c\0main.c"));
	add(grouping, &builder, 100);
}

START_TEST(builds_in_different_places_merge)
{
	static const struct {
		struct group_rules rules;
		const char *sums;
	} cases[] = {
		{ { GROUP_BY_DIR },
		  "/work/a/lib=30/2 /work/b/lib=30/2 /work/a=5/1 /work/b=5/1 /work=2/2 " },
		{ { GROUP_BY_DIR, .is_relative = true }, "lib=60/4 .=10/2 /work=2/2 " },
		{ { GROUP_BY_TARGET, .is_relative = true },
		  "lib/a.c=60/2 main.c=10/2 (no target)=2/2 " },
	};

	for (size_t at = 0; at < ARRAY_SIZE(cases); at++) {
		CLEANUP(grouping_done) struct grouping grouping = { .rules = cases[at].rules };

		tell_build(&grouping, "/work/a", "/work/a/lib");
		tell_build(&grouping, "/work/b", "/work/b/lib");
		ck_assert_str_eq(sums(&grouping), cases[at].sums);
	}
}
END_TEST

TEST_SUITE(groups, the_ledger_sorts_by_any_column, places_charge_segments_and_take_in_lost,
	   phases_interpolate_only_at_their_edges, many_processes_over_many_phases_still_add_up,
	   builds_in_different_places_merge);
