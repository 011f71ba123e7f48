#include "base/memory_limit.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>

#include "base/io.h"
#include "base/limits.h"
#include "base/units.h"

#define LIMIT_VARIABLE "PTALLY_MEMORY_LIMIT"

/*
 * The limit starts at a base and grows with the input. Real recordings need less than this, while a
 * small crafted one could otherwise ask for any amount.
 */
enum {
	BASE_LIMIT_BYTES = 384 << 20,
	BYTES_PER_INPUT_BYTE = 256,
	BYTES_PER_ARGS_BYTE = 4,
	SMALL_FILE_BYTES = 64 << 10
};

struct limit {
	uint64_t size_bytes;
	const char *source;
};

static struct {
	struct limit ceiling; /* Its source is NULL until it has been computed. */
	uint64_t extra_bytes; /* The input so far has added this much to the limit. */
	bool is_chosen_by_user;
	bool is_enforced;
} state;

static void lower_limit(struct limit *limit, uint64_t size_bytes, const char *source)
{
	if (size_bytes < limit->size_bytes)
		*limit = (struct limit){ size_bytes, source };
}

/* Returns the lowest value of that file in a cgroup and its ancestors, as each can set a limit. */
static uint64_t lowest_in_hierarchy(const char *mount, struct bytes cgroup, const char *name)
{
	uint64_t least_bytes = UINT64_MAX;

	for (;;) {
		CLEANUP(buffer_done) struct buffer text = { 0 };
		char path[PATH_MAX];
		uint64_t size_bytes;

		(void)snprintf(path, sizeof(path), "%s%.*s/%s", mount, (int)cgroup.length,
			       cgroup.data, name);
		if (read_file(path, SMALL_FILE_BYTES, &text) == 0 && text.length) {
			text.length--; /* This drops the newline. */
			if (parse_count(buffer_string(&text), &size_bytes) == 0)
				least_bytes = MIN(least_bytes, size_bytes);
		}
		const char *slash = memrchr(cgroup.data, '/', cgroup.length);

		if (!slash)
			return least_bytes;
		cgroup.length = (size_t)(slash - cgroup.data);
	}
}

/* Returns UINT64_MAX if no cgroup limits this process's memory. */
static uint64_t cgroup_limit_bytes(void)
{
	static const struct {
		const char *controllers;
		const char *mount;
		const char *file;
	} limit_files[] = {
		{ "", "/sys/fs/cgroup", "memory.max" },
		{ "", "/sys/fs/cgroup", "memory.high" },
		{ "memory", "/sys/fs/cgroup/memory", "memory.limit_in_bytes" },
	};
	CLEANUP(buffer_done) struct buffer text = { 0 };
	uint64_t least_bytes = UINT64_MAX;

	if (read_file("/proc/self/cgroup", SMALL_FILE_BYTES, &text) < 0)
		return least_bytes;
	struct bytes lines = buffer_bytes(&text);

	/* Each line is NUMBER:CONTROLLERS:PATH, and that of cgroup v2 names no controllers. */
	for (struct bytes line, number, controllers; bytes_split(&lines, '\n', &line);) {
		if (!bytes_split(&line, ':', &number) || !bytes_split(&line, ':', &controllers) ||
		    !line.length)
			continue;
		for (size_t at = 0; at < ARRAY_SIZE(limit_files); at++) {
			if (!bytes_is(controllers, limit_files[at].controllers))
				continue;
			const uint64_t size_bytes = lowest_in_hierarchy(limit_files[at].mount, line,
									limit_files[at].file);

			least_bytes = MIN(least_bytes, size_bytes);
		}
	}
	return least_bytes;
}

static void lower_to_ulimits(struct limit *limit)
{
	lower_limit(limit, soft_limit(RLIMIT_DATA), "set by ulimit -d");
	lower_limit(limit, soft_limit(RLIMIT_AS), "set by ulimit -v");
}

/*
 * The ceiling lies below what is available, because an error is better than the OOM killer, which
 * gives no reason and may kill another process.
 */
uint64_t memory_ceiling_bytes(void)
{
	if (!state.ceiling.source) {
		const uint64_t machine_bytes =
			(uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

		state.ceiling =
			(struct limit){ machine_bytes / 2,
					"half of the machine's memory, unless " LIMIT_VARIABLE
					" is set" };
		lower_limit(&state.ceiling, cgroup_limit_bytes() / 4 * 3,
			    "three quarters of its cgroup's limit");
		lower_to_ulimits(&state.ceiling);
	}
	return state.ceiling.size_bytes;
}

static struct limit current_limit(void)
{
	const uint64_t ceiling_bytes = memory_ceiling_bytes();
	struct limit limit = { ceiling_bytes, state.ceiling.source };

	if (state.is_enforced && !state.is_chosen_by_user)
		lower_limit(
			&limit, BASE_LIMIT_BYTES + state.extra_bytes,
			"384MiB, 256 bytes for each byte read and 4 for each byte of arguments, "
			"unless " LIMIT_VARIABLE " is set");
	return limit;
}

static void apply_limit(void)
{
	struct rlimit data;

	if (getrlimit(RLIMIT_DATA, &data) < 0)
		return;
	data.rlim_cur = current_limit().size_bytes;
	(void)setrlimit(RLIMIT_DATA, &data);
}

int memory_limit_enforce(struct failure *failure)
{
	const char *chosen = getenv(LIMIT_VARIABLE);
	uint64_t size_bytes;

	if (state.is_enforced)
		return 0;
	if (chosen && *chosen) {
		if (parse_size(chosen, &size_bytes) < 0 || size_bytes < 1 << 20)
			return fail(failure, -EINVAL,
				    LIMIT_VARIABLE
				    " is '%s'; give a size of 1M or more, such as 4G",
				    chosen);
		state.ceiling = (struct limit){ size_bytes, "set by " LIMIT_VARIABLE };
		lower_to_ulimits(&state.ceiling);
		state.is_chosen_by_user = true;
	}
	state.is_enforced = true;
	apply_limit();
	return 0;
}

bool memory_limit_is_enforced(void)
{
	return state.is_enforced;
}

void memory_limit_add_input(uint64_t file_bytes, uint64_t args_bytes)
{
	if (!state.is_enforced)
		return;
	state.extra_bytes += BYTES_PER_INPUT_BYTE * file_bytes + BYTES_PER_ARGS_BYTE * args_bytes;
	apply_limit();
}

const char *memory_limit_refusal(void)
{
	static char text[320];
	const struct limit limit = current_limit();

	(void)snprintf(text, sizeof(text),
		       "too large for the memory here; a reader may use %s (%s); read part of it "
		       "with --since and --until, or raise the limit",
		       format_size(limit.size_bytes).text, limit.source);
	return text;
}
