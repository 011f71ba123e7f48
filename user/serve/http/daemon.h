/*
 * The daemon of `ptally serve` connects a capture to the registry, the store and the HTTP server.
 */
#pragma once

#include "capture/capture.h"
#include "serve/address.h"
#include "serve/registry.h"
#include "serve/store/store.h"

struct daemon_options {
	struct listen_address address;
	struct capture_options capture;
	struct registry_options registry;
	struct store_options store; /* there is no store if the directory is NULL */
	int stop_fd;
};

/*
 * Runs until `stop_fd` is readable or the capture fails. Returns 0 or a negative errno. The symbol
 * is weak, so it is NULL in a build without libevent.
 */
int daemon_run(const struct daemon_options *options, struct failure *failure) __attribute__((weak));
