/* A streaming JSON writer. Its output is valid UTF-8, and safe inside an HTML script element. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Set `file` in a zeroed one. Nesting goes 63 deep. */
struct json {
	FILE *file;
	uint32_t line_depth; /* values nested up to this deep get a line each */
	uint32_t depth;
	uint64_t has_members; /* a bit for each depth */
	bool is_after_key;    /* json_key() has written the key of the next value. */
	struct buffer pending;
};

/* `key` is one of our own constants inside an object, and NULL elsewhere. */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* For a key of arbitrary bytes; the value that follows takes a NULL key. */
void json_key(struct json *json, struct bytes key);

void json_none(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_u64(struct json *json, const char *key, uint64_t value);
void json_u64_or_none(struct json *json, const char *key, uint64_t value, bool is_known);
void json_i64(struct json *json, const char *key, int64_t value);
/* The shortest form that reads back the same; null if it is not finite. */
void json_double(struct json *json, const char *key, double value);

/* A byte that is not UTF-8 becomes four characters, such as \xe6. NULL data gives null. */
void json_bytes(struct json *json, const char *key, struct bytes value);
void json_text(struct json *json, const char *key, const char *value);

/* Ends the line and writes all out. The writer can then start another value. 0 or -ENOMEM. */
int json_finish(struct json *json);

/* The top object of a command's result, with its schema number, and its end. */
void json_begin_document(struct json *json, FILE *file);
/* The same on one line, for JSON Lines. */
void json_begin_line(struct json *json, FILE *file);
int json_end_document(struct json *json);
