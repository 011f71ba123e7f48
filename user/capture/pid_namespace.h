/* Checks which pid namespace ptally is in. A capture sees only the processes in its own. */
#pragma once

#include "base/failure.h"

enum pid_namespace {
	PID_NAMESPACE_UNKNOWN, /* /proc is missing, or belongs to another namespace */
	PID_NAMESPACE_HOST,
	PID_NAMESPACE_NESTED,
};

/* `finding` says what it found and, outside the host's namespace, what to do about it. */
enum pid_namespace check_pid_namespace(struct failure *finding);
