#include "capture/files.h"

#include "base/sort.h"

/*
 * The latest change to one file, or to any name with one last part. Versions with lower serial
 * numbers are out of date, even if the file's time and size have stayed the same.
 */
struct last_change {
	uint64_t key;
	uint64_t serial;
};

/* The latest version of one file under one path. */
struct known_version {
	struct read_version version;
	const struct last_change *written;
	const struct last_change *named;
	struct bytes wire_path;
};

struct read_batch {
	struct process_info info;
	uint64_t since_ns;
	uint64_t last_ns;
	VECTOR(const struct read_version *) versions;
};

/* One of a record's two names. */
struct given_name {
	struct bytes path;
	struct bytes name;
	bool is_cut;
};

static struct given_name name_in(const struct wire_file *record, size_t index)
{
	const struct wire_name *first = &record->names[0], *name = &record->names[index];
	const char *data = (const char *)(record + 1) +
			   (index ? (size_t)first->path_bytes + first->name_bytes : 0);

	return (struct given_name){ { data, name->path_bytes },
				    { data + name->path_bytes, name->name_bytes },
				    name->is_cut };
}

/* Puts the path of one of the record's names, without the name, into the buffer with that index. */
static struct buffer *join_path(struct file_translator *files, const struct wire_file *record,
				size_t index)
{
	const struct given_name given = name_in(record, index);

	files->paths[index].length = 0;
	add_wire_path(&files->paths[index], given.path, given.is_cut);
	return &files->paths[index];
}

static struct file_identity identity_in(const struct wire_file *record)
{
	return (struct file_identity){ record->inode, record->generation, record->device };
}

static uint64_t hash_of_file(const struct wire_file *record)
{
	return hash_pair(record->inode, record->generation ^ (uint64_t)record->device << 32);
}

/* A read whose time may be early is put after every change that came before it in the ring. */
static uint64_t time_of_read(const struct file_translator *files, const struct wire_file *record)
{
	const struct wire_header *header = &record->process.header;

	return header->flags & WIRE_FILE_MAY_BE_EARLY ?
		       MAX(header->time_ns, files->last_change_ns + 1) :
		       header->time_ns;
}

static int emit_change(struct file_translator *files, const struct wire_file *record,
		       struct event *event)
{
	if (files->paths[0].failed || files->paths[1].failed)
		return -ENOMEM;
	event->time_ns = record->process.header.time_ns;
	event->info = record->process.info;
	files->last_change_ns = MAX(files->last_change_ns, event->time_ns);
	return files->sink.handle(files->sink.context, event);
}

static bool change_has_key(const void *change, const void *key)
{
	return ((const struct last_change *)change)->key == *(const uint64_t *)key;
}

static struct last_change *get_last_change(struct file_translator *files, uint64_t key)
{
	struct last_change *change = hash_set_find(&files->changes, key, change_has_key, &key);

	if (change)
		return change;
	change = arena_alloc(&files->memory, sizeof(*change));
	if (!change || hash_set_add(&files->changes, key, change) < 0)
		return NULL;
	change->key = key;
	return change;
}

static void note_change(struct file_translator *files, uint64_t key)
{
	struct last_change *change = hash_set_find(&files->changes, key, change_has_key, &key);

	if (change)
		change->serial = files->next_serial;
}

static bool is_version_of(const void *item, const void *key)
{
	const struct known_version *known = item;
	const struct wire_file *record = key;
	const struct file_identity identity = identity_in(record);

	return file_identity_equal(&known->version.identity, &identity) &&
	       known->version.root == record->root &&
	       bytes_equal(known->wire_path, name_in(record, 0).path);
}

static bool is_current(const struct known_version *known, const struct wire_file *record)
{
	const struct read_version *version = &known->version;

	return version->modified_unix_ns == record->modified_unix_ns &&
	       version->size_bytes == record->size_bytes &&
	       version->serial >= MAX(known->written->serial, known->named->serial);
}

static struct known_version *make_version(struct file_translator *files,
					  const struct wire_file *record)
{
	const struct bytes wire_path = name_in(record, 0).path;
	const struct bytes path = buffer_bytes(join_path(files, record, 0));
	struct known_version *known =
		arena_alloc(&files->memory, sizeof(*known) + wire_path.length + path.length);

	if (!known || files->paths[0].failed)
		return NULL;
	char *texts = (char *)(known + 1);

	known->wire_path = (struct bytes){ texts, wire_path.length };
	texts = mempcpy(texts, wire_path.data, wire_path.length);
	known->version = (struct read_version){
		.serial = files->next_serial++,
		.seen_ns = time_of_read(files, record),
		.modified_unix_ns = record->modified_unix_ns,
		.size_bytes = record->size_bytes,
		.identity = identity_in(record),
		.root = record->root,
		.path = { memcpy(texts, path.data, path.length), path.length },
	};
	files->path_bytes += path.length;
	known->written = get_last_change(files, hash_of_file(record));
	known->named = get_last_change(files, hash_bytes(bytes_base_name(path)));
	return known->written && known->named ? known : NULL;
}

/* Returns the version that this open found, or NULL if memory ran out. */
static const struct read_version *get_version(struct file_translator *files,
					      const struct wire_file *record)
{
	const uint64_t hash =
		hash_of_file(record) ^ hash_bytes(name_in(record, 0).path) ^ record->root;
	struct known_version *known = hash_set_find(&files->versions, hash, is_version_of, record);

	if (known && is_current(known, record))
		return &known->version;
	if (known)
		hash_set_remove(&files->versions, hash, known);
	known = make_version(files, record);
	return known && hash_set_add(&files->versions, hash, known) == 0 ? &known->version : NULL;
}

static void forget_versions(struct file_translator *files)
{
	hash_set_done(&files->versions);
	hash_set_done(&files->changes);
	arena_done(&files->memory);
	files->path_bytes = 0;
	files->next_serial = ++files->block << VERSION_BLOCK_BITS;
}

static bool is_batch_of(const void *batch, const void *id)
{
	return process_id_equal(((const struct read_batch *)batch)->info.id,
				*(const struct process_id *)id);
}

static struct read_batch *find_batch(const struct file_translator *files, struct process_id id)
{
	return hash_set_find(&files->batches, hash_pair(id.pid, id.start_ns), is_batch_of, &id);
}

static void free_batch(struct read_batch *batch)
{
	vector_done(&batch->versions);
	free(batch);
}

/* Sends each of the batch's versions once, and frees the batch. */
static int send_batch(struct file_translator *files, struct read_batch *batch)
{
	const struct read_version *versions[READS_PER_EVENT];
	struct event event = { EVENT_READS, batch->last_ns, batch->info,
			       .reads = { batch->since_ns, versions } };
	/* A key has a version's serial number in its high bits, and its index in the low ones. */
	uint64_t keys[READS_PER_EVENT];

	for (size_t at = 0; at < batch->versions.count; at++)
		keys[at] = batch->versions.items[at]->serial * READS_PER_EVENT + at;
	sort_numbers(keys, batch->versions.count);
	for (size_t at = 0; at < batch->versions.count; at++)
		if (!at || keys[at] / READS_PER_EVENT != keys[at - 1] / READS_PER_EVENT)
			versions[event.reads.count++] =
				batch->versions.items[keys[at] % READS_PER_EVENT];
	const int result = files->sink.handle(files->sink.context, &event);

	free_batch(batch);
	return result;
}

int send_reads_of(struct file_translator *files, struct process_id id)
{
	struct read_batch *batch = files->batches.count ? find_batch(files, id) : NULL;

	if (!batch)
		return 0;
	hash_set_remove(&files->batches, hash_pair(id.pid, id.start_ns), batch);
	return send_batch(files, batch);
}

int send_all_reads(struct file_translator *files)
{
	size_t position = 0;
	int result = 0;

	for (struct read_batch *batch; (batch = hash_set_next(&files->batches, &position));)
		if (result == 0)
			result = send_batch(files, batch);
		else
			free_batch(batch);
	hash_set_done(&files->batches);
	return result;
}

static struct read_batch *get_batch(struct file_translator *files, const struct wire_file *record)
{
	const struct process_id id = record->process.info.id;
	struct read_batch *batch = find_batch(files, id);

	if (batch)
		return batch;
	batch = calloc(1, sizeof(*batch));
	if (!batch || hash_set_add(&files->batches, hash_pair(id.pid, id.start_ns), batch) < 0) {
		free(batch);
		return NULL;
	}
	batch->info.id = id;
	batch->since_ns = UINT64_MAX;
	return batch;
}

static int add_read(struct file_translator *files, const struct wire_file *record)
{
	const uint64_t time_ns = time_of_read(files, record);

	if (files->next_serial >> VERSION_BLOCK_BITS != files->block ||
	    files->path_bytes > VERSION_BLOCK_PATH_BYTES) {
		const int result = send_all_reads(files);

		if (result < 0)
			return result;
		forget_versions(files);
	}
	const struct read_version *version = get_version(files, record);
	struct read_batch *batch = version ? get_batch(files, record) : NULL;

	if (!batch || vector_push(&batch->versions, version) < 0)
		return -ENOMEM;
	batch->info = record->process.info;
	batch->since_ns = MIN(batch->since_ns, time_ns);
	batch->last_ns = MAX(batch->last_ns, time_ns);
	return batch->versions.count == READS_PER_EVENT ? send_reads_of(files, batch->info.id) : 0;
}

static int send_write(struct file_translator *files, const struct wire_file *record)
{
	const uint32_t flags = record->process.header.flags;
	const struct bytes path = buffer_bytes(join_path(files, record, 0));
	const struct bytes given = name_in(record, 1).name;
	struct event event = { EVENT_WRITE, .write = { path, identity_in(record), record->root } };

	event.write.flags = (record->size_bytes ? 0U : OPENED_EMPTY) |
			    (flags & WIRE_FILE_CREATED ? OPENED_NEW : 0U) |
			    (flags & WIRE_FILE_INHERITED ? OPENED_BEFORE_EXEC : 0U) |
			    (flags & WIRE_FILE_NAMELESS ? OPENED_NAMELESS : 0U);
	note_change(files, hash_of_file(record));
	if (given.length && !name_in(record, 0).is_cut &&
	    learn_from_created_file(&files->links, record->root, given, join_path(files, record, 1),
				    path) < 0)
		return -ENOMEM;
	return emit_change(files, record, &event);
}

static struct bytes resolve_name(struct file_translator *files, const struct wire_file *record,
				 size_t index)
{
	struct buffer *path = join_path(files, record, index);

	resolve_given_name(&files->links, record->root, name_in(record, index).name, path);
	path->length = MIN(path->length, (size_t)FILE_PATH_LIMIT_BYTES);
	note_change(files, hash_bytes(bytes_base_name(buffer_bytes(path))));
	return buffer_bytes(path);
}

static int send_naming(struct file_translator *files, const struct wire_file *record,
		       enum event_kind kind)
{
	struct event event = { kind, .naming = { .root = record->root } };

	event.naming.path = resolve_name(files, record, 0);
	if (kind != EVENT_UNLINK)
		event.naming.new_path = resolve_name(files, record, 1);
	if (record->process.header.flags & WIRE_FILE_EXCHANGED)
		event.naming.flags = NAMING_EXCHANGES;
	return emit_change(files, record, &event);
}

int translate_file_record(struct file_translator *files, const struct wire_file *record)
{
	const uint32_t flags = record->process.header.flags;
	const bool writes = flags & (WIRE_FILE_WRITTEN | WIRE_FILE_CREATED);

	if (flags & WIRE_FILE_RENAMED)
		return send_naming(files, record, EVENT_RENAME);
	if (flags & WIRE_FILE_LINKED)
		return send_naming(files, record, EVENT_LINK);
	if (flags & WIRE_FILE_UNLINKED)
		return send_naming(files, record, EVENT_UNLINK);
	/* A file that is open both ways is read only if it holds something. */
	const bool reads = (flags & WIRE_FILE_READ) && (!writes || record->size_bytes);
	const int result = reads ? add_read(files, record) : 0;

	return result == 0 && writes ? send_write(files, record) : result;
}

void file_translator_done(struct file_translator *files)
{
	size_t position = 0;

	for (struct read_batch *batch; (batch = hash_set_next(&files->batches, &position));)
		free_batch(batch);
	hash_set_done(&files->batches);
	forget_versions(files);
	known_links_done(&files->links);
	buffer_done(&files->paths[0]);
	buffer_done(&files->paths[1]);
}
