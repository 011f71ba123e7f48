/* Recorders: the model, marks, what fills them, and the formats of `history`. */
#include "view/history/history.h"

#include "base/utf8.h"
#include "event_builder.h"

#define AT(ms) (BUILDER_START_NS + MS(ms))

struct view {
	const struct process *root;
	const char *pattern;
	uint64_t capacity;
	size_t columns;
	bool is_ascii;
};

static void render(const struct model *model, struct view view,
		   int (*renderer)(const struct output *, const struct history *))
{
	CLEANUP(timeline_done) struct timeline timeline = { 0 };
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	CLEANUP(marks_done) struct marks marks = { 0 };
	struct output output = capture_output(view.columns ?: SIZE_MAX);

	output.is_ascii = view.is_ascii;
	ck_assert_int_eq(subtree_build(model, view.root, &tree), 0);
	ck_assert_int_eq(timeline_build(&tree, 4, &timeline), 0);
	ck_assert_int_eq(marks_build(model, view.root ? &tree : NULL, view.capacity, &marks), 0);
	CLEANUP_FREE bool *is_shown = history_choose_costliest(&tree, UINT64_MAX);
	const struct history history = { &tree,		&marks,		&timeline,    is_shown,
					 &view.pattern, !!view.pattern, view.capacity };

	ck_assert_int_eq(renderer(&output, &history), 0);
}

static json_t *only_series(const struct model *model, struct view view)
{
	render(model, view, render_history_json);
	json_t *all_series = json_object_get(captured_json(), "recorders");

	ck_assert_uint_eq(json_array_size(all_series), 1);
	return json_array_get(all_series, 0);
}

/* "MS:VALUE MS:VALUE ...", until the next call. */
static const char *entries_of(json_t *series)
{
	static char text[1024];
	size_t i, length = 0;
	json_t *entry;

	text[0] = '\0';
	json_array_foreach(json_object_get(series, "history"), i, entry) {
		const json_int_t time_ns = json_integer_value(json_object_get(entry, "time_ns"));
		json_t *value = json_object_get(entry, "value");
		CLEANUP_FREE char *number = json_dumps(value, JSON_ENCODE_ANY);

		length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%g:%s",
					   i ? " " : "",
					   (double)(time_ns - (json_int_t)BUILDER_START_NS) / 1e6,
					   json_string_value(value) ?: number);
	}
	return text;
}

#define assert_entries(model, name, expected)                                                      \
	ck_assert_str_eq(entries_of(only_series(model, (struct view){ .pattern = (name) })),       \
			 expected)

static json_int_t int_of(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void mark(struct event_builder *builder, const struct process_info *by, uint64_t ms,
		 const char *name, const char *value, struct mark_event options)
{
	options.name = bytes_of(name);
	options.value = bytes_of(value);
	builder_send(builder, (struct event){ EVENT_MARK, AT(ms), *by, .mark = options });
}

#define PLAIN ((struct mark_event){ 0 })
#define STATES(text) ((struct mark_event){ .states = bytes_of(text) })
#define UNITS(text) ((struct mark_event){ .units = bytes_of(text) })
#define RANGE(text) ((struct mark_event){ .range = bytes_of(text) })

START_TEST(the_oldest_entries_give_way)
{
	for (uint64_t capacity = 0; capacity < 13; capacity++) {
		CLEANUP(series_done) struct series series = { .capacity = capacity };
		const uint64_t kept = capacity && capacity < 11 ? capacity : 11;

		series_begin(&series, SERIES_NUMERIC, SOURCE_MARK, 0, 100);
		for (uint64_t at = 0; at < 11; at++)
			ck_assert_int_eq(series_add_number(&series, at, 7), 0);
		ck_assert_uint_eq(series_count(&series), kept);
		ck_assert_uint_eq(series.dropped, 11 - kept);
		for (size_t at = 0; at < kept; at++)
			ck_assert_uint_eq(series_entry(&series, at)->time_ns, 11 - kept + at);
	}
}
END_TEST

START_TEST(numbers_come_back_as_given)
{
	static const char *const same[] = {
		"0", "-7", "0.1", "1e+300", "9007199254740993", "-9223372036854775808"
	};
	static const char *const words[] = { "",      "nan",   "inf", "0x10", " 1",
					     "1.2.3", "1e999", "-",   "e" };
	long double number;

	for (size_t at = 0; at < ARRAY_SIZE(same); at++) {
		ck_assert(parse_number(bytes_of(same[at]), &number));
		const struct label label = format_number(number);

		ck_assert_str_eq(label.text, same[at]);
	}
	for (size_t at = 0; at < ARRAY_SIZE(words); at++)
		ck_assert_msg(!parse_number(bytes_of(words[at]), &number), "%s", words[at]);
}
END_TEST

START_TEST(contradicting_marks_are_set_aside)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info shell = builder_fork(&builder, 10, NULL, 0);

	mark(&builder, &shell, 2, "phase", "link", PLAIN);
	mark(&builder, &shell, 1, "phase", "compile", PLAIN);
	mark(&builder, &shell, 3, "phase", "link", PLAIN);
	mark(&builder, &shell, 4, "phase", "test", STATES("test=5,link=1,compile=0"));
	mark(&builder, &shell, 1, "power", "1", STATES("off=-1,on=1"));
	mark(&builder, &shell, 2, "power", "-1", PLAIN);
	mark(&builder, &shell, 1, "load", "3", RANGE("0:1"));
	mark(&builder, &shell, 2, "load", "4.5", UNITS("jobs"));
	mark(&builder, &shell, 1, "mood", "calm", PLAIN);

	mark(&builder, &shell, 5, "phase", "package", PLAIN);
	mark(&builder, &shell, 5, "power", "on", STATES("off=0,on=1"));
	mark(&builder, &shell, 5, "power", "1", UNITS("volts"));
	mark(&builder, &shell, 5, "load", "high", PLAIN);
	mark(&builder, &shell, 5, "load", "5", UNITS("tons"));
	mark(&builder, &shell, 5, "load", "5", RANGE("9:1"));
	mark(&builder, &shell, 5, "mood", "5", PLAIN);
	mark(&builder, &shell, 5, "twins", "a", STATES("a=1,b=1"));
	mark(&builder, &shell, 5, "10@1000000000000/cpu", "5", PLAIN);
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(10));

	assert_entries(model, "phase", "1:compile 2:link 3:link 4:test");
	assert_entries(model, "power", "1:on 2:off");
	assert_entries(model, "load", "1:3 2:4.5");
	assert_entries(model, "mood", "1:calm");
	assert_entries(model, "10@1000000000000/cpu", "");
	ck_assert_uint_eq(json_array_size(json_object_get(captured_json(), "rejected_marks")), 9);
	json_t *latest = only_series(model, (struct view){ .pattern = "phase", .capacity = 1 });

	ck_assert_str_eq(entries_of(latest), "4:test");
	ck_assert_int_eq(int_of(latest, "dropped"), 3);
	ck_assert_int_eq(int_of(json_object_get(latest, "states"), "link"), 1);
}
END_TEST

/* A shell whose child works for a second, idles for one, and works again. */
static struct model *tell_job(const struct model_options *options)
{
	struct event_builder builder = builder_begin(options, 0);
	const struct process_info shell = builder_fork(&builder, 10, NULL, 0);
	struct process_info child = builder_fork(&builder, 11, &shell, MS(500));

	mark(&builder, &shell, 100, "phase", "setup", PLAIN);
	builder_exec(&builder, &child, MS(600), "env cc");
	builder_exec(&builder, &child, MS(700), "cc");
	mark(&builder, &child, 800, "phase", "build", PLAIN);
	builder_sample(&builder, &shell, MS(1000), 0, 100);
	builder_sample(&builder, &child, MS(1000), MS(250), 1000);
	builder_sweep(&builder, MS(1000));
	builder_sweep(&builder, MS(2000));
	builder_sample(&builder, &child, MS(3000), MS(1250), 3000);
	builder_sweep(&builder, MS(3000));
	builder_exit(&builder, &child, MS(3500), MS(1375), 0);
	builder_sweep(&builder, MS(4000));
	return builder_end(&builder, MS(4000));
}

START_TEST(every_process_has_a_lifecycle_cpu_and_rss)
{
	CLEANUP(model_freep) struct model *model = tell_job(NULL);
	const struct process *child = model->processes.items[1];

	assert_entries(model, "11@1000500000000/lifecycle",
		       "500:forked 600:exec 700:exec 3500:exited");
	assert_entries(model, "10/lifecycle", "0:forked");
	assert_entries(model, "11/cpu", "500:50 1000:0 2000:100 3000:25");
	assert_entries(model, "11/rss", "1000:1000 3000:3000");
	assert_entries(model, "all/tree_rss", "1000:1100 2000:1100 3000:3100 4000:100");
	assert_entries(model, "all/tree_cpu", "0:25 1000:0 2000:100 3000:12.5");
	ck_assert_str_eq(entries_of(only_series(model, (struct view){ child, "*/tree_rss" })),
			 "1000:1000 2000:1000 3000:3000 4000:0");
	ck_assert_str_eq(entries_of(only_series(model, (struct view){ child, "phase" })),
			 "800:build");
}
END_TEST

START_TEST(an_exit_during_a_sweep_counts_as_the_peak_counts_it)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info shell = builder_fork(&builder, 10, NULL, 0);
	const struct process_info child = builder_fork(&builder, 11, &shell, 0);

	builder_sample(&builder, &child, MS(10), 0, MIB(1));
	builder_sweep(&builder, MS(10));
	builder_sample(&builder, &shell, MS(20), 0, MIB(2));
	builder_exit(&builder, &child, MS(21), 0, 0);
	builder_sweep(&builder, MS(20));
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(30));

	ck_assert_uint_eq(model->peak.rss_bytes, MIB(2));
	assert_entries(model, "all/tree_rss", "10:1048576 20:2097152");
}
END_TEST

START_TEST(a_window_opens_with_the_values_in_force)
{
	CLEANUP(model_freep)
	struct model *model = tell_job(&(struct model_options){
		HISTORY_KEEP, { INSTANT_OFFSET, MS(1500) }, { INSTANT_OFFSET, MS(3200) } });

	assert_entries(model, "phase", "1500:build");
	assert_entries(model, "11/lifecycle", "1500:found");
	assert_entries(model, "11/cpu", "1500:0 2000:100 3000:25");
	assert_entries(model, "all/tree_rss", "1500:1100 2000:1100 3000:3100");
}
END_TEST

/* One letter a millisecond from `from_ms`: Running, Queued, Sleeping, Disk, sTopped; '-' stays. */
static void tell_states(struct event_builder *builder, const struct process_info *process,
			uint64_t first_sequence, uint64_t from_ms, const char *letters)
{
	static const char names[] = "RQSDT";
	struct event event = { EVENT_TRANSITIONS, AT(from_ms),
			       .transitions = { process->id, process->id.start_ns, first_sequence,
						process->id.pid } };

	for (size_t at = 0; letters[at]; at++)
		if (letters[at] != '-')
			event.transitions.entries[event.transitions.count++] = (struct transition){
				AT(from_ms + at),
				(enum thread_state)(strchr(names, letters[at]) - names)
			};
	builder_send(builder, event);
}

static void finalize(struct event_builder *builder, const struct process_info *process, uint64_t ms,
		     const uint64_t state_ms[STATE_COUNT])
{
	struct event last = make_usage_event(process, MS(ms), 0);

	builder_send(builder, (struct event){ EVENT_EXIT, AT(ms), *process, .exit = { AT(ms) } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = AT(ms);
	for (size_t state = 0; state < STATE_COUNT; state++)
		last.usage.counters.value[COUNTER_FIRST_STATE_NS + state] = MS(state_ms[state]);
	builder_send(builder, last);
}

static struct model *tell_threads(void)
{
	struct event_builder builder =
		builder_begin(&(struct model_options){ .keep = HISTORY_KEEP }, CAPTURE_STATES);
	struct process_info all[5];

	for (uint32_t at = 0; at < ARRAY_SIZE(all); at++)
		all[at] = builder_fork(&builder, at + 1, NULL, 0);
	tell_states(&builder, &all[0], 0, 0, "Q-R-");
	tell_states(&builder, &all[0], 0, 0, "Q-R---S-----D-T---R");
	finalize(&builder, &all[0], 20, (uint64_t[]){ 6, 2, 6, 2, 4 });
	tell_states(&builder, &all[1], 0, 0, "QRS");
	tell_states(&builder, &all[1], 40, 15, "QR");
	finalize(&builder, &all[1], 20, (uint64_t[]){ 10, 5, 5, 0, 0 });
	tell_states(&builder, &all[2], 0, 0, "QR");
	finalize(&builder, &all[2], 20, (uint64_t[]){ 10, 5, 5, 0, 0 });
	finalize(&builder, &all[3], 20, (uint64_t[]){ 20, 0, 0, 0, 0 });
	tell_states(&builder, &all[4], 0, 0, "QR");
	builder_send(&builder, (struct event){ EVENT_UNREPORTED, AT(20), all[4],
					       .unreported = { UNREPORTED_CLOSES, { AT(20) } } });
	return builder_end(&builder, MS(20));
}

START_TEST(lost_transitions_are_gaps)
{
	CLEANUP(model_freep) struct model *model = tell_threads();

	assert_entries(model, "1/1/state",
		       "0:runnable 2:running 6:sleeping 12:uninterruptible 14:stopped 18:running");
	assert_entries(model, "2/2/state",
		       "0:runnable 1:running 2:sleeping 2:unknown 15:runnable 16:running");
	ck_assert_int_eq(
		int_of(only_series(model, (struct view){ .pattern = "2/2/state" }), "lost"), 37);
	/* Only the exact totals betray this one. */
	assert_entries(model, "3/3/state", "0:runnable 1:running 1:unknown");
	assert_entries(model, "4/4/state", "0:unknown");
	assert_entries(model, "5/5/state", "0:runnable 1:running 1:unknown");
}
END_TEST

START_TEST(a_reused_thread_id_is_one_series)
{
	struct event_builder builder = builder_begin(NULL, CAPTURE_STATES);
	const struct process_info process = builder_fork(&builder, 1, NULL, 0);

	for (uint64_t ms = 1; ms < 10; ms += 5) {
		struct event last = make_usage_event(&process, MS(ms + 2), 0);

		builder_send(&builder,
			     (struct event){ EVENT_TRANSITIONS, AT(ms),
					     .transitions = { process.id,
							      AT(ms),
							      0,
							      7,
							      1,
							      { { AT(ms), STATE_RUNNING } } } });
		last.usage =
			(struct thread_usage){ USAGE_VALID | USAGE_FINAL, 7, AT(ms), AT(ms + 2) };
		last.usage.counters.value[COUNTER_FIRST_STATE_NS] = MS(2);
		builder_send(&builder, last);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(10));

	assert_entries(model, "1/7/state", "1:running 3:exited 6:running");
}
END_TEST

START_TEST(charts_show_when)
{
	CLEANUP(model_freep) struct model *threads = tell_threads();
	CLEANUP(model_freep) struct model *job = tell_job(NULL);

	render(threads, (struct view){ .columns = 60, .is_ascii = true }, render_history_table);
	ck_assert_ptr_nonnull(strstr(captured_text(), " ++####......DDTTTT## "));
	ck_assert_ptr_nonnull(strstr(captured_text(), " +#?????????????+#### "));
	render(job, (struct view){ .columns = 48 }, render_history_table);
	ck_assert_ptr_nonnull(strstr(captured_text(), "   ▅▅▁▁▁▁████▃▃ "));
	for (size_t columns = 20; columns < 200; columns += 9) {
		render(threads, (struct view){ .columns = columns }, render_history_table);
		for (struct bytes rest = bytes_of(captured_text()), line;
		     bytes_split(&rest, '\n', &line);)
			ck_assert_uint_le(utf8_width(line), columns);
	}
}
END_TEST

START_TEST(odd_bytes_stay_text_in_every_format)
{
	static int (*const renderers[])(const struct output *, const struct history *) = {
		render_history_table, render_history_inspect, render_history_csv
	};
	static const char odd[] = " =a\xff\n\x1b\",";
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info shell = builder_fork(&builder, 10, NULL, 0);

	mark(&builder, &shell, 1, odd, odd, PLAIN);
	mark(&builder, &shell, 1, "size", "-1", UNITS(odd));
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(10));

	assert_entries(model, odd, "1: =a\\xff\n\x1b\",");
	for (size_t at = 0; at < ARRAY_SIZE(renderers); at++) {
		render(model, (struct view){ 0 }, renderers[at]);
		ck_assert_ptr_nonnull(strstr(captured_text(), "=a\\xff\\x0a\\x1b\""));
		ck_assert_ptr_null(strpbrk(captured_text(), "\xff\x1b"));
	}
	ck_assert_ptr_nonnull(strstr(
		captured_text(), "\nsize,numeric,\"' =a\\xff\\x0a\\x1b\"\",\",1000001000000,-1\n"));
}
END_TEST

TEST_SUITE(history, an_exit_during_a_sweep_counts_as_the_peak_counts_it,
	   the_oldest_entries_give_way, numbers_come_back_as_given,
	   contradicting_marks_are_set_aside, every_process_has_a_lifecycle_cpu_and_rss,
	   a_window_opens_with_the_values_in_force, lost_transitions_are_gaps,
	   a_reused_thread_id_is_one_series, charts_show_when, odd_bytes_stay_text_in_every_format);
