/* This reads from /proc what the daemon itself costs. */
#pragma once

#include "serve/exposition.h"

/* Fills in the CPU and the memory. What cannot be read stays zero. */
void own_cost_read(struct own_measurements *own);
