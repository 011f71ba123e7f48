/* The numbers of the system calls that --files watches, on this architecture. */
#pragma once

#include "shared/wire.h"

/*
 * In `file_calls`, sets each number's low bits to its enum file_call, and its high bits to that of
 * a 32-bit call. `low_file_calls` gets a bit for each such number below WIRE_LOW_CALLS.
 */
void fill_file_calls(struct wire_settings *settings);
