/* Reads CSV strictly by RFC 4180, except that a bare line feed also ends a record. */
#ifndef TESTS_SUPPORT_CSV_H
#define TESTS_SUPPORT_CSV_H

#include <jansson.h>

/* Returns an array with an object for each record, keyed by the header. Bad CSV fails the test. */
json_t *csv_parse(const char *text);

#endif
