/* The parts of the recording fuzzer that main.c calls. */
#pragma once

#include "fuzz/fuzz.h"

/* Appends a recording of a made-up host, whose pod is throttled, signalled and OOM-killed. */
void add_incident_recording(struct buffer *file);

/* Replays a recording in `top`, presses the keys, and checks the screen after each. */
void press_keys(int recording_fd, struct bytes keys);
