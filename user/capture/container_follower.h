/*
 * Follows a container that is started again under the same name but with a new id, and so in a new
 * cgroup. The search reads the runtimes' files, so it runs on another thread.
 */
#pragma once

#include "base/background.h"
#include "capture/programs.h"

/* A zeroed one is ready. */
struct container_follower {
	struct container_search *search; /* the one that is running, or NULL */
	struct background background;
	uint64_t next_search_ns;
};

/*
 * Call this often. Returns 1 if it has begun to watch another cgroup, whose tasks must now be
 * adopted; otherwise 0 or -ENOMEM.
 */
int container_follower_check(struct container_follower *follower, const struct scope *scope,
			     struct programs *programs);

void container_follower_done(struct container_follower *follower);
