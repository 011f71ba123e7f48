/* The numbers of the system calls that --files watches, on this architecture. */
#pragma once

#include <stdint.h>

#include "shared/files.h"

/* Sets each number's low bits to its enum file_call, and its high bits to that of a 32-bit call. */
void fill_file_calls(uint8_t calls[WIRE_CALL_NUMBERS]);
