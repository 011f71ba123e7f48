/* Lineage, segments, windows and loss in the model. */
#include "analysis/subtree.h"
#include "model/internal.h"
#include "story.h"

static uint64_t cpu_of(const struct model *model, const struct process_info *info)
{
	return process_cost(model_find(model, info->id), COUNTER_CPU_NS);
}

START_TEST(a_recycled_pid_joins_nothing)
{
	struct story story = story_begin(NULL, 0);
	struct process_info first = story_fork(&story, 7, NULL, 1);

	story_exec(&story, &first, 2, "/bin/first -x");
	const struct process_info child = story_fork(&story, 8, &first, 3);

	story_exit(&story, &first, 4, 100, 0);
	struct process_info second = story_fork(&story, 7, NULL, 5);

	story_exec(&story, &second, 6, "second");
	CLEANUP(model_freep) struct model *model = story_end(&story, 9);
	const struct process *orphan = model_find(model, child.id);

	ck_assert_uint_eq(model->processes.count, 3);
	ck_assert_ptr_eq(orphan->parent, model_find(model, first.id));
	ck_assert(bytes_is(process_name(orphan), "first"));
	ck_assert_uint_eq(model_find(model, second.id)->children, 0);
}
END_TEST

START_TEST(segments_follow_execs_and_moves)
{
	struct story story = story_begin(NULL, 0);
	struct process_info process = story_fork(&story, 7, NULL, 0);

	story_exec(&story, &process, MS(1), "a");
	story_sample(&story, &process, MS(10), 100, 0);
	struct event killed = story_reading(&process, MS(40), 5);

	story_exec(&story, &process, MS(20), "b");
	/* A thread that the exec killed is settled after it. */
	killed.info = process;
	killed.usage.tid = 9;
	killed.usage.end_ns = STORY_START_NS + MS(19);
	killed.usage.flags |= USAGE_FINAL;
	story_tell(&story, killed);
	story_sample(&story, &process, MS(50), 130, 0);
	process.cgroup = 4;
	story_tell(&story, (struct event){ EVENT_PROCESS, STORY_START_NS + MS(50), process });
	story_exit(&story, &process, MS(60), 200, 0);
	CLEANUP(model_freep) struct model *model = story_end(&story, MS(70));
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
	struct story story = story_begin(NULL, 0);
	const struct process_info process = story_fork(&story, 7, NULL, 0);
	struct event usage = story_reading(&process, MS(10), 1000);

	usage.usage.counters.value[COUNTER_USER_NS] = MS(4);
	usage.usage.counters.value[COUNTER_SYSTEM_NS] = MS(12);
	story_tell(&story, usage);
	usage.usage.counters.value[COUNTER_CPU_NS] = 1100;
	usage.usage.counters.value[COUNTER_USER_NS] = MS(400);
	story_tell(&story, usage);
	CLEANUP(model_freep) struct model *model = story_end(&story, MS(20));

	ck_assert_uint_eq(metric_total(model, METRIC_SYSTEM).total.value, 750);
	ck_assert_uint_eq(metric_total(model, METRIC_USER).total.value, 350);
}
END_TEST

/* One process, idle for two seconds and then busy for one; and one that is over by then. */
static struct model *windowed(uint64_t since_ns, uint64_t until_ns, struct process_info *busy)
{
	struct story story =
		story_begin(&(struct model_options){ .since = { INSTANT_OFFSET, since_ns },
						     .until = { INSTANT_OFFSET, until_ns } },
			    0);
	const struct process_info early = story_fork(&story, 6, NULL, 0);

	*busy = story_fork(&story, 7, NULL, 0);
	story_exit(&story, &early, MS(100), 77, 0);
	story_sweep(&story, MS(1000));
	story_sweep(&story, MS(2000));
	story_exit(&story, busy, MS(3000), MS(1000) + 1, 0);
	return story_end(&story, MS(4000));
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
	struct story story = story_begin(NULL, 0);
	const struct process_info root = story_fork(&story, 1, NULL, 0);
	const struct process_info earlier = story_fork(&story, 2, &root, 1);
	const struct process_info during = story_fork(&story, 3, &root, 2);
	const struct process_info lost = story_subject(4, &during, MS(60));
	struct process_info survivor = story_subject(5, &lost, MS(61));

	story_tell(
		&story,
		(struct event){ .kind = EVENT_ROOT, .root = root.id, .time_ns = STORY_START_NS });
	story_exit(&story, &earlier, MS(10), 100, 0);
	story_tell(&story, (struct event){ EVENT_DROPS, STORY_START_NS + MS(90),
					   .drops = { STORY_START_NS + MS(50),
						      { [DROP_RING_FULL] = 9 } } });
	for (uint64_t repeat = 0; repeat < 2; repeat++)
		story_tell(&story,
			   (struct event){
				   EVENT_LOST_TOTALS, STORY_START_NS + MS(90),
				   .lost = { 0, { .processes = 3, .counters = { { 5000 } } } } });
	survivor.known_ancestor = during.id;
	story_exit(&story, &survivor, MS(95), 20, 0);
	CLEANUP(model_freep) struct model *model = story_end(&story, MS(100));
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
		struct story story = story_begin(NULL, 0);
		const struct process_info root = story_fork(&story, 1, NULL, 0);
		struct event event = { EVENT_DROPS, STORY_START_NS + 5 };

		event.drops.count[drops[at]] = 1;
		story_tell(&story, event);
		story_exit(&story, &root, 9, 100, 0);
		CLEANUP(model_freep) struct model *model = story_end(&story, 10);

		ck_assert_int_eq(metric_total(model, METRIC_CPU).total.is_lower_bound,
				 drops[at] != DROP_RING_FULL);
	}
}
END_TEST

START_TEST(pruning_keeps_the_living_and_their_ancestors)
{
	struct story story = story_begin(&(struct model_options){ .keep = MODEL_KEEP_ARGS }, 0);
	struct process_info root = story_fork(&story, 1, NULL, 0);
	const struct process_info link = story_fork(&story, 2, &root, 1);

	story_exec(&story, &root, 2, "root");
	story_fork(&story, 3, &link, 3);
	story_exit(&story, &link, 4, 1, 0);
	const size_t texts = story.model->texts.texts.count;

	for (uint32_t pid = 10; pid < 1010; pid++) {
		struct process_info brief = story_fork(&story, pid, &root, pid);
		char command[32];

		snprintf(command, sizeof(command), "brief %u", pid);
		story_exec(&story, &brief, pid, command);
		story_exit(&story, &brief, pid + 1, 3, 0);
	}
	ck_assert_int_eq(model_prune(story.model, UINT64_MAX), 0);
	ck_assert_uint_eq(story.model->processes.count, 3);
	ck_assert_uint_eq(story.model->texts.texts.count, texts);
	ck_assert_uint_eq(ingest_of(story.model)->open_threads.count, 0);
	ck_assert_uint_eq(model_find(story.model, root.id)->detail->folded->value[COUNTER_CPU_NS],
			  3000);
	model_free(story.model);
}
END_TEST

START_TEST(those_who_died_in_a_gap_neither_run_nor_hold_memory)
{
	struct story story = story_begin(NULL, 0);
	const struct process_info victim = story_fork(&story, 1, NULL, 0);

	story_sample(&story, &victim, MS(1), 5, MIB(30));
	story_sweep(&story, MS(1));
	story_tell(&story, (struct event){ EVENT_GAP, STORY_START_NS + MS(1), .gap = { 12, 99 } });
	const struct process_info later = story_fork(&story, 2, NULL, MS(5));

	story_sample(&story, &later, MS(6), 5, MIB(20));
	story_tell(&story,
		   (struct event){ EVENT_SWEEP, STORY_START_NS + MS(6), .sweep = { 1, 1, 1 } });
	CLEANUP(model_freep) struct model *model = story_end(&story, MS(7));

	ck_assert_uint_eq(model->peak.rss_bytes, MIB(30));
	ck_assert_uint_eq(model_find(model, victim.id)->exit_info.end_ns, later.id.start_ns);
	ck_assert_int_eq(process_exit_code(model_find(model, victim.id)), -1);
	ck_assert(process_is_alive_at(model_find(model, later.id), STORY_START_NS + MS(7)));
}
END_TEST

START_TEST(a_process_outside_the_scope_is_in_no_snapshot)
{
	struct story story = story_begin(NULL, 0);
	struct process_info mover = story_fork(&story, 1, NULL, 0);

	for (uint64_t move = 1; move <= 2; move++) {
		mover.flags ^= INFO_OUTSIDE;
		story_tell(&story,
			   (struct event){ EVENT_PROCESS, STORY_START_NS + MS(10) * move, mover });
	}
	CLEANUP(model_freep) struct model *model = story_end(&story, MS(30));

	for (uint64_t at_ms = 5; at_ms < 30; at_ms += 10)
		ck_assert_int_eq(process_is_alive_at(model_find(model, mover.id),
						     STORY_START_NS + MS(at_ms)),
				 at_ms != 15);
}
END_TEST

START_TEST(each_counter_can_outgrow_32_bits)
{
	for (enum counter large = COUNTER_RUNQUEUE_NS; large < COUNTER_COUNT; large++) {
		struct story story = story_begin(NULL, CAPTURE_STATES);
		const struct process_info info = story_fork(&story, 7, NULL, 0);
		const struct process *process = model_find(story.model, info.id);

		for (uint64_t step = 0; step < 3; step++) {
			struct event event = story_reading(&info, 10 + step, 100 + step);

			event.usage.counters.value[large] = UINT32_MAX + step;
			story_tell(&story, event);
			ck_assert_uint_eq(process_cost(process, large), UINT32_MAX + step);
			ck_assert_uint_eq(process_cost(process, COUNTER_CPU_NS), 100 + step);
		}
		model_free(story.model);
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
