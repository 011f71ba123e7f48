#include "recording/writer.h"

#include <errno.h>

#include "base/clock.h"
#include "base/io.h"
#include "recording/codec.h"
#include "recording/framing.h"

/*
 * A chunk is written once it is this old, or its events go this far beyond the last chunk's. A
 * capture collects events every 250 ms, 500 ms or second, so none waits for more than a second.
 */
#define CHUNK_AGE_NS (450 * NS_PER_MS)

/*
 * WRITER_FILE compresses while the records stay below this rate for each CPU. That takes a
 * thousandth of the machine's CPU time, and makes the file about a quarter smaller.
 */
enum {
	COMPRESSED_BYTES_PER_CPU_S = 32 * 1024,
	COMPRESSION_LEVEL = 4
};

struct recording_writer {
	chunk_output *output;
	void *context;
	int fd;
	int error;
	enum writer_mode mode;
	uint64_t cpus;
	uint64_t latest_ns;  /* This is the time of the latest event. */
	uint64_t flushed_ns; /* This was `latest_ns` when the last chunk was written. */
	uint64_t opened_ns;
	uint64_t size_bytes;
	z_stream deflater;
	struct buffer records;
	struct buffer chunk;
	struct codec codec;
};

struct recording_writer *recording_writer_new_to(chunk_output *output, void *context,
						 enum writer_mode mode)
{
	struct recording_writer *writer = calloc(1, sizeof(*writer));

	if (!writer || deflateInit(&writer->deflater, Z_NO_COMPRESSION) != Z_OK) {
		free(writer);
		return NULL;
	}
	writer->output = output;
	writer->context = context;
	writer->mode = mode;
	return writer;
}

static int write_to_fd(void *fd, struct bytes bytes)
{
	return write_all(*(const int *)fd, bytes.data, bytes.length);
}

struct recording_writer *recording_writer_new(int fd, enum writer_mode mode)
{
	struct recording_writer *writer = recording_writer_new_to(write_to_fd, NULL, mode);

	if (writer) {
		writer->fd = fd;
		writer->context = &writer->fd;
	}
	return writer;
}

void recording_writer_free(struct recording_writer *writer)
{
	if (!writer)
		return;
	deflateEnd(&writer->deflater);
	buffer_done(&writer->records);
	buffer_done(&writer->chunk);
	codec_done(&writer->codec);
	free(writer);
}

static bool is_worth_compressing(const struct recording_writer *writer)
{
	const struct bytes records = buffer_bytes(&writer->records);
	const uint64_t budget_bytes = scale(COMPRESSED_BYTES_PER_CPU_S * writer->cpus,
					    writer->latest_ns - writer->flushed_ns, NS_PER_S);

	if (writer->mode == WRITER_ARCHIVE ||
	    (writer->mode == WRITER_FILE && records.length <= budget_bytes))
		return true;
	/* Uncompressed, a sync marker in a command's arguments would look like a new chunk. */
	return memmem(records.data, records.length, CHUNK_SYNC, MAGIC_BYTES);
}

/* Builds the next chunk from the records, preceded by the file's header if it is the first. */
static int pack_chunk(struct recording_writer *writer)
{
	z_stream *deflater = &writer->deflater;
	struct buffer *out = &writer->chunk;
	const size_t room_bytes = deflateBound(deflater, writer->records.length) + 64;

	out->length = 0;
	if (writer->records.failed ||
	    !buffer_reserve(out, FILE_HEADER_BYTES + CHUNK_HEADER_BYTES + room_bytes))
		return -ENOMEM;
	if (!writer->size_bytes) {
		memcpy(out->data, RECORDING_MAGIC, MAGIC_BYTES);
		store_le32(out->data + MAGIC_BYTES, RECORDING_VERSION);
		out->length = FILE_HEADER_BYTES;
	}
	char *chunk = out->data + out->length;

	deflateReset(deflater);
	deflater->next_out = (Bytef *)chunk + CHUNK_HEADER_BYTES;
	deflater->avail_out = (uInt)room_bytes;
	deflateParams(deflater, is_worth_compressing(writer) ? COMPRESSION_LEVEL : Z_NO_COMPRESSION,
		      Z_DEFAULT_STRATEGY);
	deflater->next_in = (Bytef *)writer->records.data;
	deflater->avail_in = (uInt)writer->records.length;
	if (deflate(deflater, Z_FINISH) != Z_STREAM_END)
		return -ENOBUFS;
	memcpy(chunk, CHUNK_SYNC, MAGIC_BYTES);
	store_le32(chunk + CHUNK_STORED_AT, (uint32_t)deflater->total_out);
	store_le32(chunk + CHUNK_INFLATED_AT, (uint32_t)writer->records.length);
	store_le32(chunk + CHUNK_CRC_AT, chunk_crc(chunk, (uint32_t)deflater->total_out));
	out->length += CHUNK_HEADER_BYTES + deflater->total_out;
	return 0;
}

int recording_writer_flush(struct recording_writer *writer)
{
	if (writer->error || !writer->records.length)
		return writer->error;
	writer->error = pack_chunk(writer);
	if (!writer->error)
		writer->error = writer->output(writer->context, buffer_bytes(&writer->chunk));
	writer->size_bytes += writer->chunk.length;
	writer->flushed_ns = writer->latest_ns;
	writer->records.length = 0;
	codec_begin_chunk(&writer->codec);
	return writer->error;
}

int recording_writer_add(struct recording_writer *writer, const struct event *event)
{
	if (writer->error)
		return writer->error;
	if (!writer->records.length)
		writer->opened_ns = clock_ns(CLOCK_MONOTONIC);
	if (event->kind == EVENT_START)
		writer->cpus = event->start.cpus;
	writer->latest_ns = MAX(writer->latest_ns, event->time_ns);
	codec_encode(&writer->codec, event, &writer->records);
	if (writer->records.length >= CHUNK_TARGET_BYTES || event->kind == EVENT_START ||
	    event->kind == EVENT_END)
		return recording_writer_flush(writer);
	return 0;
}

int recording_writer_idle(struct recording_writer *writer)
{
	if (writer->mode != WRITER_RELAY && writer->latest_ns - writer->flushed_ns < CHUNK_AGE_NS &&
	    clock_ns(CLOCK_MONOTONIC) - writer->opened_ns < CHUNK_AGE_NS)
		return writer->error;
	return recording_writer_flush(writer);
}

uint64_t recording_writer_size_bytes(const struct recording_writer *writer)
{
	return writer->size_bytes;
}

static int on_event(void *writer, const struct event *event)
{
	return recording_writer_add(writer, event);
}

static int on_idle(void *writer)
{
	return recording_writer_idle(writer);
}

struct event_sink recording_writer_sink(struct recording_writer *writer)
{
	return (struct event_sink){ on_event, on_idle, writer };
}
