/*
 * Replays the opens, renames, links and unlinks of a capture. An open tells which file a name leads
 * to. The other three have only names, so the tree of names tells which files they were about.
 */
#include "model/file_names.h"
#include "model/file_steps.h"

struct tracked_file {
	struct file_identity identity;
	uint32_t index;		/* in the log's `files` */
	uint32_t version;	/* its latest, plus one; 0 if it has changed since */
	uint64_t changed_order; /* when it was last written or named, or else first seen */
	struct name_node *last_name;
};

struct replay {
	struct model *model;
	struct name_tree names;
	struct hash_set by_identity;
	struct hash_set freed_names; /* the paths that were unlinked or renamed, by base name */
	VECTOR(struct tracked_file *) files;
	uint64_t order; /* the number of the current step, from 1 */
	bool failed;	/* memory ran out */
};

static bool has_base_name(const void *path, const void *name)
{
	return bytes_equal(bytes_base_name(text_bytes(path)), *(const struct bytes *)name);
}

/* Only base names are compared, because the path of an unlink can lead through symbolic links. */
static bool was_name_freed(const struct replay *replay, const struct text *path)
{
	const struct bytes name = bytes_base_name(text_bytes(path));

	return hash_set_find(&replay->freed_names, hash_bytes(name), has_base_name, &name);
}

static void add_write(struct replay *replay, struct tracked_file *file,
		      const struct file_step *step, enum write_kind kind)
{
	const struct file_write write = { step->process,
					  step->time_ns,
					  file->index,
					  kind,
					  step->new_path ?: step->path,
					  step->kind == EVENT_WRITE && (step->flags & OPENED_NEW) &&
						  !was_name_freed(replay, step->path) };

	file->version = 0;
	file->changed_order = replay->order;
	replay->failed |= vector_push(&replay->model->files.writes, write) < 0;
}

static bool has_identity(const void *file, const void *identity)
{
	return file_identity_equal(&((const struct tracked_file *)file)->identity, identity);
}

/* Some filesystems have no generations, so a file that was just created is always another. */
static struct tracked_file *get_file(struct replay *replay, const struct file_step *step)
{
	const struct file_identity *identity = &step->identity;
	const uint64_t hash =
		hash_pair(identity->inode, hash_pair(identity->generation, identity->device));
	struct tracked_file *file =
		hash_set_find(&replay->by_identity, hash, has_identity, identity);

	if (file && !(step->flags & OPENED_NEW))
		return file;
	if (file)
		hash_set_remove(&replay->by_identity, hash, file);
	file = arena_alloc(&replay->names.memory, sizeof(*file));
	if (!file || hash_set_add(&replay->by_identity, hash, file) < 0 ||
	    vector_push(&replay->files, file) < 0)
		return NULL;
	*file = (struct tracked_file){ *identity, (uint32_t)replay->files.count - 1,
				       .changed_order = replay->order };
	return file;
}

static void attach(struct replay *replay, struct name_node *node, struct tracked_file *file)
{
	node->file = file;
	node->order = replay->order;
	if (file)
		file->last_name = node;
}

/* Renaming a directory counts as naming each known file below it that is opened afterwards. */
static void note_renamed_directories(struct replay *replay, const struct name_node *node)
{
	struct tracked_file *file = node->file;
	const struct name_node *latest = NULL;

	for (const struct name_node *above = node->parent; above; above = above->parent)
		if (above->naming && above->order > (latest ? latest->order : file->changed_order))
			latest = above;
	if (latest)
		add_write(replay, file, latest->naming, WRITE_NAMES);
}

/* Returns the file that the step opened, after entering it under the step's path. */
static struct tracked_file *open_file(struct replay *replay, const struct file_step *step)
{
	const struct bytes path = text_bytes(step->path);
	struct tracked_file *file = get_file(replay, step);
	struct name_node *node = name_tree_get(&replay->names, step->root, path);

	if (!file || !node)
		return NULL;
	/* A deleted file keeps its old path, which by now may be another file's. */
	if ((step->flags & OPENED_NAMELESS) && (file->last_name || node->file)) {
		file->last_name = file->last_name ?: name_tree_removed_copy(&replay->names, node);
		return file->last_name ? file : NULL;
	}
	if (node->file && node->file != file) {
		name_tree_remove(&replay->names, node);
		node = name_tree_get(&replay->names, step->root, path);
		if (!node)
			return NULL;
	}
	if (!node->file && node->naming && !(step->flags & OPENED_NEW))
		add_write(replay, file, node->naming, WRITE_NAMES);
	if (!node->file)
		attach(replay, node, file);
	node->is_nameless = step->flags & OPENED_NAMELESS;
	note_renamed_directories(replay, node);
	return file;
}

/* A capture can give one version several serial numbers, and those are made one again here. */
static void replay_read(struct replay *replay, struct file_step *step, struct tracked_file *file)
{
	struct file_log *log = &replay->model->files;
	const struct file_version *last =
		file->version ? &log->versions.items[file->version - 1] : NULL;

	if (!last || last->path != step->path || last->size_bytes != step->size_bytes ||
	    last->modified_unix_ns != step->modified_unix_ns) {
		const struct file_version version = { step->path, step->time_ns,
						      step->modified_unix_ns, step->size_bytes,
						      file->index };

		replay->failed |= vector_push(&log->versions, version) < 0;
		file->version = (uint32_t)log->versions.count;
	}
	step->version = file->version - 1;
}

static void replay_open(struct replay *replay, struct file_step *step)
{
	struct tracked_file *file = open_file(replay, step);

	if (!file)
		replay->failed = true;
	else if (step->kind == EVENT_READS)
		replay_read(replay, step, file);
	else if (step->flags & OPENED_BEFORE_EXEC)
		add_write(replay, file, step, WRITE_INHERITED);
	else
		add_write(replay, file, step,
			  step->flags & OPENED_EMPTY ? WRITE_REPLACES : WRITE_UPDATES);
}

/* If the node's file is not known yet, the write is added when the file is first opened. */
static void note_named(struct replay *replay, struct name_node *node, struct tracked_file *file,
		       const struct file_step *step)
{
	attach(replay, node, file);
	node->naming = step;
	if (file)
		add_write(replay, file, step, WRITE_NAMES);
}

static void replay_naming(struct replay *replay, const struct file_step *step)
{
	struct name_tree *names = &replay->names;
	struct name_node *from = name_tree_get(names, step->root, text_bytes(step->path));
	struct name_node *to =
		step->new_path ? name_tree_get(names, step->root, text_bytes(step->new_path)) :
				 NULL;

	if (step->kind != EVENT_LINK && !was_name_freed(replay, step->path))
		replay->failed |= hash_set_add(&replay->freed_names,
					       hash_bytes(bytes_base_name(text_bytes(step->path))),
					       step->path) < 0;
	if (from && !step->new_path)
		name_tree_remove(names, from);
	if (!from || !to || from == to)
		return;
	if (step->flags & NAMING_EXCHANGES) {
		name_tree_swap(names, from, to);
		note_named(replay, to, to->file, step);
		note_named(replay, from, from->file, step);
		return;
	}
	/* Whatever had the new name loses it, and a fresh node takes its place. */
	name_tree_remove(names, to);
	to = name_tree_get(names, step->root, text_bytes(step->new_path));
	if (to && step->kind == EVENT_LINK) {
		note_named(replay, to, from->file, step);
	} else if (to) {
		name_tree_swap(names, from, to);
		note_named(replay, from, from->file, step);
	}
}

static bool is_in_directory(const struct name_node *node)
{
	return !node->is_removed && !node->is_nameless;
}

/* Gives each file the latest of the names that it still has, or else the last that it had. */
static int list_files(struct replay *replay)
{
	CLEANUP(buffer_done) struct buffer path = { 0 };
	struct model *model = replay->model;
	size_t position = 0;

	for (struct name_node *node; (node = hash_set_next(&replay->names.nodes, &position));)
		if (node->file && is_in_directory(node) &&
		    (!is_in_directory(node->file->last_name) ||
		     node->order > node->file->last_name->order))
			node->file->last_name = node;
	VECTOR_FOR_EACH(tracked, &replay->files) {
		const struct name_node *node = (*tracked)->last_name;
		const bool exists = name_tree_path(node, &path) && is_in_directory(node);
		const struct file file = { text_intern(&model->texts, buffer_bytes(&path)),
					   !exists };

		if (path.failed || !file.path || vector_push(&model->files.files, file) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int compare_writes(const void *a, const void *b)
{
	const struct file_write *first = a, *second = b;

	if (first->time_ns != second->time_ns)
		return first->time_ns < second->time_ns ? -1 : 1;
	return (first->file > second->file) - (first->file < second->file);
}

int replay_file_steps(struct model *model, struct file_step *const *steps, size_t count)
{
	struct replay replay = { .model = model };

	for (size_t at = 0; at < count && !replay.failed; at++) {
		replay.order = at + 1;
		if (steps[at]->kind == EVENT_READS || steps[at]->kind == EVENT_WRITE)
			replay_open(&replay, steps[at]);
		else
			replay_naming(&replay, steps[at]);
		replay.failed |= replay.names.failed;
	}
	const int result = replay.failed ? -ENOMEM : list_files(&replay);

	/* Some namings were added only when their file was opened. */
	vector_sort(&model->files.writes, compare_writes);
	name_tree_done(&replay.names);
	hash_set_done(&replay.by_identity);
	hash_set_done(&replay.freed_names);
	vector_done(&replay.files);
	return result;
}
