/*
 * The store writes a capture into a directory as a series of recordings, and deletes the oldest.
 * Each file begins with a keyframe, which describes the living processes, so it can be read alone.
 */
#pragma once

#include "base/failure.h"
#include "model/model.h"

/* The model must keep this for a keyframe to be complete. */
#define STORE_MODEL_KEEP MODEL_KEEP_ARGS

#define STORE_DEFAULT_RETAIN_BYTES (UINT64_C(1) << 30)
#define STORE_DEFAULT_RETAIN_NS (UINT64_C(7) * 24 * 3600 * 1000000000)

struct store_options {
	const char *directory; /* made if it is missing; it must outlast the store */
	uint64_t retain_bytes; /* 0 for the default */
	uint64_t retain_ns;    /* likewise */
};

struct store_status {
	int error; /* 0 while it writes; else why it has stopped or stalled */
	uint64_t outages;
	uint64_t size_bytes;
	uint64_t queued_bytes; /* in memory, waiting for the filesystem */
};

struct store;

/*
 * `model` is the capture's, and has no time window. Fails if another process writes the directory.
 */
int store_open(const struct store_options *options, const struct model *model,
	       struct store **ret_store, struct failure *failure);

/* Waits up to 10 s for what has not been written yet. */
void store_free(struct store *store);
DEFINE_CLEANUP(store)

/*
 * Call this for every event from EVENT_START on, just AFTER the model has applied it, and call
 * store_idle() whenever the capture is idle. Neither fails or waits for the filesystem. If the
 * store cannot write, it logs why, tries again later, and logs when it has resumed.
 */
void store_add_event(struct store *store, const struct event *event);
void store_idle(struct store *store);

/* Returns whether the store has stopped or its file is full, so that a sweep would begin a file. */
bool store_awaits_sweep(const struct store *store, uint64_t now_ns);

/* Returns whether the filesystem took everything that was queued within that time. */
bool store_wait(struct store *store, uint64_t timeout_ns);

struct store_status store_status(const struct store *store);
