/* From a container's name or id to its cgroup. */
#pragma once

#include "capture/capture.h"

/*
 * Adds the containers that have this name, or else the one whose id begins so. The paths that it
 * puts in the scope last as long as the program.
 */
int scope_add_container(struct scope *scope, const char *name_or_id, struct failure *failure);
