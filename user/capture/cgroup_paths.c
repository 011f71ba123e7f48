#include "capture/cgroup_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/vector.h"
#include "container/files.h"

enum {
	V2_RANK = UINT8_MAX,
	ROOT_INODE = 1 /* the true root of a hierarchy has this number */
};

struct hierarchy {
	uint32_t number;     /* 0 is v2 */
	char controller[32]; /* the first of its controllers */
};

struct cgroup_mount {
	uint32_t hierarchy;
	uint8_t rank;
	bool is_root;
	dev_t device;
	char options[128]; /* among them are the controllers of a v1 hierarchy */
	char directory[PATH_MAX];
};

struct hierarchies {
	VECTOR(struct hierarchy) v1;
	VECTOR(struct cgroup_mount) mounts;
};

static void hierarchies_done(struct hierarchies *all)
{
	vector_done(&all->v1);
	vector_done(&all->mounts);
}

/*
 * Ranks a v1 hierarchy by how well its cgroups tell processes apart. systemd's has one for every
 * service, and the CPU controllers' are the next best.
 */
static uint8_t rank_of(const struct hierarchy *hierarchy)
{
	static const char *const best_last[] = { "blkio", "memory",  "pids",
						 "cpu",	  "cpuacct", "name=systemd" };

	for (size_t at = 0; at < ARRAY_SIZE(best_last); at++)
		if (!strcmp(hierarchy->controller, best_last[at]))
			return (uint8_t)(at + 1);
	return 0;
}

static void read_v1_hierarchies(struct hierarchies *all)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };

	if (read_file("/proc/self/cgroup", 1 << 20, &contents) < 0)
		return;
	struct bytes rest = bytes_of(buffer_string(&contents));

	for (struct bytes line; bytes_split(&rest, '\n', &line);) {
		char *names;
		struct hierarchy hierarchy = { .number = (uint32_t)strtoul(line.data, &names, 10) };

		if (!hierarchy.number || *names++ != ':')
			continue;
		(void)snprintf(hierarchy.controller, sizeof(hierarchy.controller), "%.*s",
			       (int)strcspn(names, ",:"), names);
		(void)vector_push(&all->v1, hierarchy);
	}
}

static void add_mount(struct hierarchies *all, const struct mntent *entry)
{
	struct cgroup_mount mount = { .rank = V2_RANK };
	struct stat status;

	if (!strcmp(entry->mnt_type, "cgroup")) {
		VECTOR_FOR_EACH(hierarchy, &all->v1) {
			if (hasmntopt(entry, hierarchy->controller)) {
				mount.hierarchy = hierarchy->number;
				mount.rank = rank_of(hierarchy);
			}
		}
		if (!mount.hierarchy)
			return;
	} else if (strcmp(entry->mnt_type, "cgroup2") != 0) {
		return;
	}
	if (stat(entry->mnt_dir, &status) < 0)
		return;
	mount.device = status.st_dev;
	mount.is_root = status.st_ino == ROOT_INODE;
	(void)snprintf(mount.directory, sizeof(mount.directory), "%s", entry->mnt_dir);
	(void)snprintf(mount.options, sizeof(mount.options), ",%s,", entry->mnt_opts);
	/*
	 * In a container, /sys/fs/cgroup is the container's own cgroup. If the host's is mounted
	 * too, that is the one in which the kernel's paths can be found.
	 */
	VECTOR_FOR_EACH(earlier, &all->mounts) {
		if (earlier->hierarchy != mount.hierarchy)
			continue;
		if (mount.is_root && !earlier->is_root)
			*earlier = mount;
		return;
	}
	(void)vector_push(&all->mounts, mount);
}

static int higher_rank_first(const void *a, const void *b)
{
	return COMPARE(((const struct cgroup_mount *)b)->rank,
		       ((const struct cgroup_mount *)a)->rank);
}

static void read_mounts(struct hierarchies *all)
{
	FILE *table = setmntent("/proc/self/mounts", "re");

	read_v1_hierarchies(all);
	if (!table)
		return;
	for (const struct mntent *entry; (entry = getmntent(table));)
		add_mount(all, entry);
	endmntent(table);
	vector_sort(&all->mounts, higher_rank_first);
}

bool rank_hierarchies(uint8_t *ranks, size_t count)
{
	CLEANUP(hierarchies_done) struct hierarchies all = { 0 };

	read_v1_hierarchies(&all);
	VECTOR_FOR_EACH(hierarchy, &all.v1)
		ranks[hierarchy->number % count] = rank_of(hierarchy);
	return all.v1.count;
}

const char *cgroup_mode(void)
{
	CLEANUP(hierarchies_done) struct hierarchies all = { 0 };

	read_mounts(&all);
	if (!all.mounts.count)
		return NULL;
	if (all.mounts.items[0].hierarchy)
		return "v1";
	return vector_last(&all.mounts)->hierarchy ? "hybrid" : "v2";
}

int visit_cgroup_mounts(int (*visit)(void *context, char *directory), void *context)
{
	CLEANUP(hierarchies_done) struct hierarchies all = { 0 };
	int result = 0;

	read_mounts(&all);
	for (size_t at = 0; result == 0 && at < all.mounts.count; at++)
		result = visit(context, all.mounts.items[at].directory);
	return result;
}

int open_cgroup_root(const char *controller)
{
	CLEANUP(hierarchies_done) struct hierarchies all = { 0 };
	char option[32];

	(void)snprintf(option, sizeof(option), ",%s,", controller ?: "");
	read_mounts(&all);
	VECTOR_FOR_EACH(mount, &all.mounts)
		if (controller ? mount->hierarchy && strstr(mount->options, option) :
				 !mount->hierarchy)
			return open(mount->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return -1;
}

bool sees_all_cgroups(void)
{
	CLEANUP(hierarchies_done) struct hierarchies all = { 0 };

	read_mounts(&all);
	return all.mounts.count && all.mounts.items[0].is_root;
}

static bool is_cgroup(const struct hierarchies *all, const char *directory,
		      struct wire_cgroup_key *ret_key)
{
	struct stat status;

	if (stat(directory, &status) < 0 || !S_ISDIR(status.st_mode))
		return false;
	VECTOR_FOR_EACH(mount, &all->mounts) {
		if (mount->device == status.st_dev) {
			*ret_key = (struct wire_cgroup_key){ status.st_ino, mount->hierarchy };
			return true;
		}
	}
	return false;
}

/*
 * If the path is a whole line of /proc/PID/cgroup, such as "4:memory:/a", strips the prefix and
 * returns the hierarchy's number. Otherwise returns -1.
 */
static int64_t parse_hierarchy(const char **path)
{
	char *rest;
	const unsigned long number = strtoul(*path, &rest, 10);
	const char *colon = rest != *path && *rest == ':' ? strchr(rest + 1, ':') : NULL;

	if (!colon || colon[1] != '/')
		return -1;
	*path = colon + 1;
	return (int64_t)number;
}

int resolve_cgroup(const char *path, struct wire_cgroup_key *ret_key, struct failure *failure)
{
	CLEANUP(hierarchies_done) struct hierarchies all = { 0 };
	const char *relative = path;
	const int64_t wanted = parse_hierarchy(&relative);
	char directory[2 * PATH_MAX];

	read_mounts(&all);
	(void)snprintf(directory, sizeof(directory), "%s%s", host_root(), path);
	if (is_cgroup(&all, directory, ret_key) || is_cgroup(&all, path, ret_key))
		return 0;
	VECTOR_FOR_EACH(mount, &all.mounts) {
		(void)snprintf(directory, sizeof(directory), "%s/%s", mount->directory, relative);
		if (*path && (wanted < 0 || wanted == mount->hierarchy) &&
		    is_cgroup(&all, directory, ret_key))
			return 0;
	}
	return fail(failure, -ENOENT,
		    "no cgroup '%s'; give a directory under a cgroup mount, or a path as "
		    "/proc/PID/cgroup prints it",
		    path);
}
