#include "serve/contention.h"

#include "serve/groups.h"
#include "serve/label.h"

/* Past this many pairs, all new ones share a series. */
enum {
	PAIR_LIMIT = 1000
};

/* Appends a label whose value names the process's pod and container, or its unit. */
static void add_workload(struct contention_table *table, const char *label,
			 const struct process *process)
{
	const struct cgroup *cgroup = process ? process->cgroup : NULL;
	const struct text *own = cgroup ? cgroup->container    ?:
					  cgroup->container_id ?:
								 cgroup->unit :
					  NULL;

	table->name.length = 0;
	if (cgroup && cgroup->pod && cgroup->pod_namespace)
		buffer_printf(&table->name, "%s/%s/", cgroup->pod_namespace->data,
			      cgroup->pod->data);
	buffer_add_bytes(&table->name,
			 own ? text_bytes(own) : bytes_of(process ? "(host)" : "(unknown)"));
	add_label(&table->labels, label, buffer_bytes(&table->name));
}

static bool has_labels(const void *pair, const void *labels)
{
	return !strcmp(((const struct contention_pair *)pair)->labels, labels);
}

static struct contention_pair *find_pair(const struct contention_table *table, const char *labels)
{
	return hash_set_find(&table->by_labels, hash_bytes(bytes_of(labels)), has_labels, labels);
}

static struct contention_pair *add_pair(struct contention_table *table, const char *labels)
{
	const size_t size_bytes = strlen(labels) + 1;
	CLEANUP_FREE struct contention_pair *pair = calloc(1, sizeof(*pair) + size_bytes);

	if (!pair || vector_reserve(&table->pairs, table->pairs.count + 1) < 0)
		return NULL;
	memcpy(pair->labels, labels, size_bytes);
	if (hash_set_add(&table->by_labels, hash_bytes(bytes_of(labels)), pair) < 0)
		return NULL;
	return table->pairs.items[table->pairs.count++] = MOVE_POINTER(pair);
}

int contention_table_add(struct contention_table *table, const struct model *model,
			 const struct event *event)
{
	const struct contention_event *contention = &event->contention;

	table->labels.length = 0;
	add_workload(table, "victim", model_find(model, contention->victim));
	if (contention->culprit.pid)
		add_workload(table, "culprit", model_find(model, contention->culprit));
	else
		add_label(&table->labels, "culprit",
			  bytes_of(contention->throttled_tid ? "(quota)" : CULPRIT_OUTSIDE));
	const char *labels = buffer_string(&table->labels);

	if (table->labels.failed || table->name.failed)
		return -ENOMEM;
	if (table->pairs.count >= PAIR_LIMIT && !find_pair(table, labels))
		labels = ",victim=\"" PROGRAM_OTHER "\",culprit=\"" PROGRAM_OTHER "\"";
	struct contention_pair *pair = find_pair(table, labels) ?: add_pair(table, labels);

	if (!pair)
		return -ENOMEM;
	pair->waited_ns = saturating_add(pair->waited_ns, contention->waited_ns);
	pair->active_ns = event->time_ns;
	return 0;
}

void contention_table_expire(struct contention_table *table, uint64_t before_ns)
{
	size_t kept = 0;

	for (size_t at = 0; at < table->pairs.count; at++) {
		struct contention_pair *pair = table->pairs.items[at];

		if (pair->active_ns >= before_ns) {
			table->pairs.items[kept++] = pair;
			continue;
		}
		hash_set_remove(&table->by_labels, hash_bytes(bytes_of(pair->labels)), pair);
		free(pair);
	}
	table->pairs.count = kept;
}

void contention_table_done(struct contention_table *table)
{
	VECTOR_FOR_EACH(pair, &table->pairs)
		free(*pair);
	vector_done(&table->pairs);
	hash_set_done(&table->by_labels);
	buffer_done(&table->labels);
	buffer_done(&table->name);
}
