#include "capture/container_follower.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/cgroup_paths.h"
#include "capture/container_scope.h"

#define SEARCH_PERIOD_NS (400 * NS_PER_MS)

struct container_search {
	const char *names[SCOPE_LIMIT]; /* by index in the scope; NULL unless its cgroup is gone */
	struct scope found;
	uint8_t found_for[SCOPE_LIMIT]; /* for each cgroup in `found`, the index of its name */
	struct text_pool paths;
};

static void container_search_free(struct container_search *search)
{
	if (search)
		text_pool_done(&search->paths);
	free(search);
}
DEFINE_CLEANUP(container_search)

static void *search_for_containers(void *context)
{
	struct container_search *search = context;

	for (uint32_t index = 0; index < SCOPE_LIMIT; index++) {
		uint32_t at = search->found.cgroup_count;

		if (search->names[index])
			scope_add_named_containers(&search->found, search->names[index],
						   &search->paths);
		while (at < search->found.cgroup_count)
			search->found_for[at++] = (uint8_t)index;
	}
	return NULL;
}

static int start_search(struct container_follower *follower, const struct scope *scope,
			struct programs *programs)
{
	CLEANUP(container_search_freep) struct container_search *search = NULL;

	for (uint8_t index = 0; index < scope->cgroup_count; index++) {
		if (!scope->containers[index] || !programs_awaits_cgroup(programs, index))
			continue;
		search = search ?: calloc(1, sizeof(*search));
		if (!search)
			return -ENOMEM;
		search->names[index] = scope->containers[index];
	}
	if (search && background_start(&follower->background, search_for_containers, search) == 0)
		follower->search = MOVE_POINTER(search);
	return 0;
}

/* Returns false if the cgroup is watched already, or is gone again before its removal can be seen.
 */
static bool watch_new_cgroup(struct programs *programs, const char *path, uint8_t index)
{
	struct wire_cgroup_key key;
	struct failure unused;

	if (resolve_cgroup(path, &key, &unused) < 0 ||
	    programs_watch_cgroup(programs, key, index) < 0)
		return false;
	if (access(path, F_OK) == 0)
		return true;
	programs_unwatch_cgroup(programs, key);
	return false;
}

static bool watch_what_was_found(struct container_follower *follower, struct programs *programs)
{
	CLEANUP(container_search_freep)
	struct container_search *search = MOVE_POINTER(follower->search);
	bool has_new_cgroup = false;

	for (uint32_t at = 0; at < search->found.cgroup_count; at++) {
		const uint8_t index = search->found_for[at];

		if (!watch_new_cgroup(programs, search->found.cgroups[at], index))
			continue;
		programs_stop_awaiting_cgroup(programs, index);
		log_warning("container %s has a new id, and is followed again; those of its "
			    "processes that ended before now were not counted",
			    search->names[index]);
		has_new_cgroup = true;
	}
	return has_new_cgroup;
}

int container_follower_check(struct container_follower *follower, const struct scope *scope,
			     struct programs *programs)
{
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (background_finish(&follower->background, 0))
		return watch_what_was_found(follower, programs);
	if (follower->search || now_ns < follower->next_search_ns)
		return 0;
	follower->next_search_ns = now_ns + SEARCH_PERIOD_NS;
	return start_search(follower, scope, programs);
}

void container_follower_done(struct container_follower *follower)
{
	if (!background_abandon(&follower->background))
		container_search_free(follower->search);
}
