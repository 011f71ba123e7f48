/*
 * The names that a capture's files have had, as a tree of directories, so that renaming a directory
 * moves everything below it at once. Only file_replay.c uses this.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash.h"

struct tracked_file;
struct file_step;

struct name_node {
	struct name_node *parent; /* NULL for a root directory */
	struct bytes name;
	struct tracked_file *file; /* NULL for a directory, and for a file that was never opened */
	const struct file_step *naming; /* the rename or link that gave this name, if any did */
	uint64_t order;			/* when it got its file or its name, as a count of steps */
	uint32_t root;
	bool is_removed;
	bool is_nameless; /* the path is only what the kernel calls a file that is in no directory
			   */
};

/* A zeroed tree is empty. Once memory has run out, `failed` is set and functions return NULL. */
struct name_tree {
	struct hash_set nodes; /* those that are not removed, by parent and name */
	struct arena memory;
	bool failed;
};

/* Returns the node of a path, and makes it if there is none. The path must outlast the tree. */
struct name_node *name_tree_get(struct name_tree *tree, uint32_t root, struct bytes path);

/* The node keeps its path, but can no longer be found by it. */
void name_tree_remove(struct name_tree *tree, struct name_node *node);

/* Returns another node with the same path, which is removed from the start. */
struct name_node *name_tree_removed_copy(struct name_tree *tree, const struct name_node *node);

/* Gives each node the other's place, together with all that is below it. */
void name_tree_swap(struct name_tree *tree, struct name_node *a, struct name_node *b);

/* Puts the node's path into `out`. Returns false if a directory above it has been removed. */
bool name_tree_path(const struct name_node *node, struct buffer *out);
void name_tree_done(struct name_tree *tree);
