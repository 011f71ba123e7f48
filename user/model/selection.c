/*
 * The model follows every process, but one that has not been in a selected cgroup is hidden: no
 * observer hears of it, it is the parent of no selected process, and model_finish() drops it.
 */
#include <fnmatch.h>

#include "container/cgroup_workload.h"
#include "model/internal.h"

enum {
	LEAST_ID_PREFIX_BYTES = 4
};

static bool name_matches(const char *name, const char *pattern)
{
	return !fnmatch(pattern, name, FNM_CASEFOLD | FNM_NOESCAPE | FNM_PATHNAME);
}

bool place_matches(const struct cgroup *cgroup, enum place_kind kind, const char *pattern)
{
	const char *name = cgroup->places[kind] ? cgroup->places[kind]->data : NULL;
	char wanted[1024];
	size_t length = strlen(pattern = skip_spaces(pattern));

	while (length && pattern[length - 1] == ' ')
		length--;
	(void)snprintf(wanted, sizeof(wanted), "%.*s", (int)length, pattern);
	for (const char *part = name; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
		if (name_matches(part, wanted))
			return true;
	if (!name)
		return false;
	/* kubectl prints a pod as pod/NAME. */
	if (kind == PLACE_POD)
		return !strncmp(wanted, "pod/", 4) && name_matches(cgroup->pod->data, wanted + 4);
	/* kubectl prints a container's id as RUNTIME://ID. */
	const char *separator = strstr(wanted, "://");
	const char *id = separator ? separator + strlen("://") : wanted;

	if (kind == PLACE_CONTAINER)
		return strlen(id) >= LEAST_ID_PREFIX_BYTES && cgroup->container_id &&
		       is_container_id(text_bytes(cgroup->container_id)) &&
		       !strncasecmp(cgroup->container_id->data, id, strlen(id));
	(void)snprintf(wanted, sizeof(wanted), "%.*s.service", (int)length, pattern);
	return kind == PLACE_UNIT && name_matches(name, wanted);
}

bool selection_matches(const struct selection *selection, const struct cgroup *cgroup)
{
	for (enum place_kind kind = 0; kind < PLACE_COUNT; kind++) {
		bool matches = !selection->by[kind].count;

		for (size_t at = 0; !matches && at < selection->by[kind].count; at++)
			matches = place_matches(cgroup, kind, selection->by[kind].patterns[at]);
		if (!matches)
			return false;
	}
	return true;
}

int select_process(struct model *model, struct process *process)
{
	struct process *parent = process->parent;

	process->flags &= ~(uint32_t)PROCESS_UNSELECTED;
	ingest_of(model)->rss_bytes += process->detail->rss_bytes;
	if (parent && (parent->flags & PROCESS_UNSELECTED)) {
		process->detail->lost_parent = process_creator(process);
		process->flags |= PROCESS_PARENT_LOST;
		process->parent = NULL;
		parent->children--;
		ingest_of(model)->has_lost_parents = true;
	}
	return notify_about(model, CHANGE_BORN, process, process->id.start_ns);
}
