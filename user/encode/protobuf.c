#include "encode/protobuf.h"

#include <endian.h>

#include "base/printable.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_DELIMITED = 2
};

static void add_tag(struct buffer *out, uint32_t field, enum wire_type type)
{
	buffer_add_varint(out, (uint64_t)field << 3 | type);
}

void protobuf_uint(struct buffer *out, uint32_t field, uint64_t value)
{
	add_tag(out, field, WIRE_VARINT);
	buffer_add_varint(out, value);
}

void protobuf_fixed(struct buffer *out, uint32_t field, uint64_t value)
{
	const uint64_t stored = htole64(value);

	add_tag(out, field, WIRE_FIXED64);
	buffer_add(out, &stored, sizeof(stored));
}

void protobuf_double(struct buffer *out, uint32_t field, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	protobuf_fixed(out, field, bits);
}

void protobuf_bytes(struct buffer *out, uint32_t field, struct bytes value)
{
	add_tag(out, field, WIRE_DELIMITED);
	buffer_add_varint(out, value.length);
	buffer_add_bytes(out, value);
}

void protobuf_text(struct buffer *out, uint32_t field, struct bytes text)
{
	const size_t begun_at = protobuf_begin(out, field);

	buffer_add_printable(out, text, false);
	protobuf_end(out, begun_at);
}

size_t protobuf_begin(struct buffer *out, uint32_t field)
{
	add_tag(out, field, WIRE_DELIMITED);
	return out->length;
}

/* The length precedes the body but is known only now, so it is appended and then moved in front. */
void protobuf_end(struct buffer *out, size_t begun_at)
{
	const size_t body_bytes = out->length - begun_at;
	char length[VARINT_MAX_BYTES];

	buffer_add_varint(out, body_bytes);
	if (out->failed)
		return;
	const size_t length_bytes = out->length - begun_at - body_bytes;
	char *body = out->data + begun_at;

	memcpy(length, body + body_bytes, length_bytes);
	memmove(body + length_bytes, body, body_bytes);
	memcpy(body, length, length_bytes);
}
