/* The table of cgroups and containers, which cgroup.h describes. */
#include "container/cgroup_workload.h"
#include "model/internal.h"

enum {
	/*
	 * Later renames of a container are ignored. Each rename visits all of its cgroups, so a
	 * crafted recording could otherwise take quadratic time.
	 */
	RENAME_LIMIT = 64
};

static bool has_serial(const void *cgroup, const void *serial)
{
	return ((const struct cgroup *)cgroup)->serial == *(const uint64_t *)serial;
}

/* Finds a cgroup, or creates one that has no name yet. Returns NULL if memory ran out. */
struct cgroup *get_cgroup(struct model *model, uint64_t serial)
{
	const uint64_t hash = hash_pair(serial, 0);
	struct cgroup *cgroup = hash_set_find(&model->cgroups.by_serial, hash, has_serial, &serial);

	if (cgroup)
		return cgroup;
	cgroup = arena_alloc(&ingest_of(model)->memory, sizeof(*cgroup));
	if (!cgroup || hash_set_add(&model->cgroups.by_serial, hash, cgroup) < 0)
		return NULL;
	cgroup->serial = serial;
	if (!serial)
		cgroup->path = text_intern(&model->texts, bytes_of("/"));
	return cgroup;
}

/* Replaces `*text` with the bytes, or NULL if they are empty. Returns false if memory ran out. */
static bool set_text(struct text_pool *texts, struct text **text, struct bytes bytes)
{
	struct text *old = *text;

	*text = bytes.length ? text_intern(texts, bytes) : NULL;
	text_release(texts, old);
	return *text || !bytes.length;
}

/* Replaces `*text` with a reference to `better`, unless that is NULL. */
static void share_text(struct text_pool *texts, struct text **text, struct text *better)
{
	if (!better)
		return;
	text_ref(better);
	text_release(texts, *text);
	*text = better;
}

static bool has_id(const void *container, const void *id)
{
	return bytes_equal(text_bytes(((const struct container *)container)->id),
			   *(const struct bytes *)id);
}

static struct container *get_container(struct model *model, struct bytes id)
{
	const uint64_t hash = hash_bytes(id);
	struct container *container = hash_set_find(&model->cgroups.containers, hash, has_id, &id);

	if (container)
		return container;
	container = arena_alloc(&ingest_of(model)->memory, sizeof(*container));
	if (!container || !set_text(&model->texts, &container->id, id) ||
	    hash_set_add(&model->cgroups.containers, hash, container) < 0)
		return NULL;
	return container;
}

static void copy_container_names(struct text_pool *texts, struct cgroup *cgroup)
{
	share_text(texts, &cgroup->container, cgroup->in_container->name);
	share_text(texts, &cgroup->pod, cgroup->in_container->pod);
	share_text(texts, &cgroup->pod_namespace, cgroup->in_container->pod_namespace);
	cgroup->revision++;
}

/*
 * Releases the cgroup's path and all that was derived from it, and unlinks it from its container.
 */
static void forget_path(struct text_pool *texts, struct cgroup *cgroup)
{
	text_release(texts, MOVE_POINTER(cgroup->path));
	text_release(texts, MOVE_POINTER(cgroup->unit));
	text_release(texts, MOVE_POINTER(cgroup->container_id));
	text_release(texts, MOVE_POINTER(cgroup->container));
	text_release(texts, MOVE_POINTER(cgroup->pod));
	text_release(texts, MOVE_POINTER(cgroup->pod_namespace));
	if (!MOVE_POINTER(cgroup->in_container))
		return;
	*cgroup->link_in_container = cgroup->next_in_container;
	if (cgroup->next_in_container)
		cgroup->next_in_container->link_in_container = cgroup->link_in_container;
}

/* Handles EVENT_CGROUP, which may come before or after its container's EVENT_CONTAINER. */
int apply_cgroup(struct model *model, const struct event *event)
{
	struct text_pool *texts = &model->texts;
	struct cgroup *cgroup = get_cgroup(model, event->cgroup.serial);
	struct cgroup_workload owner;

	if (!cgroup)
		return -ENOMEM;
	cgroup->named_ns = event->time_ns;
	cgroup->hierarchy = event->cgroup.hierarchy;
	if (bytes_equal(text_bytes(cgroup->path), event->cgroup.path))
		return 0;
	forget_path(texts, cgroup);
	cgroup->revision++;
	parse_cgroup_workload(event->cgroup.path, &owner);
	const struct bytes id = bytes_of(owner.container_id);

	if (!set_text(texts, &cgroup->path, event->cgroup.path) ||
	    !set_text(texts, &cgroup->unit, bytes_of(owner.unit)) ||
	    !set_text(texts, &cgroup->pod, bytes_of(owner.pod_uid)) ||
	    !set_text(texts, &cgroup->container_id, id))
		return -ENOMEM;
	if (owner.id_is_name)
		cgroup->container = text_ref(cgroup->container_id);
	if (!id.length)
		return 0;
	struct container *container = get_container(model, id);

	if (!container)
		return -ENOMEM;
	cgroup->in_container = container;
	cgroup->next_in_container = container->cgroups;
	cgroup->link_in_container = &container->cgroups;
	if (container->cgroups)
		container->cgroups->link_in_container = &cgroup->next_in_container;
	container->cgroups = cgroup;
	copy_container_names(texts, cgroup);
	return 0;
}

int apply_container(struct model *model, const struct event *event)
{
	struct text_pool *texts = &model->texts;
	const struct container_event *names = &event->container;

	if (!names->id.length)
		return 0;
	struct container *container = get_container(model, names->id);

	if (!container)
		return -ENOMEM;
	container->named_ns = event->time_ns;
	if (container->renames == RENAME_LIMIT ||
	    (bytes_equal(text_bytes(container->name), names->name) &&
	     bytes_equal(text_bytes(container->pod), names->pod) &&
	     bytes_equal(text_bytes(container->pod_namespace), names->pod_namespace)))
		return 0;
	container->renames++;
	if (!set_text(texts, &container->name, names->name) ||
	    !set_text(texts, &container->pod, names->pod) ||
	    !set_text(texts, &container->pod_namespace, names->pod_namespace))
		return -ENOMEM;
	for (struct cgroup *cgroup = container->cgroups; cgroup; cgroup = cgroup->next_in_container)
		copy_container_names(texts, cgroup);
	return 0;
}

static void mark_cgroups_of(const struct process *process)
{
	process->cgroup->is_in_use = true;
	if (!process->detail)
		return;
	if (process->detail->previous_cgroup)
		process->detail->previous_cgroup->is_in_use = true;
	VECTOR_FOR_EACH(segment, &process->detail->segments)
		((struct cgroup *)segment->cgroup)->is_in_use = true;
}

bool cgroup_has_lost_totals(const struct cgroup *cgroup)
{
	static const struct lost_totals none;

	return memcmp(&cgroup->lost_seen, &none, sizeof(none)) != 0;
}

static int prune_containers(struct model *model, uint64_t before_ns)
{
	struct hash_set *containers = &model->cgroups.containers;
	VECTOR(struct container *) unused = { 0 };
	size_t position = 0;
	int result = 0;

	for (struct container *container; (container = hash_set_next(containers, &position));)
		if (result == 0 && !container->cgroups && container->named_ns < before_ns)
			result = vector_push(&unused, container);
	VECTOR_FOR_EACH(item, &unused) {
		struct container *container = *item;

		hash_set_remove(containers, hash_bytes(text_bytes(container->id)), container);
		text_release(&model->texts, container->id);
		text_release(&model->texts, container->name);
		text_release(&model->texts, container->pod);
		text_release(&model->texts, container->pod_namespace);
		arena_give(&ingest_of(model)->memory, container, sizeof(*container));
	}
	vector_done(&unused);
	return result;
}

int model_prune_cgroups(struct model *model, uint64_t before_ns)
{
	struct hash_set *cgroups = &model->cgroups.by_serial;
	VECTOR(struct cgroup *) unused = { 0 };
	size_t position = 0;
	int result = 0;

	VECTOR_FOR_EACH(process, &model->processes)
		mark_cgroups_of(*process);
	for (struct cgroup *cgroup; (cgroup = hash_set_next(cgroups, &position));) {
		if (result == 0 && !cgroup->is_in_use && cgroup->named_ns < before_ns &&
		    !cgroup_has_lost_totals(cgroup))
			result = vector_push(&unused, cgroup);
		cgroup->is_in_use = false;
	}
	ingest_of(model)->last_cgroup = NULL;
	VECTOR_FOR_EACH(cgroup, &unused) {
		hash_set_remove(cgroups, hash_pair((*cgroup)->serial, 0), *cgroup);
		forget_path(&model->texts, *cgroup);
		arena_give(&ingest_of(model)->memory, *cgroup, sizeof(**cgroup));
	}
	vector_done(&unused);
	return result < 0 ? result : prune_containers(model, before_ns);
}
