#include "recording/store_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/macros.h"

#define STAMP_FORMAT "%Y%m%dT%H%M%S"

struct store_name store_file_name(const struct store_file *file)
{
	const time_t seconds = (time_t)(file->unix_ns / NS_PER_S);
	struct store_name name;
	struct tm utc = { 0 };
	char stamp[24] = "";

	(void)gmtime_r(&seconds, &utc);
	(void)strftime(stamp, sizeof(stamp), STAMP_FORMAT, &utc);
	(void)snprintf(name.text, sizeof(name.text), "%08" PRIu64 "-%s.%06" PRIu64 "Z.ptally",
		       file->sequence, stamp, file->unix_ns % NS_PER_S / NS_PER_US);
	return name;
}

/* The parsers used here accept too much, so the name is formatted again and compared. */
static bool parse_name(const char *name, struct store_file *file)
{
	struct tm utc = { 0 };
	char *rest;

	file->sequence = strtoull(name, &rest, 10);
	rest = *rest == '-' ? strptime(rest + 1, STAMP_FORMAT, &utc) : NULL;
	if (!rest || *rest != '.' || file->sequence > INT64_MAX)
		return false;
	file->unix_ns =
		(uint64_t)timegm(&utc) * NS_PER_S + strtoull(rest + 1, NULL, 10) * NS_PER_US;
	return !strcmp(name, store_file_name(file).text);
}

static int oldest_first(const void *left, const void *right)
{
	const struct store_file *a = left;
	const struct store_file *b = right;

	return COMPARE(a->sequence, b->sequence) ?: COMPARE(a->unix_ns, b->unix_ns);
}

int store_files_list(int directory_fd, bool needs_status, struct store_files *files)
{
	CLEANUP_CLOSE int fd = openat(directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	int result = 0;

	if (!directory)
		return -errno;
	move_fd(&fd);
	files->all.count = 0;
	for (const struct dirent *entry; result == 0 && (entry = readdir(directory));) {
		struct store_file file;
		struct stat status = { .st_mode = (mode_t)DTTOIF(entry->d_type) };

		if (!parse_name(entry->d_name, &file) ||
		    ((needs_status || entry->d_type == DT_UNKNOWN) &&
		     fstatat(directory_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0) ||
		    !S_ISREG(status.st_mode))
			continue;
		file.size_bytes = (uint64_t)status.st_size;
		file.modified_unix_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
					(uint64_t)status.st_mtim.tv_nsec;
		result = vector_push(&files->all, file);
	}
	(void)closedir(directory);
	vector_sort(&files->all, oldest_first);
	return result;
}

void store_files_done(struct store_files *files)
{
	vector_done(&files->all);
}
