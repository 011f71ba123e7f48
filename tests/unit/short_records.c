/* Short records leave out what can be predicted. Whatever is predicted wrongly must come back too.
 */
#include "event_builder.h"
#include "recording/codec.h"
#include "recording/short_numbers.h"

static struct codec writing, reading;
static size_t short_records[EVENT_START], full_records[EVENT_START];
/* One value in this many is unusual, or none if it is 0. */
static uint64_t oddity;

static uint64_t noise(void)
{
	static uint64_t state = RANDOM_SEED;

	return next_random(&state);
}

static uint64_t mostly(uint64_t usual)
{
	return oddity && noise() % oddity == 0 ? noise() >> noise() % 64 : usual;
}

static struct bytes mostly_text(const char *usual)
{
	static char letters[8192];

	for (size_t at = 0; !letters[sizeof(letters) - 1]; at++)
		letters[at] = (char)('a' + noise() % 26);
	if (!oddity || noise() % oddity > 8)
		return bytes_of(usual);
	return (struct bytes){ letters + noise() % 4096, noise() % (noise() % 50 ? 20 : 4096) };
}

static bool same_usage(const struct thread_usage *a, const struct thread_usage *b)
{
	return a->flags == b->flags && a->tid == b->tid && a->start_ns == b->start_ns &&
	       a->end_ns == b->end_ns && a->rss_bytes == b->rss_bytes &&
	       bytes_equal(a->name, b->name) &&
	       !memcmp(&a->counters, &b->counters, sizeof(a->counters));
}

static bool same_event(const struct event *a, const struct event *b)
{
	if (a->kind != b->kind || a->time_ns != b->time_ns ||
	    memcmp(&a->info, &b->info, sizeof(a->info)) != 0)
		return false;
	switch (a->kind) {
	case EVENT_IMAGE:
		return a->image.flags == b->image.flags &&
		       bytes_equal(a->image.name, b->image.name) &&
		       bytes_equal(a->image.exe, b->image.exe) &&
		       bytes_equal(a->image.cwd, b->image.cwd) &&
		       bytes_equal(a->image.args, b->image.args) &&
		       same_usage(&a->image.usage, &b->image.usage);
	case EVENT_THREAD_USAGE:
		return same_usage(&a->usage, &b->usage);
	case EVENT_EXIT:
		return !memcmp(&a->exit, &b->exit, sizeof(a->exit));
	case EVENT_MEMORY:
		return a->memory.flags == b->memory.flags &&
		       !memcmp(&a->memory.anon_pages, &b->memory.anon_pages, 6 * sizeof(uint64_t));
	default:
		return true;
	}
}

static void send_and_compare(struct event sent)
{
	CLEANUP(buffer_done) struct buffer record = { 0 };
	struct event got;

	sent.info.cgroup = mostly(sent.info.cgroup);
	sent.info.uid = (uint32_t)mostly(sent.info.uid);
	sent.info.euid = (uint32_t)mostly(sent.info.uid);
	sent.info.execs = (uint32_t)mostly(sent.info.execs);
	sent.info.threads = (uint32_t)mostly(sent.info.threads);
	sent.info.flags = (uint32_t)mostly(sent.info.flags);
	sent.info.known_ancestor.start_ns = mostly(sent.info.known_ancestor.start_ns);
	codec_encode(&writing, &sent, &record);
	struct bytes rest = buffer_bytes(&record);

	(record.data[0] & SHORT_RECORD_BIT ? short_records : full_records)[sent.kind]++;
	if (decode_record(&reading, &rest, &got) != 1 || rest.length || !same_event(&got, &sent))
		ck_abort_msg("an event of kind %d came back changed", sent.kind);
}

static struct thread_usage usage_of(const struct process_info *info, uint32_t flags,
				    const char *name)
{
	struct thread_usage usage = { flags,
				      (uint32_t)mostly(info->id.pid),
				      mostly(info->id.start_ns),
				      mostly(0),
				      mostly(0),
				      mostly_text(name) };
	uint64_t *values = usage.counters.value;

	values[COUNTER_CPU_NS] = noise() >> 34;
	values[COUNTER_USER_NS] = MS(noise() % 3);
	values[COUNTER_MINOR_FAULTS] = noise() % 200;
	values[COUNTER_WRITE_BYTES] = noise() % 2 * 4096;
	for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
		values[counter] = noise() % 4 ? values[counter] : mostly(values[counter]);
	return usage;
}

static void live_one_life(uint32_t pid, uint64_t at_ns)
{
	static const char *const names[] = { "sh", "gcc", "cc1" };
	const struct process_info parent =
		make_process_info((uint32_t)mostly(pid - 1 - noise() % 9), NULL, noise() % 2);
	struct process_info info = make_process_info((uint32_t)mostly(pid), &parent, at_ns);
	const char *name = names[noise() % 3];
	const uint64_t end_ns = mostly(info.id.start_ns + MS(3));
	struct thread_usage usage;

	send_and_compare((struct event){ EVENT_PROCESS, mostly(info.id.start_ns), info });
	info.execs++;
	send_and_compare((struct event){ EVENT_IMAGE, mostly(info.id.start_ns + 9), info,
					 .image = { (uint32_t)mostly(0) % 16, mostly_text(name),
						    mostly_text("/usr/bin/x"), mostly_text("/src"),
						    mostly_text("some arguments"),
						    usage_of(&info, USAGE_VALID, name) } });
	usage = usage_of(&info, USAGE_VALID | USAGE_HAS_RSS, name);
	usage.rss_bytes = mostly(MIB(1));
	send_and_compare((struct event){ EVENT_THREAD_USAGE, end_ns - 5, info, .usage = usage });
	send_and_compare(
		(struct event){ EVENT_MEMORY, end_ns, info,
				.memory = { (uint32_t)mostly(noise() % 2), mostly(90), mostly(0),
					    mostly(70), mostly(170), mostly(0), mostly(0) } });
	send_and_compare((struct event){ EVENT_EXIT, end_ns, info,
					 .exit = { mostly(end_ns), mostly(MIB(2)),
						   (uint32_t)mostly(0), (uint32_t)mostly(0) } });
	usage = usage_of(&info, USAGE_VALID | USAGE_FINAL | (mostly(1) ? USAGE_CLOSES : 0), name);
	usage.end_ns = mostly(end_ns);
	send_and_compare((struct event){ EVENT_THREAD_USAGE, end_ns + 7, info, .usage = usage });
}

static void live_many_lives(uint32_t count)
{
	for (uint32_t life = 0; life < count; life++) {
		if (noise() % 500 == 0) {
			codec_begin_chunk(&writing);
			codec_begin_chunk(&reading);
		}
		live_one_life(100 + life, MS(life));
	}
	codec_done(&writing);
	codec_done(&reading);
}

static const enum event_kind short_kinds[] = { EVENT_PROCESS, EVENT_IMAGE, EVENT_THREAD_USAGE,
					       EVENT_EXIT, EVENT_MEMORY };

START_TEST(an_ordinary_life_needs_no_full_record)
{
	live_many_lives(2000);
	for (size_t at = 0; at < ARRAY_SIZE(short_kinds); at++) {
		ck_assert_uint_ge(short_records[short_kinds[at]], 2000);
		ck_assert_uint_eq(full_records[short_kinds[at]], 0);
	}
}
END_TEST

START_TEST(any_unusual_value_comes_back)
{
	oddity = 40;
	live_many_lives(30000);
	for (size_t at = 0; at < ARRAY_SIZE(short_kinds); at++) {
		ck_assert_uint_gt(short_records[short_kinds[at]], 3000);
		ck_assert_uint_gt(full_records[short_kinds[at]], 3000);
	}
}
END_TEST

/* A number near the end of a chunk is read in another way than one with room after it. */
START_TEST(numbers_of_every_length_come_back)
{
	for (uint32_t bits = 0; bits <= 64; bits++) {
		CLEANUP(buffer_done) struct buffer out = { 0 };
		const uint64_t value = bits ? UINT64_MAX >> (64 - bits) : 0;

		write_number(&out, value);
		const size_t size_bytes = out.length;

		ck_assert_uint_eq(size_bytes, bits > 56 ? 9 : MAX(1U, (bits + 6) / 7));
		buffer_add_string(&out, "\xff\xff\xff\xff\xff\xff\xff\xff");
		for (size_t length = 0; length <= out.length; length++) {
			const uint8_t *start = (const uint8_t *)out.data;
			struct fields fields = { .at = start, .end = start + length };
			const uint64_t got = read_number(&fields);

			ck_assert_int_eq(fields.is_malformed, length < size_bytes);
			ck_assert(fields.is_malformed ||
				  (got == value && fields.at == start + size_bytes));
		}
	}
}
END_TEST

START_TEST(a_short_record_that_refers_to_nothing_is_malformed)
{
	const struct bytes records[] = {
		{ "\x80", 1 },		     /* a birth without its time */
		{ "\xd0\x01", 2 },	     /* a type that does not exist */
		{ "\x90\x01\x01\1\1\1", 6 }, /* an exec of a name that was never spelt */
	};
	struct event event;

	for (size_t at = 0; at < ARRAY_SIZE(records); at++)
		ck_assert_int_eq(
			decode_record(&reading,
				      &(struct bytes){ records[at].data, records[at].length },
				      &event),
			-EBADMSG);
	ck_assert_int_eq(decode_record(&reading, &(struct bytes){ "\x80\x01", 2 }, &event), 1);
	codec_done(&reading);
}
END_TEST

TEST_SUITE(short_records, an_ordinary_life_needs_no_full_record, any_unusual_value_comes_back,
	   numbers_of_every_length_come_back, a_short_record_that_refers_to_nothing_is_malformed);
