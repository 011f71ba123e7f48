#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "base/io.h"
#include "base/memory_limit.h"
#include "recording/codec.h"
#include "recording/framing.h"

enum {
	READ_STEP_BYTES = 128 * 1024,
	FAILED_CRC_BYTES_PER_BYTE = 16,
	ARGS_STEP_BYTES = 1024 * 1024
};

/*
 * gzread() returns only when it has all that it was asked for. It passes a request for twice its
 * buffer or more straight to read(), and rounds a smaller one up to that. A pipe therefore gets
 * the smallest buffer that zlib allows, or a live recording would wait for bytes not yet written.
 */
enum {
	FILE_BUFFER_BYTES = READ_STEP_BYTES / 2,
	PIPE_BUFFER_BYTES = 8,
	PIPE_STEP_BYTES = 2 * PIPE_BUFFER_BYTES,
	PIPE_TAIL_BYTES = 4 * PIPE_STEP_BYTES
};

/*
 * These limits stop a decompression bomb. Each is a base amount and more for each byte of the file.
 * Real records take several bytes each, however well they compress.
 */
enum {
	BASE_RECORDS = 1000000,
	RECORDS_PER_BYTE = 4,
	BASE_ARGS_BYTES = 256 * 1024 * 1024,
	ARGS_BYTES_PER_BYTE = 16384,
	BASE_FILES_BYTES = 128 * 1024 * 1024,
	FILES_BYTES_PER_BYTE = 1024,
	GZIP_RATIO_LIMIT = 16
};

struct recording_reader {
	struct event_sink sink;
	bool keep_going;
	bool has_header;
	bool is_in_gap;
	uint64_t gap_at_bytes;
	uint64_t offset_bytes; /* This is the offset in the file of the first unparsed byte. */
	uint64_t failed_crc_bytes;
	uint64_t counted_args_bytes; /* The memory limit has been raised for this many. */
	uint64_t time_ns;
	size_t parsed_bytes;
	gzFile file; /* The first recording_reader_pull_file() opens this. */
	bool is_pipe;
	int copy_fd;
	z_stream inflater;
	struct buffer pending;
	struct buffer records;
	struct codec codec;
};

struct recording_reader *recording_reader_new(struct event_sink sink, bool keep_going)
{
	struct recording_reader *reader = calloc(1, sizeof(*reader));

	if (!reader || inflateInit(&reader->inflater) != Z_OK) {
		free(reader);
		return NULL;
	}
	reader->sink = sink;
	reader->keep_going = keep_going;
	reader->copy_fd = -1;
	return reader;
}

void recording_reader_free(struct recording_reader *reader)
{
	if (!reader)
		return;
	if (reader->file)
		(void)gzclose(reader->file);
	inflateEnd(&reader->inflater);
	buffer_done(&reader->pending);
	buffer_done(&reader->records);
	codec_done(&reader->codec);
	free(reader);
}

static struct bytes unparsed(const struct recording_reader *reader)
{
	if (!reader->pending.data)
		return bytes_of("");
	return (struct bytes){ reader->pending.data + reader->parsed_bytes,
			       reader->pending.length - reader->parsed_bytes };
}

static void advance(struct recording_reader *reader, size_t size_bytes)
{
	reader->parsed_bytes += size_bytes;
	reader->offset_bytes += size_bytes;
}

/* Is also true if the bytes are only the start of `magic`, since more may arrive. */
static bool may_begin_with(struct bytes bytes, const char *magic)
{
	return !memcmp(bytes.data, magic, MIN(bytes.length, (size_t)MAGIC_BYTES));
}

static int parse_header(struct recording_reader *reader, struct failure *failure)
{
	const struct bytes bytes = unparsed(reader);

	if (!may_begin_with(bytes, RECORDING_MAGIC))
		return fail(failure, -EPROTO,
			    "not a ptally recording; make one with 'ptally run -o FILE' or "
			    "'ptally record'");
	if (bytes.length < FILE_HEADER_BYTES)
		return 0;
	const uint32_t version = load_le32(bytes.data + MAGIC_BYTES);

	if (!version || version > RECORDING_VERSION)
		return fail(failure, -EPROTO,
			    "recording format version %" PRIu32 " is %s; this ptally reads up to "
			    "version %d, so upgrade it",
			    version, version ? "newer" : "unknown", RECORDING_VERSION);
	advance(reader, FILE_HEADER_BYTES);
	reader->has_header = true;
	reader->codec.is_version_1 = version == 1;
	reader->codec.has_only_full_records = version < 4;
	return 0;
}

/* Notes that damage begins here. That is an error unless the reader is to keep going. */
static int open_gap(struct recording_reader *reader, const char *cause, struct failure *failure)
{
	if (!reader->keep_going)
		return fail(failure, -EBADMSG,
			    "damaged at offset %" PRIu64
			    " (%s); use -k to skip to the next whole chunk",
			    reader->offset_bytes, cause);
	if (!reader->is_in_gap)
		reader->gap_at_bytes = reader->offset_bytes;
	reader->is_in_gap = true;
	reader->codec.args.is_lost = true;
	return 0;
}

/* If damage has just been skipped, this sends an EVENT_GAP for it. */
static int close_gap(struct recording_reader *reader)
{
	const struct event event = {
		.kind = EVENT_GAP,
		.time_ns = reader->time_ns,
		.gap = { reader->gap_at_bytes, reader->offset_bytes - reader->gap_at_bytes },
	};

	if (!reader->is_in_gap)
		return 0;
	reader->is_in_gap = false;
	return reader->sink.handle(reader->sink.context, &event);
}

/*
 * Skips to the next sync marker. If there is none, it keeps the last few bytes, which could be the
 * start of one. Returns 1 or an error.
 */
static int skip_damage(struct recording_reader *reader, const char *cause, struct failure *failure)
{
	const int result = open_gap(reader, cause, failure);
	const struct bytes bytes = unparsed(reader);

	if (result < 0)
		return result;
	const char *next = memmem(bytes.data + 1, bytes.length - 1, CHUNK_SYNC, MAGIC_BYTES);

	advance(reader, next ? (size_t)(next - bytes.data) :
			       MAX(saturating_sub(bytes.length, MAGIC_BYTES - 1), 1U));
	return 1;
}

static bool inflate_chunk(struct recording_reader *reader, const char *chunk)
{
	const uint32_t inflated_bytes = load_le32(chunk + CHUNK_INFLATED_AT);
	z_stream *inflater = &reader->inflater;

	reader->records.length = 0;
	if (!buffer_reserve(&reader->records, inflated_bytes))
		return false;
	inflateReset(inflater);
	/* The chunk's CRC has been checked; zlib's own checksum would repeat the work. */
	inflateValidate(inflater, 0);
	inflater->next_in = (Bytef *)chunk + CHUNK_HEADER_BYTES;
	inflater->avail_in = load_le32(chunk + CHUNK_STORED_AT);
	inflater->next_out = (Bytef *)reader->records.data;
	inflater->avail_out = inflated_bytes;
	reader->records.length = inflated_bytes;
	return inflate(inflater, Z_FINISH) == Z_STREAM_END && !inflater->avail_out;
}

static int refuse_excess(uint32_t limit, const char *what, struct failure *failure)
{
	return fail(
		failure, -E2BIG,
		"holds more than %u %s for each byte, which ptally never writes; do not trust it",
		limit, what);
}

/*
 * Raises the memory limit for the arguments decoded so far. One chunk can hold hundreds of
 * megabytes of them, so this cannot wait for its end. It goes in steps to save system calls.
 */
static void count_args(struct recording_reader *reader)
{
	const uint64_t more_bytes = reader->codec.args.read_bytes - reader->counted_args_bytes;

	if (more_bytes < ARGS_STEP_BYTES)
		return;
	memory_limit_add_input(0, more_bytes);
	reader->counted_args_bytes += more_bytes;
}

/* Returns how many bytes of the file the limits count, once that many more are read. */
static uint64_t counted_file_bytes(const struct recording_reader *reader, uint32_t stored_bytes)
{
	/* gzip may multiply the limits only so far. A pipe has no offset to tell its ratio. */
	const uint64_t most_bytes = reader->file && !reader->is_pipe ?
					    GZIP_RATIO_LIMIT * (uint64_t)gzoffset(reader->file) :
					    UINT64_MAX;

	return MIN(reader->offset_bytes + stored_bytes, most_bytes);
}

/* Checks what the records so far have expanded to. */
static int check_expansion(struct recording_reader *reader, uint64_t file_bytes,
			   struct failure *failure)
{
	if (reader->codec.record_count > BASE_RECORDS + RECORDS_PER_BYTE * file_bytes)
		return refuse_excess(RECORDS_PER_BYTE, "records", failure);
	if (reader->codec.args.read_bytes > BASE_ARGS_BYTES + ARGS_BYTES_PER_BYTE * file_bytes)
		return refuse_excess(ARGS_BYTES_PER_BYTE, "bytes of arguments", failure);
	if (reader->codec.files.expanded_bytes >
	    BASE_FILES_BYTES + FILES_BYTES_PER_BYTE * file_bytes)
		return refuse_excess(FILES_BYTES_PER_BYTE, "bytes of paths and reads", failure);
	count_args(reader);
	return 0;
}

/* Sends the inflated chunk's events to the sink. Returns 1, 0 if one is malformed, or an error. */
static int deliver_records(struct recording_reader *reader, uint32_t stored_bytes,
			   struct failure *failure)
{
	const uint64_t file_bytes = counted_file_bytes(reader, stored_bytes);
	struct bytes records = buffer_bytes(&reader->records);
	int result = close_gap(reader);

	if (result < 0)
		return result;
	memory_limit_add_input(stored_bytes, 0);
	codec_begin_chunk(&reader->codec);
	while (records.length) {
		result = codec_send(&reader->codec, &records, reader->sink);
		if (result == -ENOMEM)
			return fail(failure, result, "%s", memory_limit_refusal());
		if (result <= 0)
			return result;
		reader->time_ns = reader->codec.time_ns;
		if (check_expansion(reader, file_bytes, failure) < 0)
			return -E2BIG;
	}
	return 1;
}

/*
 * Checks a chunk's CRC, unless too much work has gone into failed checks. A file full of false
 * markers that each claim a long chunk would otherwise take quadratic time.
 */
static bool has_valid_crc(struct recording_reader *reader, const char *chunk, uint32_t stored_bytes)
{
	if (reader->failed_crc_bytes / FAILED_CRC_BYTES_PER_BYTE >
	    reader->offset_bytes + CHUNK_LIMIT_BYTES)
		return false;
	if (chunk_crc(chunk, stored_bytes) == load_le32(chunk + CHUNK_CRC_AT))
		return true;
	reader->failed_crc_bytes += stored_bytes;
	return false;
}

/* Handles one chunk or skips damage. Returns 1, 0 if it needs more bytes, or an error. */
static int parse_chunk(struct recording_reader *reader, struct failure *failure)
{
	const struct bytes bytes = unparsed(reader);

	if (!may_begin_with(bytes, CHUNK_SYNC))
		return skip_damage(reader, "no chunk begins there", failure);
	if (bytes.length < CHUNK_HEADER_BYTES)
		return 0;
	const uint32_t stored_bytes = load_le32(bytes.data + CHUNK_STORED_AT);

	if (MAX(stored_bytes, load_le32(bytes.data + CHUNK_INFLATED_AT)) > CHUNK_LIMIT_BYTES)
		return skip_damage(reader, "a chunk claims more than the limit of 4 MiB", failure);
	if (bytes.length - CHUNK_HEADER_BYTES < stored_bytes)
		return 0;
	if (!has_valid_crc(reader, bytes.data, stored_bytes))
		return skip_damage(reader, "a chunk fails its checksum", failure);
	const bool is_inflated = inflate_chunk(reader, bytes.data);

	if (reader->records.failed)
		return -ENOMEM;
	int result = is_inflated ? deliver_records(reader, stored_bytes, failure) : 0;

	if (result == 0)
		result = open_gap(reader, "a chunk holds a malformed record", failure);
	advance(reader, CHUNK_HEADER_BYTES + stored_bytes);
	return result < 0 ? result : 1;
}

static int parse_chunks(struct recording_reader *reader, struct failure *failure)
{
	int result = reader->has_header ? 0 : parse_header(reader, failure);

	if (result < 0 || !reader->has_header)
		return result;
	do
		result = unparsed(reader).length ? parse_chunk(reader, failure) : 0;
	while (result > 0);
	return result;
}

/* Makes room to read into. Parsed bytes are dropped once they fill half of the buffer. */
static bool reserve_pending(struct recording_reader *reader, size_t more_bytes)
{
	const struct bytes kept = unparsed(reader);

	if (reader->parsed_bytes >= kept.length && reader->parsed_bytes) {
		memmove(reader->pending.data, kept.data, kept.length);
		reader->pending.length = kept.length;
		reader->parsed_bytes = 0;
	}
	return buffer_reserve(&reader->pending, more_bytes);
}

/*
 * Parses the bytes that have just been read to the end of `pending`. A size of 0 means the end of
 * the input. Returns what recording_reader_pull() does.
 */
static int parse_new_bytes(struct recording_reader *reader, size_t size_bytes,
			   struct failure *failure)
{
	const char *added = reader->pending.data + reader->pending.length;
	int result = reader->copy_fd < 0 ? 0 : write_all(reader->copy_fd, added, size_bytes);

	if (result < 0)
		return fail(failure, result,
			    "cannot keep a temporary copy: %s; name a file instead",
			    strerror(-result));
	reader->pending.length += size_bytes;
	result = parse_chunks(reader, failure);
	if (result == 0 && reader->sink.idle)
		result = reader->sink.idle(reader->sink.context);
	return result < 0 ? result : size_bytes > 0;
}

int recording_reader_pull(struct recording_reader *reader, int fd, struct failure *failure)
{
	if (!reserve_pending(reader, READ_STEP_BYTES))
		return -ENOMEM;
	const ssize_t got =
		read(fd, reader->pending.data + reader->pending.length, READ_STEP_BYTES);

	if (got < 0)
		return errno == EINTR ? 1 : -errno;
	return parse_new_bytes(reader, (size_t)got, failure);
}

static int open_file(struct recording_reader *reader, int fd)
{
	/* zlib closes the descriptor that it is given. */
	CLEANUP_CLOSE int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (own_fd < 0)
		return -errno;
	reader->is_pipe = lseek(fd, 0, SEEK_CUR) < 0;
	reader->file = gzdopen(own_fd, "r");
	if (!reader->file)
		return -ENOMEM;
	move_fd(&own_fd);
	(void)gzbuffer(reader->file, reader->is_pipe ? PIPE_BUFFER_BYTES : FILE_BUFFER_BYTES);
	return 0;
}

/* Returns how many more bytes complete the header or the chunk that has begun to arrive. */
static size_t missing_bytes(const struct recording_reader *reader)
{
	const struct bytes bytes = unparsed(reader);

	if (!reader->has_header)
		return FILE_HEADER_BYTES - bytes.length;
	if (bytes.length < CHUNK_HEADER_BYTES)
		return CHUNK_HEADER_BYTES - bytes.length;
	return CHUNK_HEADER_BYTES + load_le32(bytes.data + CHUNK_STORED_AT) - bytes.length;
}

/*
 * Returns how much to ask gzread() for. That is what the pipe holds already, so that a caller that
 * polls is not kept waiting. The last bytes there are asked for exactly, since a request that zlib
 * rounds up would wait for more.
 */
static size_t pipe_step_bytes(const struct recording_reader *reader, int fd)
{
	const size_t wanted_bytes = missing_bytes(reader);
	int ready_bytes = 0;

	(void)ioctl(fd, FIONREAD, &ready_bytes);
	const size_t step_bytes = MAX((size_t)ready_bytes, (size_t)PIPE_STEP_BYTES);

	if (step_bytes + PIPE_STEP_BYTES <= wanted_bytes)
		return step_bytes;
	return MAX(wanted_bytes, saturating_sub(step_bytes, PIPE_TAIL_BYTES));
}

/* Nothing after damage to a gzip stream can be read, so with -k the recording ends there. */
static int explain_gzread_error(struct recording_reader *reader, struct failure *failure)
{
	const int read_error = -errno;
	int code;

	(void)gzerror(reader->file, &code);
	if (code != Z_DATA_ERROR)
		return code == Z_ERRNO ? read_error : -ENOMEM;
	if (reader->keep_going)
		return 0;
	return fail(failure, -EBADMSG,
		    "its gzip compression is damaged; use -k to read what comes before the damage");
}

int recording_reader_pull_file(struct recording_reader *reader, int fd, struct failure *failure)
{
	const int result = reader->file ? 0 : open_file(reader, fd);

	if (result < 0)
		return result;
	const size_t step_bytes = reader->is_pipe ? pipe_step_bytes(reader, fd) : READ_STEP_BYTES;

	if (!reserve_pending(reader, step_bytes))
		return -ENOMEM;
	const int got = gzread(reader->file, reader->pending.data + reader->pending.length,
			       (unsigned int)step_bytes);

	if (got < 0)
		return explain_gzread_error(reader, failure);
	return parse_new_bytes(reader, (size_t)got, failure);
}

void recording_reader_copy_to(struct recording_reader *reader, int fd)
{
	reader->copy_fd = fd;
}

int recording_reader_finish(struct recording_reader *reader, struct reader_summary *ret_summary,
			    struct failure *failure)
{
	int result = 0;

	/*
	 * A chunk that runs past the end means that the file was cut short. But if another sync
	 * marker lies inside it, its length is damaged, and the chunks after it can be read.
	 */
	for (struct bytes left = unparsed(reader);
	     result >= 0 && reader->has_header && left.length > MAGIC_BYTES &&
	     memmem(left.data + 1, left.length - 1, CHUNK_SYNC, MAGIC_BYTES);
	     left = unparsed(reader)) {
		result = skip_damage(reader, "a chunk's length is wrong", failure);
		if (result >= 0)
			result = parse_chunks(reader, failure);
	}
	if (result < 0)
		return result;
	advance(reader, unparsed(reader).length);
	if (!reader->offset_bytes)
		return fail(failure, -EPROTO, "empty, so not a ptally recording");
	if (!reader->has_header)
		return fail(failure, -EPROTO, "cut inside its header: nothing was recorded");
	ret_summary->is_cut = !reader->codec.has_end;
	return close_gap(reader);
}

int recording_reader_read(struct recording_reader *reader, int fd,
			  struct reader_summary *ret_summary, struct failure *failure)
{
	int result = 1;

	while (result > 0)
		result = recording_reader_pull_file(reader, fd, failure);
	return result < 0 ? result : recording_reader_finish(reader, ret_summary, failure);
}

int recording_read(int fd, struct event_sink sink, bool keep_going,
		   struct reader_summary *ret_summary, struct failure *failure)
{
	CLEANUP(recording_reader_freep)
	struct recording_reader *reader = recording_reader_new(sink, keep_going);

	return reader ? recording_reader_read(reader, fd, ret_summary, failure) : -ENOMEM;
}
