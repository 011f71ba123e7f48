/* What the daemon itself costs, from /proc. */
#pragma once

#include "serve/exposition.h"

/* Fills in the CPU and the memory. What cannot be read stays zero. */
void own_cost_read(struct own_measurements *own);
