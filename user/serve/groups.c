#include "serve/groups.h"

#include "base/clock.h"
#include "serve/label.h"

#define POD_START_NS (9 * NS_PER_S)

struct group_key {
	const struct workload *workload;
	struct bytes program;
};

static bool workload_has_labels(const void *workload, const void *labels)
{
	return bytes_equal(text_bytes(((const struct workload *)workload)->labels),
			   *(const struct bytes *)labels);
}

static struct workload *find_workload(const struct group_table *table, struct bytes labels)
{
	return hash_set_find(&table->workloads, hash_bytes(labels), workload_has_labels, &labels);
}

static void remove_workload_key(struct group_table *table, struct workload *workload)
{
	hash_set_remove(&table->workloads, hash_bytes(text_bytes(workload->labels)), workload);
	text_release(&table->texts, workload->labels);
}

static struct workload *add_workload(struct group_table *table, struct bytes labels,
				     size_t identity_bytes)
{
	CLEANUP_FREE struct workload *workload = calloc(1, sizeof(*workload));

	if (!workload)
		return NULL;
	workload->labels = text_intern(&table->texts, labels);
	workload->identity_bytes = identity_bytes;
	if (!workload->labels || hash_set_add(&table->workloads, hash_bytes(labels), workload) < 0)
		return NULL;
	return MOVE_POINTER(workload);
}

void add_name_labels(struct buffer *labels, const struct cgroup *cgroup)
{
	add_label(labels, "container", text_bytes(cgroup->container));
	add_label(labels, "pod", text_bytes(cgroup->pod));
	add_label(labels, "namespace", text_bytes(cgroup->pod_namespace));
}

uint64_t nameless_since_ns(const struct cgroup *cgroup, uint64_t time_ns)
{
	return saturating_add(time_ns, cgroup->pod ? POD_START_NS : 0);
}

/*
 * Replaces `labels` with the workload's labels. Returns the length of the first part, which
 * identifies it. The names in the second part can arrive later.
 */
static size_t write_workload_labels(struct buffer *labels, const struct cgroup *cgroup)
{
	labels->length = 0;
	if (text_bytes(cgroup->unit).length)
		add_label(labels, "unit", text_bytes(cgroup->unit));
	if (text_bytes(cgroup->container_id).length)
		add_label(labels, "container_id", text_bytes(cgroup->container_id));
	const size_t identity_bytes = labels->length;

	add_name_labels(labels, cgroup);
	return identity_bytes;
}

/*
 * Finds or creates the cgroup's workload. Past the limit it returns the one that all new workloads
 * share, and sets `*ret_is_common`.
 */
static struct workload *get_workload(struct group_table *table, const struct cgroup *cgroup,
				     bool *ret_is_common)
{
	const struct bytes common =
		bytes_of(",unit=\"" PROGRAM_OTHER "\",container_id=\"" PROGRAM_OTHER
			 "\",container=\"" PROGRAM_OTHER "\",pod=\"\",namespace=\"\"");
	struct buffer *labels = &table->scratch;
	const size_t identity_bytes = write_workload_labels(labels, cgroup);

	if (labels->failed)
		return NULL;
	struct workload *workload = find_workload(table, buffer_bytes(labels));

	*ret_is_common = !workload && table->workloads.count >= table->limit;
	if (*ret_is_common)
		return find_workload(table, common) ?: add_workload(table, common, 0);
	return workload ?: add_workload(table, buffer_bytes(labels), identity_bytes);
}

static uint64_t group_hash(struct group_key key)
{
	return hash_pair((uintptr_t)key.workload, hash_bytes(key.program));
}

static bool group_has_key(const void *item, const void *wanted)
{
	const struct group *group = item;
	const struct group_key *key = wanted;

	return group->workload == key->workload &&
	       bytes_equal(text_bytes(group->program), key->program);
}

static struct group *find_group(const struct group_table *table, struct group_key key)
{
	return hash_set_find(&table->by_program, group_hash(key), group_has_key, &key);
}

static struct group *add_group(struct group_table *table, struct workload *workload,
			       struct bytes program)
{
	const uint64_t hash = group_hash((struct group_key){ workload, program });
	CLEANUP_FREE struct group *group = calloc(1, sizeof(*group));

	if (!group || vector_reserve(&table->groups, table->groups.count + 1) < 0)
		return NULL;
	group->workload = workload;
	group->program = text_intern(&table->texts, program);
	if (!group->program || hash_set_add(&table->by_program, hash, group) < 0)
		return NULL;
	workload->group_count++;
	return table->groups.items[table->groups.count++] = MOVE_POINTER(group);
}

/*
 * Returns a new group for the program or, past the limit, the workload's PROGRAM_OTHER. The last
 * free place is saved for that, because the next program would need it.
 */
static struct group *add_group_within_limit(struct group_table *table, struct workload *workload,
					    struct bytes program, bool is_common)
{
	const struct bytes other_label = bytes_of(",program=\"" PROGRAM_OTHER "\"");
	struct group *other = find_group(table, (struct group_key){ workload, other_label });
	const bool has_room = !is_common && table->groups.count + (other ? 0 : 1) < table->limit;

	if (has_room || bytes_is(program, ",program=\"" PROGRAM_LOST "\""))
		return add_group(table, workload, program);
	return other ?: add_group(table, workload, other_label);
}

struct group *group_table_get(struct group_table *table, const struct cgroup *cgroup,
			      struct bytes program, uint64_t time_ns)
{
	bool is_common = false;
	struct workload *workload = get_workload(table, cgroup, &is_common);
	struct buffer *label = &table->scratch;

	label->length = 0;
	add_label(label, "program", program.length ? program : bytes_of("(unknown)"));
	if (!workload || label->failed)
		return NULL;
	if (!workload->group_count && !is_common && cgroup->container_id && !cgroup->container)
		workload->nameless_ns = nameless_since_ns(cgroup, time_ns);
	struct group *group =
		find_group(table, (struct group_key){ workload, buffer_bytes(label) }) ?:
			add_group_within_limit(table, workload, buffer_bytes(label), is_common);

	if (group)
		group->active_ns = MAX(group->active_ns, time_ns);
	return group;
}

static int relabel_workload(struct group_table *table, struct workload *workload,
			    struct bytes labels, bool is_named)
{
	struct text *text = text_intern(&table->texts, labels);

	if (!text)
		return -ENOMEM;
	remove_workload_key(table, workload);
	workload->labels = text;
	workload->nameless_ns = is_named ? 0 : workload->nameless_ns;
	return hash_set_add(&table->workloads, hash_bytes(labels), workload);
}

int group_table_name(struct group_table *table, const struct cgroup *cgroup)
{
	const size_t identity_bytes = write_workload_labels(&table->scratch, cgroup);
	const struct bytes labels = buffer_bytes(&table->scratch);
	size_t position = 0;

	if (table->scratch.failed)
		return -ENOMEM;
	if (!identity_bytes || find_workload(table, labels))
		return 0;
	for (struct workload *workload; (workload = hash_set_next(&table->workloads, &position));)
		if (!workload->is_published && workload->identity_bytes == identity_bytes &&
		    bytes_start_with(text_bytes(workload->labels),
				     (struct bytes){ labels.data, identity_bytes }))
			return relabel_workload(table, workload, labels, cgroup->container);
	return 0;
}

static void drop_group(struct group_table *table, struct group *group)
{
	struct workload *workload = group->workload;

	hash_set_remove(&table->by_program,
			group_hash((struct group_key){ workload, text_bytes(group->program) }),
			group);
	text_release(&table->texts, group->program);
	free(group);
	if (--workload->group_count)
		return;
	remove_workload_key(table, workload);
	free(workload);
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

	if (a->workload != b->workload)
		return bytes_compare(text_bytes(a->workload->labels),
				     text_bytes(b->workload->labels));
	return bytes_compare(text_bytes(a->program), text_bytes(b->program));
}

void group_table_publish(struct group_table *table, uint64_t nameless_until_ns)
{
	vector_sort(&table->groups, by_labels);
	VECTOR_FOR_EACH(group, &table->groups)
		(*group)->workload->is_published |=
			(*group)->workload->nameless_ns <= nameless_until_ns;
}

void group_table_done(struct group_table *table)
{
	for (size_t at = 0; at < table->groups.count; at++)
		drop_group(table, table->groups.items[at]);
	vector_done(&table->groups);
	hash_set_done(&table->by_program);
	hash_set_done(&table->workloads);
	text_pool_done(&table->texts);
	buffer_done(&table->scratch);
}
