/* A strict reader of RFC 4180, except that a bare line feed ends a record too. */
#ifndef TESTS_SUPPORT_CSV_H
#define TESTS_SUPPORT_CSV_H

#include <jansson.h>

/* An array with one object per record, keyed by the header. Bad CSV fails the test. */
json_t *csv_parse(const char *text);

#endif
