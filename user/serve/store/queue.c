#include "serve/store/queue.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/thread.h"
#include "serve/store/directory.h"

struct entry {
	STAILQ_ENTRY(entry) link;
	uint64_t added_ns;
	struct store_job job;
	char data[]; /* the job's bytes */
};

struct store_queue {
	pthread_t thread;
	/* Only the thread uses these two. */
	struct store_directory directory;
	struct store_progress progress;
	/* The lock guards the rest, and is never held across a call to the filesystem. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, entry) entries; /* a job stays first until it is finished */
	uint64_t queued_bytes;
	struct store_progress published;
	bool is_closed;
};

static uint64_t entry_bytes(const struct store_job *job)
{
	return sizeof(struct entry) + job->bytes.length;
}

static void remove_first(struct store_queue *queue)
{
	struct entry *entry = STAILQ_FIRST(&queue->entries);

	STAILQ_REMOVE_HEAD(&queue->entries, link);
	queue->queued_bytes -= entry_bytes(&entry->job);
	free(entry);
}

static void destroy(struct store_queue *queue)
{
	while (!STAILQ_EMPTY(&queue->entries))
		remove_first(queue);
	store_directory_done(&queue->directory);
	free(queue);
}

static void fail_file(struct store_queue *queue, uint64_t sequence, int error,
		      const struct failure *cause, uint64_t now_unix_ns)
{
	store_directory_close(&queue->directory, now_unix_ns);
	queue->progress.failed_sequence = sequence;
	queue->progress.error = error;
	queue->progress.cause = *cause;
}

/* Checks the open file, closes it unless the job is STORE_JOB_TIDY, and deletes old files. */
static void tidy(struct store_queue *queue, const struct store_job *job)
{
	struct store_directory *directory = &queue->directory;
	struct failure cause = { "" };
	const int result = store_directory_check(directory, &cause);

	if (result < 0)
		fail_file(queue, directory->file.sequence, result, &cause, job->now_unix_ns);
	if (job->kind != STORE_JOB_TIDY)
		store_directory_close(directory, job->now_unix_ns);
	store_directory_delete_old(directory, job->now_unix_ns, job->reserved_bytes);
}

static void run_job(struct store_queue *queue, const struct store_job *job)
{
	struct store_directory *directory = &queue->directory;
	struct failure cause = { "" };
	int result = 0;

	switch (job->kind) {
	case STORE_JOB_CREATE:
		tidy(queue, job);
		result = store_directory_create(directory, &job->file, &cause);
		break;
	case STORE_JOB_WRITE:
		if (directory->fd >= 0)
			result = store_directory_write(directory, job->bytes);
		break;
	case STORE_JOB_KEYFRAME_DONE:
		directory->has_keyframe = true;
		if (directory->fd >= 0)
			queue->progress.begun_sequence = directory->file.sequence;
		break;
	case STORE_JOB_APPEND:
		/* If this fails, the file is as readable as before, so it is no outage. */
		(void)store_directory_append(directory, &job->file, job->bytes);
		break;
	case STORE_JOB_CLOSE:
	case STORE_JOB_TIDY:
		tidy(queue, job);
		break;
	}
	if (result < 0)
		fail_file(queue, job->file.sequence, result, &cause, job->now_unix_ns);
}

/* Copies the thread's progress to where store_queue_progress() reads it under the lock. */
static void publish(struct store_queue *queue)
{
	const struct store_directory *directory = &queue->directory;

	queue->published = queue->progress;
	queue->published.next_sequence = directory->next_sequence;
	queue->published.size_bytes = directory->finished_bytes + directory->file.size_bytes;
}

static void *run_until_closed(void *context)
{
	struct store_queue *queue = context;

	pthread_mutex_lock(&queue->lock);
	while (!queue->is_closed) {
		const struct entry *entry = STAILQ_FIRST(&queue->entries);

		if (!entry) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		pthread_mutex_unlock(&queue->lock);
		run_job(queue, &entry->job);
		pthread_mutex_lock(&queue->lock);
		remove_first(queue);
		publish(queue);
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	destroy(queue);
	return NULL;
}

int store_queue_open(const struct store_options *options, struct store_queue **ret_queue,
		     struct failure *failure)
{
	struct store_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return -ENOMEM;
	queue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	queue->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	STAILQ_INIT(&queue->entries);
	int result = store_directory_open(&queue->directory, options, failure);

	publish(queue);
	if (result == 0)
		result = thread_start(&queue->thread, run_until_closed, queue);
	if (result < 0) {
		destroy(queue);
		return result;
	}
	*ret_queue = queue;
	return 0;
}

void store_queue_free(struct store_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	const pthread_t thread = queue->thread;
	const bool is_idle = STAILQ_EMPTY(&queue->entries);

	queue->is_closed = true;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	if (is_idle)
		pthread_join(thread, NULL);
	else
		pthread_detach(thread);
}

int store_queue_add(struct store_queue *queue, const struct store_job *job)
{
	CLEANUP_FREE struct entry *entry = malloc(entry_bytes(job));

	if (!entry)
		return -ENOMEM;
	entry->added_ns = clock_ns(CLOCK_MONOTONIC);
	entry->job = *job;
	entry->job.bytes.data = entry->data;
	if (job->bytes.length)
		memcpy(entry->data, job->bytes.data, job->bytes.length);
	pthread_mutex_lock(&queue->lock);
	const bool has_room = queue->queued_bytes + entry_bytes(job) <= STORE_QUEUE_LIMIT_BYTES;

	if (has_room) {
		STAILQ_INSERT_TAIL(&queue->entries, entry, link);
		entry = NULL;
		queue->queued_bytes += entry_bytes(job);
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return has_room ? 0 : -ENOBUFS;
}

bool store_queue_wait(struct store_queue *queue, uint64_t timeout_ns)
{
	const struct timespec deadline = timespec_of(clock_ns(CLOCK_MONOTONIC) + timeout_ns);
	int error = 0;

	pthread_mutex_lock(&queue->lock);
	while (!error && !STAILQ_EMPTY(&queue->entries))
		error = pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC,
					       &deadline);
	pthread_mutex_unlock(&queue->lock);
	return !error;
}

struct store_progress store_queue_progress(struct store_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	const struct entry *oldest = STAILQ_FIRST(&queue->entries);
	struct store_progress progress = queue->published;

	progress.queued_bytes = queue->queued_bytes;
	progress.lag_ns = oldest ? clock_ns(CLOCK_MONOTONIC) - oldest->added_ns : 0;
	pthread_mutex_unlock(&queue->lock);
	return progress;
}
