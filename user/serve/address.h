/* This parses the ADDRESS:PORT that --listen takes. */
#pragma once

#include <stdint.h>

struct listen_address {
	char host[256]; /* empty for every interface; IPv6 without the brackets */
	uint16_t port;	/* 0 for any that is free */
};

/* Returns 0 or -EINVAL. */
int parse_listen_address(const char *text, struct listen_address *ret_address);
