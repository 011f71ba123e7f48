/* Reads the time series of RECORDING from `ptally history` and from exported traces. */
#ifndef TESTS_SUPPORT_SERIES_H
#define TESTS_SUPPORT_SERIES_H

#include "support/capture.h"
#include "support/trace.h"

/* Finds a series in the JSON of `ptally history`. Exactly one must have that name. */
json_t *series_named(json_t *history, const char *name);

/* Exports as "perfetto" or "chrome", and returns the tracks as support/trace.h describes them. */
json_t *exported_trace(const char *format);

#endif
