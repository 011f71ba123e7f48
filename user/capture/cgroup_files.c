#include "capture/cgroup_files.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/limits.h"
#include "capture/cgroup_paths.h"

/* cgroup v1 gives a number near 2^63 for no limit on memory. */
#define NO_LIMIT_BYTES (UINT64_C(1) << 62)

/* An open file takes about 5 KiB in the kernel. This many are enough for 400 containers. */
#define MOST_KEPT_FILES 4096
/* This many descriptors are left for clients, the store and the rest. */
#define OTHER_FILES 512

/* The files of one cgroup. `text` holds the one that was read last, or nothing if that failed. */
struct files {
	const struct cgroup_roots *roots;
	const char *path;
	struct kept_files *kept; /* or NULL */
	struct cgroup_reading *reading;
	char text[8192];
};

void cgroup_roots_open(struct cgroup_roots *ret_roots)
{
	static const char *const controllers[ROOT_COUNT] = { NULL, "cpu", "cpuacct", "memory" };

	ret_roots->kept_fd_limit = (int)MIN(saturating_sub(raise_open_file_limit(), OTHER_FILES),
					    (uint64_t)MOST_KEPT_FILES);
	for (size_t root = 0; root < ROOT_COUNT; root++)
		ret_roots->fds[root] = open_cgroup_root(controllers[root]);
}

void cgroup_roots_done(struct cgroup_roots *roots)
{
	for (size_t root = 0; root < ROOT_COUNT; root++)
		closep(&roots->fds[root]);
}

void kept_files_done(struct kept_files *kept)
{
	while (kept->count)
		closep(&kept->items[--kept->count].fd);
}

/* The kernel gives all of such a file in one read. The first file that is read gives the inode. */
static bool load_fd(struct files *files, int fd)
{
	const ssize_t length = fd < 0 ? -1 : pread(fd, files->text, sizeof(files->text) - 1, 0);
	struct stat status;

	files->text[MAX(length, 0)] = '\0';
	if (length > 0 && !files->reading->inode && fstat(fd, &status) == 0)
		files->reading->inode = status.st_ino;
	return length > 0;
}

static bool load_path(struct files *files, const char *path)
{
	CLEANUP_CLOSE int fd = openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	return load_fd(files, fd);
}

static bool load(struct files *files, enum cgroup_root root, const char *name)
{
	struct kept_files *kept = files->kept;
	char path[PATH_MAX];

	*files->text = '\0';
	if (files->roots->fds[root] < 0)
		return false;
	for (size_t at = 0; kept && at < kept->count; at++) {
		if (kept->items[at].root != root || strcmp(kept->items[at].name, name) != 0)
			continue;
		if (load_fd(files, kept->items[at].fd))
			return true;
		/* The cgroup has been removed, and another may have its path. */
		kept_files_done(kept);
	}
	(void)snprintf(path, sizeof(path), ".%s/%s", files->path, name);
	CLEANUP_CLOSE int fd = openat(files->roots->fds[root], path, O_RDONLY | O_CLOEXEC);
	const bool is_loaded = load_fd(files, fd);

	if (is_loaded && kept && kept->count < ARRAY_SIZE(kept->items) &&
	    fd < files->roots->kept_fd_limit)
		kept->items[kept->count++] = (struct kept_file){ name, root, move_fd(&fd) };
	return is_loaded;
}

/* Finds the number after the first `key` in the loaded file. "max" and "-1" are not numbers. */
static bool find_number(const struct files *files, const char *key, uint64_t *ret_number)
{
	const char *found = strstr(files->text, key);
	const char *digits = found ? found + strlen(key) + strspn(found + strlen(key), " ") : "";

	*ret_number = strtoull(digits, NULL, 10);
	return *digits >= '0' && *digits <= '9';
}

static void set_figure(struct files *files, enum cgroup_figure figure, uint64_t value)
{
	files->reading->figures.value[figure] = value;
	files->reading->figures.known |= 1U << figure;
}

static void take_figure(struct files *files, enum cgroup_figure figure, const char *key,
			uint64_t unit)
{
	uint64_t number;

	if (find_number(files, key, &number))
		set_figure(files, figure, number * unit);
}

/* Takes what cpu.stat says of the limit. Its keys for the time differ between the versions. */
static void take_throttling(struct files *files)
{
	take_figure(files, FIGURE_PERIODS, "nr_periods", 1);
	take_figure(files, FIGURE_THROTTLED_PERIODS, "nr_throttled", 1);
	take_figure(files, FIGURE_THROTTLED_NS, "throttled_usec", NS_PER_US);
	take_figure(files, FIGURE_THROTTLED_NS, "throttled_time", 1);
}

static void read_cpu_limit(struct files *files)
{
	uint64_t quota_us;
	uint64_t period_us;
	bool has_limit;

	if (load(files, ROOT_CPU, "cpu.cfs_quota_us")) {
		has_limit = find_number(files, "", &quota_us) &&
			    load(files, ROOT_CPU, "cpu.cfs_period_us") &&
			    find_number(files, "", &period_us);
		load(files, ROOT_CPU, "cpu.stat");
		take_throttling(files);
	} else {
		has_limit = load(files, ROOT_UNIFIED, "cpu.max") &&
			    find_number(files, "", &quota_us) &&
			    find_number(files, " ", &period_us);
	}
	if (has_limit)
		set_figure(files, FIGURE_LIMIT_MILLICPUS, scale(quota_us, 1000, period_us));
}

/* The working set is as the kubelet defines it: all but the file pages that have gone unused. */
static void read_memory(struct files *files, bool is_v1)
{
	const enum cgroup_root root = is_v1 ? ROOT_MEMORY : ROOT_UNIFIED;
	uint64_t size_bytes;

	if (!load(files, root, "memory.stat"))
		return;
	if (find_number(files, is_v1 ? "\ntotal_inactive_file " : "\ninactive_file ", &size_bytes))
		set_figure(files, FIGURE_WORKING_SET_BYTES,
			   saturating_sub(files->reading->activity.memory_bytes, size_bytes));
	take_figure(files, FIGURE_SHMEM_BYTES, is_v1 ? "\ntotal_shmem " : "\nshmem ", 1);
	load(files, root, is_v1 ? "memory.limit_in_bytes" : "memory.max");
	if (find_number(files, "", &size_bytes) && size_bytes < NO_LIMIT_BYTES)
		set_figure(files, FIGURE_MEMORY_LIMIT_BYTES, size_bytes);
}

/* The first total in each file is that of the line "some". */
static void read_pressure(struct files *files, bool is_host)
{
	static const char *const names[][2] = { { "cpu.pressure", "/proc/pressure/cpu" },
						{ "memory.pressure", "/proc/pressure/memory" },
						{ "io.pressure", "/proc/pressure/io" } };

	for (uint32_t at = 0; at < ARRAY_SIZE(names); at++) {
		if (!(is_host ? load_path(files, names[at][1]) :
				load(files, ROOT_UNIFIED, names[at][0])))
			return;
		take_figure(files, FIGURE_CPU_PRESSURE_NS + at, "total=", NS_PER_US);
	}
}

/* A controller is in the v2 hierarchy only if no v1 hierarchy has it, so v1 is tried first. */
enum reading_result read_cgroup(const struct cgroup_roots *roots, const char *path,
				struct kept_files *kept, const struct cgroup_reading *last,
				struct cgroup_reading *ret_reading)
{
	struct cgroup_activity *activity = &ret_reading->activity;
	struct files files;

	files.roots = roots;
	files.path = path;
	files.kept = kept;
	files.reading = ret_reading;
	*ret_reading = (struct cgroup_reading){ 0 };
	if (load(&files, ROOT_CPUACCT, "cpuacct.usage")) {
		take_figure(&files, FIGURE_CPU_NS, "", 1);
	} else if (load(&files, ROOT_UNIFIED, "cpu.stat")) {
		take_figure(&files, FIGURE_CPU_NS, "usage_usec", NS_PER_US);
		take_throttling(&files);
	}
	const bool is_v1 = load(&files, ROOT_MEMORY, "memory.usage_in_bytes");
	const bool has_memory = is_v1 || load(&files, ROOT_UNIFIED, "memory.current");

	if (!ret_reading->inode)
		return READING_NO_CGROUP;
	activity->cpu_ns = ret_reading->figures.value[FIGURE_CPU_NS];
	find_number(&files, "", &activity->memory_bytes);
	if (last && last->inode == ret_reading->inode &&
	    last->activity.cpu_ns == activity->cpu_ns &&
	    last->activity.memory_bytes == activity->memory_bytes)
		return READING_UNCHANGED;
	read_cpu_limit(&files);
	if (has_memory)
		read_memory(&files, is_v1);
	read_pressure(&files, false);
	return READING_DONE;
}

void read_host(uint64_t now_ns, struct cgroup_reading *ret_reading)
{
	const uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	struct files files = { .reading = ret_reading };
	uint64_t available_kib;

	*ret_reading = (struct cgroup_reading){ .inode = 1 };
	set_figure(&files, FIGURE_LIMIT_MILLICPUS, 1000 * cpus);
	/* The second number in this file is the idle time of all CPUs, in seconds. */
	if (load_path(&files, "/proc/uptime") && strchr(files.text, ' ')) {
		const double idle_ns = strtod(strchr(files.text, ' '), NULL) * 1e9;

		if (idle_ns >= 0 && idle_ns < (double)UINT64_MAX)
			set_figure(&files, FIGURE_CPU_NS,
				   saturating_sub(now_ns * cpus, (uint64_t)idle_ns));
	}
	load_path(&files, "/proc/meminfo");
	take_figure(&files, FIGURE_MEMORY_LIMIT_BYTES, "MemTotal:", 1024);
	take_figure(&files, FIGURE_SHMEM_BYTES, "\nShmem:", 1024);
	if (find_number(&files, "MemAvailable:", &available_kib))
		set_figure(&files, FIGURE_WORKING_SET_BYTES,
			   saturating_sub(ret_reading->figures.value[FIGURE_MEMORY_LIMIT_BYTES],
					  available_kib * 1024));
	read_pressure(&files, true);
}
