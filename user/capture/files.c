#include "capture/files.h"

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

/* A file whose later reads the BPF programs send as a number; see bpf/core/file_numbers.h. */
struct numbered_file {
	struct wire_file *record;
	uint32_t position; /* of its version in the current block */
	bool has_version;
};

struct read_batch {
	struct process_info info;
	uint64_t since_ns;
	uint64_t last_ns;
	VECTOR(uint32_t) positions; /* of its versions in the block */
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

	if (!known || files->paths[0].failed ||
	    vector_push(&files->by_position, &known->version) < 0)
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
	vector_done(&files->by_position);
	VECTOR_FOR_EACH(file, &files->numbered)
		file->has_version = false;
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
	vector_done(&batch->positions);
	free(batch);
}

/* Sends each of the batch's versions once, in order, and frees the batch. */
static int send_batch(struct file_translator *files, struct read_batch *batch)
{
	const struct read_version *versions[READS_PER_EVENT];
	struct event event = { EVENT_READS, batch->last_ns, batch->info,
			       .reads = { batch->since_ns, versions } };
	uint64_t *words = files->sending.words;
	uint32_t first_word = UINT32_MAX, last_word = 0;

	VECTOR_FOR_EACH(position, &batch->positions) {
		version_set_add(&files->sending, *position);
		first_word = MIN(first_word, *position / 64);
		last_word = MAX(last_word, *position / 64);
	}
	for (uint32_t at = first_word; at <= last_word; at++)
		for (; words[at]; words[at] &= words[at] - 1)
			versions[event.reads.count++] =
				files->by_position
					.items[at * 64 + (uint32_t)__builtin_ctzll(words[at])];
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

static bool fits_in_batch(const struct read_batch *batch, uint64_t since_ns, uint64_t last_ns)
{
	return batch->positions.count + WIRE_REREADS_PER_LIST <= READS_PER_EVENT &&
	       MAX(batch->last_ns, last_ns) - MIN(batch->since_ns, since_ns) <=
		       WIRE_LONGEST_READ_SET_NS;
}

/* Makes sure that the block has room for a whole list of reads, by beginning a new one if not. */
static int make_room_in_block(struct file_translator *files)
{
	if ((files->next_serial + WIRE_REREADS_PER_LIST) >> VERSION_BLOCK_BITS == files->block &&
	    files->path_bytes <= VERSION_BLOCK_PATH_BYTES)
		return 0;
	const int result = send_all_reads(files);

	forget_versions(files);
	return result;
}

/* Finds or makes a batch that has room for a whole list of a process's reads between those times.
 */
static int get_batch(struct file_translator *files, const struct process_info *info,
		     uint64_t since_ns, uint64_t last_ns, struct read_batch **ret_batch)
{
	const struct process_id id = info->id;
	int result = make_room_in_block(files);
	struct read_batch *batch = result < 0 ? NULL : find_batch(files, id);

	if (batch && !fits_in_batch(batch, since_ns, last_ns)) {
		result = send_reads_of(files, id);
		batch = NULL;
	}
	if (result < 0)
		return result;
	if (!batch) {
		batch = calloc(1, sizeof(*batch));
		if (!batch ||
		    hash_set_add(&files->batches, hash_pair(id.pid, id.start_ns), batch) < 0) {
			free(batch);
			return -ENOMEM;
		}
		batch->since_ns = UINT64_MAX;
	}
	batch->info = *info;
	batch->since_ns = MIN(batch->since_ns, since_ns);
	batch->last_ns = MAX(batch->last_ns, last_ns);
	*ret_batch = batch;
	return 0;
}

static int keep_numbered_file(struct file_translator *files, const struct wire_file *record,
			      const struct read_version *version)
{
	const size_t size_bytes = sizeof(*record) + record->names[0].path_bytes;
	struct wire_file *copy = arena_alloc(&files->numbered_records, size_bytes);

	if (!copy)
		return -ENOMEM;
	memcpy(copy, record, size_bytes);
	copy->process.header = (struct wire_header){ .time_ns = time_of_read(files, record) };
	/* Numbers can arrive out of order, and those of lost records never do. */
	while (files->numbered.count <= record->number)
		if (vector_push(&files->numbered, (struct numbered_file){ 0 }) < 0)
			return -ENOMEM;
	files->numbered.items[record->number] =
		(struct numbered_file){ copy, position_in_block(version), true };
	return 0;
}

static int add_read(struct file_translator *files, const struct wire_file *record)
{
	const uint64_t time_ns = time_of_read(files, record);
	struct read_batch *batch;
	const int result = get_batch(files, &record->process.info, time_ns, time_ns, &batch);

	if (result < 0)
		return result;
	const struct read_version *version = get_version(files, record);

	if (!version || vector_push(&batch->positions, position_in_block(version)) < 0)
		return -ENOMEM;
	return record->number ? keep_numbered_file(files, record, version) : 0;
}

/*
 * Describes a numbered file again in a new block. The version stays out of `files->versions`,
 * because the file may have changed since these reads.
 */
static int renew_version(struct file_translator *files, struct numbered_file *file,
			 uint64_t since_ns)
{
	struct wire_header *header = &file->record->process.header;

	header->time_ns = MAX(header->time_ns, since_ns);
	const struct known_version *known = make_version(files, file->record);

	if (!known)
		return -ENOMEM;
	file->position = position_in_block(&known->version);
	file->has_version = true;
	return 0;
}

int translate_rereads(struct file_translator *files, const struct wire_rereads *record)
{
	const struct reread_list *list = &record->list;
	struct read_batch *batch;

	if (list->added - list->sent > WIRE_REREADS_PER_LIST)
		return -EPROTO;
	const int result =
		get_batch(files, &record->process.info, list->since_ns, list->last_ns, &batch);

	if (result < 0)
		return result;
	for (uint32_t at = list->sent; at != list->added; at++) {
		const uint16_t number = list->numbers[at % WIRE_REREADS_PER_LIST];

		if (number >= files->numbered.count || !files->numbered.items[number].record)
			return -EPROTO;
		struct numbered_file *file = &files->numbered.items[number];

		if ((!file->has_version && renew_version(files, file, list->since_ns) < 0) ||
		    vector_push(&batch->positions, file->position) < 0)
			return -ENOMEM;
	}
	return 0;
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
	vector_done(&files->numbered);
	arena_done(&files->numbered_records);
	known_links_done(&files->links);
	buffer_done(&files->paths[0]);
	buffer_done(&files->paths[1]);
}
