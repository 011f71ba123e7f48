#include "capture/cpu_quota.h"

#include <mntent.h>

#include "base/clock.h"
#include "base/io.h"

enum {
	FILE_LIMIT_BYTES = 64 << 10
};

void find_cpu_controller(struct cpu_controller *ret_controller)
{
	FILE *table = setmntent("/proc/self/mounts", "re");

	*ret_controller = (struct cpu_controller){ "" };
	if (!table)
		return;
	/* A controller is in the v2 hierarchy only if no v1 hierarchy has it. */
	for (const struct mntent *entry; !ret_controller->is_v1 && (entry = getmntent(table));) {
		ret_controller->is_v1 =
			!strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, "cpu");
		if (ret_controller->is_v1 ||
		    (!strcmp(entry->mnt_type, "cgroup2") && !*ret_controller->directory))
			(void)snprintf(ret_controller->directory, PATH_MAX, "%s", entry->mnt_dir);
	}
	endmntent(table);
}

static bool lists_cpu(struct bytes controllers)
{
	for (struct bytes name; bytes_split(&controllers, ',', &name);)
		if (bytes_is(name, "cpu"))
			return true;
	return false;
}

bool read_cpu_cgroup(const struct cpu_controller *controller, uint32_t tid, char ret_path[PATH_MAX])
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };
	char file[32];

	(void)snprintf(file, sizeof(file), "/proc/%u/cgroup", tid);
	if (read_file(file, FILE_LIMIT_BYTES, &contents) < 0)
		return false;
	struct bytes rest = buffer_bytes(&contents);

	/* Each line is NUMBER:CONTROLLERS:PATH. */
	for (struct bytes line, number, controllers; bytes_split(&rest, '\n', &line);) {
		if (!bytes_split(&line, ':', &number) || !bytes_split(&line, ':', &controllers) ||
		    !(controller->is_v1 ? lists_cpu(controllers) : bytes_is(number, "0")))
			continue;
		(void)snprintf(ret_path, PATH_MAX, "%.*s", (int)line.length, line.data);
		return true;
	}
	return false;
}

/* Returns the number after the first `key` in a cgroup's file, or 0 if there is no positive one. */
static uint64_t read_number(const char *directory, const char *name, const char *key)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };
	char file[3 * PATH_MAX];

	(void)snprintf(file, sizeof(file), "%s/%s", directory, name);
	if (read_file(file, FILE_LIMIT_BYTES, &contents) < 0)
		return 0;
	const char *found = strstr(buffer_string(&contents), key);
	const int64_t number = found ? strtoll(found + strlen(key), NULL, 10) : 0;

	return number > 0 ? (uint64_t)number : 0;
}

/* Reads one cgroup's quota, and returns false if it has none. */
static bool read_quota(const char *directory, bool is_v1, struct cpu_quota *quota)
{
	const uint64_t quota_us =
		read_number(directory, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", "");

	if (!quota_us)
		return false;
	const uint64_t period_us = is_v1 ? read_number(directory, "cpu.cfs_period_us", "") :
					   read_number(directory, "cpu.max", " ");

	quota->millicpus = (uint32_t)MIN(scale(quota_us, 1000, period_us), (uint64_t)UINT32_MAX);
	quota->throttled_ns =
		is_v1 ? read_number(directory, "cpu.stat", "throttled_time ") :
			read_number(directory, "cpu.stat", "throttled_usec ") * NS_PER_US;
	return quota->millicpus;
}

void read_cpu_quotas(const struct cpu_controller *controller, struct cpu_quotas *quotas)
{
	const char *path = quotas->path;

	quotas->count = 0;
	if (!*controller->directory || *path != '/')
		return;
	/* The mount's own directory is read too, because in a container it is not the root. */
	for (const char *end = path + (path[1] ? strlen(path) : 0);
	     end && quotas->count < QUOTA_LEVELS; end = memrchr(path, '/', (size_t)(end - path))) {
		struct cpu_quota *quota = &quotas->levels[quotas->count];
		char directory[2 * PATH_MAX];

		(void)snprintf(directory, sizeof(directory), "%s%.*s", controller->directory,
			       (int)(end - path), path);
		quota->path_bytes = MAX((size_t)(end - path), (size_t)1);
		quotas->count += read_quota(directory, controller->is_v1, quota);
	}
}
