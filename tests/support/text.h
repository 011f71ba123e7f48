/*
 * String helpers for live tests. Each test runs in its own process, so nothing that they allocate
 * is freed. Any error fails the test.
 */
#ifndef TESTS_SUPPORT_TEXT_H
#define TESTS_SUPPORT_TEXT_H

#include <check.h>
#include <stddef.h>
#include <string.h>

/* Makes a NULL-terminated list of strings. */
#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define assert_contains(haystack, needle)                                                          \
	ck_assert_msg(strstr(haystack, needle), "no '%s' in:\n%.8000s", needle, haystack)

#define assert_lacks(haystack, needle)                                                             \
	ck_assert_msg(!strstr(haystack, needle), "'%s' is in:\n%.8000s", needle, haystack)

/*
 * The pattern is an extended regular expression. Case is ignored, and ^ and $ match at each line.
 */
#define assert_matches(haystack, pattern)                                                          \
	ck_assert_msg(text_matches(haystack, pattern), "no /%s/ in:\n%.8000s", pattern, haystack)

__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);
size_t text_count(const char *haystack, const char *needle);
int text_matches(const char *haystack, const char *pattern);

/* Returns the length of the longest line, in characters. */
size_t text_width(const char *text);

/* Concatenates two lists, either of which may be NULL. */
const char *const *args_join(const char *const *first, const char *const *second);
size_t args_count(const char *const *args);

#endif
