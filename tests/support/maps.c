#include "support/maps.h"

#include <glob.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/files.h"
#include "support/text.h"

#define MAX_KEY_BYTES 512

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static size_t count_entries(uint32_t map_id)
{
	char key[MAX_KEY_BYTES];
	union bpf_attr attributes;
	size_t count = 0;
	int fd;

	memset(&attributes, 0, sizeof(attributes));
	attributes.map_id = map_id;
	fd = call_bpf(BPF_MAP_GET_FD_BY_ID, &attributes);
	assert_succeeds(fd);

	attributes.map_fd = fd;
	attributes.next_key = (uintptr_t)key;
	for (; call_bpf(BPF_MAP_GET_NEXT_KEY, &attributes) == 0; count++)
		attributes.key = (uintptr_t)key;
	ck_assert_int_eq(errno, ENOENT);
	close(fd);
	return count;
}

/* Returns 0 for a descriptor that is no hash map, or that has been closed meanwhile. */
static uint32_t hash_map_id(const char *fdinfo_path)
{
	unsigned long type = BPF_MAP_TYPE_UNSPEC, id = 0;
	FILE *file = fopen(fdinfo_path, "re");
	char line[256];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, "map_type:", 9) == 0)
			type = strtoul(line + 9, NULL, 10);
		else if (strncmp(line, "map_id:", 7) == 0)
			id = strtoul(line + 7, NULL, 10);
	}
	fclose(file);
	return type == BPF_MAP_TYPE_HASH || type == BPF_MAP_TYPE_PERCPU_HASH ? id : 0;
}

size_t hash_map_entries(pid_t pid)
{
	glob_t descriptors;
	size_t entries = 0;

	ck_assert_int_eq(glob(text_format("/proc/%d/fdinfo/*", pid), 0, NULL, &descriptors), 0);
	for (size_t i = 0; i < descriptors.gl_pathc; i++) {
		uint32_t id = hash_map_id(descriptors.gl_pathv[i]);

		if (id)
			entries += count_entries(id);
	}
	globfree(&descriptors);
	return entries;
}
