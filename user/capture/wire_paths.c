#include "capture/wire_paths.h"

#include <errno.h>

enum {
	LINKS_LIMIT_BYTES = 4 << 20 /* past this, all links are forgotten and learnt again */
};

struct known_link {
	struct bytes path;
	struct bytes target;
	uint32_t root;
};

void add_wire_path(struct buffer *out, struct bytes components, bool is_cut)
{
	if (is_cut)
		buffer_add_string(out, "...");
	if (!components.length)
		buffer_add_char(out, '/');
	while (components.length) {
		const size_t end = components.length - 1;
		const char *before = memrchr(components.data, '\0', end);

		components.length = before ? (size_t)(before + 1 - components.data) : 0;
		buffer_add_char(out, '/');
		buffer_add(out, components.data + components.length, end - components.length);
	}
}

/* Returns what comes before the last slash. For the root directory that is nothing. */
static struct bytes directory_of(struct bytes path)
{
	const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;

	return (struct bytes){ path.data, slash ? (size_t)(slash - path.data) : 0 };
}

static bool is_same_link(const void *item, const void *key)
{
	const struct known_link *link = item, *wanted = key;

	return link->root == wanted->root && bytes_equal(link->path, wanted->path);
}

static struct known_link *find_link(const struct known_links *links, uint32_t root,
				    struct bytes path)
{
	if (!links->by_path.count)
		return NULL;
	return hash_set_find(&links->by_path, hash_bytes(path) ^ root, is_same_link,
			     &(struct known_link){ .path = path, .root = root });
}

void resolve_given_name(const struct known_links *links, uint32_t root, struct bytes name,
			struct buffer *path)
{
	struct bytes part;

	if (bytes_start_with(name, bytes_of("/")) || bytes_is(buffer_bytes(path), "/"))
		path->length = 0;
	while (name.length && name.data[name.length - 1] == '/')
		name.length--;
	while (bytes_split(&name, '/', &part)) {
		if (bytes_is(part, ".."))
			path->length = directory_of(buffer_bytes(path)).length;
		if (!part.length || bytes_is(part, ".") || bytes_is(part, ".."))
			continue;
		buffer_add_char(path, '/');
		buffer_add_bytes(path, part);
		const struct known_link *link =
			name.length ? find_link(links, root, buffer_bytes(path)) : NULL;

		if (link) {
			path->length = 0;
			buffer_add_bytes(path, link->target);
		}
	}
}

static struct bytes keep_bytes(struct known_links *links, struct bytes bytes)
{
	char *copy = arena_alloc(&links->memory, bytes.length + 1);

	links->used_bytes += bytes.length + sizeof(struct known_link);
	return (struct bytes){ copy ? memcpy(copy, bytes.data, bytes.length) : NULL, bytes.length };
}

/* After a link that is not known, ".." leads somewhere else than the name suggests. */
static bool goes_back_up(struct bytes name)
{
	bool has_gone_down = false;

	for (struct bytes part; bytes_split(&name, '/', &part);) {
		if (has_gone_down && bytes_is(part, ".."))
			return true;
		has_gone_down |= part.length && !bytes_is(part, ".") && !bytes_is(part, "..");
	}
	return false;
}

static int add_link(struct known_links *links, uint32_t root, struct bytes path,
		    struct bytes target)
{
	struct known_link *link = arena_alloc(&links->memory, sizeof(*link));

	if (!link)
		return -ENOMEM;
	*link = (struct known_link){ keep_bytes(links, path), keep_bytes(links, target), root };
	if (!link->path.data || !link->target.data)
		return -ENOMEM;
	return hash_set_add(&links->by_path, hash_bytes(path) ^ root, link);
}

int learn_from_created_file(struct known_links *links, uint32_t root, struct bytes name,
			    struct buffer *path, struct bytes real_path)
{
	const struct bytes base = bytes_base_name(name);
	const struct bytes target = directory_of(real_path);

	if (!bytes_equal(base, bytes_base_name(real_path)) || goes_back_up(name))
		return 0;
	if (links->used_bytes > LINKS_LIMIT_BYTES)
		known_links_done(links);
	/* This leaves the directory's last part alone, in case that link has changed. */
	resolve_given_name(links, root, (struct bytes){ name.data, name.length - base.length },
			   path);
	if (path->failed)
		return -ENOMEM;
	const struct bytes spelt = buffer_bytes(path);
	const struct known_link *link = find_link(links, root, spelt);

	if (link && bytes_equal(link->target, target))
		return 0;
	if (link)
		hash_set_remove(&links->by_path, hash_bytes(spelt) ^ root, link);
	return bytes_equal(spelt, target) ? 0 : add_link(links, root, spelt, target);
}

void known_links_done(struct known_links *links)
{
	hash_set_done(&links->by_path);
	arena_done(&links->memory);
	links->used_bytes = 0;
}
