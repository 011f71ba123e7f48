/*
 * Isolates each live test. It gets an empty working directory, a cgroup that holds every process it
 * starts, and a fixed environment with ptally and the workloads on PATH. When the test ends, the
 * cgroup's processes are killed and the directory is removed.
 */
#ifndef TESTS_SUPPORT_SANDBOX_H
#define TESTS_SUPPORT_SANDBOX_H

#include "support/cgroup.h"

void sandbox_create(void);
void sandbox_enter(void);
void sandbox_destroy(void);

const struct cgroup *sandbox_cgroup(void);

/* Puts the ptally and the workloads of that build directory on PATH. */
void sandbox_use_build(const char *build);

#endif
