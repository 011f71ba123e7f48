/* Creation and destruction happen in the runner, where Check's assertions cannot be used. */
#include "support/sandbox.h"

#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/deadline.h"
#include "support/files.h"
#include "support/suite.h"
#include "support/text.h"

#define WALK_DESCRIPTORS 16

static char *directory;
static struct cgroup cgroup;

static char *find_cgroup2_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	char *found = NULL;

	if (!mounts)
		err(EXIT_FAILURE, "/proc/self/mounts");
	while (!found && (entry = getmntent(mounts)))
		if (strcmp(entry->mnt_type, "cgroup2") == 0)
			found = text_format("%s", entry->mnt_dir);
	endmntent(mounts);
	if (!found)
		errx(EXIT_FAILURE, "no cgroup2 is mounted; run these tests through scripts/guest");
	return found;
}

/* Returns this process's cgroup path. The root is "", so that "/child" can be appended. */
static char *find_own_cgroup(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[4096], *found = NULL;

	if (!file)
		err(EXIT_FAILURE, "/proc/self/cgroup");
	while (!found && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "0::", 3) == 0)
			found = text_format("%s", strcmp(line, "0::/") == 0 ? "" : line + 3);
	}
	fclose(file);
	if (!found)
		errx(EXIT_FAILURE, "this process is in no v2 cgroup");
	return found;
}

void sandbox_create(void)
{
	char *mount_point = find_cgroup2_mount(), *parent = find_own_cgroup();

	directory = text_format("/var/tmp/ptally-test.XXXXXX");
	if (!mkdtemp(directory) || chmod(directory, 0755) < 0)
		err(EXIT_FAILURE, "%s", directory);
	cgroup.path = text_format("%s%s", parent, strrchr(directory, '/'));
	cgroup.directory = text_format("%s%s", mount_point, cgroup.path);
	if (mkdir(cgroup.directory, 0755) < 0)
		err(EXIT_FAILURE, "%s", cgroup.directory);
	free(mount_point);
	free(parent);
}

void sandbox_use_build(const char *build)
{
	const char *path = text_format("%s:%s/tests/workloads:/usr/bin:/bin", build, build);

	assert_succeeds(setenv("PATH", path, 1));
}

void sandbox_enter(void)
{
	const char *lane_tasks = getenv("PTALLY_TEST_LANE_TASKS");
	bool guest = in_guest();
	sigset_t none;

	umask(022);
	assert_succeeds(chdir(directory));
	file_write(text_format("%s/cgroup.procs", cgroup.directory), 0, "0");

	clearenv();
	sandbox_use_build(build_directory());
	setenv("TERM", "xterm", 1);
	setenv("LANG", "C.UTF-8", 1);
	if (guest)
		setenv("PTALLY_TEST_GUEST", "1", 1);
	if (lane_tasks)
		setenv("PTALLY_TEST_LANE_TASKS", lane_tasks, 1);

	/* A runner started in the background inherits ignored signals. */
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static int remove_cgroup(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)walk;
	return kind == FTW_DP ? rmdir(path) : 0;
}

static void destroy_cgroup(void)
{
	char *control = text_format("%s/cgroup.kill", cgroup.directory);
	int fd = open(control, O_WRONLY | O_CLOEXEC);
	int64_t give_up_ns = deadline_ns();

	if (fd < 0 || write(fd, "1", 1) != 1)
		err(EXIT_FAILURE, "%s", control);
	close(fd);
	free(control);
	while (nftw(cgroup.directory, remove_cgroup, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS) != 0) {
		if (boot_clock_ns() > give_up_ns)
			err(EXIT_FAILURE, "cannot remove %s", cgroup.directory);
		usleep(10000);
	}
}

void sandbox_destroy(void)
{
	destroy_cgroup();
	if (getenv("PTALLY_TEST_KEEP"))
		printf("kept    %s\n", directory);
	else if (nftw(directory, remove_file, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT))
		err(EXIT_FAILURE, "cannot remove %s", directory);
	free(directory);
	free(cgroup.path);
	free(cgroup.directory);
}

const struct cgroup *sandbox_cgroup(void)
{
	return &cgroup;
}
