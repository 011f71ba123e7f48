#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/resource.h>
#include <zlib.h>

#include "base/io.h"
#include "base/printable.h"

/* A reader limits its own memory, and ASan's shadow memory alone would be over that limit. */
int setrlimit(__rlimit_resource_t resource, const struct rlimit *rlimits)
{
	(void)resource;
	(void)rlimits;
	return 0;
}

void require(bool condition, const char *what)
{
	if (condition)
		return;
	/* libFuzzer has closed standard error, but the sanitizers can still print. */
	__sanitizer_report_error_summary(what);
	abort();
}

void require_printable(struct bytes text)
{
	CLEANUP(buffer_done) struct buffer spaced = { 0 };
	CLEANUP(buffer_done) struct buffer printable = { 0 };

	buffer_add_bytes(&spaced, text);
	for (size_t at = 0; at < spaced.length; at++)
		if (spaced.data[at] == '\n' || spaced.data[at] == '\t')
			spaced.data[at] = ' ';
	buffer_add_printable(&printable, buffer_bytes(&spaced), false);
	require(printable.length == spaced.length, "the output is not printable");
}

void write_file(const char *path, struct bytes contents)
{
	CLEANUP_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	require(write_all(fd, contents.data, contents.length) == 0, "cannot write a file");
}

void write_seed(struct bytes seed)
{
	char path[32];

	snprintf(path, sizeof(path), "seed-%08lx",
		 crc32(0, (const Bytef *)seed.data, (uInt)seed.length));
	write_file(path, seed);
}
