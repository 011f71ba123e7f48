/* Turns the paths and names that the BPF programs send into absolute paths. */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "base/arena.h"

/*
 * Appends a path that was sent as a list of names, the last name first. A path that was too long
 * begins with "...".
 */
void add_wire_path(struct buffer *out, struct bytes components, bool is_cut);

/*
 * The symbolic links to directories that are known. A rename's names are sent as they were given,
 * and the capture never looks at the filesystem, which could block or be another container's. So it
 * learns a link when a file is created through it. A zeroed struct knows none.
 */
struct known_links {
	struct hash_set by_path;
	struct arena memory;
	size_t used_bytes;
};

/*
 * Makes `path`, which holds a real directory, the path of `name` in it. Known links are followed,
 * except in the name's last part.
 */
void resolve_given_name(const struct known_links *links, uint32_t root, struct bytes name,
			struct buffer *path);

/*
 * Takes note that the name led to the file at `real_path`. `path` is as above, and is changed.
 * Returns 0 or -ENOMEM.
 */
int learn_from_created_file(struct known_links *links, uint32_t root, struct bytes name,
			    struct buffer *path, struct bytes real_path);
void known_links_done(struct known_links *links);
