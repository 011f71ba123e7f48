#include "container/namer.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"
#include "base/thread.h"
#include "base/vector.h"
#include "container/files.h"

/*
 * A failed lookup is retried, because some runtimes write their files after the container starts.
 * Each wait is twice the last, up to the longest. That is also how often the file of a container
 * that can be renamed is checked.
 */
#define FIRST_WAIT_NS (25 * NS_PER_MS)
#define LONGEST_WAIT_NS (5 * NS_PER_S)
#define PATIENCE_NS (30 * NS_PER_S)
/* The kubelet names a container only once it has started, which can be slow on a starved node. */
#define POD_PATIENCE_NS (300 * NS_PER_S)

enum {
	PENDING_LIMIT = 8192
};

struct pending {
	struct container_lookup lookup;
	uint64_t due_ns;
	uint64_t wait_ns;
	uint64_t waited_ns;
};

struct lookups {
	VECTOR(struct container_lookup) all;
};

/*
 * The lock is never held while a file is read. Once the thread has started, it is the one that
 * frees the namer, after container_namer_free() has set `is_closed`.
 */
struct container_namer {
	const char *root;
	int ready_fd;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool has_thread;
	bool is_closed;
	uint64_t flushes_asked;
	uint64_t flushes_done;
	struct hash_set pending;
	struct lookups found;
};

struct container_namer *container_namer_new(const char *root)
{
	struct container_namer *namer = calloc(1, sizeof(*namer));

	if (!namer)
		return NULL;
	namer->root = root;
	namer->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	namer->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	namer->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (namer->ready_fd >= 0)
		return namer;
	free(namer);
	return NULL;
}

static void destroy(struct container_namer *namer)
{
	size_t position = 0;

	for (struct pending *pending; (pending = hash_set_next(&namer->pending, &position));)
		free(pending);
	hash_set_done(&namer->pending);
	vector_done(&namer->found.all);
	closep(&namer->ready_fd);
	free(namer);
}

void container_namer_free(struct container_namer *namer)
{
	if (!namer)
		return;
	pthread_mutex_lock(&namer->lock);
	const bool is_last = !namer->has_thread;

	namer->is_closed = true;
	pthread_cond_broadcast(&namer->changed);
	pthread_mutex_unlock(&namer->lock);
	if (is_last)
		destroy(namer);
}

static bool has_id(const void *pending, const void *id)
{
	return !strcmp(((const struct pending *)pending)->lookup.id, id);
}

static struct pending *find_pending(const struct container_namer *namer, const char *id)
{
	return hash_set_find(&namer->pending, hash_bytes(bytes_of(id)), has_id, id);
}

/*
 * Adds the lookups that are due to the batch, and also those nearly due, so that they share the
 * reading of files. Returns when the next of the others is due.
 */
static uint64_t collect_due_lookups(const struct container_namer *namer, struct lookups *batch)
{
	const bool is_flushing = namer->flushes_done != namer->flushes_asked;
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t next_ns = UINT64_MAX;
	size_t position = 0;

	for (const struct pending *pending; (pending = hash_set_next(&namer->pending, &position));)
		if ((!is_flushing && pending->due_ns > now_ns + pending->wait_ns / 2) ||
		    vector_push(&batch->all, pending->lookup) < 0)
			next_ns = MIN(next_ns, pending->due_ns);
	return next_ns;
}

/* Queues the names if they are new, and schedules the next attempt if there is to be one. */
static void finish_attempt(struct container_namer *namer, const struct container_lookup *lookup)
{
	struct pending *pending = find_pending(namer, lookup->id);
	const bool was_done = container_lookup_is_done(&pending->lookup);

	if ((*lookup->names.name || *lookup->names.pod) &&
	    memcmp(&lookup->names, &pending->lookup.names, sizeof(lookup->names)) != 0)
		(void)vector_push(&namer->found.all, *lookup);
	pending->lookup = *lookup;
	pending->wait_ns = *lookup->source ?
				   LONGEST_WAIT_NS :
				   MIN(MAX(2 * pending->wait_ns, FIRST_WAIT_NS), LONGEST_WAIT_NS);
	pending->waited_ns += pending->wait_ns;
	pending->due_ns = clock_ns(CLOCK_MONOTONIC) + pending->wait_ns;
	/* Watching for renames must leave room for new containers. */
	if (*lookup->source && namer->pending.count < PENDING_LIMIT / 2)
		return;
	if (!was_done && !container_lookup_is_done(lookup) &&
	    pending->waited_ns <= (*lookup->pod_uid ? POD_PATIENCE_NS : PATIENCE_NS))
		return;
	hash_set_remove(&namer->pending, hash_bytes(bytes_of(lookup->id)), pending);
	free(pending);
}

static int wait_until(struct container_namer *namer, uint64_t time_ns)
{
	const struct timespec deadline = timespec_of(time_ns);

	return pthread_cond_clockwait(&namer->changed, &namer->lock, CLOCK_MONOTONIC, &deadline);
}

static void *look_up_until_closed(void *context)
{
	struct container_namer *namer = context;

	pthread_mutex_lock(&namer->lock);
	while (!namer->is_closed) {
		struct lookups batch = { 0 };
		const uint64_t flushes = namer->flushes_asked;
		const uint64_t next_ns = collect_due_lookups(namer, &batch);

		if (!batch.all.count && flushes == namer->flushes_done) {
			wait_until(namer, next_ns);
			continue;
		}
		pthread_mutex_unlock(&namer->lock);
		look_up_containers(namer->root, batch.all.items, batch.all.count);
		pthread_mutex_lock(&namer->lock);
		VECTOR_FOR_EACH(lookup, &batch.all)
			finish_attempt(namer, lookup);
		vector_done(&batch.all);
		namer->flushes_done = flushes;
		pthread_cond_broadcast(&namer->changed);
		if (namer->found.all.count)
			(void)eventfd_write(namer->ready_fd, 1);
	}
	pthread_mutex_unlock(&namer->lock);
	destroy(namer);
	return NULL;
}

/* Queues a lookup. If that fails, the container is shown by its id instead of a name. */
static void add_pending(struct container_namer *namer, const struct container_lookup *lookup)
{
	struct pending *pending = calloc(1, sizeof(*pending));
	pthread_t thread;

	if (!pending ||
	    hash_set_add(&namer->pending, hash_bytes(bytes_of(lookup->id)), pending) < 0) {
		free(pending);
		return;
	}
	pending->lookup = *lookup;
	if (!namer->has_thread && thread_start(&thread, look_up_until_closed, namer) == 0)
		namer->has_thread = pthread_detach(thread) == 0;
	pthread_cond_broadcast(&namer->changed);
}

void container_namer_add_cgroup(struct container_namer *namer, struct bytes cgroup_path)
{
	struct container_lookup lookup;

	if (!container_lookup_for(cgroup_path, &lookup))
		return;
	pthread_mutex_lock(&namer->lock);
	struct pending *pending = find_pending(namer, lookup.id);

	if (pending && (*pending->lookup.names.name || *pending->lookup.names.pod)) {
		*pending = (struct pending){ lookup };
		pthread_cond_broadcast(&namer->changed);
	} else if (!pending && namer->pending.count < PENDING_LIMIT) {
		add_pending(namer, &lookup);
	}
	pthread_mutex_unlock(&namer->lock);
}

int container_namer_fd(const struct container_namer *namer)
{
	return namer->ready_fd;
}

void container_namer_flush(struct container_namer *namer, uint64_t timeout_ns)
{
	const uint64_t give_up_ns = saturating_add(clock_ns(CLOCK_MONOTONIC), timeout_ns);

	pthread_mutex_lock(&namer->lock);
	if (namer->has_thread && namer->pending.count) {
		namer->flushes_asked++;
		pthread_cond_broadcast(&namer->changed);
		while (namer->flushes_done != namer->flushes_asked &&
		       wait_until(namer, give_up_ns) == 0)
			continue;
	}
	pthread_mutex_unlock(&namer->lock);
}

int container_namer_collect(struct container_namer *namer, struct event_sink sink, uint64_t time_ns)
{
	eventfd_t count;
	int result = 0;

	pthread_mutex_lock(&namer->lock);
	struct lookups found = namer->found;

	namer->found = (struct lookups){ 0 };
	if (found.all.count)
		(void)eventfd_read(namer->ready_fd, &count);
	pthread_mutex_unlock(&namer->lock);
	VECTOR_FOR_EACH(lookup, &found.all) {
		const struct event event = {
			.kind = EVENT_CONTAINER,
			.time_ns = time_ns,
			.container = { bytes_of(lookup->id), bytes_of(lookup->names.name),
				       bytes_of(lookup->names.pod),
				       bytes_of(lookup->names.pod_namespace) },
		};

		if (result == 0)
			result = sink.handle(sink.context, &event);
	}
	vector_done(&found.all);
	return result;
}
