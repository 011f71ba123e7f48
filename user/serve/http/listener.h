/* The listening socket. */
#pragma once

#include "base/buffer.h"
#include "base/failure.h"
#include "serve/address.h"

/* Returns a descriptor that does not block, or a negative errno. */
int listener_open(const struct listen_address *address, struct failure *failure);

/* Appends ADDRESS:PORT as bound, which shows the port that 0 became. */
void listener_describe(int fd, struct buffer *text);
