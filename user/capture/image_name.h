/*
 * Works out a program's name: the base name of what was executed, which for a script is the
 * script's.
 */
#pragma once

#include "base/bytes.h"

/* For an exec that was seen. `filename` is the string that was given to exec. */
struct bytes name_of_executed(struct bytes filename, struct bytes exe, struct bytes args);

/*
 * For a process that was already running. Only 15 bytes of that string are left, in `comm`, and the
 * process may have changed them.
 */
struct bytes name_of_running(struct bytes comm, struct bytes exe, struct bytes args);
