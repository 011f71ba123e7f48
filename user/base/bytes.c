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

bool bytes_split(struct bytes *rest, char separator, struct bytes *ret_field)
{
	if (!rest->length)
		return false;
	const char *end = memchr(rest->data, separator, rest->length);
	const size_t length = end ? (size_t)(end - rest->data) : rest->length;
	const size_t taken = end ? length + 1 : length;

	*ret_field = (struct bytes){ rest->data, length };
	*rest = (struct bytes){ rest->data + taken, rest->length - taken };
	return true;
}
