/*
 * This is a streaming JSON writer. Its output is valid UTF-8, and is safe inside an HTML script
 * element.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* To begin, zero this and set `file`, or call json_begin_document(). Values nest up to 63 deep. */
struct json {
	FILE *file;
	/* Each value that is nested at most this deep gets a line of its own. */
	uint32_t line_depth;
	uint32_t depth;
	/* Bit N is set once the object or array at depth N has a member. */
	uint64_t has_members;
	bool is_after_key; /* json_key() has written the key of the next value. */
	struct buffer pending;
};

/* Inside an object, `key` is a constant that needs no escaping. Everywhere else it is NULL. */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Writes a key of arbitrary bytes. Pass NULL as the key of the value that follows. */
void json_key(struct json *json, struct bytes key);

void json_none(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_u64(struct json *json, const char *key, uint64_t value);
void json_u64_or_none(struct json *json, const char *key, uint64_t value, bool is_known);
void json_i64(struct json *json, const char *key, int64_t value);
/* Writes the shortest form that reads back as the same number, or null if it is not finite. */
void json_double(struct json *json, const char *key, double value);

/*
 * These two write a string, or null if the pointer is NULL. A byte that is not UTF-8 becomes four
 * characters, such as \xe6.
 */
void json_bytes(struct json *json, const char *key, struct bytes value);
void json_text(struct json *json, const char *key, const char *value);

/*
 * Ends the line and writes out all that is pending. The writer can then start another value.
 * Returns 0 or -ENOMEM.
 */
int json_finish(struct json *json);

/* Opens the top object of a command's result, and writes its schema number. */
void json_begin_document(struct json *json, FILE *file);
/* Does the same for a document that takes one line, as in JSON Lines. */
void json_begin_line(struct json *json, FILE *file);
/* Closes the top object and calls json_finish(). */
int json_end_document(struct json *json);
