#include "cli/span.h"

#include <errno.h>
#include <fcntl.h>

#include "recording/reader.h"
#include "recording/store_files.h"
#include "recording/store_reader.h"

struct span_finder {
	bool has_start;
	uint64_t first_unix_ns;
	/* The latest capture's start on the boot and wall clocks, to convert between them. */
	uint64_t start_ns;
	uint64_t start_unix_ns;
	uint64_t last_ns;
};

static int extend_span(void *context, const struct event *event)
{
	struct span_finder *finder = context;

	if (event->kind == EVENT_START) {
		if (!finder->has_start)
			finder->first_unix_ns = event->start.unix_ns;
		finder->has_start = true;
		finder->start_ns = event->time_ns;
		finder->start_unix_ns = event->start.unix_ns;
	}
	finder->last_ns = MAX(finder->last_ns, event->time_ns);
	return 0;
}

static uint64_t last_unix_ns(const struct span_finder *finder)
{
	return saturating_add(finder->start_unix_ns,
			      saturating_sub(finder->last_ns, finder->start_ns));
}

int span_of_recording(int fd, int copy_fd, bool keep_going, struct wall_span *ret_span,
		      struct failure *failure)
{
	struct span_finder finder = { 0 };
	const struct event_sink sink = { .handle = extend_span, .context = &finder };
	CLEANUP(recording_reader_freep)
	struct recording_reader *reader = recording_reader_new(sink, keep_going);
	const int reread_fd = copy_fd < 0 ? fd : copy_fd;
	const off_t start_offset = lseek(reread_fd, 0, SEEK_CUR);
	struct reader_summary summary;

	if (!reader)
		return -ENOMEM;
	recording_reader_copy_to(reader, copy_fd);
	const int result = recording_reader_read(reader, fd, &summary, failure);

	if (result < 0)
		return result;
	if (lseek(reread_fd, start_offset, SEEK_SET) < 0)
		return -errno;
	*ret_span = (struct wall_span){ finder.first_unix_ns, last_unix_ns(&finder) };
	return 0;
}

int span_of_store(const char *directory, struct wall_span *ret_span, struct failure *failure)
{
	CLEANUP(store_files_done) struct store_files files = { 0 };
	CLEANUP_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct span_finder finder = { 0 };
	const struct event_sink sink = { .handle = extend_span, .context = &finder };
	int result = fd < 0 ? -errno : store_files_list(fd, false, &files);

	if (result < 0)
		return fail(failure, result, "cannot read %s: %s", directory, strerror(-result));
	/* The newest file is empty just after the daemon has made it, or if it died then. */
	for (size_t left = files.all.count; left && !finder.has_start; left--) {
		const struct store_query query = {
			.directory = directory,
			.since = { INSTANT_WALL, files.all.items[left - 1].unix_ns },
			.keeps_going = true,
		};
		struct failure cause = { "" };

		result = store_read(&query, sink, &cause);
		if (result < 0 && result != -ERANGE)
			return fail(failure, result, "%s", failure_text(&cause, result));
	}
	if (!finder.has_start)
		return fail(failure, -ENODATA, "%s has nothing recorded yet", directory);
	*ret_span = (struct wall_span){ files.all.items[0].unix_ns, last_unix_ns(&finder) };
	return 0;
}
