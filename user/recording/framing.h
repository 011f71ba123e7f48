/*
 * The outer layout of a recording: a file header, and then chunks of deflated records. Each chunk
 * begins with a sync marker, by which a reader finds the next one after damage.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>

#define RECORDING_MAGIC "\x89ptally\n"
#define CHUNK_SYNC "\xf1PTchnk\x1f"

enum {
	RECORDING_VERSION = 4,
	MAGIC_BYTES = 8,
	FILE_HEADER_BYTES = MAGIC_BYTES + 4,
	/*
	 * These are offsets in a chunk's header. After the sync marker come the stored length, the
	 * inflated length, and a CRC-32 of the two lengths and the data.
	 */
	CHUNK_STORED_AT = MAGIC_BYTES,
	CHUNK_INFLATED_AT = CHUNK_STORED_AT + 4,
	CHUNK_CRC_AT = CHUNK_INFLATED_AT + 4,
	CHUNK_HEADER_BYTES = CHUNK_CRC_AT + 4,
	/* A writer ends a chunk at the target size. A reader refuses one above the limit. */
	CHUNK_TARGET_BYTES = 256 * 1024,
	CHUNK_LIMIT_BYTES = 4 * 1024 * 1024,
};

static inline uint32_t load_le32(const char *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return le32toh(value);
}

static inline void store_le32(char *at, uint32_t value)
{
	value = htole32(value);
	memcpy(at, &value, sizeof(value));
}

static inline uint32_t chunk_crc(const char *chunk, uint32_t stored_bytes)
{
	const uLong of_lengths =
		crc32(0, (const Bytef *)chunk + CHUNK_STORED_AT, CHUNK_CRC_AT - CHUNK_STORED_AT);

	return (uint32_t)crc32(of_lengths, (const Bytef *)chunk + CHUNK_HEADER_BYTES, stored_bytes);
}
