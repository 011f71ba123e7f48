/* Lanes, the timeline, and the two traces that are made from them. */
#include "analysis/lanes.h"
#include "event_builder.h"
#include "export/export.h"
#include "support/trace.h"
#include "view/history/history.h"

static void json_release(json_t **value)
{
	json_decref(*value);
}

static json_t *export_tracks(const struct model *model, const struct exporter *exporter)
{
	FILE *file = capture_output(80).file;

	ck_assert_int_eq(exporter->write(file, &(struct export_request){ model }), 0);
	const char *data = captured_text();

	return exporter->is_binary ? trace_from_perfetto(data, (size_t)ftell(file)) :
				     trace_from_chrome(data);
}

static const char *text_of(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static json_int_t int_of(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* make runs four jobs at a time, each a shell with a compiler, and pids come round every 50 jobs.
 */
static struct model *tell_build(uint32_t jobs, uint32_t flags)
{
	struct event_builder builder = builder_begin(NULL, flags);
	struct process_info make = builder_fork(&builder, 1, NULL, 0);

	builder_exec(&builder, &make, 0, "make -j4");
	for (uint32_t job = 0; job < jobs; job++) {
		const uint64_t start_ns = MS(1 + job / 4 * 10) + job % 4;
		struct process_info shell =
			builder_fork(&builder, 2 + job % 50 * 2, &make, start_ns);
		struct process_info compiler =
			builder_fork(&builder, shell.id.pid + 1, &shell, start_ns + MS(1));

		builder_exec(&builder, &shell, start_ns + 1, "sh -c \xff\x1b");
		builder_exec(&builder, &compiler, start_ns + MS(1), "gcc -c a.c");
		builder_exit(&builder, &compiler, start_ns + MS(9), MS(8), 0);
		builder_exit(&builder, &shell, start_ns + MS(10) - 4, 0, 0);
	}
	return builder_end(&builder, MS(jobs / 4 * 10 + 2));
}

START_TEST(a_large_build_needs_few_rows)
{
	CLEANUP(model_freep) struct model *model = tell_build(25000, 0);
	CLEANUP(timeline_done) struct timeline timeline = { 0 };
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	CLEANUP(lanes_done) struct lanes lanes = { 0 };

	ck_assert_int_eq(subtree_build(model, NULL, &tree), 0);
	ck_assert_int_eq(lanes_build(&tree, &lanes), 0);
	ck_assert_uint_eq(lanes.lane_count, 4);
	ck_assert_uint_eq(lanes.row_count, 9);
	ck_assert_int_eq(timeline_build(&tree, 10, &timeline), 0);
	ck_assert_uint_eq(timeline.steps.count, 10);
	VECTOR_FOR_EACH(step, &timeline.steps) {
		ck_assert_double_eq_tol(step->running, 3.2, 0.01);
		ck_assert_double_eq_tol(step->alive, 1 + 4 + 3.2, 0.01);
	}
}
END_TEST

/* Any lifetimes: orphans, children older than their parents, empty ones, and long chains. */
static struct model *tell_tangle(uint32_t seed)
{
	struct event_builder builder = builder_begin(NULL, CAPTURE_STATES);
	struct process_info all[300];

	for (uint32_t at = 0; at < ARRAY_SIZE(all); at++) {
		const uint32_t parent = at < 100 ? at - 1 : (uint32_t)rand_r(&seed) % at;

		all[at] = builder_fork(&builder, at + 1, at ? &all[parent] : NULL,
				       at < 100 ? at : MS(rand_r(&seed) % 50));
	}
	for (uint32_t at = 100; at < ARRAY_SIZE(all); at++)
		builder_exit(&builder, &all[at],
			     all[at].id.start_ns - BUILDER_START_NS + MS(rand_r(&seed) % 20), MS(1),
			     0);
	return builder_end(&builder, MS(100));
}

START_TEST(a_row_holds_one_process_at_a_time_under_its_parent)
{
	for (uint32_t seed = 0; seed < 5; seed++) {
		CLEANUP(model_freep) struct model *model = tell_tangle(seed);
		CLEANUP(subtree_done) struct subtree tree = { 0 };
		CLEANUP(lanes_done) struct lanes lanes = { 0 };
		struct lane_slot latest[300] = { 0 };

		ck_assert_int_eq(subtree_build(model, NULL, &tree), 0);
		ck_assert_int_eq(lanes_build(&tree, &lanes), 0);
		ck_assert_uint_eq(lanes.slots.count, 300);
		VECTOR_FOR_EACH(slot, &lanes.slots) {
			ck_assert(slot->row < lanes.row_count &&
				  latest[slot->row].end_ns <= slot->start_ns);
			ck_assert(!slot->level || (latest[slot->row - 1].node ==
							   tree.nodes.items[slot->node].parent &&
						   latest[slot->row - 1].end_ns >= slot->end_ns));
			latest[slot->row] = *slot;
		}
		json_decref(export_tracks(model, &perfetto_exporter));
		json_decref(export_tracks(model, &chrome_exporter));
	}
}
END_TEST

static void assert_build_is_traced(json_t *tracks)
{
	CLEANUP(json_release) json_t *ids = json_object();
	json_t *first_lane = json_object_get(trace_track(tracks, "lane 1"), "slices");
	json_t *compiler = json_array_get(first_lane, 2), *track, *slice;
	json_t *args = json_object_get(compiler, "args");
	size_t i, j, threads = 0;

	ck_assert_str_eq(text_of(compiler, "name"), "gcc a.c");
	ck_assert_int_eq(int_of(compiler, "depth"), 2);
	ck_assert_int_eq(int_of(compiler, "start_ns"), BUILDER_START_NS + MS(2));
	ck_assert_int_eq(int_of(compiler, "end_ns"), BUILDER_START_NS + MS(10));
	ck_assert_str_eq(text_of(args, "command"), "gcc -c a.c");
	ck_assert_str_eq(text_of(args, "parent"), "2@1000001000000");
	ck_assert_int_eq(int_of(args, "cpu_ns"), MS(8));
	json_array_foreach(tracks, i, track) {
		threads += strstr(text_of(track, "name"), "/state") != NULL;
		json_array_foreach(json_object_get(track, "slices"), j, slice) {
			args = json_object_get(slice, "args");
			threads += json_object_get(args, "recorder") != NULL;
			if (json_object_get(args, "id"))
				json_object_set(ids, text_of(args, "id"), slice);
		}
	}
	ck_assert_uint_eq(json_object_size(ids), 801);
	ck_assert_uint_eq(threads, 800);
	ck_assert_uint_lt(json_array_size(tracks), 450);
	ck_assert_uint_gt(
		json_array_size(json_object_get(trace_track(tracks, "parallelism"), "counts")),
		100);
}

START_TEST(both_traces_hold_every_process_and_thread)
{
	CLEANUP(model_freep) struct model *model = tell_build(400, CAPTURE_STATES);
	CLEANUP(json_release) json_t *perfetto = export_tracks(model, &perfetto_exporter);
	CLEANUP(json_release) json_t *chrome = export_tracks(model, &chrome_exporter);
	size_t i, holders = 0;
	json_t *track;

	assert_build_is_traced(perfetto);
	assert_build_is_traced(chrome);
	json_array_foreach(perfetto, i, track)
		holders += int_of(track, "pid") == 3;
	ck_assert_uint_eq(holders, 2);
}
END_TEST

START_TEST(memory_and_loss_are_in_the_overview)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info one = builder_fork(&builder, 1, NULL, 0);
	const struct process_info other = builder_fork(&builder, 2, &one, 0);

	builder_sample(&builder, &one, MS(10), 0, MIB(2));
	builder_sample(&builder, &other, MS(10), 0, MIB(3));
	builder_sweep(&builder, MS(10));
	builder_send(&builder, (struct event){ EVENT_DROPS, BUILDER_START_NS + MS(15),
					       .drops = { BUILDER_START_NS + MS(12),
							  { [DROP_RING_FULL] = 9 } } });
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(20));
	CLEANUP(json_release) json_t *tracks = export_tracks(model, &perfetto_exporter);
	json_t *levels = json_object_get(trace_track(tracks, "memory (sampled RSS)"), "counts");
	json_t *loss = json_array_get(json_object_get(trace_track(tracks, "loss"), "slices"), 0);

	ck_assert_double_eq(json_real_value(json_object_get(json_array_get(levels, 0), "value")),
			    MIB(5));
	ck_assert_int_eq(int_of(loss, "end_ns") - int_of(loss, "start_ns"), MS(3));
	ck_assert_ptr_nonnull(
		strstr(text_of(json_object_get(loss, "args"), "what"), "--buffer-size"));
}
END_TEST

static uint64_t wild_number(uint32_t *seed)
{
	static const uint64_t bases[] = {
		0, BUILDER_START_NS, BUILDER_START_NS, BUILDER_START_NS, INT64_MAX, UINT64_MAX - 99
	};
	const uint64_t base = bases[(size_t)rand_r(seed) % ARRAY_SIZE(bases)];

	return base + (uint64_t)rand_r(seed) % 100;
}

static struct event wild_event(uint32_t *seed, const struct process_info *info)
{
	static const enum event_kind kinds[] = { EVENT_THREAD_USAGE, EVENT_THREAD_USAGE,
						 EVENT_SWEEP,	     EVENT_EXIT,
						 EVENT_MARK,	     EVENT_TRANSITIONS,
						 EVENT_IMAGE };
	struct event event = { kinds[(size_t)rand_r(seed) % ARRAY_SIZE(kinds)], wild_number(seed),
			       *info };
	const uint32_t choice = (uint32_t)rand_r(seed);

	if (event.kind == EVENT_THREAD_USAGE) {
		event.usage = (struct thread_usage){
			USAGE_VALID | (choice & (USAGE_FINAL | USAGE_HAS_RSS)), choice % 2,
			info->id.start_ns, choice % 3 ? 0 : wild_number(seed), wild_number(seed)
		};
		for (size_t at = 0; at < COUNTER_COUNT; at++)
			event.usage.counters.value[at] = wild_number(seed);
	} else if (event.kind == EVENT_EXIT) {
		event.exit = (struct exit_info){ wild_number(seed), wild_number(seed) };
	} else if (event.kind == EVENT_MARK) {
		event.mark = (struct mark_event){ bytes_of("m"),
						  bytes_of(choice % 2 ? "-1e308" : "1e308") };
	} else if (event.kind == EVENT_TRANSITIONS) {
		event.transitions = (struct transitions_event){ info->id,
								info->id.start_ns,
								wild_number(seed),
								choice % 2,
								1,
								{ { wild_number(seed),
								    choice % STATE_COUNT } } };
	}
	return event;
}

/* The sanitizers watch, and the encoding must still parse into balanced slices. */
START_TEST(any_times_and_counts_are_safe)
{
	for (uint32_t round = 0, seed = 1; round < 100; round++) {
		struct event_builder builder = builder_begin(NULL, CAPTURE_STATES);
		CLEANUP(timeline_done) struct timeline timeline = { 0 };
		CLEANUP(subtree_done) struct subtree tree = { 0 };
		CLEANUP(marks_done) struct marks marks = { 0 };
		struct process_info all[3];

		for (uint32_t at = 0; at < ARRAY_SIZE(all); at++)
			all[at] = builder_fork(&builder, at + 1, at ? all : NULL,
					       wild_number(&seed) - BUILDER_START_NS);
		for (uint32_t step = 0; step < round; step++)
			builder_send(&builder, wild_event(&seed, &all[step % ARRAY_SIZE(all)]));
		CLEANUP(model_freep) struct model *model = builder_end(&builder, 0);
		const struct output output = capture_output(80);

		ck_assert_int_eq(subtree_build(model, NULL, &tree) ?:
					 timeline_build(&tree, 7, &timeline),
				 0);
		ck_assert_int_eq(marks_build(model, NULL, 0, &marks), 0);
		const struct history history = { &tree, &marks, &timeline,
						 (bool[]){ true, true, true } };

		ck_assert_int_eq(render_history_table(&output, &history), 0);
		ck_assert_int_eq(render_history_json(&output, &history), 0);
		ck_assert_int_eq(
			chrome_exporter.write(output.file, &(struct export_request){ model }), 0);
		json_decref(export_tracks(model, &perfetto_exporter));
	}
}
END_TEST

TEST_SUITE(traces, any_times_and_counts_are_safe, a_large_build_needs_few_rows,
	   a_row_holds_one_process_at_a_time_under_its_parent,
	   both_traces_hold_every_process_and_thread, memory_and_loss_are_in_the_overview);
