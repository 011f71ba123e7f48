#include "serve/groups.h"

#include "serve/label.h"

struct group_key {
	const struct owner *owner;
	struct bytes program;
};

static bool owner_has_labels(const void *owner, const void *labels)
{
	return bytes_equal(text_bytes(((const struct owner *)owner)->labels),
			   *(const struct bytes *)labels);
}

static struct owner *find_owner(const struct group_table *table, struct bytes labels)
{
	return hash_set_find(&table->owners, hash_bytes(labels), owner_has_labels, &labels);
}

static void unlist_owner(struct group_table *table, struct owner *owner)
{
	hash_set_remove(&table->owners, hash_bytes(text_bytes(owner->labels)), owner);
	text_release(&table->texts, owner->labels);
}

static struct owner *add_owner(struct group_table *table, struct bytes labels,
			       size_t identity_bytes)
{
	CLEANUP_FREE struct owner *owner = calloc(1, sizeof(*owner));

	if (!owner)
		return NULL;
	owner->labels = text_intern(&table->texts, labels);
	owner->identity_bytes = identity_bytes;
	if (!owner->labels || hash_set_add(&table->owners, hash_bytes(labels), owner) < 0)
		return NULL;
	return MOVE_POINTER(owner);
}

/* Returns the length of the part that the cgroup's path fixes. The names can come later. */
static size_t write_owner_labels(struct buffer *labels, const struct cgroup *cgroup)
{
	labels->length = 0;
	if (text_bytes(cgroup->unit).length)
		add_label(labels, "unit", text_bytes(cgroup->unit));
	if (text_bytes(cgroup->container_id).length)
		add_label(labels, "container_id", text_bytes(cgroup->container_id));
	const size_t identity_bytes = labels->length;

	/*
	 * Service discovery adds these three for ptally's own pod. With honor_labels, Prometheus
	 * fills in any that a series lacks, but leaves one that is there and empty.
	 */
	add_label(labels, "container", text_bytes(cgroup->container));
	add_label(labels, "pod", text_bytes(cgroup->pod));
	add_label(labels, "namespace", text_bytes(cgroup->pod_namespace));
	return identity_bytes;
}

static struct owner *get_owner(struct group_table *table, const struct cgroup *cgroup,
			       bool *ret_is_common)
{
	const struct bytes common =
		bytes_of(",unit=\"" PROGRAM_OTHER "\",container_id=\"" PROGRAM_OTHER
			 "\",container=\"" PROGRAM_OTHER "\",pod=\"\",namespace=\"\"");
	struct buffer *labels = &table->scratch;
	const size_t identity_bytes = write_owner_labels(labels, cgroup);

	if (labels->failed)
		return NULL;
	struct owner *owner = find_owner(table, buffer_bytes(labels));

	*ret_is_common = !owner && table->owners.count >= table->limit;
	if (*ret_is_common)
		return find_owner(table, common) ?: add_owner(table, common, 0);
	return owner ?: add_owner(table, buffer_bytes(labels), identity_bytes);
}

static uint64_t group_hash(struct group_key key)
{
	return hash_pair((uintptr_t)key.owner, hash_bytes(key.program));
}

static bool group_has_key(const void *item, const void *wanted)
{
	const struct group *group = item;
	const struct group_key *key = wanted;

	return group->owner == key->owner && bytes_equal(text_bytes(group->program), key->program);
}

static struct group *find_group(const struct group_table *table, struct group_key key)
{
	return hash_set_find(&table->by_program, group_hash(key), group_has_key, &key);
}

static struct group *add_group(struct group_table *table, struct owner *owner, struct bytes program)
{
	const uint64_t hash = group_hash((struct group_key){ owner, program });
	CLEANUP_FREE struct group *group = calloc(1, sizeof(*group));

	if (!group || vector_reserve(&table->groups, table->groups.count + 1) < 0)
		return NULL;
	group->owner = owner;
	group->program = text_intern(&table->texts, program);
	if (!group->program || hash_set_add(&table->by_program, hash, group) < 0)
		return NULL;
	owner->group_count++;
	return table->groups.items[table->groups.count++] = MOVE_POINTER(group);
}

/* The last free place goes to the owner's PROGRAM_OTHER, which the next program would need. */
static struct group *admit(struct group_table *table, struct owner *owner, struct bytes program,
			   bool is_common)
{
	const struct bytes other_label = bytes_of(",program=\"" PROGRAM_OTHER "\"");
	struct group *other = find_group(table, (struct group_key){ owner, other_label });
	const bool has_room = !is_common && table->groups.count + (other ? 0 : 1) < table->limit;

	if (has_room || bytes_is(program, ",program=\"" PROGRAM_LOST "\""))
		return add_group(table, owner, program);
	return other ?: add_group(table, owner, other_label);
}

struct group *group_table_get(struct group_table *table, const struct cgroup *cgroup,
			      struct bytes program, uint64_t time_ns)
{
	bool is_common = false;
	struct owner *owner = get_owner(table, cgroup, &is_common);
	struct buffer *label = &table->scratch;

	label->length = 0;
	add_label(label, "program", program.length ? program : bytes_of("(unknown)"));
	if (!owner || label->failed)
		return NULL;
	if (!owner->group_count && !is_common && cgroup->container_id && !cgroup->container)
		owner->nameless_ns = time_ns;
	struct group *group = find_group(table, (struct group_key){ owner, buffer_bytes(label) }) ?:
				      admit(table, owner, buffer_bytes(label), is_common);

	if (group)
		group->active_ns = MAX(group->active_ns, time_ns);
	return group;
}

static int relabel_owner(struct group_table *table, struct owner *owner, struct bytes labels)
{
	struct text *text = text_intern(&table->texts, labels);

	if (!text)
		return -ENOMEM;
	unlist_owner(table, owner);
	owner->labels = text;
	owner->nameless_ns = 0;
	return hash_set_add(&table->owners, hash_bytes(labels), owner);
}

int group_table_name(struct group_table *table, const struct cgroup *cgroup)
{
	const size_t identity_bytes = write_owner_labels(&table->scratch, cgroup);
	const struct bytes labels = buffer_bytes(&table->scratch);
	size_t position = 0;

	if (table->scratch.failed)
		return -ENOMEM;
	if (find_owner(table, labels))
		return 0;
	for (struct owner *owner; (owner = hash_set_next(&table->owners, &position));)
		if (!owner->is_published && owner->identity_bytes == identity_bytes &&
		    bytes_start_with(text_bytes(owner->labels),
				     (struct bytes){ labels.data, identity_bytes }))
			return relabel_owner(table, owner, labels);
	return 0;
}

static void drop_group(struct group_table *table, struct group *group)
{
	struct owner *owner = group->owner;

	hash_set_remove(&table->by_program,
			group_hash((struct group_key){ owner, text_bytes(group->program) }), group);
	text_release(&table->texts, group->program);
	free(group);
	if (--owner->group_count)
		return;
	unlist_owner(table, owner);
	free(owner);
}

void group_table_expire(struct group_table *table, uint64_t before_ns)
{
	size_t kept = 0;

	for (size_t at = 0; at < table->groups.count; at++) {
		struct group *group = table->groups.items[at];

		if (group->active_ns < before_ns)
			drop_group(table, group);
		else
			table->groups.items[kept++] = group;
	}
	table->groups.count = kept;
}

static int by_labels(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left;
	const struct group *b = *(struct group *const *)right;

	if (a->owner != b->owner)
		return bytes_compare(text_bytes(a->owner->labels), text_bytes(b->owner->labels));
	return bytes_compare(text_bytes(a->program), text_bytes(b->program));
}

void group_table_publish(struct group_table *table, uint64_t nameless_until_ns)
{
	vector_sort(&table->groups, by_labels);
	VECTOR_FOR_EACH(group, &table->groups)
		(*group)->owner->is_published |= (*group)->owner->nameless_ns <= nameless_until_ns;
}

void group_table_done(struct group_table *table)
{
	for (size_t at = 0; at < table->groups.count; at++)
		drop_group(table, table->groups.items[at]);
	vector_done(&table->groups);
	hash_set_done(&table->by_program);
	hash_set_done(&table->owners);
	text_pool_done(&table->texts);
	buffer_done(&table->scratch);
}
