#include "support/csv.h"

#include <stdlib.h>

#include "support/text.h"

static json_t *parse_field(const char **cursor, char *buffer)
{
	const char *at = *cursor;
	size_t size = 0;
	json_t *field;

	if (*at == '"') {
		for (at++; at[0] != '"' || at[1] == '"'; at++) {
			if (!*at)
				ck_abort_msg("a quote is never closed: %.200s", *cursor);
			at += *at == '"';
			buffer[size++] = *at;
		}
		at++;
	} else {
		size = strcspn(at, "\",\r\n");
		memcpy(buffer, at, size);
		at += size;
	}
	field = json_stringn(buffer, size);
	if (!field)
		ck_abort_msg("a field is not UTF-8: %.200s", *cursor);
	*cursor = at;
	return field;
}

static json_t *parse_record(const char **cursor, char *buffer)
{
	json_t *fields = json_array();

	json_array_append_new(fields, parse_field(cursor, buffer));
	while (**cursor == ',') {
		++*cursor;
		json_array_append_new(fields, parse_field(cursor, buffer));
	}
	*cursor += **cursor == '\r';
	ck_assert_msg(**cursor == '\n', "a record should end before: %.200s", *cursor);
	++*cursor;
	return fields;
}

json_t *csv_parse(const char *text)
{
	char *buffer = malloc(strlen(text) + 1);
	json_t *header, *records = json_array();

	ck_assert_ptr_nonnull(buffer);
	header = parse_record(&text, buffer);
	while (*text) {
		json_t *fields = parse_record(&text, buffer), *record = json_object(), *name;
		size_t i;

		ck_assert_uint_eq(json_array_size(fields), json_array_size(header));
		json_array_foreach(header, i, name)
			json_object_set(record, json_string_value(name), json_array_get(fields, i));
		json_array_append_new(records, record);
	}
	free(buffer);
	return records;
}
