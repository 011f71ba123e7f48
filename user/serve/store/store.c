#include "serve/store/store.h"

#include "base/clock.h"
#include "recording/framing.h"
#include "recording/writer.h"
#include "serve/store/keyframe.h"
#include "serve/store/queue.h"
#include "serve/store/users.h"

/* A reader reads whole files, so these limits bound the cost of reading a short time window. */
#define FILE_LIMIT_NS (600 * NS_PER_S)
#define FILE_LIMIT_BYTES (UINT64_C(8) << 20)
#define RETRY_NS (2 * NS_PER_S)
#define TIDY_PERIOD_NS NS_PER_S
/* A stall begins when the filesystem is this far behind, and ends when it has nearly caught up. */
#define STALL_NS (2 * NS_PER_S)
#define CAUGHT_UP_NS (STALL_NS / 4)
#define CLOSING_TIMEOUT_NS (10 * NS_PER_S)

enum {
	FILES_PER_LIMIT =
		8, /* a file holds an eighth of what is retained, so deleting one loses little */
	/* Only the latest nameless files are remembered, because some users never get a name. */
	NAMELESS_FILE_LIMIT = 256,
};

/* This is a finished file that mentions users whose names had not arrived. */
struct nameless_file {
	struct store_file file;
	uint64_t end_ns;
	struct user_set users;
};

struct store {
	struct store_options options;
	const struct model *model;
	struct store_queue *queue;
	uint64_t next_sequence;
	uint64_t boot_unix_ns; /* the wall clock less the boot clock, when the capture began */
	uint64_t tidied_ns;    /* on the monotonic clock */
	struct nameless_file nameless_files[NAMELESS_FILE_LIMIT];
	size_t nameless_count; /* how many there have been; the array is a ring */
	/* These track outages, during which the store cannot write. */
	int error;
	uint64_t outages;
	uint64_t retry_ns;
	uint64_t failed_sequence; /* the latest failure of the queue that has been reported */
	bool is_stalled;
	uint64_t latest_ns; /* the latest time of any event so far */
	/* These describe the file that is being written, if there is a writer. */
	struct recording_writer *writer;
	struct store_file file;
	uint64_t opened_ns;
	uint64_t keyframe_bytes;
	struct user_set users;		/* all that it mentions or names */
	struct user_set nameless_users; /* those that it has not named yet */
};

static uint64_t boot_unix_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

/*
 * Converts a time to the wall clock, allowing for that clock having been set since the capture
 * began. A difference below 1 ms is ignored, because it comes from reading two clocks in turn.
 */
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

/* Queues a job for the present file. */
static int add_job(struct store *store, enum store_job_kind kind, struct bytes bytes)
{
	const struct store_job job = {
		.kind = kind,
		.file = store->file,
		.bytes = bytes,
		.now_unix_ns = unix_ns_at(store, store->model->last_ns),
		/* Reserve the size that the open file is expected to reach. */
		.reserved_bytes =
			MAX(open_bytes(store), store->keyframe_bytes + file_limit_bytes(store)),
	};

	return store_queue_add(store->queue, &job);
}

static int queue_chunk(void *store, struct bytes bytes)
{
	return add_job(store, STORE_JOB_WRITE, bytes);
}

static void close_file(struct store *store)
{
	if (!store->writer)
		return;
	recording_writer_free(MOVE_POINTER(store->writer));
	user_set_done(&store->users);
	user_set_done(&store->nameless_users);
	/* If the queue is too full for this, the next file's creation closes the file. */
	(void)add_job(store, STORE_JOB_CLOSE, (struct bytes){ 0 });
}

/* An outage counts once, however often its cause changes. Returns whether the cause is new. */
static bool note_outage(struct store *store, int error)
{
	const bool is_new = error != store->error;

	if (!store->error)
		store->outages++;
	store->error = error;
	return is_new;
}

static void report_failure(struct store *store, int error, const char *cause)
{
	if (note_outage(store, error))
		log_warning("cannot write to the store %s: %s; it resumes as soon as it can",
			    store->options.directory, cause);
}

/* Closes the file without EVENT_END, which shows readers that something is missing. */
static void abandon_file(struct store *store)
{
	close_file(store);
	store->retry_ns = saturating_add(store->model->last_ns, RETRY_NS);
}

/* Gives up the open file after an error on this thread, and reports the outage. */
static void stop(struct store *store, int error)
{
	abandon_file(store);
	report_failure(store, error,
		       error == -ENOBUFS ?
			       "its filesystem is too far behind, so events are being dropped" :
			       strerror(-error));
}

/* Takes note of what the queue's thread has done, or failed to do, since the last call. */
static void follow_progress(struct store *store)
{
	const struct store_progress progress = store_queue_progress(store->queue);

	store->next_sequence = MAX(store->next_sequence, progress.next_sequence);
	store->is_stalled = progress.lag_ns > (store->is_stalled ? CAUGHT_UP_NS : STALL_NS);
	if (progress.failed_sequence != store->failed_sequence) {
		store->failed_sequence = progress.failed_sequence;
		if (progress.failed_sequence == store->file.sequence)
			abandon_file(store);
		report_failure(store, progress.error,
			       failure_text(&progress.cause, progress.error));
	} else if (store->is_stalled && !store->error) {
		note_outage(store, -ETIMEDOUT);
		log_warning("the store %s has stalled: its filesystem has not finished a write for "
			    "%s; up to %s waits in memory",
			    store->options.directory, format_duration(progress.lag_ns).text,
			    format_size(STORE_QUEUE_LIMIT_BYTES).text);
	} else if (!store->is_stalled && store->error && store->writer &&
		   progress.begun_sequence == store->file.sequence) {
		store->error = 0;
		log_message("the store %s has resumed", store->options.directory);
	}
}

/*
 * Writes the user's name at its first mention in this file. The capture sends each name only once,
 * but every file needs it.
 */
static int mention_user(struct store *store, uint32_t uid, uint64_t time_ns)
{
	if (user_set_has(&store->users, uid))
		return 0;
	const struct event user = { .kind = EVENT_USER,
				    .time_ns = time_ns,
				    .user = { uid, model_user_name(store->model, uid) } };
	const int result = user_set_add(&store->users, uid);

	if (result < 0)
		return result;
	if (!user.user.name.data)
		return user_set_add(&store->nameless_users, uid);
	return recording_writer_add(store->writer, &user);
}

/* Writes the event to the open file, and keeps track of the users that the file names. */
static int write_event(void *context, const struct event *event)
{
	struct store *store = context;
	int result = 0;

	if (event->kind == EVENT_USER) {
		user_set_remove(&store->nameless_users, event->user.uid);
		result = user_set_add(&store->users, event->user.uid);
	} else if (event_is_about_process(event->kind)) {
		result = mention_user(store, event->info.uid, event->time_ns);
		if (result == 0 && event->info.euid != event->info.uid)
			result = mention_user(store, event->info.euid, event->time_ns);
	}
	return result < 0 ? result : recording_writer_add(store->writer, event);
}

/* Collects a writer's output without the file header, which the finished file has already. */
static int keep_chunk(void *buffer, struct bytes bytes)
{
	buffer_add(buffer, bytes.data + FILE_HEADER_BYTES, bytes.length - FILE_HEADER_BYTES);
	return 0;
}

/*
 * Appends the user's name to a finished file, and then EVENT_END again so that it stays complete.
 */
static void append_name(struct store *store, struct nameless_file *nameless, struct user_event user)
{
	CLEANUP(buffer_done) struct buffer chunk = { 0 };
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer =
		recording_writer_new_to(keep_chunk, &chunk, WRITER_ARCHIVE);
	const struct event name = { EVENT_USER, nameless->end_ns, .user = user };
	const struct event end = { EVENT_END, nameless->end_ns };

	if (!writer || recording_writer_add(writer, &name) < 0 ||
	    recording_writer_add(writer, &end) < 0 || chunk.failed)
		return;
	const struct store_job job = { STORE_JOB_APPEND, nameless->file, buffer_bytes(&chunk) };

	if (store_queue_add(store->queue, &job) == 0)
		nameless->file.size_bytes += chunk.length;
}

static void name_user_in_finished_files(struct store *store, struct user_event user)
{
	for (size_t at = 0; at < NAMELESS_FILE_LIMIT; at++) {
		struct nameless_file *nameless = &store->nameless_files[at];

		if (user.name.length && user_set_has(&nameless->users, user.uid))
			append_name(store, nameless, user);
	}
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

/*
 * Begins a file that follows the event `last`. A failed attempt uses up its sequence number, which
 * shows readers that something is missing.
 */
static int begin_file(struct store *store, const struct event *last)
{
	const struct event_sink sink = { .handle = write_event, .context = store };

	store->file = (struct store_file){ .sequence = store->next_sequence++,
					   .unix_ns = unix_ns_at(store, last->time_ns) };
	store->opened_ns = last->time_ns;
	int result = add_job(store, STORE_JOB_CREATE, (struct bytes){ 0 });

	if (result < 0)
		return result;
	store->writer = recording_writer_new_to(queue_chunk, store, WRITER_ARCHIVE);
	result = store->writer ? write_start(store) : -ENOMEM;
	if (result == 0 && last->kind != EVENT_START)
		result = send_keyframe(store->model, last->time_ns, sink);
	if (result == 0)
		result = recording_writer_flush(store->writer);
	if (result < 0)
		return result;
	store->keyframe_bytes = open_bytes(store);
	return add_job(store, STORE_JOB_KEYFRAME_DONE, (struct bytes){ 0 });
}

bool store_awaits_sweep(const struct store *store, uint64_t now_ns)
{
	if (store->writer)
		return open_bytes(store) - store->keyframe_bytes > file_limit_bytes(store);
	return !store->is_stalled && now_ns >= store->retry_ns;
}

/*
 * Returns whether a new file should begin after this event. That happens at a sweep, when every
 * counter is fresh, unless waiting for one would make the file far too large.
 */
static bool is_file_due(const struct store *store, const struct event *event)
{
	const uint64_t limit_ns = MIN(store->options.retain_ns / FILES_PER_LIMIT, FILE_LIMIT_NS);
	const uint64_t grown_bytes = open_bytes(store) - store->keyframe_bytes;

	if (!store->writer)
		return event->kind == EVENT_START ||
		       (event->kind == EVENT_SWEEP && store_awaits_sweep(store, event->time_ns));
	if (event->kind != EVENT_SWEEP)
		return grown_bytes > 2 * file_limit_bytes(store);
	return grown_bytes > file_limit_bytes(store) ||
	       saturating_sub(event->time_ns, store->opened_ns) >= limit_ns;
}

static int finish_file(struct store *store, uint64_t end_ns)
{
	if (!store->writer)
		return 0;
	const int result = write_event(store, &(struct event){ EVENT_END, end_ns });

	if (result < 0)
		return result;
	if (store->nameless_users.uids.count) {
		struct nameless_file *nameless =
			&store->nameless_files[store->nameless_count++ % NAMELESS_FILE_LIMIT];

		user_set_done(&nameless->users);
		*nameless = (struct nameless_file){ store->file, end_ns, store->nameless_users };
		nameless->file.size_bytes = open_bytes(store);
		store->nameless_users = (struct user_set){ 0 };
	}
	close_file(store);
	return 0;
}

/*
 * Asks the thread to check the open file and delete old ones. During a stall, more of these jobs
 * would only fill the queue.
 */
static void tidy_if_due(struct store *store)
{
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (store->is_stalled || now_ns - store->tidied_ns < TIDY_PERIOD_NS)
		return;
	store->tidied_ns = now_ns;
	(void)add_job(store, STORE_JOB_TIDY, (struct bytes){ 0 });
}

static int record_event(struct store *store, const struct event *event)
{
	if (event->kind == EVENT_END)
		return finish_file(store, event->time_ns);
	int result = store->writer ? write_event(store, event) : 0;

	/*
	 * Readers assume that a file has no event after the time at which the next one begins. An
	 * event can arrive late, so its own time may be too early to begin a file with.
	 */
	store->latest_ns = MAX(store->latest_ns, event->time_ns);
	if (result < 0 || !is_file_due(store, event))
		return result;
	const struct event last = { event->kind, event->kind == EVENT_SWEEP ? event->time_ns :
									      store->latest_ns };

	result = finish_file(store, last.time_ns);
	return result < 0 ? result : begin_file(store, &last);
}

void store_add_event(struct store *store, const struct event *event)
{
	if (event->kind == EVENT_START)
		store->boot_unix_ns = boot_unix_ns();
	if (event->kind == EVENT_USER)
		name_user_in_finished_files(store, event->user);
	const int result = record_event(store, event);

	if (result < 0)
		stop(store, result);
}

void store_idle(struct store *store)
{
	const int result = store->writer ? recording_writer_idle(store->writer) : 0;

	if (result < 0)
		stop(store, result);
	follow_progress(store);
	tidy_if_due(store);
}

int store_open(const struct store_options *options, const struct model *model,
	       struct store **ret_store, struct failure *failure)
{
	CLEANUP(store_freep) struct store *store = calloc(1, sizeof(*store));

	if (!store)
		return -ENOMEM;
	store->options.directory = options->directory;
	store->options.retain_bytes = options->retain_bytes ?: STORE_DEFAULT_RETAIN_BYTES;
	store->options.retain_ns = options->retain_ns ?: STORE_DEFAULT_RETAIN_NS;
	store->model = model;
	const int result = store_queue_open(&store->options, &store->queue, failure);

	if (result < 0)
		return result;
	follow_progress(store);
	*ret_store = MOVE_POINTER(store);
	return 0;
}

bool store_wait(struct store *store, uint64_t timeout_ns)
{
	const bool is_done = store_queue_wait(store->queue, timeout_ns);

	follow_progress(store);
	return is_done;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	if (store->writer)
		(void)recording_writer_flush(store->writer);
	close_file(store);
	if (store->queue && !store_wait(store, CLOSING_TIMEOUT_NS))
		log_warning("the store %s is still stalled, so its last %s are lost",
			    store->options.directory,
			    format_size(store_status(store).queued_bytes).text);
	store_queue_free(store->queue);
	for (size_t at = 0; at < NAMELESS_FILE_LIMIT; at++)
		user_set_done(&store->nameless_files[at].users);
	free(store);
}

struct store_status store_status(const struct store *store)
{
	const struct store_progress progress = store_queue_progress(store->queue);

	return (struct store_status){ .error = store->error,
				      .outages = store->outages,
				      .size_bytes = progress.size_bytes,
				      .queued_bytes = progress.queued_bytes };
}
