#include "recording/store_reader.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "event/kinds.h"
#include "recording/framing.h"
#include "recording/reader.h"
#include "recording/store_files.h"
#include "recording/store_holder.h"

enum {
	BOOT_SERIAL_SHIFT = 48
};

struct splicer {
	const struct store_query *query;
	struct event_sink sink;
	/* The capture so far. */
	bool has_start;
	bool has_end; /* the latest file was whole */
	uint64_t sequence;
	uint64_t start_ns; /* as recorded */
	uint64_t start_unix_ns;
	struct buffer boot_id;
	uint64_t boots;
	uint64_t shift_ns;
	uint64_t last_ns; /* shifted */
	bool has_deleted; /* files have gone since the last one that was read */
	/* The file that is being read. */
	const struct store_file *file;
	bool is_open; /* its start has been read */
	bool continues;
	bool in_keyframe;
	bool is_damaged;
	bool has_gap; /* held back, since damage that nothing follows is only a torn end */
	struct gap_event gap;
	int sink_error;
};

static int pass_on(struct splicer *splicer, const struct event *event)
{
	splicer->last_ns = MAX(splicer->last_ns, event->time_ns);
	splicer->sink_error = splicer->sink.handle(splicer->sink.context, event);
	return splicer->sink_error;
}

static int pass_gap(struct splicer *splicer, struct gap_event gap)
{
	return pass_on(splicer, &(struct event){ EVENT_GAP, splicer->last_ns, .gap = gap });
}

static uint64_t last_unix_ns(const struct splicer *splicer)
{
	return saturating_sub(saturating_add(splicer->start_unix_ns, splicer->last_ns),
			      saturating_add(splicer->start_ns, splicer->shift_ns));
}

/* The wall clock places the new boot, but never before the old one's last event. */
static void begin_boot(struct splicer *splicer, const struct event *start)
{
	const uint64_t boot_unix_ns = saturating_sub(start->start.unix_ns, start->time_ns);

	splicer->shift_ns = saturating_add(splicer->last_ns,
					   saturating_sub(boot_unix_ns, last_unix_ns(splicer)));
	splicer->boots++;
}

static int report_hole(struct splicer *splicer, uint64_t until_unix_ns)
{
	const uint64_t from_unix_ns = last_unix_ns(splicer);
	const struct label length = format_duration(saturating_sub(until_unix_ns, from_unix_ns));

	if (splicer->has_deleted)
		log_warning("%s: the %s after %s was deleted while earlier files were being read; "
			    "read a copy of the store, or raise its limits or 'ulimit -n'",
			    splicer->query->directory, length.text,
			    format_wall_time(from_unix_ns).text);
	else
		log_warning("%s has nothing for the %s after %s", splicer->query->directory,
			    length.text, format_wall_time(from_unix_ns).text);
	return pass_gap(splicer, (struct gap_event){ 0 });
}

static int take_start(struct splicer *splicer, struct event event)
{
	const bool is_same_boot = bytes_equal(buffer_bytes(&splicer->boot_id), event.start.boot_id);
	const bool is_same_capture =
		splicer->has_start && is_same_boot && splicer->start_ns == event.time_ns;

	splicer->is_open = true;
	splicer->continues = is_same_capture && splicer->has_end &&
			     splicer->file->sequence == splicer->sequence + 1;
	splicer->sequence = splicer->file->sequence;
	splicer->has_end = false;
	if (splicer->continues)
		return 0;
	/* After damage that has been reported, the next file can follow at once. */
	const bool meets = is_same_capture && splicer->file->unix_ns <= last_unix_ns(splicer);
	const int result =
		splicer->has_start && !meets ? report_hole(splicer, splicer->file->unix_ns) : 0;

	splicer->has_deleted = false;
	if (splicer->has_start && !is_same_boot)
		begin_boot(splicer, &event);
	splicer->has_start = true;
	splicer->start_ns = event.time_ns;
	splicer->start_unix_ns = event.start.unix_ns;
	splicer->boot_id.length = 0;
	buffer_add_bytes(&splicer->boot_id, event.start.boot_id);
	/* As a new capture, it ends the processes that died unseen, and its keyframe counts. */
	if (is_same_capture) {
		event.time_ns = saturating_add(
			event.time_ns, saturating_sub(splicer->file->unix_ns, event.start.unix_ns));
		event.start.unix_ns = splicer->file->unix_ns;
	}
	event_shift(&event, splicer->shift_ns, splicer->boots << BOOT_SERIAL_SHIFT);
	return result ?: pass_on(splicer, &event);
}

static int release_gap(struct splicer *splicer)
{
	if (!splicer->has_gap)
		return 0;
	if (!splicer->query->keeps_going)
		return -EBADMSG;
	splicer->has_gap = splicer->in_keyframe = false;
	splicer->is_damaged = true;
	return pass_gap(splicer, splicer->gap);
}

static int on_event(void *context, const struct event *event)
{
	struct splicer *splicer = context;

	if (event->kind == EVENT_GAP) {
		splicer->has_gap = true;
		splicer->gap = event->gap;
		return 0;
	}
	const int result = release_gap(splicer);

	/* Without its start, nothing says which boot a file belongs to. */
	if (result < 0 || (!splicer->is_open && event->kind != EVENT_START))
		return result;
	if (event->kind == EVENT_START)
		return take_start(splicer, *event);
	const bool is_repeat =
		splicer->continues && (splicer->in_keyframe || event->kind == EVENT_KEYFRAME);

	if (event->kind == EVENT_KEYFRAME || event->kind == EVENT_KEYFRAME_END)
		splicer->in_keyframe = event->kind == EVENT_KEYFRAME;
	if (event->kind == EVENT_END) {
		splicer->has_end = !splicer->is_damaged;
		splicer->last_ns =
			MAX(splicer->last_ns, saturating_add(event->time_ns, splicer->shift_ns));
	}
	if (is_repeat || event->kind == EVENT_END)
		return 0;
	if (!splicer->boots)
		return pass_on(splicer, event);
	struct event shifted = *event;

	event_shift(&shifted, splicer->shift_ns, splicer->boots << BOOT_SERIAL_SHIFT);
	return pass_on(splicer, &shifted);
}

/* `fd` is the file's descriptor, or the negative errno of opening it. */
static int read_one_file(struct splicer *splicer, int fd, struct failure *failure)
{
	const struct store_name name = store_file_name(splicer->file);
	const char *directory = splicer->query->directory;
	const struct event_sink sink = { .handle = on_event, .context = splicer };
	struct reader_summary summary;

	/* The daemon has only just made it. */
	if (splicer->file->size_bytes < FILE_HEADER_BYTES)
		return 0;
	/* Before the first file that is read, this only means that the store begins later now. */
	if (fd == -ENOENT) {
		splicer->has_deleted = splicer->has_start;
		return 0;
	}
	if (fd < 0)
		return fail(failure, fd, "cannot read %s/%s: %s%s", directory, name.text,
			    strerror(-fd),
			    fd == -EACCES ? "; a store is private to its daemon's user" : "");
	splicer->is_open = splicer->in_keyframe = splicer->is_damaged = splicer->has_gap = false;
	struct failure cause = { "" };
	const int result = recording_read(fd, sink, true, &summary, &cause);

	if (result == 0 && splicer->has_gap)
		log_warning("%s/%s has a damaged end; read up to its last whole chunk", directory,
			    name.text);
	if (result == 0 || splicer->sink_error)
		return result;
	if (result == -EBADMSG)
		return fail(failure, result,
			    "%s/%s: damaged at offset %" PRIu64 "; use -k to skip it", directory,
			    name.text, splicer->gap.offset_bytes);
	if (result == -EPROTO && splicer->query->keeps_going) {
		log_warning("skipped %s/%s: %s", directory, name.text, cause.text);
		return 0;
	}
	return fail(failure, result, "%s/%s: %s%s", directory, name.text,
		    failure_text(&cause, result), result == -EPROTO ? "; -k skips this file" : "");
}

/* Returns the directory's descriptor. */
static int open_store(const char *directory, struct store_files *files, struct failure *failure)
{
	CLEANUP_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const int result = fd < 0 ? -errno : store_files_list(fd, files);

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

static struct instant anchored(struct instant instant, const struct store_files *files)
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
	query->since = anchored(query->since, &files);
	query->until = anchored(query->until, &files);
	return 0;
}

/* A file lasts until the next begins. Gives `*ret_end` past the last that is wanted. */
static size_t choose_files(const struct store_query *query, const struct store_files *files,
			   size_t *ret_end)
{
	const struct store_file *all = files->all.items;
	const struct instant until = anchored(query->until, files);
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

static int read_files(struct splicer *splicer, int directory_fd, const struct store_file *files,
		      size_t count, struct failure *failure)
{
	CLEANUP(store_holder_done) struct store_holder holder = { 0 };
	int result = store_holder_open(&holder, directory_fd, files, count);

	for (size_t at = 0; result == 0 && at < count; at++) {
		CLEANUP_CLOSE int fd = store_holder_take_next(&holder);

		splicer->file = &files[at];
		result = read_one_file(splicer, fd, failure);
		if (result == 0 && splicer->has_start && splicer->sink.idle)
			result = splicer->sink.idle(splicer->sink.context);
	}
	if (result < 0 || !splicer->has_deleted)
		return result;
	splicer->has_end = false;
	return report_hole(splicer, splicer->file->modified_unix_ns);
}

int store_read(const struct store_query *query, struct event_sink sink, struct failure *failure)
{
	CLEANUP(store_files_done) struct store_files files = { 0 };
	CLEANUP_CLOSE int fd = open_store(query->directory, &files, failure);
	struct splicer splicer = { .query = query, .sink = sink };
	size_t end;

	if (fd < 0)
		return fd;
	const size_t first = choose_files(query, &files, &end);
	int result = read_files(&splicer, fd, files.all.items + first, end - first, failure);

	buffer_done(&splicer.boot_id);
	if (result == 0 && !splicer.has_start)
		return fail(
			failure, -ERANGE,
			"%s has nothing in that window: it begins at %s; change --since or --until",
			query->directory, format_wall_time(files.all.items[0].unix_ns).text);
	if (result == 0 && splicer.has_end)
		result = pass_on(&splicer, &(struct event){ EVENT_END, splicer.last_ns });
	return result;
}
