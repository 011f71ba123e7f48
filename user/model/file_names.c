#include "model/file_names.h"

#include "event/files.h"

enum {
	DEPTH_LIMIT = 1024
};

static uint64_t hash_of_place(const struct name_node *node)
{
	return hash_bytes(node->name) ^ hash_pair((uintptr_t)node->parent, node->root);
}

static bool has_same_place(const void *item, const void *key)
{
	const struct name_node *node = item, *wanted = key;

	return node->parent == wanted->parent && node->root == wanted->root &&
	       bytes_equal(node->name, wanted->name);
}

static struct name_node *get_child(struct name_tree *tree, struct name_node wanted)
{
	const uint64_t hash = hash_of_place(&wanted);
	struct name_node *node = hash_set_find(&tree->nodes, hash, has_same_place, &wanted);

	if (node)
		return node;
	node = arena_alloc(&tree->memory, sizeof(*node));
	tree->failed |= !node || hash_set_add(&tree->nodes, hash, node) < 0;
	if (tree->failed)
		return NULL;
	*node = wanted;
	return node;
}

/* What comes before the first slash names the root directory. It is empty unless the path is cut.
 */
struct name_node *name_tree_get(struct name_tree *tree, uint32_t root, struct bytes path)
{
	struct name_node *node = NULL;
	struct bytes name = { "", 0 };

	do {
		(void)bytes_split(&path, '/', &name);
		node = get_child(tree, (struct name_node){ node, name, .root = root });
	} while (node && path.length);
	return node;
}

void name_tree_remove(struct name_tree *tree, struct name_node *node)
{
	hash_set_remove(&tree->nodes, hash_of_place(node), node);
	node->is_removed = true;
}

struct name_node *name_tree_removed_copy(struct name_tree *tree, const struct name_node *node)
{
	struct name_node *copy = arena_alloc(&tree->memory, sizeof(*copy));

	tree->failed |= !copy;
	if (copy)
		*copy = (struct name_node){ node->parent, node->name, .is_removed = true };
	return copy;
}

void name_tree_swap(struct name_tree *tree, struct name_node *a, struct name_node *b)
{
	const struct name_node old_a = *a;

	hash_set_remove(&tree->nodes, hash_of_place(a), a);
	hash_set_remove(&tree->nodes, hash_of_place(b), b);
	a->parent = b->parent;
	a->name = b->name;
	b->parent = old_a.parent;
	b->name = old_a.name;
	tree->failed |= hash_set_add(&tree->nodes, hash_of_place(a), a) < 0 ||
			hash_set_add(&tree->nodes, hash_of_place(b), b) < 0;
}

/*
 * The path is built from its end. Renames can nest directories without limit, and in a crafted
 * recording even in a circle, so one that grows too long begins with "...".
 */
bool name_tree_path(const struct name_node *node, struct buffer *out)
{
	char path[FILE_PATH_LIMIT_BYTES];
	size_t start = sizeof(path);
	bool exists = true;

	for (uint32_t depth = 0; node && depth < DEPTH_LIMIT; depth++, node = node->parent) {
		if (node->name.length >= start)
			break;
		start -= node->name.length;
		memcpy(path + start, node->name.data, node->name.length);
		if (node->parent)
			path[--start] = '/';
		exists &= !node->is_removed;
	}
	out->length = 0;
	buffer_add_string(out, node ? "..." : "");
	buffer_add(out, path + start, sizeof(path) - start);
	return exists;
}

void name_tree_done(struct name_tree *tree)
{
	hash_set_done(&tree->nodes);
	arena_done(&tree->memory);
}
