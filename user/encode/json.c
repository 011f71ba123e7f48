#include "encode/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/utf8.h"

enum {
	FLUSH_BYTES = 64 * 1024,
	SCHEMA = 1
};

static void flush(struct json *json)
{
	if (json->pending.length)
		(void)fwrite(json->pending.data, 1, json->pending.length, json->file);
	json->pending.length = 0;
}

/* Starts a new line, indented by two spaces for each level up to the eighth. */
static void break_line(struct json *json)
{
	buffer_add(&json->pending, "\n                ", 1 + 2 * MIN((size_t)json->depth, 8U));
}

/* Writes whatever must precede a value: a comma, a line break and the key. */
static void begin_value(struct json *json, const char *key)
{
	const uint64_t level = UINT64_C(1) << json->depth;

	if (json->is_after_key) {
		json->is_after_key = false;
		return;
	}
	if (json->pending.length >= FLUSH_BYTES)
		flush(json);
	if (!json->depth)
		return;
	if (json->has_members & level)
		buffer_add_char(&json->pending, ',');
	json->has_members |= level;
	if (json->depth <= json->line_depth)
		break_line(json);
	if (key) {
		buffer_add_char(&json->pending, '"');
		buffer_add_string(&json->pending, key);
		buffer_add(&json->pending, "\": ", json->depth <= json->line_depth ? 3 : 2);
	}
}

static void begin_nested(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	buffer_add_char(&json->pending, bracket);
	json->has_members &= ~(UINT64_C(1) << ++json->depth);
}

static void end_nested(struct json *json, char bracket)
{
	const bool had_lines =
		json->depth <= json->line_depth && (json->has_members >> json->depth & 1);

	json->depth--;
	if (had_lines)
		break_line(json);
	buffer_add_char(&json->pending, bracket);
}

void json_begin_object(struct json *json, const char *key)
{
	begin_nested(json, key, '{');
}

void json_end_object(struct json *json)
{
	end_nested(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	begin_nested(json, key, '[');
}

void json_end_array(struct json *json)
{
	end_nested(json, ']');
}

void json_none(struct json *json, const char *key)
{
	begin_value(json, key);
	buffer_add_string(&json->pending, "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	buffer_add_string(&json->pending, value ? "true" : "false");
}

static void add_digits(struct buffer *out, uint64_t value)
{
	char digits[20];
	size_t at = sizeof(digits);

	do
		digits[--at] = (char)('0' + value % 10);
	while (value /= 10);
	buffer_add(out, digits + at, sizeof(digits) - at);
}

void json_u64(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	add_digits(&json->pending, value);
}

void json_u64_or_none(struct json *json, const char *key, uint64_t value, bool is_known)
{
	if (is_known)
		json_u64(json, key, value);
	else
		json_none(json, key);
}

void json_i64(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		buffer_add_char(&json->pending, '-');
	add_digits(&json->pending, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_double(struct json *json, const char *key, double value)
{
	char text[32];

	if (!isfinite(value)) {
		json_none(json, key);
		return;
	}
	for (int digits = 15; digits <= 17; digits++) {
		(void)snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	begin_value(json, key);
	buffer_add_string(&json->pending, text);
}

/* Appends a JSON string. "<" is escaped too, so that the text cannot close a script element. */
static void add_quoted(struct buffer *out, struct bytes text)
{
	size_t copied_to = 0;

	buffer_add_char(out, '"');
	for (size_t at = 0; at < text.length;) {
		uint32_t code = (uint8_t)text.data[at];
		const size_t length =
			code < 0x80 ?
				1 :
				utf8_decode((struct bytes){ text.data + at, text.length - at },
					    &code);
		const bool is_special = code == '"' || code == '\\';

		if (length && !is_special && code != '<' &&
		    ((code >= ' ' && code < 0x7f) || !utf8_is_control(code))) {
			at += length;
			continue;
		}
		buffer_add(out, text.data + copied_to, at - copied_to);
		if (!length)
			buffer_printf(out, "\\\\x%02" PRIx32, code);
		else if (is_special)
			buffer_printf(out, "\\%c", (char)code);
		else
			buffer_printf(out, "\\u%04" PRIx32, code);
		copied_to = at += length ?: 1;
	}
	if (text.length)
		buffer_add(out, text.data + copied_to, text.length - copied_to);
	buffer_add_char(out, '"');
}

void json_key(struct json *json, struct bytes key)
{
	begin_value(json, NULL);
	add_quoted(&json->pending, key);
	buffer_add_char(&json->pending, ':');
	json->is_after_key = true;
}

void json_bytes(struct json *json, const char *key, struct bytes value)
{
	if (!value.data) {
		json_none(json, key);
		return;
	}
	begin_value(json, key);
	add_quoted(&json->pending, value);
}

void json_text(struct json *json, const char *key, const char *value)
{
	json_bytes(json, key, bytes_of(value));
}

int json_finish(struct json *json)
{
	buffer_add_char(&json->pending, '\n');
	const bool has_failed = json->pending.failed;

	flush(json);
	buffer_done(&json->pending);
	return has_failed ? -ENOMEM : 0;
}

static void begin_document(struct json *json, FILE *file, uint32_t line_depth)
{
	*json = (struct json){ .file = file, .line_depth = line_depth };
	json_begin_object(json, NULL);
	json_u64(json, "schema", SCHEMA);
}

void json_begin_document(struct json *json, FILE *file)
{
	begin_document(json, file, 2);
}

void json_begin_line(struct json *json, FILE *file)
{
	begin_document(json, file, 0);
}

int json_end_document(struct json *json)
{
	json_end_object(json);
	return json_finish(json);
}
