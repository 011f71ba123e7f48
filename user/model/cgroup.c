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

const char *const place_names[PLACE_COUNT] = { "container", "pod", "namespace", "unit" };

static bool has_serial(const void *cgroup, const void *serial)
{
	return ((const struct cgroup *)cgroup)->serial == *(const uint64_t *)serial;
}

struct cgroup *model_find_cgroup(const struct model *model, uint64_t serial)
{
	return hash_set_find(&model->cgroups.by_serial, hash_pair(serial, 0), has_serial, &serial);
}

/* Finds a cgroup, or creates one that has no name yet. Returns NULL if memory ran out. */
struct cgroup *get_cgroup(struct model *model, uint64_t serial)
{
	const uint64_t hash = hash_pair(serial, 0);
	struct cgroup *cgroup = model_find_cgroup(model, serial);

	if (cgroup)
		return cgroup;
	cgroup = arena_alloc(&ingest_of(model)->memory, sizeof(*cgroup));
	if (!cgroup || hash_set_add(&model->cgroups.by_serial, hash, cgroup) < 0)
		return NULL;
	cgroup->serial = serial;
	cgroup->is_unselected = ingest_of(model)->has_selection && serial != CGROUP_ELSEWHERE;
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

bool container_has_id(const void *container, const void *id)
{
	return bytes_equal(text_bytes(((const struct container *)container)->id),
			   *(const struct bytes *)id);
}

static struct container *get_container(struct model *model, struct bytes id)
{
	const uint64_t hash = hash_bytes(id);
	struct container *container = model_find_container(model, id);

	if (container)
		return container;
	container = arena_alloc(&ingest_of(model)->memory, sizeof(*container));
	if (!container || !set_text(&model->texts, &container->id, id) ||
	    hash_set_add(&model->cgroups.containers, hash, container) < 0)
		return NULL;
	return container;
}

/* Sets `*place` to the outer place's name, a slash and its own name. Either may be NULL. */
static bool set_place(struct text_pool *texts, struct text **place, const struct text *outer,
		      const struct text *own)
{
	CLEANUP(buffer_done) struct buffer name = { 0 };

	if (outer && own) {
		buffer_add_bytes(&name, text_bytes(outer));
		buffer_add_char(&name, '/');
	}
	buffer_add_bytes(&name, text_bytes(own));
	return set_text(texts, place, buffer_bytes(&name)) && !name.failed;
}

/* Takes over the names of the cgroup's container, and works out all that depends on names. */
static int update_names(struct model *model, struct cgroup *cgroup)
{
	struct text_pool *texts = &model->texts;
	struct text **places = cgroup->places;

	if (cgroup->in_container) {
		share_text(texts, &cgroup->container, cgroup->in_container->name);
		share_text(texts, &cgroup->pod, cgroup->in_container->pod);
		share_text(texts, &cgroup->pod_namespace, cgroup->in_container->pod_namespace);
	}
	cgroup->revision++;
	if (!set_place(texts, &places[PLACE_UNIT], NULL, cgroup->unit) ||
	    !set_place(texts, &places[PLACE_NAMESPACE], NULL, cgroup->pod_namespace) ||
	    !set_place(texts, &places[PLACE_POD], cgroup->pod_namespace, cgroup->pod) ||
	    !set_place(texts, &places[PLACE_CONTAINER],
		       cgroup->pod_namespace ? places[PLACE_POD] : NULL,
		       cgroup->container_id ? cgroup->container ?: cgroup->container_id : NULL))
		return -ENOMEM;
	cgroup->is_unselected = !selection_matches(&model->options.selection, cgroup);
	return NOTIFY(model, CHANGE_NAMED, .time_ns = model->last_ns, .cgroup = cgroup);
}

bool is_nameless_sandbox(const struct cgroup *cgroup, struct bytes program)
{
	return cgroup->container_id && cgroup->pod && !cgroup->container &&
	       bytes_is(program, "pause");
}

int name_if_sandbox(struct model *model, const struct process *process)
{
	struct cgroup *cgroup = process->cgroup;

	if (!is_nameless_sandbox(cgroup, process_name(process)))
		return 0;
	return set_text(&model->texts, &cgroup->container, bytes_of(SANDBOX_NAME)) ?
		       update_names(model, cgroup) :
		       -ENOMEM;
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
	for (size_t kind = 0; kind < PLACE_COUNT; kind++)
		text_release(texts, MOVE_POINTER(cgroup->places[kind]));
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
	parse_cgroup_workload(event->cgroup.path, &owner);
	add_chosen_container_id(event->cgroup.path, event->cgroup.chosen_id, &owner);
	cgroup->has_chosen_id = event->cgroup.chosen_id.length;
	const struct bytes id = bytes_of(owner.container_id);

	if (!set_text(texts, &cgroup->path, event->cgroup.path) ||
	    !set_text(texts, &cgroup->unit, bytes_of(owner.unit)) ||
	    !set_text(texts, &cgroup->pod, bytes_of(owner.pod_uid)) ||
	    !set_text(texts, &cgroup->container_id, id))
		return -ENOMEM;
	if (owner.id_is_name &&
	    !set_text(texts, &cgroup->container, owner.is_build_step ? bytes_of("buildkit") : id))
		return -ENOMEM;
	if (!id.length && !cgroup->pod)
		return update_names(model, cgroup);
	struct container *container =
		get_container(model, id.length ? id : text_bytes(cgroup->pod));

	if (!container)
		return -ENOMEM;
	cgroup->in_container = container;
	cgroup->next_in_container = container->cgroups;
	cgroup->link_in_container = &container->cgroups;
	if (container->cgroups)
		container->cgroups->link_in_container = &cgroup->next_in_container;
	container->cgroups = cgroup;
	return update_names(model, cgroup);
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
	int result = 0;

	for (struct cgroup *cgroup = container->cgroups; result == 0 && cgroup;
	     cgroup = cgroup->next_in_container)
		result = update_names(model, cgroup);
	return result;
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
		if (result == 0 && !container->cgroups && !container->living &&
		    container->named_ns < before_ns)
			result = vector_push(&unused, container);
	VECTOR_FOR_EACH(item, &unused) {
		struct container *container = *item;

		hash_set_remove(containers, hash_bytes(text_bytes(container->id)), container);
		text_release(&model->texts, container->id);
		text_release(&model->texts, container->name);
		text_release(&model->texts, container->pod);
		text_release(&model->texts, container->pod_namespace);
		text_release(&model->texts, container->run.program);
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
