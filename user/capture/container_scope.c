#include "capture/container_scope.h"

#include <fts.h>
#include <mntent.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/vector.h"
#include "container/files.h"
#include "container/metadata.h"

enum {
	SHORT_ID_BYTES = 12,
	LISTED_LIMIT = 8
};

struct present {
	struct text *id;
	struct text *name; /* NULL if it cannot be read */
	struct text *directory;
};

struct census {
	struct text_pool texts;
	VECTOR(struct present) containers;
	VECTOR(struct container_lookup) lookups;
};

static void census_done(struct census *census)
{
	vector_done(&census->containers);
	vector_done(&census->lookups);
	text_pool_done(&census->texts);
}

static int note_cgroup(struct census *census, const char *directory, size_t mount_bytes)
{
	const struct bytes path = bytes_of(directory + mount_bytes);
	struct container_lookup lookup;
	struct cgroup_owner owner;

	parse_cgroup_owner(path, &owner);
	if (!*owner.container_id || owner.container_bytes != path.length)
		return 0;
	struct present container = { .id = text_intern(&census->texts,
						       bytes_of(owner.container_id)) };

	/* An earlier hierarchy has it too. */
	if (container.id && container.id->references > 1)
		return 0;
	container.name = owner.id_is_name ? container.id : NULL;
	container.directory = text_intern(&census->texts, bytes_of(directory));
	if (!container.id || !container.directory ||
	    (container_lookup_for(path, &lookup) && vector_push(&census->lookups, lookup) < 0))
		return -ENOMEM;
	return vector_push(&census->containers, container);
}

static int walk_hierarchy(struct census *census, char *mount)
{
	FTS *walk = fts_open((char *[]){ mount, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	int result = 0;

	if (!walk)
		return -errno;
	for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			result = note_cgroup(census, entry->fts_path, strlen(mount));
	(void)fts_close(walk);
	return result;
}

static int walk_mounts(struct census *census, const char *type)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	int result = 0;

	if (!table)
		return -errno;
	for (const struct mntent *entry; result == 0 && (entry = getmntent(table));)
		if (!strcmp(entry->mnt_type, type))
			result = walk_hierarchy(census, entry->mnt_dir);
	endmntent(table);
	return result;
}

static int take_census(struct census *census)
{
	const int result = walk_mounts(census, "cgroup2") ?: walk_mounts(census, "cgroup");

	look_up_containers(host_root(), census->lookups.items, census->lookups.count);
	VECTOR_FOR_EACH(container, &census->containers) {
		VECTOR_FOR_EACH(lookup, &census->lookups)
			if (*lookup->name && !strcmp(lookup->id, container->id->data))
				container->name =
					text_intern(&census->texts, bytes_of(lookup->name));
	}
	return result;
}

static bool matches(const struct present *container, const char *wanted, bool by_name)
{
	if (by_name)
		return container->name && bytes_is(text_bytes(container->name), wanted);
	return container->name != container->id &&
	       bytes_start_with(text_bytes(container->id), bytes_of(wanted));
}

static size_t count_matches(const struct census *census, const char *wanted, bool by_name)
{
	size_t count = 0;

	VECTOR_FOR_EACH(container, &census->containers)
		count += *wanted && matches(container, wanted, by_name);
	return count;
}

static int refuse(const struct census *census, const char *wanted, bool is_ambiguous,
		  struct failure *failure)
{
	CLEANUP(buffer_done) struct buffer choices = { 0 };
	bool lacks_a_name = false;
	size_t count = 0;

	VECTOR_FOR_EACH(container, &census->containers) {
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
	CLEANUP(census_done) struct census census = { 0 };
	const int result = take_census(&census);

	if (result < 0)
		return fail(failure, result, "cannot list the cgroups: %s", strerror(-result));
	const bool by_name = is_name_only || count_matches(&census, name_or_id, true);
	const size_t count = count_matches(&census, name_or_id, by_name);

	if (!count || (count > 1 && !by_name))
		return refuse(&census, name_or_id, count, failure);
	if (count > SCOPE_LIMIT - scope->cgroup_count)
		return fail(failure, -E2BIG,
			    "a scope holds at most %d cgroups and containers; give --cgroup with a "
			    "cgroup above them",
			    SCOPE_LIMIT);
	VECTOR_FOR_EACH(container, &census.containers) {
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
