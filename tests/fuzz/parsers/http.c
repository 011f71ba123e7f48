/* libevent parses each request, and leaves ptally one header to interpret. */
#include "serve/http/http.c" /* NOLINT(bugprone-suspicious-include) */

#include "fuzz/parsers/parts.h"

void parse_http_header(struct bytes input)
{
	CLEANUP_FREE char *value = strndup(input.data, input.length);

	require(!accepts_gzip(value) || strcasestr(value, "gzip"), "gzip was not offered");
}
