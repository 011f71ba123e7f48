#include "support/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "support/text.h"

static int open_file(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0600);

	if (fd < 0)
		ck_abort_msg("%s: %s", path, strerror(errno));
	return fd;
}

char *file_read(const char *path)
{
	FILE *file = fdopen(open_file(path, O_RDONLY), "r");
	size_t capacity = 0;
	char *text = NULL;

	ck_assert_ptr_nonnull(file);
	if (getdelim(&text, &capacity, '\0', file) < 0) {
		ck_assert_msg(!ferror(file), "cannot read %s", path);
		free(text);
		text = strdup("");
	}
	fclose(file);
	return text;
}

void file_write(const char *path, mode_t mode, const char *text)
{
	bool is_new = !file_exists(path);
	int fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);

	if (write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		ck_abort_msg("cannot write %s: %s", path, strerror(errno));
	if (is_new)
		assert_succeeds(fchmod(fd, mode));
	assert_succeeds(close(fd));
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

struct stat file_status(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		ck_abort_msg("%s: %s", path, strerror(errno));
	return status;
}

char *absolute_path(const char *path)
{
	char *absolute = realpath(path, NULL);

	if (!absolute)
		ck_abort_msg("%s: %s", path, strerror(errno));
	return absolute;
}

const char *build_directory(void)
{
	return dirname(dirname(absolute_path("/proc/self/exe")));
}

char *workload_path(const char *name)
{
	return text_format("%s/tests/workloads/%s", build_directory(), name);
}

void workload_copy(const char *name, const char *path)
{
	const char *source = workload_path(name);
	off_t size = file_status(source).st_size;
	int from = open_file(source, O_RDONLY), to = open_file(path, O_WRONLY | O_CREAT | O_EXCL);

	ck_assert_int_eq(sendfile(to, from, NULL, size), size);
	assert_succeeds(fchmod(to, 0755));
	assert_succeeds(close(to));
	close(from);
}

static void make_mounts_private(void)
{
	assert_succeeds(unshare(CLONE_NEWNS));
	assert_succeeds(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
}

void mount_tmpfs(const char *path, const char *options)
{
	make_mounts_private();
	assert_succeeds(mount("tmpfs", path, "tmpfs", 0, options));
}

void mount_over(const char *source, const char *path)
{
	make_mounts_private();
	if (mount(source, path, NULL, MS_BIND, NULL) < 0)
		ck_abort_msg("cannot mount %s over %s: %s", source, path, strerror(errno));
}
