/* The privileged half of a session, and what the two halves say to each other. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "capture/capture.h"

#define HELPER_COMMAND "capture-helper"

/*
 * The launcher sends a capture_options and gets a helper_reply. After that it sends requests,
 * and gets a recording. Both halves are the same executable.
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
	uint32_t type;
	uint32_t pid;
};

/* An abstract socket address: it leaves no file behind. Returns its length. */
socklen_t helper_address(const char *name, struct sockaddr_un *ret_address);

/*
 * Runs sudo and returns the connected socket, or a negative errno. The helper writes to `log_fd`,
 * an empty file: libbpf's messages before the verdict, and after it the reason for ending early.
 */
int helper_launch(int log_fd, struct failure *failure);

/* What sudo runs. It returns once the helper proper has left for a session of its own. */
int helper_detach(const char *socket_name, struct failure *failure);
