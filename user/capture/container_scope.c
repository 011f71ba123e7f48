#include "capture/container_scope.h"

#include <fts.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/vector.h"
#include "capture/cgroup_paths.h"
#include "container/files.h"
#include "container/metadata.h"

enum {
	LISTED_LIMIT = 8
};

struct running_container {
	struct text *id;
	struct text *name; /* NULL if it cannot be read */
	struct text *directory;
};

struct running_containers {
	struct text_pool texts;
	VECTOR(struct running_container) containers;
	VECTOR(struct container_lookup) lookups;
};

static void running_containers_done(struct running_containers *running)
{
	vector_done(&running->containers);
	vector_done(&running->lookups);
	text_pool_done(&running->texts);
}

/* Adds the container to the list if this directory is a container's topmost cgroup. */
static int note_cgroup(struct running_containers *running, const char *directory,
		       size_t mount_bytes)
{
	const struct bytes path = bytes_of(directory + mount_bytes);
	struct container_lookup lookup;
	struct cgroup_workload owner;

	parse_cgroup_workload(path, &owner);
	add_chosen_container_id(path, find_chosen_container_id(host_root(), path), &owner);
	if (!*owner.container_id || owner.container_bytes != path.length)
		return 0;
	struct running_container container = { .id = text_intern(&running->texts,
								 bytes_of(owner.container_id)) };

	/* The container has already been found in another hierarchy. */
	if (container.id && container.id->references > 1)
		return 0;
	container.name = owner.id_is_name ? container.id : NULL;
	container.directory = text_intern(&running->texts, bytes_of(directory));
	if (!container.id || !container.directory ||
	    (container_lookup_for(path, &lookup) && vector_push(&running->lookups, lookup) < 0))
		return -ENOMEM;
	return vector_push(&running->containers, container);
}

static int walk_hierarchy(void *running, char *mount)
{
	FTS *walk = fts_open((char *[]){ mount, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	int result = 0;

	if (!walk)
		return -errno;
	for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			result = note_cgroup(running, entry->fts_path, strlen(mount));
	(void)fts_close(walk);
	return result;
}

static int list_running_containers(struct running_containers *running)
{
	const int result = visit_cgroup_mounts(walk_hierarchy, running);

	look_up_containers(host_root(), running->lookups.items, running->lookups.count);
	VECTOR_FOR_EACH(container, &running->containers) {
		VECTOR_FOR_EACH(lookup, &running->lookups)
			if (*lookup->names.name && !strcmp(lookup->id, container->id->data))
				container->name =
					text_intern(&running->texts, bytes_of(lookup->names.name));
	}
	return result;
}

static bool matches(const struct running_container *container, const char *wanted, bool by_name)
{
	if (by_name)
		return container->name && bytes_is(text_bytes(container->name), wanted);
	return container->name != container->id &&
	       bytes_start_with(text_bytes(container->id), bytes_of(wanted));
}

static size_t count_matches(const struct running_containers *running, const char *wanted,
			    bool by_name)
{
	size_t count = 0;

	VECTOR_FOR_EACH(container, &running->containers)
		count += *wanted && matches(container, wanted, by_name);
	return count;
}

/* Fails with a message that lists the containers to choose from. */
static int refuse(const struct running_containers *running, const char *wanted, bool is_ambiguous,
		  struct failure *failure)
{
	CLEANUP(buffer_done) struct buffer choices = { 0 };
	bool lacks_a_name = false;
	size_t count = 0;

	VECTOR_FOR_EACH(container, &running->containers) {
		lacks_a_name |= !container->name;
		if ((is_ambiguous && !matches(container, wanted, false)) || count++ >= LISTED_LIMIT)
			continue;
		buffer_printf(&choices, "%s%.*s", count > 1 ? ", " : "; choose from ",
			      container->name ? CONTAINER_ID_BYTES : SHORT_ID_BYTES,
			      (container->name ?: container->id)->data);
	}
	if (count > LISTED_LIMIT)
		buffer_add_string(&choices, ", ...");
	if (lacks_a_name && !is_ambiguous && !can_read_container_json)
		buffer_add_string(&choices, "; most names need a ptally built with jansson");
	else if (lacks_a_name && !is_ambiguous && geteuid())
		buffer_add_string(&choices, "; most names can be read only by root");
	return fail(failure, -ENOENT, "%s '%s'%s",
		    is_ambiguous ? "several containers have an id that begins" :
				   "no running container has the name or id",
		    wanted, count ? buffer_string(&choices) : "; none is running");
}

static int add_matches(struct scope *scope, const char *name_or_id, bool is_name_only,
		       struct text_pool *paths, struct failure *failure)
{
	CLEANUP(running_containers_done) struct running_containers running = { 0 };
	const int result = list_running_containers(&running);

	if (result < 0)
		return fail(failure, result, "cannot list the cgroups: %s", strerror(-result));
	const bool by_name = is_name_only || count_matches(&running, name_or_id, true);
	const size_t count = count_matches(&running, name_or_id, by_name);

	if (!count || (count > 1 && !by_name))
		return refuse(&running, name_or_id, count, failure);
	if (count > SCOPE_LIMIT - scope->cgroup_count)
		return fail(failure, -E2BIG,
			    "a scope holds at most %d cgroups and containers; give --cgroup with a "
			    "cgroup above them",
			    SCOPE_LIMIT);
	VECTOR_FOR_EACH(container, &running.containers) {
		if (!matches(container, name_or_id, by_name))
			continue;
		const struct text *kept = text_intern(paths, text_bytes(container->directory));

		if (!kept)
			return -ENOMEM;
		scope->containers[scope->cgroup_count] = by_name ? name_or_id : NULL;
		scope->cgroups[scope->cgroup_count++] = kept->data;
	}
	return 0;
}

int scope_add_container(struct scope *scope, const char *name_or_id, struct text_pool *paths,
			struct failure *failure)
{
	return add_matches(scope, name_or_id, false, paths, failure);
}

void scope_add_named_containers(struct scope *scope, const char *name, struct text_pool *paths)
{
	struct failure unused;

	(void)add_matches(scope, name, true, paths, &unused);
}
