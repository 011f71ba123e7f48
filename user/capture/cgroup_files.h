/* Reads a cgroup's figures from its files, in cgroup v2 or v1, and the host's from /proc. */
#pragma once

#include "event/cgroup_figures.h"

enum cgroup_root {
	ROOT_UNIFIED,
	ROOT_CPU,
	ROOT_CPUACCT,
	ROOT_MEMORY,
	ROOT_COUNT
};

/* The directories at which the hierarchies are mounted. Each is -1 if there is no such mount. */
struct cgroup_roots {
	int kept_fd_limit; /* only a file with a lower descriptor stays open */
	int fds[ROOT_COUNT];
};

void cgroup_roots_open(struct cgroup_roots *ret_roots);
void cgroup_roots_done(struct cgroup_roots *roots);

/* These two numbers are cheap to read, and show whether anything has happened in a cgroup. */
struct cgroup_activity {
	uint64_t cpu_ns;
	uint64_t memory_bytes;
};

/* One reading of one cgroup. Its counters are cumulative. */
struct cgroup_reading {
	uint64_t inode; /* this differs if the cgroup was removed and made again */
	struct cgroup_activity activity;
	struct cgroup_figures figures;
};

struct kept_file {
	const char *name;
	enum cgroup_root root;
	int fd;
};

/* Opening a file costs twice as much as reading it, so a cgroup's files stay open. Start zeroed. */
struct kept_files {
	struct kept_file items[12];
	size_t count;
};

void kept_files_done(struct kept_files *kept);

enum reading_result {
	READING_DONE,
	READING_UNCHANGED,
	READING_NO_CGROUP
};

/*
 * Reads the cgroup at that path, which begins with a slash. If `last` is given and the cgroup has
 * been idle since, it stops early, because most of the files cost far more than the first two.
 */
enum reading_result read_cgroup(const struct cgroup_roots *roots, const char *path,
				struct kept_files *kept, const struct cgroup_reading *last,
				struct cgroup_reading *ret_reading);

void read_host(uint64_t now_ns, struct cgroup_reading *ret_reading);
