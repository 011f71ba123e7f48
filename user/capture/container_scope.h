/* Finds the cgroups of the containers that a user names. The paths are kept in `paths`. */
#pragma once

#include "base/text.h"
#include "capture/capture.h"

/* Adds the running containers that have this name or, if none has, the one whose id begins so. */
int scope_add_container(struct scope *scope, const char *name_or_id, struct text_pool *paths,
			struct failure *failure);

/* Adds the running containers that have this name, if there are any. */
void scope_add_named_containers(struct scope *scope, const char *name, struct text_pool *paths);
