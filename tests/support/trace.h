/*
 * Readers of both trace formats, which share no code with the writers and fail the test on any
 * structural error. Each returns an array of tracks, which the caller owns:
 *
 *   {"name", "group": the parent track's name, "units", "pid": only on the track of a process,
 *    "slices": [{"name", "start_ns", "end_ns", "depth", "args": {}}],
 *    "counts": [{"time_ns", "value": a real}]}
 */
#ifndef TESTS_SUPPORT_TRACE_H
#define TESTS_SUPPORT_TRACE_H

#include <jansson.h>

json_t *trace_from_perfetto(const char *data, size_t size);
json_t *trace_from_chrome(const char *text);

/* Returns the first track of that name, or NULL. */
json_t *trace_track(json_t *tracks, const char *name);

#endif
