/* Narrows a model to some containers, pods, namespaces or units, as --pod and its like do. */
#pragma once

#include "model/cgroup.h"

/* A cgroup is selected if, for each kind of place that has patterns, it matches one of them. */
struct selection {
	struct {
		const char *const *patterns;
		size_t count;
	} by[PLACE_COUNT];
};

static inline bool selection_is_given(const struct selection *selection)
{
	for (size_t kind = 0; kind < PLACE_COUNT; kind++)
		if (selection->by[kind].count)
			return true;
	return false;
}

/*
 * A pattern is a name in either case, with the shell's wildcards if wanted. It may begin with the
 * pod and the namespace, as in prod/shop/app. A unit needs no ".service", and a container may be
 * given by the beginning of its id.
 */
bool place_matches(const struct cgroup *cgroup, enum place_kind kind, const char *pattern);
bool selection_matches(const struct selection *selection, const struct cgroup *cgroup);
