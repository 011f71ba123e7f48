/*
 * Reads JSON with jansson, which shares no code with ptally's writer. A path consists of keys and
 * array indexes joined by dots, such as "totals.cpu_ns.value". The test fails if the value at a
 * path is missing or has another type.
 */
#ifndef TESTS_SUPPORT_DOCUMENT_H
#define TESTS_SUPPORT_DOCUMENT_H

#include <check.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

json_t *document_parse(const char *text);
char *document_show(const json_t *value);

/* Runs a ptally command with `--format json`, and checks the schema. */
json_t *document_from(const char *const *argv);

json_t *value_at(json_t *document, const char *path);
json_t *array_at(json_t *document, const char *path);
int64_t int_at(json_t *document, const char *path);
const char *string_at(json_t *document, const char *path);
size_t size_at(json_t *document, const char *path);

/* Compares a value with JSON text, as in assert_json(row, "exit_code", "0"). */
#define assert_json(document, path, expected)                                                      \
	ck_assert_msg(json_equal(value_at(document, path), document_parse(expected)),              \
		      "%s is %.2000s, not %s", path, document_show(value_at(document, path)),      \
		      expected)

#define assert_between(value, low, high)                                                           \
	do {                                                                                       \
		long long is = (value), least = (low), most = (high);                              \
                                                                                                   \
		ck_assert_msg(is >= least && is <= most, "%s is %lld, outside %lld to %lld",       \
			      #value, is, least, most);                                            \
	} while (0)

#define assert_near(value, truth, margin)                                                          \
	assert_between(value, (truth) - (margin), (truth) + (margin))

#endif
