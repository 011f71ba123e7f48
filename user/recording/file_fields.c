#include "recording/file_fields.h"

void file_history_begin_chunk(struct file_history *history)
{
	for (size_t at = 0; at < RECENT_PATHS; at++)
		history->paths[at].length = 0;
	history->next_path = 0;
}

static void forget_versions(struct file_history *history)
{
	hash_set_done(&history->versions);
	arena_done(&history->memory);
	free(MOVE_POINTER(history->described));
	history->path_bytes = 0;
}

void file_history_done(struct file_history *history)
{
	for (size_t at = 0; at < RECENT_PATHS; at++)
		buffer_done(&history->paths[at]);
	forget_versions(history);
	vector_done(&history->listed);
}

static void fail_for_memory(struct fields *fields, struct file_history *history)
{
	history->is_out_of_memory = fields->is_malformed = true;
	if (fields->out)
		fields->out->failed = true;
}

/* Returns RECENT_PATHS times the longest beginning that a recent path shares, plus its index. */
static uint64_t best_beginning(const struct file_history *history, struct bytes path)
{
	uint64_t best = 0;

	for (size_t index = 0; index < RECENT_PATHS; index++) {
		const struct buffer *recent = &history->paths[index];
		const size_t limit = MIN(recent->length, path.length);
		size_t shared = best / RECENT_PATHS;

		if (limit <= shared || memcmp(recent->data, path.data, shared + 1) != 0)
			continue;
		while (shared < limit && recent->data[shared] == path.data[shared])
			shared++;
		best = shared * RECENT_PATHS + index;
	}
	return best;
}

void field_path(struct fields *fields, struct file_history *history, struct bytes *path)
{
	struct buffer *newest = &history->paths[history->next_path++ % RECENT_PATHS];
	uint64_t code = fields->out ? best_beginning(history, *path) : 0;
	struct bytes rest = { 0 };

	field_u64(fields, &code);
	const struct buffer *source = &history->paths[code % RECENT_PATHS];
	const uint64_t shared = code / RECENT_PATHS;

	if (fields->out && path->length)
		rest = (struct bytes){ path->data + shared, path->length - shared };
	field_bytes(fields, &rest);
	if (!fields->out &&
	    (shared > source->length || shared + rest.length > FILE_PATH_LIMIT_BYTES)) {
		fields->is_malformed = true;
		*path = bytes_of("");
		return;
	}
	history->expanded_bytes += shared + rest.length + 32;
	newest->length = source == newest ? shared : 0;
	if (source != newest)
		buffer_add(newest, source->data, shared);
	buffer_add_bytes(newest, rest);
	if (newest->failed)
		fail_for_memory(fields, history);
	if (!fields->out)
		*path = newest->length ? buffer_bytes(newest) : bytes_of("");
}

/* A version is stored as its differences from the record's previous one. */
static void field_version(struct fields *fields, struct file_history *history,
			  struct read_version *version, const struct read_version *previous)
{
	field_delta(fields, &version->serial, previous->serial);
	field_delta(fields, &version->seen_ns, previous->seen_ns);
	field_delta(fields, &version->modified_unix_ns, previous->modified_unix_ns);
	field_u64(fields, &version->size_bytes);
	field_delta32(fields, &version->identity.device, previous->identity.device);
	field_delta(fields, &version->identity.inode, previous->identity.inode);
	field_u64(fields, &version->identity.generation);
	field_delta32(fields, &version->root, previous->root);
	field_path(fields, history, &version->path);
}

static bool has_serial(const void *version, const void *serial)
{
	return *(const uint64_t *)version == *(const uint64_t *)serial;
}

static const struct read_version *find_version(const struct file_history *history, uint64_t serial)
{
	return hash_set_find(&history->versions, hash_pair(serial, 0), has_serial, &serial);
}

static void keep_version(struct fields *fields, struct file_history *history,
			 const struct read_version *version)
{
	const struct bytes path = version->path;
	struct read_version *kept = arena_alloc(&history->memory, sizeof(*kept) + path.length);

	if (!kept || hash_set_add(&history->versions, hash_pair(version->serial, 0), kept) < 0) {
		fail_for_memory(fields, history);
		return;
	}
	*kept = *version;
	kept->path.data = memcpy(kept + 1, path.data, path.length);
	history->path_bytes += path.length;
}

static void write_reads(struct fields *fields, struct file_history *history,
			const struct reads_event *reads, struct read_version previous)
{
	const struct read_version *fresh[READS_PER_EVENT];
	const uint32_t count = MIN(reads->count, (uint32_t)READS_PER_EVENT);
	uint32_t fresh_count = 0;
	uint64_t next_serial = previous.serial;

	history->described = history->described ?: calloc(1, sizeof(*history->described));
	if (!history->described) {
		fail_for_memory(fields, history);
		return;
	}
	for (uint32_t at = 0; at < count; at++)
		if (version_set_add(history->described, position_in_block(reads->versions[at])))
			fresh[fresh_count++] = reads->versions[at];
	field_u32(fields, &(uint32_t){ fresh_count });
	for (uint32_t at = 0; at < fresh_count; at++) {
		field_version(fields, history, (struct read_version *)fresh[at], &previous);
		previous = *fresh[at];
	}
	for (uint32_t at = 0, length; at < count; at += length) {
		const uint64_t first = reads->versions[at]->serial;

		for (length = 1; at + length < count; length++)
			if (reads->versions[at + length]->serial != first + length)
				break;
		buffer_add_varint(fields->out, length);
		buffer_add_varint(fields->out, first - next_serial);
		next_serial = first + length;
	}
	buffer_add_varint(fields->out, 0);
}

static void read_new_versions(struct fields *fields, struct file_history *history,
			      struct read_version previous)
{
	const uint64_t count = fields_read_varint(fields);

	fields->is_malformed |= count > READS_PER_EVENT;
	for (uint64_t at = 0; at < count && !fields->is_malformed; at++) {
		struct read_version version = { 0 };

		field_version(fields, history, &version, &previous);
		previous = version;
		if (version.serial >> VERSION_BLOCK_BITS != history->block ||
		    history->path_bytes > 2 * (size_t)VERSION_BLOCK_PATH_BYTES)
			fields->is_malformed = true;
		if (!fields->is_malformed && !find_version(history, version.serial))
			keep_version(fields, history, &version);
	}
}

/* Reads runs of serial numbers. A number whose description was in a damaged chunk is counted. */
static void read_runs(struct fields *fields, struct file_history *history,
		      struct reads_event *reads)
{
	uint64_t serial = history->block << VERSION_BLOCK_BITS;

	if (vector_reserve(&history->listed, READS_PER_EVENT) < 0)
		fail_for_memory(fields, history);
	reads->versions = history->listed.items;
	for (uint64_t length; !fields->is_malformed && (length = fields_read_varint(fields));) {
		serial += fields_read_varint(fields);
		fields->is_malformed |= length > READS_PER_EVENT - reads->count - reads->lost;
		for (; length && !fields->is_malformed; length--) {
			const struct read_version *version = find_version(history, serial++);

			if (version)
				history->listed.items[reads->count++] = version;
			else
				reads->lost++;
		}
	}
}

void field_reads(struct fields *fields, struct file_history *history, struct event *event)
{
	struct reads_event *reads = &event->reads;
	uint64_t block = fields->out && reads->count ?
				 reads->versions[0]->serial >> VERSION_BLOCK_BITS :
				 history->block;

	if (!fields->out)
		*reads = (struct reads_event){ 0 };
	field_delta(fields, &reads->since_ns, event->time_ns);
	field_u64(fields, &block);
	if (block != history->block)
		forget_versions(history);
	history->block = block;
	const struct read_version origin = { block << VERSION_BLOCK_BITS, reads->since_ns };

	if (fields->out) {
		write_reads(fields, history, reads, origin);
	} else {
		read_new_versions(fields, history, origin);
		read_runs(fields, history, reads);
		history->expanded_bytes += sizeof(uint32_t) * (reads->count + reads->lost);
	}
}
