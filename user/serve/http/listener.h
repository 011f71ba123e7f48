/* This opens the socket on which the daemon listens. */
#pragma once

#include "base/buffer.h"
#include "base/failure.h"
#include "serve/address.h"

/* Returns a descriptor that does not block, or a negative errno. */
int listener_open(const struct listen_address *address, struct failure *failure);

/* Appends the bound ADDRESS:PORT, which shows the port that the kernel chose if 0 was given. */
void listener_describe(int fd, struct buffer *text);
