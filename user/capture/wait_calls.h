/* Tells the BPF programs what this architecture's system calls can wait for. */
#pragma once

#include <stdint.h>

#include "shared/waits.h"

/* Stores an enum wait_call at the number of each system call. */
void fill_wait_calls(uint8_t calls[WIRE_WAIT_CALLS]);
