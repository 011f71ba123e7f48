/* ADDRESS:PORT, as --listen takes it. */
#pragma once

#include <stdint.h>

struct listen_address {
	char host[256]; /* empty for every interface; an IPv6 address has lost its brackets */
	uint16_t port;	/* 0 for any that is free */
};

/* Returns 0 or -EINVAL. */
int parse_listen_address(const char *text, struct listen_address *ret_address);
