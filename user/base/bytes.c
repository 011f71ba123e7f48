#include "base/bytes.h"

#include "base/macros.h"

int bytes_compare(struct bytes a, struct bytes b)
{
	const size_t shared = MIN(a.length, b.length);
	const int order = shared ? memcmp(a.data, b.data, shared) : 0;

	return order ? order : COMPARE(a.length, b.length);
}

struct bytes bytes_base_name(struct bytes path)
{
	const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;

	if (!slash)
		return path;
	return (struct bytes){ slash + 1, path.length - (size_t)(slash + 1 - path.data) };
}
