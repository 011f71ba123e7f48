#include "encode/gzip.h"

#include <stdbool.h>
#include <zlib.h>

#include "base/macros.h"

enum {
	GZIP_LEVEL = 4,
	GZIP_WINDOW_BITS = 15 + 16, /* Adding 16 makes zlib write a gzip header. */
	GZIP_MEMORY_LEVEL = 8
};

struct gzip {
	FILE *file;
	z_stream deflater;
	Bytef out[64 * 1024];
};

/* Compresses all pending input and writes the result. Returns false if writing failed. */
static bool deflate_to_file(struct gzip *gzip, int flush)
{
	do {
		gzip->deflater.next_out = gzip->out;
		gzip->deflater.avail_out = sizeof(gzip->out);
		(void)deflate(&gzip->deflater, flush);
		const size_t size_bytes = sizeof(gzip->out) - gzip->deflater.avail_out;

		if (fwrite(gzip->out, 1, size_bytes, gzip->file) != size_bytes)
			return false;
	} while (!gzip->deflater.avail_out);
	return true;
}

/* Passes the data on in pieces of at most 1 GiB, because zlib's lengths have 32 bits. */
static ssize_t write_compressed(void *context, const char *data, size_t size_bytes)
{
	struct gzip *gzip = context;

	for (size_t done_bytes = 0, step_bytes; done_bytes < size_bytes; done_bytes += step_bytes) {
		step_bytes = MIN(size_bytes - done_bytes, (size_t)1 << 30);
		gzip->deflater.next_in = (Bytef *)data + done_bytes;
		gzip->deflater.avail_in = (uInt)step_bytes;
		if (!deflate_to_file(gzip, Z_NO_FLUSH))
			return 0;
	}
	return (ssize_t)size_bytes;
}

static int close_compressed(void *context)
{
	CLEANUP_FREE struct gzip *gzip = context;
	const bool is_written = deflate_to_file(gzip, Z_FINISH);

	deflateEnd(&gzip->deflater);
	return is_written ? 0 : EOF;
}

FILE *gzip_open(FILE *file)
{
	const cookie_io_functions_t functions = { .write = write_compressed,
						  .close = close_compressed };
	struct gzip *gzip = calloc(1, sizeof(*gzip));
	FILE *stream = NULL;

	if (gzip && deflateInit2(&gzip->deflater, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS,
				 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK) {
		gzip->file = file;
		stream = fopencookie(gzip, "w", functions);
		if (!stream)
			deflateEnd(&gzip->deflater);
	}
	if (!stream)
		free(gzip);
	return stream;
}
