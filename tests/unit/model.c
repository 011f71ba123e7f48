/* Lineage, segments, windows and loss in the model. */
#include "analysis/subtree.h"
#include "event_builder.h"
#include "model/internal.h"

static uint64_t cpu_of(const struct model *model, const struct process_info *info)
{
	return process_cost(model_find(model, info->id), COUNTER_CPU_NS);
}

START_TEST(a_recycled_pid_joins_nothing)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info first = builder_fork(&builder, 7, NULL, 1);

	builder_exec(&builder, &first, 2, "/bin/first -x");
	const struct process_info child = builder_fork(&builder, 8, &first, 3);

	builder_exit(&builder, &first, 4, 100, 0);
	struct process_info second = builder_fork(&builder, 7, NULL, 5);

	builder_exec(&builder, &second, 6, "second");
	CLEANUP(model_freep) struct model *model = builder_end(&builder, 9);
	const struct process *orphan = model_find(model, child.id);

	ck_assert_uint_eq(model->processes.count, 3);
	ck_assert_ptr_eq(orphan->parent, model_find(model, first.id));
	ck_assert(bytes_is(process_name(orphan), "first"));
	ck_assert_uint_eq(model_find(model, second.id)->children, 0);
}
END_TEST

START_TEST(segments_follow_execs_and_moves)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info process = builder_fork(&builder, 7, NULL, 0);

	builder_exec(&builder, &process, MS(1), "a");
	builder_sample(&builder, &process, MS(10), 100, 0);
	struct event killed = make_usage_event(&process, MS(40), 5);

	builder_exec(&builder, &process, MS(20), "b");
	/* A thread that the exec killed is settled after it. */
	killed.info = process;
	killed.usage.tid = 9;
	killed.usage.end_ns = BUILDER_START_NS + MS(19);
	killed.usage.flags |= USAGE_FINAL;
	builder_send(&builder, killed);
	builder_sample(&builder, &process, MS(50), 130, 0);
	process.cgroup = 4;
	builder_send(&builder, (struct event){ EVENT_PROCESS, BUILDER_START_NS + MS(50), process });
	builder_exit(&builder, &process, MS(60), 200, 0);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(70));
	const struct process_detail *detail = model_find(model, process.id)->detail;
	const uint64_t expected[][3] = { { 'a', 0, 105 }, { 'b', 0, 30 }, { 'b', 4, 70 } };

	ck_assert_uint_eq(detail->segments.count, 3);
	for (size_t at = 0; at < 3; at++) {
		const struct segment *segment = &detail->segments.items[at];

		ck_assert_uint_eq(image_name(segment->image).data[0], expected[at][0]);
		ck_assert_uint_eq(segment->cgroup->serial, expected[at][1]);
		ck_assert_uint_eq(segment->cost.value[COUNTER_CPU_NS], expected[at][2]);
	}
}
END_TEST

START_TEST(ticks_split_cpu_and_neither_part_falls)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info process = builder_fork(&builder, 7, NULL, 0);
	struct event usage = make_usage_event(&process, MS(10), 1000);

	usage.usage.counters.value[COUNTER_USER_NS] = MS(4);
	usage.usage.counters.value[COUNTER_SYSTEM_NS] = MS(12);
	builder_send(&builder, usage);
	usage.usage.counters.value[COUNTER_CPU_NS] = 1100;
	usage.usage.counters.value[COUNTER_USER_NS] = MS(400);
	builder_send(&builder, usage);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(20));

	ck_assert_uint_eq(metric_total(model, METRIC_SYSTEM).total.value, 750);
	ck_assert_uint_eq(metric_total(model, METRIC_USER).total.value, 350);
}
END_TEST

/* One process, idle for two seconds and then busy for one; and one that is over by then. */
static struct model *windowed(uint64_t since_ns, uint64_t until_ns, struct process_info *busy)
{
	struct event_builder builder =
		builder_begin(&(struct model_options){ .since = { INSTANT_OFFSET, since_ns },
						       .until = { INSTANT_OFFSET, until_ns } },
			      0);
	const struct process_info early = builder_fork(&builder, 6, NULL, 0);

	*busy = builder_fork(&builder, 7, NULL, 0);
	builder_exit(&builder, &early, MS(100), 77, 0);
	builder_sweep(&builder, MS(1000));
	builder_sweep(&builder, MS(2000));
	builder_exit(&builder, busy, MS(3000), MS(1000) + 1, 0);
	return builder_end(&builder, MS(4000));
}

START_TEST(windows_interpolate_and_add_up)
{
	struct process_info busy;
	CLEANUP(model_freep) struct model *before = windowed(0, MS(2250), &busy);
	CLEANUP(model_freep) struct model *after = windowed(MS(2250), MS(4000), &busy);
	const struct process *cut = model_find(before, busy.id);

	ck_assert_uint_eq(cpu_of(before, &busy), MS(250));
	ck_assert_uint_eq(cpu_of(before, &busy) + cpu_of(after, &busy), MS(1000) + 1);
	ck_assert_str_eq(measurement_quality(metric_read(before, cut, METRIC_CPU)), "estimate");
	ck_assert_int_eq(process_exit_code(cut), -1);
	ck_assert_uint_eq(before->processes.count, 2);
	ck_assert_uint_eq(after->processes.count, 1);
}
END_TEST

START_TEST(lost_is_in_the_total_and_makes_subtrees_partial)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info root = builder_fork(&builder, 1, NULL, 0);
	const struct process_info earlier = builder_fork(&builder, 2, &root, 1);
	const struct process_info during = builder_fork(&builder, 3, &root, 2);
	const struct process_info lost = make_process_info(4, &during, MS(60));
	struct process_info survivor = make_process_info(5, &lost, MS(61));

	builder_send(
		&builder,
		(struct event){ .kind = EVENT_ROOT, .root = root.id, .time_ns = BUILDER_START_NS });
	builder_exit(&builder, &earlier, MS(10), 100, 0);
	builder_send(&builder, (struct event){ EVENT_DROPS, BUILDER_START_NS + MS(90),
					       .drops = { BUILDER_START_NS + MS(50),
							  { [DROP_RING_FULL] = 9 } } });
	for (uint64_t repeat = 0; repeat < 2; repeat++)
		builder_send(&builder,
			     (struct event){
				     EVENT_LOST_TOTALS, BUILDER_START_NS + MS(90),
				     .lost = { 0, { .processes = 3, .counters = { { 5000 } } } } });
	survivor.known_ancestor = during.id;
	builder_exit(&builder, &survivor, MS(95), 20, 0);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(100));
	const struct process_info *const roots[] = { &root, &earlier, &during };
	const uint64_t expected[][3] = { { 5120, 7, false }, { 100, 1, false }, { 20, 2, true } };

	for (size_t at = 0; at < 3; at++) {
		CLEANUP(subtree_done) struct subtree tree = { 0 };

		ck_assert_int_eq(subtree_build(model, model_find(model, roots[at]->id), &tree), 0);
		const struct sum sum = subtree_total(&tree, METRIC_CPU);

		ck_assert_uint_eq(sum.total.value, expected[at][0]);
		ck_assert_uint_eq(sum.members, expected[at][1]);
		ck_assert_uint_eq(sum.total.is_lower_bound, expected[at][2]);
	}
}
END_TEST

START_TEST(untracked_tasks_and_skipped_hooks_make_lower_bounds)
{
	const enum drop_reason drops[] = { DROP_MAP_FULL, DROP_SKIPPED, DROP_NOT_FINALIZED,
					   DROP_RING_FULL };

	for (size_t at = 0; at < ARRAY_SIZE(drops); at++) {
		struct event_builder builder = builder_begin(NULL, 0);
		const struct process_info root = builder_fork(&builder, 1, NULL, 0);
		struct event event = { EVENT_DROPS, BUILDER_START_NS + 5 };

		event.drops.count[drops[at]] = 1;
		builder_send(&builder, event);
		builder_exit(&builder, &root, 9, 100, 0);
		CLEANUP(model_freep) struct model *model = builder_end(&builder, 10);

		ck_assert_int_eq(metric_total(model, METRIC_CPU).total.is_lower_bound,
				 drops[at] != DROP_RING_FULL);
	}
}
END_TEST

START_TEST(pruning_keeps_the_living_and_their_ancestors)
{
	struct event_builder builder =
		builder_begin(&(struct model_options){ .keep = MODEL_KEEP_ARGS }, 0);
	struct process_info root = builder_fork(&builder, 1, NULL, 0);
	const struct process_info link = builder_fork(&builder, 2, &root, 1);

	builder_exec(&builder, &root, 2, "root");
	builder_fork(&builder, 3, &link, 3);
	builder_exit(&builder, &link, 4, 1, 0);
	const size_t texts = builder.model->texts.texts.count;

	for (uint32_t pid = 10; pid < 1010; pid++) {
		struct process_info brief = builder_fork(&builder, pid, &root, pid);
		char command[32];

		snprintf(command, sizeof(command), "brief %u", pid);
		builder_exec(&builder, &brief, pid, command);
		builder_exit(&builder, &brief, pid + 1, 3, 0);
	}
	ck_assert_int_eq(model_prune(builder.model, UINT64_MAX), 0);
	ck_assert_uint_eq(builder.model->processes.count, 3);
	ck_assert_uint_eq(builder.model->texts.texts.count, texts);
	ck_assert_uint_eq(ingest_of(builder.model)->open_threads.count, 0);
	ck_assert_uint_eq(model_find(builder.model, root.id)->detail->folded->value[COUNTER_CPU_NS],
			  3000);
	model_free(builder.model);
}
END_TEST

START_TEST(those_who_died_in_a_gap_neither_run_nor_hold_memory)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info victim = builder_fork(&builder, 1, NULL, 0);

	builder_sample(&builder, &victim, MS(1), 5, MIB(30));
	builder_sweep(&builder, MS(1));
	builder_send(&builder,
		     (struct event){ EVENT_GAP, BUILDER_START_NS + MS(1), .gap = { 12, 99 } });
	const struct process_info later = builder_fork(&builder, 2, NULL, MS(5));

	builder_sample(&builder, &later, MS(6), 5, MIB(20));
	builder_send(&builder,
		     (struct event){ EVENT_SWEEP, BUILDER_START_NS + MS(6), .sweep = { 1, 1, 1 } });
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(7));

	ck_assert_uint_eq(model->peak.rss_bytes, MIB(30));
	ck_assert_uint_eq(model_find(model, victim.id)->exit_info.end_ns, later.id.start_ns);
	ck_assert_int_eq(process_exit_code(model_find(model, victim.id)), -1);
	ck_assert(process_is_alive_at(model_find(model, later.id), BUILDER_START_NS + MS(7)));
}
END_TEST

START_TEST(a_process_outside_the_scope_is_in_no_snapshot)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info mover = builder_fork(&builder, 1, NULL, 0);

	for (uint64_t move = 1; move <= 2; move++) {
		mover.flags ^= INFO_OUTSIDE;
		builder_send(&builder, (struct event){ EVENT_PROCESS,
						       BUILDER_START_NS + MS(10) * move, mover });
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(30));

	for (uint64_t at_ms = 5; at_ms < 30; at_ms += 10)
		ck_assert_int_eq(process_is_alive_at(model_find(model, mover.id),
						     BUILDER_START_NS + MS(at_ms)),
				 at_ms != 15);
}
END_TEST

START_TEST(each_counter_can_outgrow_32_bits)
{
	for (enum counter large = COUNTER_RUNQUEUE_NS; large < COUNTER_COUNT; large++) {
		struct event_builder builder = builder_begin(NULL, CAPTURE_STATES);
		const struct process_info info = builder_fork(&builder, 7, NULL, 0);
		const struct process *process = model_find(builder.model, info.id);

		for (uint64_t step = 0; step < 3; step++) {
			struct event event = make_usage_event(&info, 10 + step, 100 + step);

			event.usage.counters.value[large] = UINT32_MAX + step;
			builder_send(&builder, event);
			ck_assert_uint_eq(process_cost(process, large), UINT32_MAX + step);
			ck_assert_uint_eq(process_cost(process, COUNTER_CPU_NS), 100 + step);
		}
		model_free(builder.model);
	}
}
END_TEST

TEST_SUITE(model, each_counter_can_outgrow_32_bits,
	   those_who_died_in_a_gap_neither_run_nor_hold_memory,
	   a_process_outside_the_scope_is_in_no_snapshot, a_recycled_pid_joins_nothing,
	   segments_follow_execs_and_moves, ticks_split_cpu_and_neither_part_falls,
	   windows_interpolate_and_add_up, lost_is_in_the_total_and_makes_subtrees_partial,
	   untracked_tasks_and_skipped_hooks_make_lower_bounds,
	   pruning_keeps_the_living_and_their_ancestors);
