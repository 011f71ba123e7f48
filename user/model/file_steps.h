/*
 * The events of --files, as files.c gathers them for file_replay.c. Reads arrive later than the
 * writes and renames around them, so all are kept as steps and replayed in order of time.
 */
#pragma once

#include "model/model.h"

struct file_step {
	enum event_kind kind; /* EVENT_READS stands for the first read of a version */
	uint32_t flags;	      /* the event's */
	uint32_t root;
	uint32_t arrival; /* how many steps came before it */
	uint64_t time_ns;
	struct process_id process;
	struct text *path;
	struct text *new_path;
	struct file_identity identity;
	/* The rest is for a version. */
	uint32_t version; /* an index into the log's `versions`, once it is replayed */
	uint64_t serial;
	uint64_t modified_unix_ns;
	uint64_t size_bytes;
};

/* Until the replay, the log's `read_versions` are indexes into `all`. */
struct file_steps {
	VECTOR(struct file_step *) all;
	struct hash_set versions; /* by serial number and time */
	struct arena memory;
};

/* Fills the log's files, versions and writes from steps that are in order of time. */
int replay_file_steps(struct model *model, struct file_step *const *steps, size_t count);
