/* The numbers of the system calls that --files watches, on this architecture. */
#pragma once

#include "shared/wire.h"

/*
 * In `file_calls`, sets each number's low bits to its enum file_call, and its high bits to that of
 * a 32-bit call. The other settings spare the hook most loads from that table. `openat_number` and
 * `openat_entry` repeat one entry. `file_call_filter` has a bit, at the number modulo 64, for each
 * other watched call from which a 64-bit program can return.
 */
void fill_file_calls(struct wire_settings *settings);
