/* The name of a program: the whole base name of what was executed, and a script's own. */
#pragma once

#include "base/bytes.h"

/* `filename` is the string that was given to exec. */
struct bytes name_of_executed(struct bytes filename, struct bytes exe, struct bytes args);

/* Of that string only 15 bytes are left, in `comm`, and the process may have changed those. */
struct bytes name_of_running(struct bytes comm, struct bytes exe, struct bytes args);
