#include "serve/http/own_cost.h"

#include <dirent.h>
#include <limits.h>

#include "base/clock.h"
#include "base/io.h"

enum {
	PROC_FILE_LIMIT_BYTES = 64 << 10,
	MAP_LIMIT = 128
};

static const char *read_proc(const char *path, struct buffer *contents)
{
	contents->length = 0;
	return read_file(path, PROC_FILE_LIMIT_BYTES, contents) < 0 ? "" : buffer_string(contents);
}

static uint64_t number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

/* Sums two lines of fdinfo over all our descriptors. Only BPF maps and programs have them. */
static void add_bpf_objects(struct own_measurements *own, struct buffer *contents)
{
	DIR *directory = opendir("/proc/self/fdinfo");
	uint64_t maps[MAP_LIMIT];
	size_t map_count = 0;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		char path[NAME_MAX + 32];

		(void)snprintf(path, sizeof(path), "/proc/self/fdinfo/%s", entry->d_name);
		const char *text = read_proc(path, contents);
		const uint64_t map = number_after(text, "\nmap_id:");

		/* The sampler has its own descriptors for most maps, which must not count twice. */
		if (map && memmem(maps, map_count * sizeof(map), &map, sizeof(map)))
			continue;
		if (map && map_count < MAP_LIMIT)
			maps[map_count++] = map;
		own->bpf_memory_bytes += number_after(text, "\nmemlock:");
		own->bpf_cpu_ns += number_after(text, "\nrun_time_ns:");
	}
	(void)closedir(directory);
}

void own_cost_read(struct own_measurements *own)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };

	own->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	own->resident_bytes = number_after(read_proc("/proc/self/status", &contents), "\nVmRSS:")
			      << 10;
	add_bpf_objects(own, &contents);
}
