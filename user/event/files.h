/* The bodies of the events of --files. Recordings store the flags, so never renumber them. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

/* A rename or a link keeps a file's identity. A reused inode has another generation. */
struct file_identity {
	uint64_t inode;
	uint64_t generation;
	uint32_t device;
};

static inline bool file_identity_equal(const struct file_identity *a, const struct file_identity *b)
{
	return a->inode == b->inode && a->generation == b->generation && a->device == b->device;
}

/*
 * A capture numbers the versions of files that are read. It forgets them all when it has used a
 * block of serial numbers or that many bytes of paths, and goes on in the next block.
 */
enum {
	VERSION_BLOCK_BITS = 18,
	VERSION_BLOCK_PATH_BYTES = 32 << 20,
	READS_PER_EVENT = 1024,
	FILE_PATH_LIMIT_BYTES = 8192 + 8 /* a directory, and a name that is relative to it */
};

/* What a file held when it was read under one name. */
struct read_version {
	uint64_t serial;
	uint64_t seen_ns; /* when it was first read */
	uint64_t modified_unix_ns;
	uint64_t size_bytes;
	struct file_identity identity;
	uint32_t root; /* a path means the same to two processes only if this is the same */
	struct bytes path;
};

static inline uint32_t position_in_block(const struct read_version *version)
{
	return version->serial % (1 << VERSION_BLOCK_BITS);
}

/* A bit for each position in a block. */
struct version_set {
	uint64_t words[(1 << VERSION_BLOCK_BITS) / 64];
};

/* Returns whether the position is new to the set. */
static inline bool version_set_add(struct version_set *set, uint32_t position)
{
	const uint64_t before = set->words[position / 64];

	set->words[position / 64] |= 1ULL << position % 64;
	return set->words[position / 64] != before;
}

/* What one process read from `since_ns` to the event's time, in order of serial number. */
struct reads_event {
	uint64_t since_ns;
	const struct read_version *const *versions;
	uint32_t count;
	uint32_t lost;	   /* further ones that a missing part of the recording described */
	uint64_t shift_ns; /* to be added to each `seen_ns`; see event_shift() */
};

enum write_flag {
	OPENED_EMPTY = 1 << 0,
	OPENED_NEW = 1 << 1, /* the open created the file */
	OPENED_BEFORE_EXEC = 1 << 2,
	OPENED_NAMELESS = 1 << 3, /* the file is in no directory */
};

/* A file was opened for writing. */
struct write_event {
	struct bytes path;
	struct file_identity identity;
	uint32_t root;
	uint32_t flags;
};

enum naming_flag {
	NAMING_EXCHANGES = 1 << 0 /* a rename swapped the two names */
};

/* A rename, a link or an unlink. It knows only names, and they may be of directories. */
struct naming_event {
	struct bytes path;
	struct bytes new_path; /* an unlink has none */
	uint32_t root;
	uint32_t flags;
};
