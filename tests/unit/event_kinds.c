/*
 * Every kind of event must survive a recording, and a move to another boot. The examples are
 * written by hand, not from the descriptors, so that a field which a descriptor lacks shows up.
 */
#include "event/kinds.h"
#include "event_builder.h"
#include "recording/codec.h"
#include "support/suite.h"

#define KIND_OF_ROW(NAME, ...) EVENT_##NAME,

static const enum event_kind kinds[] = { RING_EVENTS(KIND_OF_ROW) USER_EVENTS(KIND_OF_ROW) };

/* What an example adds to each of its times, and to each of its cgroup serial numbers. */
struct shift {
	uint64_t ns;
	uint64_t serial;
};

static const struct bytes a = { "a", 1 }, b = { "b", 1 }, c = { "c", 1 }, d = { "d", 1 },
			  e = { "e", 1 };

static void fail_for_missing_example(enum event_kind kind)
{
	ck_abort_msg("add an example of a '%s' event", event_descriptor_of(kind)->name);
}

static void fill_id(struct process_id *id, uint32_t pid, struct shift shift)
{
	id->pid = pid;
	id->start_ns = 1000 + pid + shift.ns;
}

static void fill_numbers(uint64_t *values, size_t count)
{
	for (size_t at = 0; at < count; at++)
		values[at] = 300 + at;
}

static void fill_usage(struct thread_usage *usage, struct shift shift)
{
	*usage = (struct thread_usage){ USAGE_VALID,	 71,   2000 + shift.ns,
					3000 + shift.ns, 8192, bytes_of("worker") };
	fill_numbers(usage->counters.value, COUNTER_COUNT);
}

static void fill_transitions(struct transitions_event *batch, struct shift shift)
{
	fill_id(&batch->process, 70, shift);
	batch->thread_start_ns = 2000 + shift.ns;
	batch->first_sequence = 32;
	batch->tid = 71;
	batch->count = TRANSITION_BATCH;
	for (uint32_t at = 0; at < batch->count; at++) {
		batch->entries[at].time_ns = 3000 + at + shift.ns;
		batch->entries[at].state = (enum thread_state)(at % STATE_COUNT);
		batch->entries[at].ended_wait = at % 7;
	}
}

static void fill_wait(struct wait_event *wait, enum event_kind kind, struct shift shift)
{
	wait->tid = 71;
	wait->thread_start_ns = 2000 + shift.ns;
	fill_id(&wait->peer, 80, shift);
	wait->peer_name = a;
	if (kind == EVENT_WAIT_PEER)
		return;
	wait->reason = 2;
	wait->action = 1;
	wait->object = b;
	wait->since_ns = 3000 + shift.ns;
	if (kind == EVENT_WAIT_SAMPLE) {
		wait->awake_ns = 77;
		return;
	}
	wait->until_ns = 4000 + shift.ns;
	wait->waited_ns = 900;
}

/* The versions themselves are compared in tests/unit/file_log.c. */
static void fill_file_body(struct event *event, struct shift shift)
{
	if (event->kind == EVENT_READS) {
		event->reads.since_ns = 2000 + shift.ns;
		event->reads.shift_ns = shift.ns;
	} else if (event->kind == EVENT_WRITE) {
		event->write.path = a;
		event->write.identity.inode = 1;
		event->write.identity.generation = 2;
		event->write.identity.device = 3;
		event->write.root = 4;
		event->write.flags = OPENED_NEW;
	} else {
		event->naming.path = a;
		event->naming.root = 4;
		if (event->kind != EVENT_UNLINK)
			event->naming.new_path = b;
		if (event->kind == EVENT_RENAME)
			event->naming.flags = NAMING_EXCHANGES;
	}
}

/* Events are compared byte by byte, so a structure that has padding is filled member by member. */
static void fill_process_body(struct event *event, struct shift shift)
{
	const struct exit_info exit_info = { 4000 + shift.ns, 12288, 9, EXIT_OOM };

	switch (event->kind) {
	case EVENT_PROCESS:
		return;
	case EVENT_IMAGE:
		event->image.flags = IMAGE_EXE_CUT;
		event->image.name = a;
		event->image.exe = b;
		event->image.cwd = c;
		event->image.args = d;
		fill_usage(&event->image.usage, shift);
		return;
	case EVENT_THREAD_USAGE:
		fill_usage(&event->usage, shift);
		return;
	case EVENT_EXIT:
		event->exit = exit_info;
		return;
	case EVENT_UNREPORTED:
		event->unreported.flags = UNREPORTED_CLOSES;
		event->unreported.exit_info = exit_info;
		fill_numbers(event->unreported.counters.value, COUNTER_COUNT);
		return;
	case EVENT_MARK:
		event->mark = (struct mark_event){ a, b, c, d, e };
		return;
	case EVENT_WAIT_SAMPLE:
	case EVENT_WAIT_TIME:
	case EVENT_WAIT_PEER:
		fill_wait(&event->wait, event->kind, shift);
		return;
	case EVENT_MEMORY:
		event->memory.flags = MEMORY_IS_READING;
		event->memory.anon_pages = 301;
		event->memory.shmem_pages = 302;
		event->memory.file_pages = 303;
		event->memory.peak_pages = 304;
		event->memory.inherited_pages = 305;
		event->memory.shmem_share_pages = 306;
		return;
	case EVENT_READS ... EVENT_UNLINK:
		fill_file_body(event, shift);
		return;
	case EVENT_NEXT_LINE:
		event->next_line = (struct next_line_pids){ 91, 92 };
		return;
	case EVENT_KILL:
		event->kill = (struct kill_event){ 9, KILL_BY_KERNEL,	{ 0 }, a,
						   1, 5 + shift.serial, 2,     3 };
		fill_id(&event->kill.sender, 80, shift);
		return;
	case EVENT_TITLE:
		event->title = a;
		return;
	default:
		fail_for_missing_example(event->kind);
	}
}

static void fill_other_body(struct event *event, struct shift shift)
{
	switch (event->kind) {
	case EVENT_END:
	case EVENT_KEYFRAME:
	case EVENT_KEYFRAME_END:
		return;
	case EVENT_SWEEP:
		event->sweep = (struct sweep_event){ 1, 2, 3 };
		return;
	case EVENT_CGROUP:
		event->cgroup.serial = 5 + shift.serial;
		event->cgroup.hierarchy = 2;
		event->cgroup.path = a;
		event->cgroup.chosen_id = b;
		return;
	case EVENT_TRANSITIONS:
		fill_transitions(&event->transitions, shift);
		return;
	case EVENT_START:
		event->start = (struct start_event){ 1, 2, 3, 0x5a5, 5, 6, 7, a, b, c, d, e, b, 8 };
		return;
	case EVENT_ROOT:
		fill_id(&event->root, 70, shift);
		return;
	case EVENT_DROPS:
		event->drops.since_ns = 2000 + shift.ns;
		fill_numbers(event->drops.count, DROP_REASON_COUNT);
		return;
	case EVENT_LOST_TOTALS:
		event->lost = (struct lost_event){ 5 + shift.serial, { 1, 2, 3, 4, 5 } };
		fill_numbers(event->lost.totals.counters.value, COUNTER_COUNT);
		return;
	case EVENT_CONTAINER:
		event->container = (struct container_event){ a, b, c, d };
		return;
	case EVENT_USER:
		event->user.uid = 1000;
		event->user.name = a;
		return;
	case EVENT_CPU_SUPPLY:
		event->cpu_supply = (struct cpu_supply_event){ 2000 + shift.ns, 1, 2, 3, 4, a };
		return;
	case EVENT_CONTENTION:
		fill_id(&event->contention.victim, 80, shift);
		fill_id(&event->contention.culprit, 81, shift);
		event->contention.throttled_tid = 82;
		event->contention.waited_ns = 83;
		return;
	case EVENT_CGROUP_USAGE:
		event->cgroup_usage.container_id = a;
		event->cgroup_usage.since_ns = 2000 + shift.ns;
		event->cgroup_usage.figures.known = 5;
		fill_numbers(event->cgroup_usage.figures.value, FIGURE_COUNT);
		return;
	case EVENT_GAP:
		event->gap = (struct gap_event){ 12, 34 };
		return;
	default:
		fail_for_missing_example(event->kind);
	}
}

static void fill_example(struct event *event, enum event_kind kind, struct shift shift)
{
	memset(event, 0, sizeof(*event));
	event->kind = kind;
	event->time_ns = 5000 + shift.ns;
	if (event_is_about_process(kind)) {
		fill_id(&event->info.id, 70, shift);
		fill_id(&event->info.parent, 60, shift);
		fill_id(&event->info.known_ancestor, 50, shift);
		event->info.cgroup = 5 + shift.serial;
		event->info.uid = 1000;
		event->info.euid = 33;
		event->info.flags = INFO_PREEXISTING;
		event->info.execs = 2;
		event->info.threads = 3;
		fill_process_body(event, shift);
	} else {
		fill_other_body(event, shift);
	}
}

/* Checks a text, and then gives both the same address, which would otherwise differ. */
static void match_text(struct bytes *got, const struct bytes *expected)
{
	ck_assert(bytes_equal(*got, *expected));
	*got = *expected;
}

static void assert_same_event(struct event *got, const struct event *expected)
{
	const struct event_descriptor *descriptor = event_descriptor_of(expected->kind);

	for (const struct event_field *field = descriptor->fields; field->type; field++)
		if (field->type == FIELD_TEXT || field->type == FIELD_PATH)
			match_text(event_field_at(got, field), event_field_at(expected, field));
	if (expected->kind == EVENT_READS)
		got->reads.versions = expected->reads.versions;
	if (expected->kind == EVENT_THREAD_USAGE)
		match_text(&got->usage.name, &expected->usage.name);
	if (expected->kind == EVENT_IMAGE) {
		match_text(&got->image.name, &expected->image.name);
		match_text(&got->image.exe, &expected->image.exe);
		match_text(&got->image.cwd, &expected->image.cwd);
		match_text(&got->image.args, &expected->image.args);
		match_text(&got->image.usage.name, &expected->image.usage.name);
	}
	for (size_t at = 0; at < sizeof(*got); at++)
		if (((const char *)got)[at] != ((const char *)expected)[at])
			ck_abort_msg("the '%s' event differs at byte %zu", descriptor->name, at);
}

static struct codec writing, reading;

static void decode(struct bytes record, struct event *ret_event)
{
	memset(ret_event, 0, sizeof(*ret_event));
	ck_assert_int_eq(decode_record(&reading, &record, ret_event), 1);
	ck_assert_uint_eq(record.length, 0);
}

static void assert_comes_back(const struct event *sent)
{
	CLEANUP(buffer_done) struct buffer record = { 0 };
	struct event got;

	codec_encode(&writing, sent, &record);
	decode(buffer_bytes(&record), &got);
	assert_same_event(&got, sent);
}

START_TEST(every_kind_comes_back)
{
	struct event sent;

	for (size_t at = 0; at < ARRAY_SIZE(kinds); at++) {
		fill_example(&sent, kinds[at], (struct shift){ 0 });
		assert_comes_back(&sent);
	}
}
END_TEST

START_TEST(every_time_of_every_kind_is_shifted)
{
	const struct shift shift = { 1000000, UINT64_C(1) << 48 };
	struct event got, expected;

	for (size_t at = 0; at < ARRAY_SIZE(kinds); at++) {
		fill_example(&got, kinds[at], (struct shift){ 0 });
		fill_example(&expected, kinds[at], shift);
		event_shift(&got, shift.ns, shift.serial);
		assert_same_event(&got, &expected);
	}
}
END_TEST

/* The euid is stored only while it differs from the uid, so it must not linger afterwards. */
START_TEST(the_euid_follows_each_change)
{
	const uint32_t ids[][2] = { { 1000, 1000 }, { 1000, 0 }, { 1000, 0 },	   { 1000, 1000 },
				    { 0, 1000 },    { 7, 7 },	 { 7, UINT32_MAX } };
	struct event sent;

	fill_example(&sent, EVENT_PROCESS, (struct shift){ 0 });
	for (size_t at = 0; at < ARRAY_SIZE(ids); at++) {
		sent.info.uid = ids[at][0];
		sent.info.euid = ids[at][1];
		assert_comes_back(&sent);
	}
}
END_TEST

/* Decodes a record whose body is these varints, as a later version might write it. */
static struct event decode_numbers(enum event_kind kind, const uint64_t *numbers, size_t count)
{
	CLEANUP(buffer_done) struct buffer record = { 0 };
	struct event event;

	buffer_add(&record, (char[]){ (char)kind, 0 }, 2);
	for (size_t at = 0; at < count; at++)
		buffer_add_varint(&record, numbers[at]);
	record.data[1] = (char)(record.length - 2);
	decode(buffer_bytes(&record), &event);
	return event;
}

START_TEST(unknown_bits_of_the_process_info_are_skipped)
{
	const uint64_t has_uid = 1 << 6, unknown = 1 << 20 | 1 << 30, has_status = 1 << 1;
	/* Time, pid, mask, uid and two unknown numbers; then the exit's mask, status and peak. */
	const uint64_t numbers[] = { 0, 140, has_uid | unknown, 33, 777, 888, has_status, 9, 2 };
	const struct event event = decode_numbers(EVENT_EXIT, numbers, ARRAY_SIZE(numbers));

	ck_assert_uint_eq(event.info.uid, 33);
	ck_assert_uint_eq(event.exit.wait_status, 9);
	ck_assert_uint_eq(event.exit.peak_rss_bytes, 4096);
}
END_TEST

START_TEST(unknown_counters_are_skipped)
{
	const uint64_t mask = 1 | UINT64_C(1) << COUNTER_COUNT | UINT64_C(1) << 63;
	/* Time, pid, the info's mask, the usage's flags and an empty name precede the counters. */
	const uint64_t usage[] = { 0, 140, 0, USAGE_VALID << 3, 0, mask, 123, 777, 888 };
	/* Here the time, the cgroup and five totals precede them. */
	const uint64_t lost[] = { 0, 5, 1, 2, 3, 4, 5, mask, 123, 777, 888 };
	struct counters expected = { 0 };
	struct event event = decode_numbers(EVENT_THREAD_USAGE, usage, ARRAY_SIZE(usage));

	expected.value[counter_with_id[0]] = 123;
	ck_assert_mem_eq(&event.usage.counters, &expected, sizeof(expected));
	event = decode_numbers(EVENT_LOST_TOTALS, lost, ARRAY_SIZE(lost));
	ck_assert_mem_eq(&event.lost.totals.counters, &expected, sizeof(expected));
}
END_TEST

TEST_SUITE(event_kinds, every_kind_comes_back, every_time_of_every_kind_is_shifted,
	   the_euid_follows_each_change, unknown_bits_of_the_process_info_are_skipped,
	   unknown_counters_are_skipped);
