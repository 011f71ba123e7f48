/* Writes `export --format html`: the files of page/ and the recording's data, as one document. */
#include "encode/gzip.h"
#include "export/embed.h"
#include "export/html/data.h"

EMBED(page_markup, FROM_FILE("html/page/page.html"));
EMBED(page_style, FROM_FILE("html/page/page.css"));
EMBED(page_guard, FROM_FILE("html/page/guard.js"));
/* clang-format off */
EMBED(page_script,
      FROM_FILE("html/page/elements.js")
      FROM_FILE("html/page/units.js")
      FROM_FILE("html/page/recording.js")
      FROM_FILE("html/page/view.js")
      FROM_FILE("html/page/address.js")
      FROM_FILE("html/page/search.js")
      FROM_FILE("html/page/path.js")
      FROM_FILE("html/page/summary.js")
      FROM_FILE("html/page/plots.js")
      FROM_FILE("html/page/lanes.js")
      FROM_FILE("html/page/timeline.js")
      FROM_FILE("html/page/forecast.js")
      FROM_FILE("html/page/flame.js")
      FROM_FILE("html/page/tables.js")
      FROM_FILE("html/page/states.js")
      FROM_FILE("html/page/waits.js")
      FROM_FILE("html/page/edges.js")
      FROM_FILE("html/page/details.js")
      FROM_FILE("html/page/main.js"));
/* clang-format on */

struct base64 {
	FILE *file;
	uint32_t bits;
	uint32_t byte_count; /* in `bits` */
};

/* Writes the pending bytes, at most three, as four digits. A partial group is padded with "=". */
static void write_base64_group(struct base64 *encoder)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const uint32_t bits = encoder->bits << 8 * (3 - encoder->byte_count);

	for (uint32_t at = 0; encoder->byte_count && at < 4; at++)
		(void)putc_unlocked(at <= encoder->byte_count ? digits[bits >> (18 - 6 * at) & 63] :
								'=',
				    encoder->file);
	encoder->bits = encoder->byte_count = 0;
}

static ssize_t write_base64(void *context, const char *data, size_t size_bytes)
{
	struct base64 *encoder = context;

	for (size_t at = 0; at < size_bytes; at++) {
		encoder->bits = encoder->bits << 8 | (uint8_t)data[at];
		if (++encoder->byte_count == 3)
			write_base64_group(encoder);
	}
	return (ssize_t)size_bytes;
}

/*
 * Writes the data gzipped and then in base64. Compilers' arguments repeat, so they compress well,
 * and a browser cannot mistake base64 for markup.
 */
static int write_packed_data(FILE *file, const struct export_request *request)
{
	struct base64 encoder = { .file = file };
	FILE *encoded =
		fopencookie(&encoder, "w", (cookie_io_functions_t){ .write = write_base64 });
	FILE *compressed = encoded ? gzip_open(encoded) : NULL;
	const int result = compressed ? html_write_data(compressed, request) : -ENOMEM;

	/*
	 * Closing these cannot report a write error. Errors stay on `file`, which the caller
	 * checks.
	 */
	fclosep(&compressed);
	fclosep(&encoded);
	write_base64_group(&encoder);
	return result;
}

/* Copies the markup up to a placeholder comment, and returns the markup after that comment. */
static const char *write_markup(FILE *file, const char *markup, const char *comment)
{
	const char *found = strstr(markup, comment);

	(void)fwrite(markup, 1, (size_t)(found - markup), file);
	return found + strlen(comment);
}

static int write_page(FILE *file, const struct export_request *request)
{
	const char *rest = write_markup(file, page_markup, "<!-- guard -->");

	(void)fprintf(file, "<script>\n%s</script>", page_guard);
	rest = write_markup(file, rest, "<!-- style -->");
	(void)fprintf(file, "<style>\n%s</style>", page_style);
	rest = write_markup(file, rest, "<!-- recording and scripts -->");
	(void)fputs("<script id=\"recording\" type=\"application/gzip\">", file);
	const int result = write_packed_data(file, request);

	(void)fprintf(file, "</script>\n<script>\n%s</script>%s", page_script, rest);
	return result;
}

const struct exporter html_exporter = {
	.keep = GRAPH_KEEP | MODEL_KEEP_SAMPLES | MODEL_KEEP_THREADS | MODEL_KEEP_TRANSITIONS |
		MODEL_KEEP_MARKS | MODEL_KEEP_WAIT_TOTALS | MODEL_KEEP_JOB_WAIT_SPANS,
	.shows_findings = true,
	.write = write_page,
};
