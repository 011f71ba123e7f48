/* `ptally serve`: a capture, its books, the store and the endpoint. */
#pragma once

#include "capture/capture.h"
#include "serve/address.h"
#include "serve/ledger.h"
#include "serve/store/store.h"

struct daemon_options {
	struct listen_address address;
	struct capture_options capture;
	struct ledger_options ledger;
	struct store_options store; /* none if it has no directory */
	int stop_fd;
};

/*
 * Runs until `stop_fd` is readable or the capture fails. Returns 0 or a negative errno.
 * Weak: it is NULL in a build without libevent.
 */
int daemon_run(const struct daemon_options *options, struct failure *failure) __attribute__((weak));
