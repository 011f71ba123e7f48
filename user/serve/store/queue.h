/*
 * This is a bounded queue of work for the store's directory, with a thread that does it in order. A
 * frozen or slow filesystem holds up only that thread, so the capture and the metrics go on.
 */
#pragma once

#include "base/bytes.h"
#include "recording/store_files.h"
#include "serve/store/store.h"

#define STORE_QUEUE_LIMIT_BYTES (UINT64_C(16) << 20)

enum store_job_kind {
	STORE_JOB_CREATE,	 /* closes the open file, deletes old ones, and opens `file` */
	STORE_JOB_WRITE,	 /* adds `bytes` to the open file */
	STORE_JOB_KEYFRAME_DONE, /* the open file can be read alone from here on */
	STORE_JOB_CLOSE,	 /* closes the open file, and deletes old ones */
	STORE_JOB_APPEND,	 /* adds `bytes` to the finished `file` */
	STORE_JOB_TIDY, /* checks that the open file is still there, and deletes old ones */
};

struct store_job {
	enum store_job_kind kind;
	struct store_file file;
	struct bytes bytes;
	/* The jobs that delete old files need these two. */
	uint64_t now_unix_ns;
	uint64_t reserved_bytes;
};

/* This is what the thread has done so far. After a file fails, its remaining jobs do nothing. */
struct store_progress {
	uint64_t next_sequence;	  /* the lowest that a new file may have */
	uint64_t begun_sequence;  /* the latest file whose keyframe was written */
	uint64_t failed_sequence; /* the latest file that failed, for the following cause */
	int error;
	struct failure cause;
	uint64_t size_bytes;
	uint64_t queued_bytes;
	uint64_t lag_ns; /* how long the oldest unfinished job has waited */
};

struct store_queue;

/* Opens the directory on the caller's thread, so that a bad path is refused at once. */
int store_queue_open(const struct store_options *options, struct store_queue **ret_queue,
		     struct failure *failure);

/* Drops the jobs that are left. If the thread is stuck in one, it frees the queue afterwards. */
void store_queue_free(struct store_queue *queue);

/* Copies the job and never waits. Returns 0, -ENOMEM, or -ENOBUFS if the queue is full. */
int store_queue_add(struct store_queue *queue, const struct store_job *job);

/* Returns whether every job was finished within that time. */
bool store_queue_wait(struct store_queue *queue, uint64_t timeout_ns);

struct store_progress store_queue_progress(struct store_queue *queue);
