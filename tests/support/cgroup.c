#include "support/cgroup.h"

#include <stdlib.h>
#include <unistd.h>

#include "support/files.h"
#include "support/sandbox.h"
#include "support/text.h"

static char *control_file(const struct cgroup *cgroup, const char *name)
{
	return text_format("%s/%s", cgroup->directory, name);
}

struct cgroup cgroup_create(const char *name)
{
	struct cgroup cgroup = {
		.directory = control_file(sandbox_cgroup(), name),
		.path = text_format("%s/%s", sandbox_cgroup()->path, name),
	};

	assert_succeeds(mkdir(cgroup.directory, 0755));
	return cgroup;
}

/* A move needs write access to the common ancestor as well as to the destination. */
void cgroup_delegate(const struct cgroup *cgroup, uid_t uid)
{
	assert_succeeds(chown(control_file(sandbox_cgroup(), "cgroup.procs"), uid, -1));
	assert_succeeds(chown(control_file(cgroup, "cgroup.procs"), uid, -1));
}

int64_t cgroup_cpu_ns(const struct cgroup *cgroup)
{
	static const char key[] = "usage_usec ";
	const char *line = strstr(file_read(control_file(cgroup, "cpu.stat")), key);

	ck_assert_ptr_nonnull(line);
	return strtoll(line + strlen(key), NULL, 10) * 1000;
}

size_t cgroup_process_count(const struct cgroup *cgroup)
{
	return text_count(file_read(control_file(cgroup, "cgroup.procs")), "\n");
}
