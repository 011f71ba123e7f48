/* These functions append fields to a buffer in the wire format of Protocol Buffers. */
#pragma once

#include "base/buffer.h"

void protobuf_uint(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_fixed(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_double(struct buffer *out, uint32_t field, double value);
void protobuf_bytes(struct buffer *out, uint32_t field, struct bytes value);

/*
 * Appends arbitrary bytes as a string. Strings must be UTF-8, so other bytes are escaped as in
 * base/printable.h.
 */
void protobuf_text(struct buffer *out, uint32_t field, struct bytes text);

/*
 * These two enclose a nested message or a packed list. Give protobuf_end() the value that
 * protobuf_begin() returned.
 */
size_t protobuf_begin(struct buffer *out, uint32_t field);
void protobuf_end(struct buffer *out, size_t begun_at);
