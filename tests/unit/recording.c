/* The file format: what is written is read back, and what is cut or damaged is named. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "event_builder.h"
#include "recording/codec.h"
#include "recording/framing.h"
#include "recording/reader.h"
#include "recording/writer.h"

enum {
	CHUNKS = 4,
	PER_CHUNK = 5
};

struct sample_file {
	struct buffer bytes;
	size_t chunk_ends[CHUNKS];
};

static void sample_file_done(struct sample_file *file)
{
	buffer_done(&file->bytes);
}

/* Each chunk holds five whole processes of 100 ns, and the last the end marker too. */
static struct sample_file write_sample(void)
{
	CLEANUP_CLOSE int fd = memfd_create("recording", 0);
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new(fd, WRITER_ARCHIVE);
	struct event_builder builder = { .sink = recording_writer_sink(writer) };
	struct sample_file file = { 0 };
	char path[32];

	for (uint32_t pid = 1; pid <= CHUNKS * PER_CHUNK; pid++) {
		struct process_info process = builder_fork(&builder, pid, NULL, pid);

		builder_exec(&builder, &process, pid, "cc -c main.c");
		builder_exit(&builder, &process, pid + 1, 100, 0);
		if (pid == CHUNKS * PER_CHUNK)
			builder_send(&builder, (struct event){ .kind = EVENT_END });
		if (pid % PER_CHUNK == 0) {
			ck_assert_int_eq(recording_writer_flush(writer), 0);
			file.chunk_ends[pid / PER_CHUNK - 1] = recording_writer_size_bytes(writer);
		}
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ck_assert_int_eq(read_file(path, 1 << 20, &file.bytes), 0);
	return file;
}

struct outcome_of_reading {
	int error;
	size_t processes;
	uint64_t skipped_bytes;
	struct reader_summary summary;
	struct failure failure;
};

static struct outcome_of_reading read_bytes(struct bytes bytes, size_t step, bool keep_going)
{
	CLEANUP(model_freep) struct model *model = model_new(&(struct model_options){ 0 });
	CLEANUP(recording_reader_freep)
	struct recording_reader *reader = recording_reader_new(model_sink(model), keep_going);
	struct outcome_of_reading read = { 0 };

	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	for (size_t at = 0; !read.error && at < bytes.length; at += step) {
		ck_assert_int_eq(write_all(ends[1], bytes.data + at, MIN(step, bytes.length - at)),
				 0);
		const int result = recording_reader_pull(reader, ends[0], &read.failure);

		read.error = MIN(result, 0);
	}
	close(ends[0]);
	close(ends[1]);
	if (read.error == 0)
		read.error = recording_reader_finish(reader, &read.summary, &read.failure);
	read.processes = model->processes.count;
	read.skipped_bytes = model->loss.skipped_bytes;
	return read;
}

START_TEST(cut_at_every_byte)
{
	CLEANUP(sample_file_done) struct sample_file file = write_sample();

	for (size_t length = 0, whole = 0; length <= file.bytes.length; length++) {
		const struct outcome_of_reading read = read_bytes(
			(struct bytes){ file.bytes.data, length }, 1 + length % 97, false);

		whole += length == file.chunk_ends[whole];
		ck_assert_int_eq(read.error, length < FILE_HEADER_BYTES ? -EPROTO : 0);
		ck_assert_uint_eq(read.processes, whole * PER_CHUNK);
		ck_assert_int_eq(read.summary.is_cut, !read.error && whole < CHUNKS);
	}
}
END_TEST

START_TEST(damage_at_every_byte_costs_one_chunk)
{
	CLEANUP(sample_file_done) struct sample_file file = write_sample();
	char offset[64];

	snprintf(offset, sizeof(offset), "offset %zu ", file.chunk_ends[0]);
	for (size_t at = file.chunk_ends[0]; at < file.chunk_ends[1]; at++) {
		file.bytes.data[at] ^= 0x10;
		const struct outcome_of_reading strict =
			read_bytes(buffer_bytes(&file.bytes), 64, false);
		const struct outcome_of_reading lenient =
			read_bytes(buffer_bytes(&file.bytes), 7, true);

		file.bytes.data[at] ^= 0x10;
		ck_assert_int_eq(strict.error, -EBADMSG);
		ck_assert_ptr_nonnull(strstr(strict.failure.text, offset));
		ck_assert_ptr_nonnull(strstr(strict.failure.text, "-k"));
		ck_assert_int_eq(lenient.error, 0);
		ck_assert_uint_eq(lenient.processes, (size_t)(CHUNKS - 1) * PER_CHUNK);
		ck_assert_uint_eq(lenient.skipped_bytes, file.chunk_ends[1] - file.chunk_ends[0]);
		ck_assert(!lenient.summary.is_cut);
	}
}
END_TEST

START_TEST(strangers_and_newer_versions_are_refused)
{
	CLEANUP(sample_file_done) struct sample_file file = write_sample();
	struct outcome_of_reading read = read_bytes(bytes_of("{\"schema\": 1}"), 4, true);

	ck_assert_int_eq(read.error, -EPROTO);
	ck_assert_ptr_nonnull(strstr(read.failure.text, "not a ptally recording"));
	file.bytes.data[MAGIC_BYTES] = 9;
	read = read_bytes(buffer_bytes(&file.bytes), 4, true);
	ck_assert_int_eq(read.error, -EPROTO);
	ck_assert_ptr_nonnull(strstr(read.failure.text, "version 9 is newer"));
}
END_TEST

START_TEST(unknown_kinds_and_fields_are_skipped)
{
	CLEANUP(buffer_done) struct buffer records = { 0 };
	CLEANUP_FREE struct codec *codec = calloc(1, sizeof(*codec));
	const struct process_info info = make_process_info(77, NULL, 5);
	struct event event;

	codec_encode(codec, &(struct event){ (enum event_kind)29, 123, info }, &records);
	const size_t second_at = records.length;

	codec_encode(codec, &(struct event){ EVENT_EXIT, 456, info, .exit.wait_status = 9 },
		     &records);
	buffer_add(&records, "\x05\x06", 2);
	records.data[second_at + 1] += 2;
	struct bytes rest = buffer_bytes(&records);

	codec_begin_chunk(codec);
	ck_assert_int_eq(decode_record(codec, &rest, &event), 0);
	ck_assert_int_eq(decode_record(codec, &rest, &event), 1);
	ck_assert_uint_eq(rest.length, 0);
	ck_assert_uint_eq(event.time_ns, 456);
	ck_assert(process_id_equal(event.info.id, info.id));
	ck_assert_uint_eq(event.exit.wait_status, 9);
	codec_done(codec);
}
END_TEST

/* The pipe does not block, so a read that would have waited for more bytes fails instead. */
START_TEST(a_pipe_gives_each_chunk_without_waiting_for_the_next)
{
	CLEANUP(sample_file_done) struct sample_file file = write_sample();
	CLEANUP(model_freep) struct model *model = model_new(&(struct model_options){ 0 });
	CLEANUP(recording_reader_freep)
	struct recording_reader *reader = recording_reader_new(model_sink(model), false);
	struct failure failure = { "" };
	size_t written_bytes = 0;
	int ends[2];

	ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
	/* Each chunk arrives in two halves. */
	for (size_t half = 0; half < 2 * CHUNKS; half++) {
		const size_t size_bytes =
			(file.chunk_ends[half / 2] - written_bytes) / (2 - half % 2);
		int ready_bytes;

		ck_assert_int_eq(write_all(ends[1], file.bytes.data + written_bytes, size_bytes),
				 0);
		written_bytes += size_bytes;
		/* zlib reads 16 bytes at least, so the last few of half a chunk may have to wait.
		 */
		while (ioctl(ends[0], FIONREAD, &ready_bytes) == 0 &&
		       ready_bytes >= (half % 2 ? 1 : 32))
			ck_assert_int_eq(recording_reader_pull_file(reader, ends[0], &failure), 1);
		ck_assert_uint_eq(model->processes.count, (half + 1) / 2 * PER_CHUNK);
	}
	close(ends[0]);
	close(ends[1]);
}
END_TEST

TEST_SUITE(recording, a_pipe_gives_each_chunk_without_waiting_for_the_next, cut_at_every_byte,
	   damage_at_every_byte_costs_one_chunk, strangers_and_newer_versions_are_refused,
	   unknown_kinds_and_fields_are_skipped);
