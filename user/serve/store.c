#include "serve/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "event/writer.h"
#include "serve/store_files.h"
#include "serve/store_keyframe.h"

/* A reader takes whole files, so these bound what a narrow window costs it. */
#define FILE_LIMIT_NS (600 * NS_PER_S)
#define FILE_LIMIT_BYTES (UINT64_C(8) << 20)
#define RETRY_NS (2 * NS_PER_S)

enum {
	FILES_PER_LIMIT = 8, /* so that deleting one leaves most of what may be kept */
	KNOWN_USERS = 256,
};

struct store {
	struct store_options options;
	const struct model *model;
	int directory_fd;
	struct store_files finished;
	uint64_t finished_bytes;
	uint64_t next_sequence;
	uint64_t boot_unix_ns; /* the wall clock less the boot clock, when the capture began */
	int error;
	uint64_t outages;
	uint64_t retry_ns;
	/* The file that is being written, if there is a writer. */
	struct recording_writer *writer;
	struct store_file file;
	int fd;
	uint64_t opened_ns;
	uint64_t keyframe_bytes;
	uint64_t known_users[KNOWN_USERS]; /* each a uid plus one */
};

static uint64_t boot_unix_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

/* A daemon runs for months, in which the wall clock may be set. Less than 1 ms is reading it. */
static uint64_t unix_ns_at(const struct store *store, uint64_t time_ns)
{
	const int64_t step_ns = (int64_t)(boot_unix_ns() - store->boot_unix_ns);

	return model_unix_ns(store->model, time_ns) +
	       (uint64_t)(step_ns / (int64_t)NS_PER_MS) * NS_PER_MS;
}

static uint64_t open_bytes(const struct store *store)
{
	return store->writer ? recording_writer_size_bytes(store->writer) : 0;
}

static uint64_t file_limit_bytes(const struct store *store)
{
	return MIN(store->options.retain_bytes / FILES_PER_LIMIT, FILE_LIMIT_BYTES);
}

static bool has_expired(const struct store *store, size_t at, uint64_t now_unix_ns)
{
	const struct store_file *files = store->finished.all.items;
	uint64_t end_unix_ns = MAX(files[at].modified_unix_ns, files[at].unix_ns);

	if (at + 1 < store->finished.all.count)
		end_unix_ns = MIN(end_unix_ns, files[at + 1].unix_ns);
	return saturating_sub(now_unix_ns, end_unix_ns) > store->options.retain_ns;
}

static void delete_old_files(struct store *store, uint64_t time_ns)
{
	const uint64_t now_unix_ns = unix_ns_at(store, time_ns);
	/* Room is made ahead for all that the open file is expected to take. */
	const uint64_t reserved_bytes =
		MAX(open_bytes(store), store->keyframe_bytes + file_limit_bytes(store));
	struct store_file *files = store->finished.all.items;
	size_t gone = 0;

	for (; gone < store->finished.all.count; gone++) {
		const struct store_name name = store_file_name(&files[gone]);

		if (store->finished_bytes + reserved_bytes <= store->options.retain_bytes &&
		    !has_expired(store, gone, now_unix_ns))
			break;
		if (unlinkat(store->directory_fd, name.text, 0) < 0 && errno != ENOENT)
			log_warning("cannot delete %s/%s: %s", store->options.directory, name.text,
				    strerror(errno));
		store->finished_bytes -= files[gone].size_bytes;
	}
	store->finished.all.count -= gone;
	if (gone)
		memmove(files, files + gone, store->finished.all.count * sizeof(*files));
}

/* A file that lacks part of its keyframe says nothing, and takes room that is scarce. */
static void close_file(struct store *store, uint64_t time_ns)
{
	struct stat status;

	recording_writer_free(TAKE_POINTER(store->writer));
	if (store->fd < 0)
		return;
	if (!store->keyframe_bytes) {
		(void)unlinkat(store->directory_fd, store_file_name(&store->file).text, 0);
	} else if (fstat(store->fd, &status) == 0) {
		store->file.size_bytes = (uint64_t)status.st_size;
		store->file.modified_unix_ns = unix_ns_at(store, time_ns);
		if (vector_push(&store->finished.all, store->file) == 0)
			store->finished_bytes += store->file.size_bytes;
	}
	close_pointed(&store->fd);
}

static void stop(struct store *store, int error)
{
	close_file(store, store->model->last_ns);
	store->retry_ns = saturating_add(store->model->last_ns, RETRY_NS);
	if (!store->error) {
		store->outages++;
		log_warning("cannot write to the store %s: %s; it resumes as soon as it can",
			    store->options.directory, strerror(-error));
	}
	store->error = error;
}

/* The capture names a user once, but each file must. */
static int write_event(void *context, const struct event *event)
{
	struct store *store = context;

	if (event->kind == EVENT_USER)
		store->known_users[event->user.uid % KNOWN_USERS] = (uint64_t)event->user.uid + 1;
	if (!event_has_subject(event->kind))
		return recording_writer_add(store->writer, event);
	const uint32_t uid = event->subject.uid;

	if (store->known_users[uid % KNOWN_USERS] != (uint64_t)uid + 1) {
		const struct event user = { .kind = EVENT_USER,
					    .time_ns = event->time_ns,
					    .user = { uid, model_user_name(store->model, uid) } };

		store->known_users[uid % KNOWN_USERS] = (uint64_t)uid + 1;
		/* The writer keeps an error for the next call. */
		if (user.user.name.data)
			(void)recording_writer_add(store->writer, &user);
	}
	return recording_writer_add(store->writer, event);
}

static int write_start(struct store *store)
{
	const struct capture_facts *capture = &store->model->capture;
	const struct start_event start = {
		.unix_ns = unix_ns_at(store, capture->start_ns),
		.interval_ns = capture->interval_ns,
		.flags = capture->flags,
		.supported_counters = capture->supported_counters,
		.cpus = capture->cpus,
		.max_tasks = capture->max_tasks,
		.ring_bytes = capture->ring_bytes,
		.host = text_bytes(capture->host),
		.boot_id = text_bytes(capture->boot_id),
		.kernel = text_bytes(capture->kernel),
		.version = text_bytes(capture->version),
		.scope = text_bytes(capture->scope),
	};

	return write_event(store, &(struct event){ .kind = EVENT_START,
						   .time_ns = capture->start_ns,
						   .start = start });
}

/* A failed attempt uses its number up, which shows readers that something is missing. */
static int begin_file(struct store *store, const struct event *last)
{
	const struct event_sink sink = { .take = write_event, .context = store };

	store->file = (struct store_file){ .sequence = store->next_sequence++,
					   .unix_ns = unix_ns_at(store, last->time_ns) };
	store->opened_ns = last->time_ns;
	store->keyframe_bytes = 0;
	memset(store->known_users, 0, sizeof(store->known_users));
	store->fd = openat(store->directory_fd, store_file_name(&store->file).text,
			   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (store->fd < 0)
		return -errno;
	store->writer = recording_writer_new(store->fd, WRITER_ARCHIVE);
	int result = store->writer ? write_start(store) : -ENOMEM;

	if (result == 0 && last->kind != EVENT_START)
		result = send_keyframe(store->model, last->time_ns, sink) ?:
				 recording_writer_flush(store->writer);
	if (result < 0)
		return result;
	store->keyframe_bytes = open_bytes(store);
	if (store->error)
		log_message("the store %s has resumed", store->options.directory);
	store->error = 0;
	return 0;
}

/* Files meet at a sweep, when every counter is fresh, unless waiting would overfill one. */
static bool is_file_due(const struct store *store, const struct event *event)
{
	const uint64_t limit_ns = MIN(store->options.retain_ns / FILES_PER_LIMIT, FILE_LIMIT_NS);
	const uint64_t grown_bytes = open_bytes(store) - store->keyframe_bytes;

	if (!store->writer)
		return event->kind == EVENT_START ||
		       (event->kind == EVENT_SWEEP && event->time_ns >= store->retry_ns);
	if (event->kind != EVENT_SWEEP)
		return grown_bytes > 2 * file_limit_bytes(store);
	return grown_bytes > file_limit_bytes(store) ||
	       saturating_sub(event->time_ns, store->opened_ns) >= limit_ns;
}

static int rotate(struct store *store, const struct event *last)
{
	const struct event end = { .kind = EVENT_END, .time_ns = last->time_ns };
	const int result = store->writer ? write_event(store, &end) : 0;

	if (result < 0)
		return result;
	close_file(store, last->time_ns);
	delete_old_files(store, last->time_ns);
	return begin_file(store, last);
}

static int take_event(void *context, const struct event *event)
{
	struct store *store = context;
	int result = store->writer ? write_event(store, event) : 0;

	if (event->kind == EVENT_START)
		store->boot_unix_ns = boot_unix_ns();
	if (result == 0 && event->kind == EVENT_END)
		close_file(store, event->time_ns);
	else if (result == 0 && is_file_due(store, event))
		result = rotate(store, event);
	if (result < 0)
		stop(store, result);
	if (event->kind == EVENT_SWEEP || event->kind == EVENT_END)
		delete_old_files(store, event->time_ns);
	return 0;
}

static int take_idle(void *context)
{
	struct store *store = context;
	const int result = store->writer ? recording_writer_idle(store->writer) : 0;

	if (result < 0)
		stop(store, result);
	return 0;
}

struct event_sink store_sink(struct store *store)
{
	return (struct event_sink){ take_event, take_idle, store };
}

static int claim_directory(struct store *store, struct failure *failure)
{
	const char *path = store->options.directory;

	store->directory_fd = open_output_directory(path, failure);
	if (store->directory_fd < 0)
		return store->directory_fd;
	if (faccessat(store->directory_fd, ".", W_OK, AT_EACCESS) < 0)
		return fail(failure, -errno,
			    "cannot keep a store in %s: %s; give a directory that ptally can write",
			    path, strerror(errno));
	if (flock(store->directory_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail(failure, -EBUSY,
			    "another ptally is writing the store %s; give each its own directory",
			    path);
	return store_files_list(store->directory_fd, &store->finished);
}

int store_open(const struct store_options *options, const struct model *model,
	       struct store **ret_store, struct failure *failure)
{
	CLEANUP(store_free_pointed) struct store *store = calloc(1, sizeof(*store));

	if (!store)
		return -ENOMEM;
	store->options.directory = options->directory;
	store->options.retain_bytes = options->retain_bytes ?: STORE_DEFAULT_RETAIN_BYTES;
	store->options.retain_ns = options->retain_ns ?: STORE_DEFAULT_RETAIN_NS;
	store->model = model;
	store->directory_fd = store->fd = -1;
	store->next_sequence = 1;
	const int result = claim_directory(store, failure);

	if (result < 0)
		return result;
	VECTOR_FOR_EACH(file, &store->finished.all) {
		store->finished_bytes += file->size_bytes;
		store->next_sequence = file->sequence + 1;
	}
	*ret_store = TAKE_POINTER(store);
	return 0;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	if (store->writer)
		(void)recording_writer_flush(store->writer);
	recording_writer_free(store->writer);
	close_pointed(&store->fd);
	close_pointed(&store->directory_fd);
	store_files_done(&store->finished);
	free(store);
}

struct store_status store_status(const struct store *store)
{
	return (struct store_status){ .error = store->error,
				      .outages = store->outages,
				      .files = store->finished.all.count + (store->writer != NULL),
				      .size_bytes = store->finished_bytes + open_bytes(store) };
}
