#include "base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/macros.h"

/* With this much to spare, a limit is not the cause. Each is a few times what a capture needs. */
enum {
	AMPLE_DESCRIPTORS = 128,
	AMPLE_MEMORY_BYTES = 64 << 20
};

struct limit {
	int error;
	int resource;
	char ulimit_option;
	uint32_t scale; /* The kernel's value is divided by this to give `unit`. */
	const char *unit;
};

static const struct limit limits[] = {
	{ -EMFILE, RLIMIT_NOFILE, 'n', 1, "open files" },
	{ -ENOMEM, RLIMIT_AS, 'v', 1024, "KiB of address space" },
	{ -ENOMEM, RLIMIT_DATA, 'd', 1024, "KiB of data" },
	{ -EFBIG, RLIMIT_FSIZE, 'f', 1, "bytes in a file" },
};

uint64_t soft_limit(int resource)
{
	struct rlimit limit;

	return getrlimit((unsigned int)resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

bool describe_limit(int error, char *ret_remedy, size_t size_bytes)
{
	const struct limit *lowest = NULL;
	uint64_t lowest_value = RLIM_INFINITY;

	for (const struct limit *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		if (limit->error == error && soft_limit(limit->resource) < lowest_value) {
			lowest = limit;
			lowest_value = soft_limit(limit->resource);
		}
	}
	if (lowest)
		(void)snprintf(ret_remedy, size_bytes,
			       "raise 'ulimit -%c', which sets a limit of %" PRIu64 " %s",
			       lowest->ulimit_option, lowest_value / lowest->scale, lowest->unit);
	return lowest;
}

uint64_t raise_open_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	return soft_limit(RLIMIT_NOFILE);
}

static bool has_ample_descriptors(void)
{
	const uint64_t limit = soft_limit(RLIMIT_NOFILE);
	uint32_t unused = 0;

	for (uint64_t fd = 0; fd < limit && unused < AMPLE_DESCRIPTORS; fd++)
		unused += fcntl((int)fd, F_GETFD) < 0;
	return unused == AMPLE_DESCRIPTORS;
}

static bool has_ample_memory(void)
{
	void *mapping = mmap(NULL, AMPLE_MEMORY_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return mapping != MAP_FAILED && munmap(mapping, AMPLE_MEMORY_BYTES) == 0;
}

int nearly_reached_limit(void)
{
	if (!has_ample_descriptors())
		return -EMFILE;
	return has_ample_memory() ? 0 : -ENOMEM;
}
