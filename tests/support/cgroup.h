/* Creates v2 cgroups for a test. Their counters are the truth that a capture is compared with. */
#ifndef TESTS_SUPPORT_CGROUP_H
#define TESTS_SUPPORT_CGROUP_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
	char *directory;
	char *path; /* as /proc/PID/cgroup prints it */
};

/* Creates a cgroup below the test's own. Both are removed when the test ends. */
struct cgroup cgroup_create(const char *name);

/* Allows the user to move processes into the cgroup. */
void cgroup_delegate(const struct cgroup *cgroup, uid_t uid);

int64_t cgroup_cpu_ns(const struct cgroup *cgroup);
size_t cgroup_process_count(const struct cgroup *cgroup);

#endif
