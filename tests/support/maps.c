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

#define MAX_KEY_BYTES 2048

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static int open_map(uint32_t map_id)
{
	union bpf_attr attributes;
	int fd;

	memset(&attributes, 0, sizeof(attributes));
	attributes.map_id = map_id;
	fd = call_bpf(BPF_MAP_GET_FD_BY_ID, &attributes);
	assert_succeeds(fd);
	return fd;
}

bool map_next_key(int fd, const void *after, void *ret_key)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.map_fd = fd;
	attributes.key = (uintptr_t)after;
	attributes.next_key = (uintptr_t)ret_key;
	if (call_bpf(BPF_MAP_GET_NEXT_KEY, &attributes) == 0)
		return true;
	ck_assert_int_eq(errno, ENOENT);
	return false;
}

void map_set(int fd, const void *key, const void *value)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.map_fd = fd;
	attributes.key = (uintptr_t)key;
	attributes.value = (uintptr_t)value;
	assert_succeeds(call_bpf(BPF_MAP_UPDATE_ELEM, &attributes));
}

size_t map_entries(int fd)
{
	char key[MAX_KEY_BYTES];
	size_t count = 0;

	while (map_next_key(fd, count ? key : NULL, key))
		count++;
	return count;
}

static struct bpf_map_info map_info(int fd)
{
	struct bpf_map_info info;
	union bpf_attr attributes;

	memset(&info, 0, sizeof(info));
	memset(&attributes, 0, sizeof(attributes));
	attributes.info.bpf_fd = fd;
	attributes.info.info_len = sizeof(info);
	attributes.info.info = (uintptr_t)&info;
	assert_succeeds(call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attributes));
	return info;
}

size_t map_capacity(int fd)
{
	return map_info(fd).max_entries;
}

/* Returns 0 for a descriptor that is no map of this type, or has been closed meanwhile. */
static uint32_t map_id(const char *fdinfo_path, enum bpf_map_type wanted)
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
	return type == wanted ? id : 0;
}

/* Opens the process's maps of one type one by one, and returns -1 after the last. */
static int next_map(pid_t pid, enum bpf_map_type type, glob_t *descriptors, size_t *position)
{
	if (!*position)
		ck_assert_int_eq(glob(text_format("/proc/%d/fdinfo/*", pid), 0, NULL, descriptors),
				 0);
	while (*position < descriptors->gl_pathc) {
		const uint32_t id = map_id(descriptors->gl_pathv[(*position)++], type);

		if (id)
			return open_map(id);
	}
	return -1;
}

size_t hash_map_entries(pid_t pid)
{
	size_t position = 0, entries = 0;
	const char *counted = "";
	glob_t descriptors;

	/* The sampler of waits has descriptors of its own for the maps that it shares. */
	for (int fd; (fd = next_map(pid, BPF_MAP_TYPE_HASH, &descriptors, &position)) >= 0;
	     close(fd)) {
		const char *id = text_format("<%u>", map_info(fd).id);

		if (!strstr(counted, id))
			entries += map_entries(fd);
		counted = text_format("%s%s", counted, id);
	}
	globfree(&descriptors);
	return entries;
}

int map_open(pid_t pid, enum bpf_map_type type, const char *name)
{
	size_t position = 0;
	glob_t descriptors;
	int fd;

	while ((fd = next_map(pid, type, &descriptors, &position)) >= 0 &&
	       strcmp(map_info(fd).name, name) != 0)
		close(fd);
	globfree(&descriptors);
	ck_assert_msg(fd >= 0, "process %d has no map named %s", pid, name);
	return fd;
}
