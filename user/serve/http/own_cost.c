#include "serve/http/own_cost.h"

#include <dirent.h>

#include "base/clock.h"
#include "base/io.h"

enum {
	PROC_FILE_LIMIT_BYTES = 64 << 10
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

static const char *read_fdinfo(int fd, struct buffer *contents)
{
	char path[48];

	(void)snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return read_proc(path, contents);
}

/* Only BPF maps and programs have a line "memlock". */
void own_cost_find_descriptors(struct bpf_descriptors *ret_found)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };
	DIR *directory = opendir("/proc/self/fdinfo");
	uint64_t maps[BPF_DESCRIPTOR_LIMIT];

	ret_found->count = 0;
	if (!directory)
		return;
	for (const struct dirent *entry;
	     ret_found->count < BPF_DESCRIPTOR_LIMIT && (entry = readdir(directory));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);
		const char *text = read_fdinfo(fd, &contents);
		const uint64_t map = number_after(text, "\nmap_id:");

		/* The sampler has its own descriptors for most maps, which must not count twice. */
		if (!strstr(text, "\nmemlock:") ||
		    (map && memmem(maps, ret_found->count * sizeof(map), &map, sizeof(map))))
			continue;
		maps[ret_found->count] = map;
		ret_found->fds[ret_found->count++] = fd;
	}
	(void)closedir(directory);
}

void own_cost_read(const struct bpf_descriptors *descriptors, struct own_measurements *own)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };

	own->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	own->resident_bytes = number_after(read_proc("/proc/self/status", &contents), "\nVmRSS:")
			      << 10;
	for (size_t at = 0; at < descriptors->count; at++) {
		const char *text = read_fdinfo(descriptors->fds[at], &contents);

		own->bpf_memory_bytes += number_after(text, "\nmemlock:");
		own->bpf_cpu_ns += number_after(text, "\nrun_time_ns:");
	}
}
