/* Records are written against those before them: all must come back, or say that they did not. */
#include <sys/mman.h>

#include "base/io.h"
#include "event_builder.h"
#include "recording/codec.h"
#include "recording/framing.h"
#include "recording/reader.h"
#include "recording/writer.h"

enum {
	CHUNKS = 70,
	EXECS_PER_CHUNK = 10,
	FLAGS_PER_COMMAND = 100
};

static uint64_t noise(void)
{
	static uint64_t state = RANDOM_SEED;

	return next_random(&state);
}

/* Zero, round, small and enormous values each take a path of their own. */
static uint64_t any_number(void)
{
	const uint64_t units[] = { 0, 1, 4096, 1000000 };

	return noise() % 16 ? (noise() >> noise() % 64) * units[noise() % 4] : UINT64_MAX;
}

/* Stretches of one long text of few letters, so that they overlap and repeat. */
static struct bytes any_text(size_t most_bytes)
{
	static char source[256 * 1024];

	for (size_t at = 0; !source[sizeof(source) - 1]; at++)
		source[at] = (char)(at == sizeof(source) - 1 ? 1 :
				    at / 999 % 2	     ? 'a' :
							       noise() % 5 * 60);
	return (struct bytes){ source + noise() % 40 * 333, noise() % 8 * most_bytes / 7 };
}

static struct event any_exec(void)
{
	const struct process_info info =
		make_process_info((uint32_t)(noise() % 2000), NULL, noise() % 3);
	struct event event = { EVENT_IMAGE, any_number(), info,
			       .image = { 0, any_text(15), any_text(90),
					  any_text(noise() % 20 ? 40 : 4096),
					  any_text(noise() % 50 ? noise() % 3000 : 128 * 1024) } };
	struct thread_usage *usage = &event.image.usage;

	*usage = (struct thread_usage){ USAGE_VALID,
					info.id.pid + noise() % 2,
					noise() % 2 ? info.id.start_ns : any_number(),
					any_number(),
					any_number(),
					any_text(15) };
	for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
		usage->counters.value[counter] = any_number();
	return event;
}

static void assert_same_exec(const struct event *got, const struct event *sent)
{
	const struct thread_usage *a = &got->image.usage, *b = &sent->image.usage;

	ck_assert(got->time_ns == sent->time_ns && got->image.flags == sent->image.flags &&
		  process_id_equal(got->info.id, sent->info.id));
	ck_assert(bytes_equal(got->image.name, sent->image.name) &&
		  bytes_equal(got->image.exe, sent->image.exe) &&
		  bytes_equal(got->image.cwd, sent->image.cwd) && bytes_equal(a->name, b->name));
	ck_assert(bytes_equal(got->image.args, sent->image.args));
	ck_assert(a->tid == b->tid && a->start_ns == b->start_ns && a->end_ns == b->end_ns &&
		  a->rss_bytes == b->rss_bytes);
	ck_assert_mem_eq(&a->counters, &b->counters, sizeof(a->counters));
}

START_TEST(any_exec_and_exit_come_back)
{
	static struct codec writing, usage;
	CLEANUP(buffer_done) struct buffer record = { 0 };

	for (int count = 0; count < 5000; count++) {
		const struct event sent = any_exec();
		struct event got;

		if (noise() % 300 == 0) {
			codec_begin_chunk(&writing);
			codec_begin_chunk(&usage);
		}
		record.length = 0;
		codec_encode(&writing, &sent, &record);
		ck_assert_int_eq(
			decode_record(&usage, &(struct bytes){ record.data, record.length }, &got),
			1);
		assert_same_exec(&got, &sent);

		const uint64_t time_ns = any_number();
		const struct exit_info exit_info = { noise() % 2 ? time_ns : any_number(),
						     any_number(), noise() % 3, noise() % 2 };

		record.length = 0;
		codec_encode(&writing,
			     &(struct event){ EVENT_EXIT, time_ns, sent.info, .exit = exit_info },
			     &record);
		ck_assert_int_eq(
			decode_record(&usage, &(struct bytes){ record.data, record.length }, &got),
			1);
		ck_assert(got.exit.end_ns == exit_info.end_ns &&
			  got.exit.flags == exit_info.flags &&
			  got.exit.wait_status == exit_info.wait_status &&
			  got.exit.peak_rss_bytes == exit_info.peak_rss_bytes);
	}
	codec_done(&writing);
	codec_done(&usage);
}
END_TEST

static const char *command_of(uint32_t pid)
{
	static char command[4096];
	int length = sprintf(command, "cc -c file%03u.c", pid);

	for (int flag = 0; flag < FLAGS_PER_COMMAND; flag++)
		length += sprintf(command + length, " -D%x", flag * 2654435761U);
	return command;
}

/* Chunk N holds the processes from pid 10 N + 1. */
static void write_build(struct buffer *file, size_t *chunk_ends, enum writer_mode mode)
{
	CLEANUP_CLOSE int fd = memfd_create("recording", 0);
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new(fd, mode);
	struct event_builder builder = { .sink = recording_writer_sink(writer) };
	char path[32];

	for (uint32_t pid = 1; pid <= CHUNKS * EXECS_PER_CHUNK; pid++) {
		struct process_info process = builder_fork(&builder, pid, NULL, pid);

		builder_exec(&builder, &process, pid, command_of(pid));
		if (pid % EXECS_PER_CHUNK)
			continue;
		ck_assert_int_eq(recording_writer_flush(writer), 0);
		chunk_ends[pid / EXECS_PER_CHUNK - 1] = recording_writer_size_bytes(writer);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ck_assert_int_eq(read_file(path, 1 << 20, file), 0);
}

/* For each chunk: '.' if it never came, 'w' if its arguments are whole, 'c' if they say "cut". */
static int note_arguments(void *fates, const struct event *event)
{
	if (event->kind != EVENT_IMAGE)
		return 0;
	const uint32_t pid = event->info.id.pid;
	const bool is_cut = event->image.flags & IMAGE_ARGS_CUT;
	const char *command = command_of(pid);

	ck_assert(bytes_is(event->image.name, "cc") && bytes_is(event->image.cwd, "/src"));
	ck_assert_uint_eq(event->image.args.length, is_cut ? 0 : strlen(command) + 1);
	for (size_t at = 0; at < event->image.args.length; at++)
		if (event->image.args.data[at] != (command[at] == ' ' ? '\0' : command[at]))
			ck_abort_msg("wrong arguments for pid %u", pid);
	((char *)fates)[(pid - 1) / EXECS_PER_CHUNK] = is_cut ? 'c' : 'w';
	return 0;
}

static void assert_fates(struct bytes before, struct bytes after, const char *expected)
{
	CLEANUP_CLOSE int fd = memfd_create("recording", 0);
	char fates[CHUNKS + 1] = { 0 };
	struct reader_summary summary;
	struct failure failure;

	memset(fates, '.', CHUNKS);
	ck_assert_int_eq(write_all(fd, before.data, before.length), 0);
	ck_assert_int_eq(write_all(fd, after.data, after.length), 0);
	lseek(fd, 0, SEEK_SET);
	ck_assert_int_eq(recording_read(fd, (struct event_sink){ note_arguments, NULL, fates },
					true, &summary, &failure),
			 0);
	ck_assert_str_eq(fates, expected);
}

START_TEST(a_lost_chunk_costs_later_arguments_for_a_while)
{
	CLEANUP(buffer_done) struct buffer file = { 0 };
	const char *without_the_fourth =
		"www.ccccccccccccccccccccccccccccwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww";
	size_t ends[CHUNKS];

	write_build(&file, ends, WRITER_ARCHIVE);
	const struct bytes rest = { file.data + ends[3], file.length - ends[3] };

	assert_fates((struct bytes){ file.data, ends[3] }, rest,
		     "wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww");
	assert_fates((struct bytes){ file.data, ends[3] - 1 }, rest, without_the_fourth);
	/* Taken out whole, it leaves no damage to see. */
	assert_fates((struct bytes){ file.data, ends[2] }, rest, without_the_fourth);
	/* Thirty-two chunks later, the history is as long again, and holds other commands. */
	assert_fates((struct bytes){ file.data, ends[2] },
		     (struct bytes){ file.data + ends[34], file.length - ends[34] },
		     "www................................cccccccccccccccccccccccccccccwwwwww");
}
END_TEST

START_TEST(flags_are_not_spelt_out_in_every_chunk)
{
	CLEANUP(buffer_done) struct buffer file = { 0 };
	size_t ends[CHUNKS];

	write_build(&file, ends, WRITER_RELAY);
	ck_assert_uint_gt(ends[0], strlen(command_of(1)));
	ck_assert_uint_lt(ends[2] - ends[1], 64UL * EXECS_PER_CHUNK);
}
END_TEST

/* The bytes in the file for each of 1,000 execs, which come `gap_ns` apart on 2 CPUs. */
static uint64_t size_of_execs(enum writer_mode mode, uint64_t gap_ns, const char *command)
{
	CLEANUP_CLOSE int fd = memfd_create("recording", 0);
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new(fd, mode);
	struct event_builder builder = { .sink = recording_writer_sink(writer) };

	builder_send(&builder, (struct event){ EVENT_START, BUILDER_START_NS, .start.cpus = 2 });
	for (uint32_t pid = 1; pid <= 1000; pid++) {
		struct process_info process = builder_fork(&builder, pid, NULL, pid * gap_ns);

		builder_exec(&builder, &process, pid * gap_ns, command);
	}
	ck_assert_int_eq(recording_writer_flush(writer), 0);
	return recording_writer_size_bytes(writer) / 1000;
}

START_TEST(each_mode_compresses_what_it_should)
{
	ck_assert_uint_lt(size_of_execs(WRITER_FILE, MS(1), "true"), 5);
	ck_assert_uint_gt(size_of_execs(WRITER_FILE, MS(1) / 10, "true"), 20);
	ck_assert_uint_lt(size_of_execs(WRITER_FILE, MS(1) / 10, "echo " CHUNK_SYNC), 5);
	ck_assert_uint_gt(size_of_execs(WRITER_PLAIN, MS(1), "true"), 20);
	ck_assert_uint_lt(size_of_execs(WRITER_PLAIN, MS(1), "echo " CHUNK_SYNC), 5);
	ck_assert_uint_lt(size_of_execs(WRITER_ARCHIVE, MS(1) / 10, "true"), 5);
}
END_TEST

START_TEST(references_to_nothing_are_malformed)
{
#define EXEC(length, fields)                                                                       \
	{                                                                                          \
		"\x02" length "\0\0\0\0" fields, sizeof(fields) + 5                                \
	}
	const struct bytes records[] = {
		EXEC("\x05", "\x01"),			     /* a name never spelt */
		EXEC("\x0c", "\0\0\0\3\x13\1x\x02"),	     /* a copy from before the start */
		EXEC("\x0c", "\0\0\0\3\x13\1x\0"),	     /* a copy of itself */
		EXEC("\x0e", "\0\0\0\3\x81\x80\x10\1x\x01"), /* a byte more than 128 KiB */
		EXEC("\x0b", "\0\0\0\3\1\5x"),		     /* more letters than it has */
	};
	struct bytes sound = EXEC("\x0c", "\0\0\0\3\x13\1x\x01");
	static struct codec codec;
	struct event event;

	for (size_t at = 0; at < ARRAY_SIZE(records); at++)
		ck_assert_int_eq(
			decode_record(&codec,
				      &(struct bytes){ records[at].data, records[at].length },
				      &event),
			-EBADMSG);
	ck_assert_int_eq(decode_record(&codec, &sound, &event), 1);
	ck_assert(bytes_is(event.image.args, "xxxxxxxxxx"));
	codec_done(&codec);
}
END_TEST

TEST_SUITE(codec, each_mode_compresses_what_it_should, any_exec_and_exit_come_back,
	   a_lost_chunk_costs_later_arguments_for_a_while, flags_are_not_spelt_out_in_every_chunk,
	   references_to_nothing_are_malformed);
