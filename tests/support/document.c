#include "support/document.h"

#include <stdlib.h>

#include "support/job.h"
#include "support/text.h"

json_t *document_parse(const char *text)
{
	json_error_t error;
	json_t *document = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);

	ck_assert_msg(document, "bad JSON at byte %d: %s\n%.4000s", error.position, error.text,
		      text);
	return document;
}

char *document_show(const json_t *value)
{
	return json_dumps(value, JSON_ENCODE_ANY);
}

json_t *document_from(const char *const *argv)
{
	json_t *document = document_parse(output_of(args_join(argv, ARGS("--format", "json"))));

	ck_assert_int_eq(int_at(document, "schema"), 1);
	return document;
}

/*
 * The accessors avoid ck_assert(), because they run for every field of thousands of rows and Check
 * makes a system call for each assertion that holds.
 */
json_t *value_at(json_t *document, const char *path)
{
	json_t *value = document;

	for (const char *key = path; value && *key; key += *key == '.') {
		size_t length = strcspn(key, ".");

		if (json_is_array(value))
			value = json_array_get(value, strtoul(key, NULL, 10));
		else
			value = json_object_getn(value, key, length);
		key += length;
	}
	if (!value)
		ck_abort_msg("no %s in %.4000s", path, document_show(document));
	return value;
}

static json_t *typed_at(json_t *document, const char *path, json_type type, const char *type_name)
{
	json_t *value = value_at(document, path);

	if (json_typeof(value) != type)
		ck_abort_msg("%s is not %s in %.4000s", path, type_name, document_show(document));
	return value;
}

json_t *array_at(json_t *document, const char *path)
{
	return typed_at(document, path, JSON_ARRAY, "an array");
}

int64_t int_at(json_t *document, const char *path)
{
	return json_integer_value(typed_at(document, path, JSON_INTEGER, "an integer"));
}

const char *string_at(json_t *document, const char *path)
{
	return json_string_value(typed_at(document, path, JSON_STRING, "a string"));
}

size_t size_at(json_t *document, const char *path)
{
	return json_array_size(array_at(document, path));
}
