/* Starts threads for work that may block, such as a look-up or a write to a disk. */
#pragma once

#include <pthread.h>

/*
 * Starts a thread with every signal blocked, because commands handle their signals on the main
 * thread. Join or detach it. Returns 0 or a negative errno.
 */
int thread_start(pthread_t *ret_thread, void *(*run)(void *context), void *context);
