#include "serve/address.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/units.h"

int parse_listen_address(const char *text, struct listen_address *ret_address)
{
	const char *colon = strrchr(text, ':');
	uint64_t port;

	if (!colon || parse_count(colon + 1, &port) < 0 || port > UINT16_MAX)
		return -EINVAL;
	struct bytes host = { text, (size_t)(colon - text) };

	if (host.length > 2 && text[0] == '[' && colon[-1] == ']')
		host = (struct bytes){ text + 1, host.length - 2 };
	else if (strcspn(text, ":[]") != host.length)
		return -EINVAL;
	if (host.length >= sizeof(ret_address->host))
		return -EINVAL;
	*ret_address = (struct listen_address){ .port = (uint16_t)port };
	memcpy(ret_address->host, host.data, host.length);
	return 0;
}
