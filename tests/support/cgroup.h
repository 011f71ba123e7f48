/* Fresh v2 cgroups, whose counters are the truth that captures are held to. */
#ifndef TESTS_SUPPORT_CGROUP_H
#define TESTS_SUPPORT_CGROUP_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
	char *directory;
	char *path; /* as /proc/PID/cgroup prints it */
};

/* Below the test's own cgroup, and removed with it. */
struct cgroup cgroup_create(const char *name);

/* Lets that user start processes in it. */
void cgroup_delegate(const struct cgroup *cgroup, uid_t uid);

int64_t cgroup_cpu_ns(const struct cgroup *cgroup);
size_t cgroup_process_count(const struct cgroup *cgroup);

#endif
