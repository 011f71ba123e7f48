#include "model/cgroup.h"

#include <errno.h>
#include <stdlib.h>

static bool has_serial(const void *cgroup, const void *serial)
{
	return ((const struct cgroup *)cgroup)->serial == *(const uint64_t *)serial;
}

struct cgroup *cgroup_table_get(struct cgroup_table *table, struct text_pool *texts,
				uint64_t serial)
{
	const uint64_t hash = hash_pair(serial, 0);
	struct cgroup *cgroup = hash_set_find(&table->by_serial, hash, has_serial, &serial);

	if (cgroup)
		return cgroup;
	cgroup = calloc(1, sizeof(*cgroup));
	if (!cgroup || hash_set_add(&table->by_serial, hash, cgroup) < 0) {
		free(cgroup);
		return NULL;
	}
	cgroup->serial = serial;
	if (!serial)
		cgroup->path = text_intern(texts, bytes_of("/"));
	return cgroup;
}

int cgroup_table_apply(struct cgroup_table *table, struct text_pool *texts,
		       const struct event *event)
{
	if (event->kind != EVENT_CGROUP)
		return 0;
	struct cgroup *cgroup = cgroup_table_get(table, texts, event->cgroup.serial);
	struct text *path = cgroup ? text_intern(texts, event->cgroup.path) : NULL;

	if (!path)
		return -ENOMEM;
	text_release(texts, cgroup->path);
	cgroup->path = path;
	cgroup->hierarchy = event->cgroup.hierarchy;
	return 0;
}

void cgroup_table_done(struct cgroup_table *table)
{
	size_t position = 0;

	for (struct cgroup *cgroup; (cgroup = hash_set_next(&table->by_serial, &position));)
		free(cgroup);
	hash_set_done(&table->by_serial);
}
