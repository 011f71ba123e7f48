/* Protocol Buffers' wire format, appended to a buffer. */
#pragma once

#include "base/buffer.h"

void protobuf_uint(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_double(struct buffer *out, uint32_t field, double value);
void protobuf_bytes(struct buffer *out, uint32_t field, struct bytes value);

/* Arbitrary bytes as a string, which has to be UTF-8; see base/printable.h. */
void protobuf_text(struct buffer *out, uint32_t field, struct bytes text);

/* A nested message, or a packed list: give protobuf_end() what protobuf_begin() returned. */
size_t protobuf_begin(struct buffer *out, uint32_t field);
void protobuf_end(struct buffer *out, size_t begun_at);
