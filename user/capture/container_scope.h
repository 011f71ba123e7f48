/* From a container's name or id to its cgroup. */
#pragma once

#include "base/text.h"
#include "capture/capture.h"

/*
 * Adds the containers that have this name, or else the one whose id begins so. The paths that it
 * puts in the scope are kept in `paths`.
 */
int scope_add_container(struct scope *scope, const char *name_or_id, struct text_pool *paths,
			struct failure *failure);
