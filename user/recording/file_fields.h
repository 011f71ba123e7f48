/* Stores the paths and the sets of versions in the events of --files. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vector.h"
#include "event/event.h"
#include "recording/fields.h"

enum {
	RECENT_PATHS = 16
};

/* A zeroed one is ready for the first chunk. */
struct file_history {
	/* A path is stored as a part of one of the chunk's latest paths, and the bytes after that.
	 */
	struct buffer paths[RECENT_PATHS];
	uint32_t next_path;
	/* A version is described once, and these outlast the chunk. They cover one block. */
	uint64_t block;
	struct version_set *described; /* the writer uses this, and the reader the next three */
	struct hash_set versions;
	struct arena memory;
	size_t path_bytes;
	VECTOR(const struct read_version *) listed; /* the reader's latest event points here */
	/* What the reader has expanded so far. A path counts as its length and 32, and a read as 4.
	 */
	uint64_t expanded_bytes;
	bool is_out_of_memory;
};

void file_history_begin_chunk(struct file_history *history);
void file_history_done(struct file_history *history);

/* A path that was read stays valid until RECENT_PATHS more have been read. */
void field_path(struct fields *fields, struct file_history *history, struct bytes *path);
void field_reads(struct fields *fields, struct file_history *history, struct event *event);
