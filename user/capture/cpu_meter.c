#include "capture/cpu_meter.h"

#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "capture/cpu_quota.h"

/* Idle time comes in hundredths of a second, so a shorter interval would be mostly rounding. */
#define SHORTEST_NS (200 * NS_PER_MS)
/* Intervals double in length until they reach this. */
#define LONGEST_NS (900 * NS_PER_MS)
#define INSPECTION_GAP_NS (20 * NS_PER_MS)
#define NEW_CGROUP_NS (500 * NS_PER_MS)
/* Finding where the tasks may run is costly, so a long capture does it less often. */
#define LONGEST_INSPECTION_GAP_NS (8 * NS_PER_S)
#define INSPECTIONS_PER_CAPTURE 8

enum {
	RECENT_TASKS = 256,
	/* A smaller host remembers this many tasks for each of its CPUs. */
	TASKS_PER_CPU = 16,
	STAT_LIMIT_BYTES = 16 << 20,
};

struct recent_task {
	uint32_t tid; /* 0 once it is gone */
	uint64_t cgroup;
};

struct cpu_meter {
	struct cpu_controller controller;
	struct recent_task recent[RECENT_TASKS];
	size_t recent_limit;
	size_t noticed;
	uint64_t start_ns;
	uint64_t sent_ns;
	uint64_t inspected_ns;
	uint64_t due_ns;
	uint64_t new_cgroup_ns; /* when the latest cgroup was first seen */
	bool has_found_tasks;
	cpu_set_t allowed;
	struct cpu_quotas quotas;
	uint64_t throttled_ns[QUOTA_LEVELS]; /* of each level since `sent_ns` */
	uint64_t idle_ticks[CPU_SETSIZE];    /* as of `sent_ns` */
};

/* Adds the idle time of the allowed CPUs since the last call. Returns false if that is unknown. */
static bool read_idle_time(struct cpu_meter *meter, uint64_t *idle_ns)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };
	const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);

	if (read_file("/proc/stat", STAT_LIMIT_BYTES, &contents) < 0)
		return false;
	/* Each line is: cpuN user nice system idle iowait ... */
	for (char *at = strstr(buffer_string(&contents), "\ncpu"); at; at = strstr(at, "\ncpu")) {
		const uint64_t cpu = strtoull(at + strlen("\ncpu"), &at, 10);
		uint64_t ticks[5];

		for (size_t column = 0; column < ARRAY_SIZE(ticks); column++)
			ticks[column] = strtoull(at, &at, 10);
		if (cpu >= CPU_SETSIZE)
			break;
		if (CPU_ISSET(cpu, &meter->allowed))
			*idle_ns += saturating_sub(ticks[3] + ticks[4], meter->idle_ticks[cpu]) *
				    tick_ns;
		meter->idle_ticks[cpu] = ticks[3] + ticks[4];
	}
	return true;
}

/* Returns the letter that ps shows for the task's state, or 'X' if it is gone. */
static char read_state(uint32_t tid)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };
	char file[64];

	(void)snprintf(file, sizeof(file), "/proc/%u/task/%u/stat", tid, tid);
	if (read_file(file, STAT_LIMIT_BYTES, &contents) < 0)
		return 'X';
	const char *name_end = strrchr(buffer_string(&contents), ')');

	return (char)(name_end && name_end[1] ? name_end[2] : 'X');
}

/* Where a set of tasks may run. */
struct placement {
	cpu_set_t allowed;	     /* by any of them */
	uint32_t tids[RECENT_TASKS]; /* the latest first */
	size_t count;
	uint64_t cgroup; /* of the first */
	bool has_several_masks;
	bool has_several_cgroups;
};

static struct placement find_placement(struct cpu_meter *meter, bool only_runnable)
{
	struct placement found = { 0 };

	for (size_t age = 1; age <= MIN(meter->noticed, meter->recent_limit); age++) {
		struct recent_task *task =
			&meter->recent[(meter->noticed - age) % meter->recent_limit];
		cpu_set_t allowed;

		if (task->tid && sched_getaffinity((pid_t)task->tid, sizeof(allowed), &allowed) < 0)
			task->tid = 0;
		if (!task->tid || (only_runnable && read_state(task->tid) != 'R'))
			continue;
		if (!found.count) {
			found.allowed = allowed;
			found.cgroup = task->cgroup;
		}
		found.tids[found.count++] = task->tid;
		found.has_several_masks |= !CPU_EQUAL(&found.allowed, &allowed);
		found.has_several_cgroups |= task->cgroup != found.cgroup;
		CPU_OR(&found.allowed, &found.allowed, &allowed);
	}
	return found;
}

static bool has_same_cgroup(const struct cpu_quotas *a, const struct cpu_quota *level_of_a,
			    const struct cpu_quotas *b, const struct cpu_quota *level_of_b)
{
	return bytes_equal((struct bytes){ a->path, level_of_a->path_bytes },
			   (struct bytes){ b->path, level_of_b->path_bytes });
}

/*
 * Reads the quotas of that cgroup. A level's throttled time counts from its first reading, unless
 * all of it fits into the present interval, as that of a new cgroup does.
 */
static void update_quotas(struct cpu_meter *meter, struct cpu_quotas *latest, uint64_t now_ns)
{
	const uint64_t room_ns = scale(saturating_sub(now_ns, meter->sent_ns),
				       (uint64_t)CPU_COUNT(&meter->allowed), 1);
	const struct cpu_quotas *earlier = &meter->quotas;
	uint64_t throttled_ns[QUOTA_LEVELS] = { 0 };

	read_cpu_quotas(&meter->controller, latest);
	for (size_t at = 0; at < latest->count; at++) {
		if (latest->levels[at].throttled_ns <= room_ns)
			throttled_ns[at] = latest->levels[at].throttled_ns;
		for (size_t old = 0; old < earlier->count; old++)
			if (has_same_cgroup(latest, &latest->levels[at], earlier,
					    &earlier->levels[old]))
				throttled_ns[at] =
					meter->throttled_ns[old] +
					saturating_sub(latest->levels[at].throttled_ns,
						       earlier->levels[old].throttled_ns);
	}
	meter->quotas = *latest;
	memcpy(meter->throttled_ns, throttled_ns, sizeof(throttled_ns));
}

static void reread_quotas(struct cpu_meter *meter, uint64_t now_ns)
{
	struct cpu_quotas latest = meter->quotas;

	update_quotas(meter, &latest, now_ns);
}

/* Shortens the path until it is `other` or one of its ancestors. */
static void keep_common_ancestor(char *path, const char *other)
{
	for (size_t length = strlen(path);
	     length > 1 &&
	     (strncmp(path, other, length) != 0 || (other[length] && other[length] != '/'));) {
		length = MAX((size_t)(strrchr(path, '/') - path), (size_t)1);
		path[length] = '\0';
	}
}

/* Sets the path to the nearest cgroup that holds all the tasks, unless none can be read. */
static void find_common_cgroup(const struct cpu_meter *meter, const struct placement *placement,
			       char *path)
{
	bool is_first = true;

	for (size_t at = 0; at < placement->count; at++) {
		char other[PATH_MAX];

		/* In cgroup v1, a task that has ended seems to be in the root. */
		if (!read_cpu_cgroup(&meter->controller, placement->tids[at], other) ||
		    *other != '/' || strchr("XZ", read_state(placement->tids[at])))
			continue;
		if (is_first)
			memcpy(path, other, strlen(other) + 1);
		keep_common_ancestor(path, other);
		is_first = false;
		if (!placement->has_several_cgroups || !path[1])
			return;
	}
}

/*
 * If the tasks differ, only the runnable ones count. That leaves out a shell that waits for
 * `taskset make`. While none is runnable, an earlier answer stands.
 */
static void inspect(struct cpu_meter *meter, uint64_t now_ns)
{
	struct placement placement = find_placement(meter, false);
	struct cpu_quotas latest = meter->quotas;

	if (placement.has_several_masks || placement.has_several_cgroups) {
		const struct placement runnable = find_placement(meter, true);

		if (runnable.count || meter->has_found_tasks)
			placement = runnable;
	}
	if (placement.count) {
		meter->allowed = placement.allowed;
		meter->has_found_tasks = true;
		find_common_cgroup(meter, &placement, latest.path);
	}
	update_quotas(meter, &latest, now_ns);
	meter->inspected_ns = now_ns;
	/*
	 * A task that has just entered a cgroup may be asleep, for example while exec reads its
	 * program. If no runnable task was found, look again soon, or the new quota would be
	 * missed.
	 */
	const bool tries_again = !placement.count && now_ns < meter->new_cgroup_ns + NEW_CGROUP_NS;

	meter->due_ns = tries_again ? now_ns + 2 * INSPECTION_GAP_NS : UINT64_MAX;
}

struct cpu_meter *cpu_meter_new(uint64_t now_ns)
{
	struct cpu_meter *meter = calloc(1, sizeof(*meter));
	uint64_t unused_ns = 0;

	if (!meter)
		return NULL;
	meter->recent_limit =
		(size_t)MIN(TASKS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN), RECENT_TASKS);
	meter->start_ns = meter->sent_ns = now_ns;
	meter->due_ns = now_ns + INSPECTION_GAP_NS;
	(void)sched_getaffinity(0, sizeof(meter->allowed), &meter->allowed);
	find_cpu_controller(&meter->controller);
	if (read_cpu_cgroup(&meter->controller, (uint32_t)getpid(), meter->quotas.path))
		read_cpu_quotas(&meter->controller, &meter->quotas);
	(void)read_idle_time(meter, &unused_ns);
	return meter;
}

void cpu_meter_free(struct cpu_meter *meter)
{
	free(meter);
}

void cpu_meter_notice(struct cpu_meter *meter, const struct event *event)
{
	if (!meter)
		return;
	/* Throttled time counts from a cgroup's first reading, so that should be soon. */
	if (event->kind == EVENT_CGROUP) {
		meter->due_ns = MIN(meter->due_ns, event->time_ns + INSPECTION_GAP_NS);
		meter->new_cgroup_ns = event->time_ns;
	}
	const bool is_sample =
		event->kind == EVENT_THREAD_USAGE && !(event->usage.flags & USAGE_FINAL);

	if (is_sample || event->kind == EVENT_PROCESS)
		meter->recent[meter->noticed++ % meter->recent_limit] = (struct recent_task){
			is_sample ? event->usage.tid : event->info.id.pid,
			event->info.cgroup,
		};
}

uint64_t cpu_meter_due_ns(const struct cpu_meter *meter)
{
	return meter ? meter->due_ns : UINT64_MAX;
}

void cpu_meter_inspect(struct cpu_meter *meter, uint64_t now_ns)
{
	if (!meter || now_ns < meter->due_ns)
		return;
	inspect(meter, now_ns);
	/* On a busy host, a command may not have got as far as setting its affinity. */
	if (now_ns < meter->start_ns + 2 * INSPECTION_GAP_NS)
		meter->due_ns = now_ns + 3 * INSPECTION_GAP_NS;
}

/* Fills in the quota that throttled the tasks longest or, if none did, the lowest. */
static void choose_quota(const struct cpu_meter *meter, struct cpu_supply_event *supply)
{
	for (size_t at = 0; at < meter->quotas.count; at++) {
		const struct cpu_quota *quota = &meter->quotas.levels[at];

		if (at && (COMPARE(meter->throttled_ns[at], supply->throttled_ns) ?:
				   COMPARE(supply->quota_millicpus, quota->millicpus)) <= 0)
			continue;
		supply->quota_millicpus = quota->millicpus;
		supply->throttled_ns = meter->throttled_ns[at];
		supply->quota_cgroup = (struct bytes){ meter->quotas.path, quota->path_bytes };
	}
}

int cpu_meter_send(struct cpu_meter *meter, struct event_sink sink, uint64_t now_ns, bool is_end)
{
	if (!meter)
		return 0;
	const uint64_t wait_ns = MAX(SHORTEST_NS, MIN((now_ns - meter->start_ns) / 3, LONGEST_NS));
	struct event event = { EVENT_CPU_SUPPLY, now_ns, .cpu_supply.since_ns = meter->sent_ns };

	if (!is_end && now_ns - meter->sent_ns < wait_ns)
		return 0;
	if (is_end || now_ns - meter->inspected_ns >=
			      MIN((now_ns - meter->start_ns) / INSPECTIONS_PER_CAPTURE,
				  LONGEST_INSPECTION_GAP_NS))
		inspect(meter, now_ns);
	else if (meter->quotas.count)
		reread_quotas(meter, now_ns);
	event.cpu_supply.cpus = (uint32_t)CPU_COUNT(&meter->allowed);
	choose_quota(meter, &event.cpu_supply);
	memset(meter->throttled_ns, 0, sizeof(meter->throttled_ns));
	meter->sent_ns = now_ns;
	return read_idle_time(meter, &event.cpu_supply.idle_ns) ?
		       sink.handle(sink.context, &event) :
		       0;
}
