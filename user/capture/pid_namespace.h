/* Outside the host's pid namespace, a capture sees only the processes of its own. */
#pragma once

#include "base/failure.h"

enum pid_namespace {
	PID_NAMESPACE_UNKNOWN, /* /proc is missing, or belongs to another namespace */
	PID_NAMESPACE_HOST,
	PID_NAMESPACE_NESTED,
};

/* Also leaves a sentence on what it found, with a remedy unless that is the host's namespace. */
enum pid_namespace check_pid_namespace(struct failure *finding);
