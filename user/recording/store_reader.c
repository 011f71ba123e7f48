/*
 * Each file of a store is a whole recording: a start event, a keyframe that lists the processes
 * alive at that moment, the events, and an end marker. Where one file directly continues another,
 * the end, start and keyframe between them are dropped, so that the sink sees one long capture.
 */
#include "recording/store_reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/limits.h"
#include "event/kinds.h"
#include "recording/framing.h"
#include "recording/reader.h"
#include "recording/store_files.h"

enum {
	/* Each boot's cgroup serial numbers get the count of reboots added at this bit. */
	BOOT_SERIAL_SHIFT = 48
};

struct store_reader {
	const struct store_query *query;
	struct event_sink sink;
	uint64_t end_unix_ns; /* The first file after the window, or else the last, begins then. */
	/* These describe what has been read so far. */
	bool has_start;
	bool has_end; /* The latest file was undamaged and had its end marker. */
	uint64_t sequence;
	uint64_t start_ns; /* This is the time as recorded, without the shift. */
	uint64_t start_unix_ns;
	struct buffer boot_id;
	uint64_t reboots;
	uint64_t shift_ns;
	uint64_t last_ns; /* This is the latest event's time, with the shift. */
	bool has_deleted; /* Files after the last one that was read have been deleted. */
	/* These describe the file that is being read. */
	const struct store_file *file;
	bool file_has_start; /* Its start event has been read. */
	bool file_continues;
	bool in_keyframe;
	bool is_damaged;
	/*
	 * A gap is sent only when an event follows it. Damage at the very end of a file is what a
	 * crash leaves, and gets only a warning.
	 */
	bool has_pending_gap;
	struct gap_event gap;
	int sink_error;
};

static int emit(struct store_reader *reader, const struct event *event)
{
	reader->last_ns = MAX(reader->last_ns, event->time_ns);
	reader->sink_error = reader->sink.handle(reader->sink.context, event);
	return reader->sink_error;
}

static int emit_gap(struct store_reader *reader, struct gap_event gap)
{
	return emit(reader, &(struct event){ EVENT_GAP, reader->last_ns, .gap = gap });
}

/* Returns the wall-clock time of the latest event. */
static uint64_t last_unix_ns(const struct store_reader *reader)
{
	return saturating_sub(saturating_add(reader->start_unix_ns, reader->last_ns),
			      saturating_add(reader->start_ns, reader->shift_ns));
}

/*
 * Chooses the shift for a new boot's times. The wall clock gives the distance between the boots,
 * but the new one never begins before the old one's last event.
 */
static void begin_boot(struct store_reader *reader, const struct event *start)
{
	const uint64_t boot_unix_ns = saturating_sub(start->start.unix_ns, start->time_ns);

	reader->shift_ns =
		saturating_add(reader->last_ns, saturating_sub(boot_unix_ns, last_unix_ns(reader)));
	reader->reboots++;
}

static int report_missing_time(struct store_reader *reader, uint64_t until_unix_ns)
{
	const uint64_t from_unix_ns = last_unix_ns(reader);
	const struct label length = format_duration(saturating_sub(until_unix_ns, from_unix_ns));

	if (reader->query->is_quiet)
		return emit_gap(reader, (struct gap_event){ 0 });
	if (reader->has_deleted)
		log_warning("%s: the %s after %s was deleted while earlier files were being read; "
			    "read a copy of the store, or raise its limits or 'ulimit -n'",
			    reader->query->directory, length.text,
			    format_wall_time(from_unix_ns).text);
	else
		log_warning("%s has nothing for the %s after %s", reader->query->directory,
			    length.text, format_wall_time(from_unix_ns).text);
	return emit_gap(reader, (struct gap_event){ 0 });
}

/* Handles a file's start event, which is dropped if the file continues the one before. */
static int on_start(struct store_reader *reader, struct event event)
{
	const bool is_same_boot = bytes_equal(buffer_bytes(&reader->boot_id), event.start.boot_id);
	const bool is_same_capture =
		reader->has_start && is_same_boot && reader->start_ns == event.time_ns;

	reader->file_has_start = true;
	reader->file_continues = is_same_capture && reader->has_end &&
				 reader->file->sequence == reader->sequence + 1;
	reader->sequence = reader->file->sequence;
	reader->has_end = false;
	if (reader->file_continues)
		return 0;
	/* If this file begins where the last one ended, no time is missing. */
	const bool is_adjacent = is_same_capture && reader->file->unix_ns <= last_unix_ns(reader);
	const int result = reader->has_start && !is_adjacent ?
				   report_missing_time(reader, reader->file->unix_ns) :
				   0;

	if (result < 0)
		return result;
	reader->has_deleted = false;
	if (reader->has_start && !is_same_boot)
		begin_boot(reader, &event);
	reader->has_start = true;
	reader->start_ns = event.time_ns;
	reader->start_unix_ns = event.start.unix_ns;
	reader->boot_id.length = 0;
	buffer_add_bytes(&reader->boot_id, event.start.boot_id);
	/*
	 * The same capture resumes after missing data. It is presented as a new one that starts
	 * with this file, so that the model ends the processes that died meanwhile and uses the
	 * keyframe.
	 */
	if (is_same_capture) {
		event.time_ns = saturating_add(
			event.time_ns, saturating_sub(reader->file->unix_ns, event.start.unix_ns));
		event.start.unix_ns = reader->file->unix_ns;
	}
	event_shift(&event, reader->shift_ns, reader->reboots << BOOT_SERIAL_SHIFT);
	return emit(reader, &event);
}

static int emit_pending_gap(struct store_reader *reader)
{
	if (!reader->has_pending_gap)
		return 0;
	if (!reader->query->keeps_going)
		return -EBADMSG;
	reader->has_pending_gap = reader->in_keyframe = false;
	reader->is_damaged = true;
	return emit_gap(reader, reader->gap);
}

static int on_event(void *context, const struct event *event)
{
	struct store_reader *reader = context;

	if (event->kind == EVENT_GAP) {
		reader->has_pending_gap = true;
		reader->gap = event->gap;
		return 0;
	}
	const int result = emit_pending_gap(reader);

	/* Without its start, nothing says which boot a file belongs to. */
	if (result < 0 || (!reader->file_has_start && event->kind != EVENT_START))
		return result;
	if (event->kind == EVENT_START)
		return on_start(reader, *event);
	const bool is_repeat =
		reader->file_continues && (reader->in_keyframe || event->kind == EVENT_KEYFRAME);

	if (event->kind == EVENT_KEYFRAME || event->kind == EVENT_KEYFRAME_END)
		reader->in_keyframe = event->kind == EVENT_KEYFRAME;
	if (event->kind == EVENT_END) {
		reader->has_end = !reader->is_damaged;
		reader->last_ns =
			MAX(reader->last_ns, saturating_add(event->time_ns, reader->shift_ns));
	}
	if (is_repeat || event->kind == EVENT_END)
		return 0;
	if (!reader->reboots)
		return emit(reader, event);
	struct event shifted = *event;

	event_shift(&shifted, reader->shift_ns, reader->reboots << BOOT_SERIAL_SHIFT);
	return emit(reader, &shifted);
}

/* `fd` is the file's descriptor, or the negative errno of opening it. */
static int read_one_file(struct store_reader *reader, int fd, struct failure *failure)
{
	const struct store_name name = store_file_name(reader->file);
	const char *directory = reader->query->directory;
	const struct event_sink sink = { .handle = on_event, .context = reader };
	struct reader_summary summary;
	struct stat status;

	/* Before the first file that is read, this only means that the store begins later now. */
	if (fd == -ENOENT) {
		reader->has_deleted = reader->has_start;
		return 0;
	}
	if (fd < 0)
		return fail(failure, fd, "cannot read %s/%s: %s%s", directory, name.text,
			    strerror(-fd),
			    fd == -EACCES ? "; a store is private to its daemon's user" : "");
	/* A file this short is one that the daemon has only just created. */
	if (fstat(fd, &status) == 0 && status.st_size < FILE_HEADER_BYTES)
		return 0;
	reader->file_has_start = reader->in_keyframe = reader->is_damaged =
		reader->has_pending_gap = false;
	struct failure cause = { "" };
	const int result = recording_read(fd, sink, true, &summary, &cause);

	if (result == 0 && reader->has_pending_gap && !reader->query->is_quiet)
		log_warning("%s/%s has a damaged end; read up to its last whole chunk", directory,
			    name.text);
	if (result == 0 || reader->sink_error)
		return result;
	if (result == -EBADMSG)
		return fail(failure, result,
			    "%s/%s: damaged at offset %" PRIu64 "; use -k to skip it", directory,
			    name.text, reader->gap.offset_bytes);
	if (result == -EPROTO && reader->query->keeps_going) {
		if (!reader->query->is_quiet)
			log_warning("skipped %s/%s: %s", directory, name.text, cause.text);
		return 0;
	}
	return fail(failure, result, "%s/%s: %s%s", directory, name.text,
		    failure_text(&cause, result), result == -EPROTO ? "; -k skips this file" : "");
}

/* Lists the store's files. Returns the directory's descriptor or a negative errno. */
static int open_store(const char *directory, struct store_files *files, struct failure *failure)
{
	CLEANUP_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const int result = fd < 0 ? -errno : store_files_list(fd, false, files);

	if (result < 0)
		return fail(failure, result, "cannot read %s: %s%s", directory, strerror(-result),
			    result == -EACCES ? "; a store is private to its daemon's user" : "");
	if (!files->all.count)
		return fail(
			failure, -ENOENT,
			"%s is a directory, but no store; name a recording, or a directory that "
			"'ptally serve --store' writes",
			directory);
	return move_fd(&fd);
}

static struct instant offset_to_wall_time(struct instant instant, const struct store_files *files)
{
	if (instant.kind != INSTANT_OFFSET)
		return instant;
	return (struct instant){ INSTANT_WALL,
				 saturating_add(files->all.items[0].unix_ns, instant.ns) };
}

int store_resolve_window(struct store_query *query, struct failure *failure)
{
	CLEANUP(store_files_done) struct store_files files = { 0 };
	CLEANUP_CLOSE int fd = open_store(query->directory, &files, failure);

	if (fd < 0)
		return fd;
	query->since = offset_to_wall_time(query->since, &files);
	query->until = offset_to_wall_time(query->until, &files);
	return 0;
}

/*
 * Returns the index of the first file in the window, and stores the index after the last. A file
 * covers the time until the next one begins.
 */
static size_t choose_files(const struct store_query *query, const struct store_files *files,
			   size_t *ret_end)
{
	const struct store_file *all = files->all.items;
	const struct instant until = offset_to_wall_time(query->until, files);
	size_t end = files->all.count;
	size_t first = 0;

	while (until.kind == INSTANT_WALL && end && all[end - 1].unix_ns >= until.ns)
		end--;
	while (query->since.kind == INSTANT_WALL && query->until.kind != INSTANT_OFFSET &&
	       first + 1 < end && all[first + 1].unix_ns <= query->since.ns)
		first++;
	*ret_end = end;
	return first;
}

/*
 * Reads the files in order, and opens each well before its turn. An open file stays readable when
 * the daemon deletes it, so a slow reader still gets all that the store held when it began.
 */
static int read_files(struct store_reader *reader, int directory_fd, const struct store_file *files,
		      size_t count, struct failure *failure)
{
	/* This holds a descriptor, or a negative errno, for each file that has been opened. */
	CLEANUP_FREE int *fds = calloc(count + 1, sizeof(*fds));
	/* The usual limit of 1,024 is too few for a week's files. Half are left for other uses. */
	const size_t ahead_limit = raise_open_file_limit() / 2;
	size_t opened = 0;
	int result = fds ? 0 : -ENOMEM;

	for (size_t at = 0; result == 0 && at < count; at++) {
		while (opened < count && opened <= at + ahead_limit) {
			const int fd = openat(directory_fd, store_file_name(&files[opened]).text,
					      O_RDONLY | O_CLOEXEC | O_NONBLOCK);

			/* A file whose turn has not come gets another try later. */
			if (fd < 0 && errno == EMFILE && opened > at)
				break;
			fds[opened++] = fd < 0 ? -errno : fd;
		}
		reader->file = &files[at];
		result = read_one_file(reader, fds[at], failure);
		closep(&fds[at]);
		if (result == 0 && reader->has_start && reader->sink.idle)
			result = reader->sink.idle(reader->sink.context);
	}
	while (opened)
		closep(&fds[--opened]);
	if (result < 0 || !reader->has_deleted)
		return result;
	reader->has_end = false;
	return report_missing_time(reader, reader->end_unix_ns);
}

int store_read(const struct store_query *query, struct event_sink sink, struct failure *failure)
{
	CLEANUP(store_files_done) struct store_files files = { 0 };
	CLEANUP_CLOSE int fd = open_store(query->directory, &files, failure);
	struct store_reader reader = { .query = query, .sink = sink };
	size_t end;

	if (fd < 0)
		return fd;
	const size_t first = choose_files(query, &files, &end);

	reader.end_unix_ns = files.all.items[MIN(end, files.all.count - 1)].unix_ns;
	int result = read_files(&reader, fd, files.all.items + first, end - first, failure);

	buffer_done(&reader.boot_id);
	if (result == 0 && !reader.has_start)
		return fail(
			failure, -ERANGE,
			"%s has nothing in that window: it begins at %s; change --since or --until",
			query->directory, format_wall_time(files.all.items[0].unix_ns).text);
	if (result == 0 && reader.has_end)
		result = emit(&reader, &(struct event){ EVENT_END, reader.last_ns });
	return result;
}
