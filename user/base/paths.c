#include "base/paths.h"

static void add_components(struct buffer *out, size_t root_at, struct bytes path)
{
	for (struct bytes part; bytes_split(&path, '/', &part);) {
		if (bytes_is(part, "..")) {
			while (out->length > root_at && out->data[--out->length] != '/')
				continue;
		} else if (part.length && !bytes_is(part, ".")) {
			buffer_add_char(out, '/');
			buffer_add_bytes(out, part);
		}
	}
}

void path_resolve(struct buffer *out, struct bytes cwd, struct bytes path)
{
	const size_t root_at = out->length;

	if (!path_is_absolute(path) && !path_is_absolute(cwd)) {
		buffer_add_bytes(out, path);
		return;
	}
	if (!path_is_absolute(path))
		add_components(out, root_at, cwd);
	add_components(out, root_at, path);
	if (out->length == root_at)
		buffer_add_char(out, '/');
}

bool path_is_within(struct bytes path, struct bytes directory)
{
	return directory.length > 1 && bytes_start_with(path, directory) &&
	       (path.length == directory.length || path.data[directory.length] == '/');
}

struct bytes path_relative(struct bytes path, struct bytes directory)
{
	return path.length > directory.length + 1 ? bytes_after(path, directory.length + 1) :
						    bytes_of(".");
}

struct bytes path_directory(struct bytes path)
{
	const size_t name_at = path.length - bytes_base_name(path).length;

	return name_at ? (struct bytes){ path.data, MAX(name_at - 1, 1U) } : bytes_of(".");
}

size_t common_suffix_bytes(struct bytes a, struct bytes b)
{
	size_t shared = 0;

	while (shared < MIN(a.length, b.length) &&
	       a.data[a.length - 1 - shared] == b.data[b.length - 1 - shared])
		shared++;
	return shared;
}

struct bytes path_common(struct bytes a, struct bytes b)
{
	size_t whole = 0;

	for (size_t at = 0;; at++) {
		if ((at == a.length || a.data[at] == '/') && (at == b.length || b.data[at] == '/'))
			whole = at;
		if (at == a.length || at == b.length || a.data[at] != b.data[at])
			return (struct bytes){ a.data, whole };
	}
}
