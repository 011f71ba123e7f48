/*
 * The readers of files in /proc and in cgroups. Mocks give each file that they open the next field
 * of the input, and an empty field stands for a missing file. No real file is read.
 */
#include <fcntl.h>
#include <mntent.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io.h"
#include "capture/cgroup_files.h"
#include "capture/cgroup_paths.h"
#include "capture/cpu_meter.h"
#include "capture/cpu_quota.h"
#include "capture/host.h"
#include "capture/smaps.h"
#include "fuzz/parsers/parts.h"
#include "serve/http/own_cost.h"

/* libFuzzer and the other parsers use real files, so the mocks act only while this has data. */
static struct bytes unread;

int __real_read_file(const char *path, size_t limit_bytes, struct buffer *contents);
int __real_openat(int directory_fd, const char *path, int flags, mode_t mode);
int __real_stat(const char *path, struct stat *ret_status);

int __wrap_read_file(const char *path, size_t limit_bytes, struct buffer *contents)
{
	if (!unread.data)
		return __real_read_file(path, limit_bytes, contents);
	const struct bytes field = next_field(&unread);

	buffer_add_bytes(contents, field);
	return field.length ? 0 : -ENOENT;
}

int __wrap_openat(int directory_fd, const char *path, int flags, mode_t mode)
{
	if (!unread.data)
		return __real_openat(directory_fd, path, flags, mode);
	const struct bytes field = next_field(&unread);
	const int fd = memfd_create("field", 0);

	require(pwrite(fd, field.data, field.length, 0) == (ssize_t)field.length, "cannot write");
	return fd;
}

/* Every path is a directory, and its length decides its device and its inode. */
int __wrap_stat(const char *path, struct stat *ret_status)
{
	if (!unread.data)
		return __real_stat(path, ret_status);
	*ret_status = (struct stat){ .st_mode = S_IFDIR,
				     .st_dev = strlen(path) % 3,
				     .st_ino = strlen(path) % 2 };
	return 0;
}

FILE *__wrap_setmntent(const char *path, const char *mode)
{
	const struct bytes field = next_field(&unread);

	(void)path, (void)mode;
	return field.length ? fmemopen((void *)field.data, field.length, "r") : NULL;
}

void parse_cgroup_files(struct bytes input)
{
	const struct cgroup_roots roots = { 0 };
	struct cgroup_reading reading;

	unread = input;
	read_cgroup(&roots, "/a", NULL, NULL, &reading);
	unread = input;
	read_host(1, &reading);
	unread = (struct bytes){ 0 };
}

static void parse_cgroup_tables(struct bytes input)
{
	CLEANUP_FREE char *path = strndup(input.data, input.length);
	struct cpu_controller controller;
	struct cpu_quotas quotas;
	struct wire_cgroup_key key;
	struct failure failure;
	uint8_t ranks[16];

	unread = input;
	find_cpu_controller(&controller);
	if (read_cpu_cgroup(&controller, 1, quotas.path)) {
		read_cpu_quotas(&controller, &quotas);
		for (size_t at = 0; at < quotas.count; at++)
			require(quotas.levels[at].path_bytes <= strlen(quotas.path),
				"a quota's cgroup is no ancestor");
	}
	unread = input;
	cgroup_mode();
	unread = input;
	resolve_cgroup(path, &key, &failure);
	unread = input;
	rank_hierarchies(ranks, ARRAY_SIZE(ranks));
}

void parse_proc_files(struct bytes input)
{
	struct own_measurements own = { 0 };
	struct bpf_descriptors descriptors;
	struct smaps smaps;

	parse_cgroup_tables(input);
	unread = input;
	cpu_meter_free(cpu_meter_new(0));
	unread = input;
	smaps_read(1, &smaps);
	smaps_args_address(1);
	host_thread_count();
	own_cost_find_descriptors(&descriptors);
	own_cost_read(&descriptors, &own);
	unread = (struct bytes){ 0 };
}
