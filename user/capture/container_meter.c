#include "capture/container_meter.h"

#include <signal.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/vector.h"
#include "capture/cgroup_files.h"
#include "container/cgroup_workload.h"

/* An idle container is sent this often all the same, so that every file of a store has its levels.
 */
#define REPEAT_NS (60 * NS_PER_S)
#define LONGEST_PERIOD_NS (30 * NS_PER_S)

enum {
	/* All are read at every fifth sweep, or less often if that would take a thousandth of a
	 * CPU. */
	SWEEPS_PER_ROUND = 5,
	PERIOD_PER_COST = 1000,
	/*
	 * A new container is "young" for this many rounds, during which every sweep reads it. Many
	 * end that soon, and their figures go with their cgroup.
	 */
	YOUNG_ROUNDS = 2,
	/* The path of a full cgroup comes just before its kill, but other CPUs can send some
	 * between. */
	RECENT_PATHS = 8,
};

/* A container, or the host. */
struct metered {
	struct cgroup_reading last; /* its inode is 0 before the first reading */
	uint64_t read_ns;	    /* when its counters had those values; 0 before the capture */
	uint64_t sent_ns;
	uint64_t young_until_ns;
	struct kept_files files;
	const char *path;
	char id[]; /* the path follows it */
};

struct recent_path {
	uint64_t serial;
	struct buffer path;
};

struct container_meter {
	struct cgroup_roots roots;
	VECTOR(struct metered *) containers;
	struct hash_set by_id;
	struct metered *host;
	bool has_new; /* some container is young, or has not been read */
	uint64_t least_period_ns;
	uint64_t due_ns; /* 0 until the first round, which finds the containers that were running */
	struct recent_path recent[RECENT_PATHS];
	size_t recent_count;
};

struct container_meter *container_meter_new(uint64_t interval_ns)
{
	CLEANUP_FREE struct container_meter *meter = calloc(1, sizeof(*meter));

	if (!meter)
		return NULL;
	meter->host = calloc(1, sizeof(*meter->host) + 1);
	if (!meter->host)
		return NULL;
	meter->least_period_ns = scale(interval_ns, SWEEPS_PER_ROUND, 1);
	cgroup_roots_open(&meter->roots);
	return MOVE_POINTER(meter);
}

static void free_container(struct metered *container)
{
	kept_files_done(&container->files);
	free(container);
}

void container_meter_free(struct container_meter *meter)
{
	if (!meter)
		return;
	VECTOR_FOR_EACH(container, &meter->containers)
		free_container(*container);
	vector_done(&meter->containers);
	hash_set_done(&meter->by_id);
	for (size_t at = 0; at < RECENT_PATHS; at++)
		buffer_done(&meter->recent[at].path);
	cgroup_roots_done(&meter->roots);
	free(meter->host);
	free(meter);
}

static bool has_id(const void *container, const void *id)
{
	return !strcmp(((const struct metered *)container)->id, id);
}

static int add_container(struct container_meter *meter, const char *id, struct bytes path,
			 uint64_t time_ns)
{
	const size_t id_bytes = strlen(id) + 1;
	CLEANUP_FREE struct metered *container =
		calloc(1, sizeof(*container) + id_bytes + path.length + 1);

	if (!container || vector_reserve(&meter->containers, meter->containers.count + 1) < 0 ||
	    hash_set_add(&meter->by_id, hash_bytes(bytes_of(id)), container) < 0)
		return -ENOMEM;
	memcpy(container->id, id, id_bytes);
	container->path = memcpy(container->id + id_bytes, path.data, path.length);
	container->read_ns = meter->due_ns ? time_ns : 0;
	container->young_until_ns =
		meter->due_ns ?
			saturating_add(time_ns, scale(meter->least_period_ns, YOUNG_ROUNDS, 1)) :
			0;
	meter->containers.items[meter->containers.count++] = MOVE_POINTER(container);
	meter->has_new = true;
	return 0;
}

int container_meter_notice(struct container_meter *meter, const struct event *event)
{
	const struct bytes path = event->cgroup.path;
	struct cgroup_workload owner;

	if (!meter)
		return 0;
	struct recent_path *recent = &meter->recent[meter->recent_count++ % RECENT_PATHS];

	recent->serial = event->cgroup.serial;
	recent->path.length = 0;
	buffer_add_bytes(&recent->path, path);
	parse_cgroup_workload(path, &owner);
	add_chosen_container_id(path, event->cgroup.chosen_id, &owner);
	const char *id = owner.container_id;

	if (!*id || hash_set_find(&meter->by_id, hash_bytes(bytes_of(id)), has_id, id))
		return 0;
	return add_container(meter, id, (struct bytes){ path.data, owner.container_bytes },
			     event->time_ns);
}

static int send_reading(struct metered *metered, const struct cgroup_reading *reading,
			struct event_sink sink, uint64_t now_ns)
{
	struct event event = { EVENT_CGROUP_USAGE, now_ns,
			       .cgroup_usage = { bytes_of(metered->id), metered->read_ns,
						 reading->figures } };
	uint64_t *values = event.cgroup_usage.figures.value;

	if (metered->last.inode == reading->inode)
		for (size_t figure = 0; figure < FIGURE_FIRST_LEVEL; figure++)
			values[figure] =
				saturating_sub(values[figure], metered->last.figures.value[figure]);
	metered->last = *reading;
	metered->read_ns = metered->sent_ns = now_ns;
	return sink.handle(sink.context, &event);
}

/* Reads all containers, or only the new ones, and forgets those whose cgroup is gone. */
static int read_containers(struct container_meter *meter, struct event_sink sink, uint64_t now_ns,
			   bool reads_all)
{
	size_t kept = 0;
	int result = 0;

	meter->has_new = false;
	VECTOR_FOR_EACH(item, &meter->containers) {
		struct metered *container = *item;
		const bool is_recent = now_ns - container->sent_ns < REPEAT_NS;
		const bool is_young = now_ns < container->young_until_ns;
		enum reading_result outcome = READING_UNCHANGED;
		struct cgroup_reading reading;

		if (result == 0 && (reads_all || is_young || !container->last.inode)) {
			outcome = read_cgroup(&meter->roots, container->path, &container->files,
					      is_recent ? &container->last : NULL, &reading);
			if (outcome == READING_DONE)
				result = send_reading(container, &reading, sink, now_ns);
			container->read_ns = now_ns;
		}
		if (outcome != READING_NO_CGROUP) {
			meter->containers.items[kept++] = container;
			meter->has_new |= is_young;
			continue;
		}
		hash_set_remove(&meter->by_id, hash_bytes(bytes_of(container->id)), container);
		free_container(container);
	}
	meter->containers.count = kept;
	return result;
}

int container_meter_send(struct container_meter *meter, struct event_sink sink, uint64_t now_ns,
			 bool reads_all)
{
	struct cgroup_reading host;

	if (!meter)
		return 0;
	if (!reads_all && now_ns < meter->due_ns)
		return meter->has_new ? read_containers(meter, sink, now_ns, false) : 0;
	const uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const int result = read_containers(meter, sink, now_ns, true);
	const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;

	meter->due_ns =
		saturating_add(now_ns, MAX(meter->least_period_ns,
					   MIN(cost_ns * PERIOD_PER_COST, LONGEST_PERIOD_NS)));
	read_host(now_ns, &host);
	return result < 0 ? result : send_reading(meter->host, &host, sink, now_ns);
}

void container_meter_add_memory(struct container_meter *meter, struct kill_event *kill)
{
	struct cgroup_reading reading = { 0 };

	if (!meter || kill->signal_number != SIGKILL || kill->flags != KILL_BY_KERNEL)
		return;
	if (!kill->full_cgroup) {
		read_host(0, &reading);
		kill->limit_bytes = reading.figures.value[FIGURE_MEMORY_LIMIT_BYTES];
	}
	for (size_t at = 0; kill->full_cgroup && !reading.inode && at < RECENT_PATHS; at++)
		if (meter->recent[at].serial == kill->full_cgroup)
			read_cgroup(&meter->roots, buffer_string(&meter->recent[at].path), NULL,
				    NULL, &reading);
	kill->shmem_bytes = reading.figures.value[FIGURE_SHMEM_BYTES];
	kill->flags |= has_figure(&reading.figures, FIGURE_SHMEM_BYTES) ? KILL_HAS_MEMORY : 0U;
}
