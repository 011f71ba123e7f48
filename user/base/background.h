/* Calls that may block for any length of time, made on a thread of their own. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is idle. */
struct background {
	pthread_t thread;
	bool is_running;
};

/* Starts `call` on a thread that takes no signals. Returns 0 or a negative errno. */
int background_start(struct background *background, void *(*call)(void *), void *argument);

/* Waits at most that long for the call. Returns true, once for each call, when it has ended. */
bool background_finish(struct background *background, uint64_t timeout_ns);

/* Stops caring about the call. Returns true if it goes on, and so still uses its argument. */
bool background_abandon(struct background *background);
