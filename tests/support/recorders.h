/* What `history` and the traces say about RECORDING. */
#ifndef TESTS_SUPPORT_RECORDERS_H
#define TESTS_SUPPORT_RECORDERS_H

#include "support/capture.h"
#include "support/trace.h"

/* `history` is the command's JSON. Any number but one of that name fails the test. */
json_t *recorder_named(json_t *history, const char *name);

/* The tracks of "perfetto" or "chrome"; see support/trace.h. */
json_t *exported_trace(const char *format);

#endif
