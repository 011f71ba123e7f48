/* Runs a call that may block for any length of time on a thread of its own. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed structure has no call running. */
struct background {
	pthread_t thread;
	bool is_running;
};

/* Starts `call` on a thread that has all signals blocked. Returns 0 or a negative errno. */
int background_start(struct background *background, void *(*call)(void *), void *argument);

/*
 * Waits up to the timeout for the call to end. Returns true if it has ended, but only the first
 * time that this is seen.
 */
bool background_finish(struct background *background, uint64_t timeout_ns);

/*
 * Detaches the thread. Returns true if the call is still running, in which case the caller must not
 * free its argument.
 */
bool background_abandon(struct background *background);
