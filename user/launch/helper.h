/*
 * The helper is the process that captures as root for an unprivileged ptally, the launcher. This
 * declares how the helper is started, and the messages between the two.
 */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "capture/capture.h"

#define HELPER_COMMAND "capture-helper"

/*
 * The launcher sends a struct capture_options and gets this reply. After that it sends requests,
 * and receives events in the format of a recording. Both sides are the same executable, so the
 * structs are sent as they are.
 */
struct helper_reply {
	int32_t error;
	struct failure failure;
};

enum helper_request_type {
	HELPER_START,
	HELPER_ADD_COMMAND,
	HELPER_SWEEP,
	HELPER_FINISH
};

struct helper_request {
	uint32_t type; /* An enum helper_request_type. */
	uint32_t pid;  /* Only HELPER_ADD_COMMAND uses it. */
};

/* Builds an abstract socket address, which leaves no file behind, and returns its length. */
socklen_t helper_address(const char *name, struct sockaddr_un *ret_address);

/*
 * Starts the helper through sudo, and returns the socket connected to it, or a negative errno.
 * `log_fd` is an empty file for the helper's messages: those of libbpf before its reply, and
 * afterwards its reason for ending early.
 */
int helper_launch(int log_fd, struct failure *failure);

/*
 * Runs under sudo. It connects to the launcher and forks the helper, and returns once the helper is
 * in a session of its own.
 */
int helper_detach(const char *socket_name, struct failure *failure);
