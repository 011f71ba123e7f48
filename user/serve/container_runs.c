#include "serve/container_runs.h"

#include "serve/groups.h"
#include "serve/label.h"

#define OTHER_LABELS ",container=\"" PROGRAM_OTHER "\",pod=\"\",namespace=\"\""

static void write_labels(struct buffer *labels, const struct cgroup *cgroup, bool is_named)
{
	labels->length = 0;
	if (!is_named)
		add_label(labels, "container_id", text_bytes(cgroup->container_id));
	add_name_labels(labels, is_named ? cgroup : &(const struct cgroup){ 0 });
}

/* Moves the counts that were kept under the container's id to its name, unless they were shown. */
static int move_to_name(struct series_table *table, size_t limit, const struct change *change)
{
	write_labels(&table->labels, change->cgroup, false);
	struct series_row *nameless = series_table_find(table);

	if (!nameless || !nameless->hidden_ns || !nameless->active_ns)
		return 0;
	const struct series_row moved = *nameless;

	/* The next scrape drops it. */
	memset(nameless->value, 0, sizeof(nameless->value));
	nameless->active_ns = 0;
	if (cgroup_is_sandbox(change->cgroup))
		return 0;
	write_labels(&table->labels, change->cgroup, true);
	struct series_row *named = series_table_get(table, limit, OTHER_LABELS, change->time_ns);

	if (!named)
		return -ENOMEM;
	for (size_t at = 0; at < RUNS_LAST_STATUS; at++) {
		named->value[at] += moved.value[at];
		if (at != RUNS_STARTED && moved.value[at])
			named->value[RUNS_LAST_STATUS] = moved.value[RUNS_LAST_STATUS];
	}
	return 0;
}

static void count_exit(struct series_row *row, const struct exit_info *exit_info)
{
	const struct process ended = { .exit_info = *exit_info, .flags = PROCESS_EXITED };
	const struct exit_counts counts = exit_counts_of_process(&ended);

	row->value[RUNS_SUCCEEDED] += counts.succeeded;
	row->value[RUNS_FAILED] += counts.failed;
	row->value[RUNS_SIGNALLED] += counts.signalled;
	row->value[RUNS_STATUS_UNKNOWN] += counts.unknown;
	if (!counts.unknown)
		row->value[RUNS_LAST_STATUS] =
			(uint64_t)(counts.signalled ? 128 + process_signal(&ended) :
						      process_exit_code(&ended));
}

int count_container_runs(struct series_table *table, size_t limit, const struct change *change)
{
	const struct cgroup *cgroup = change->cgroup;

	if (change->kind == CHANGE_NAMED)
		return cgroup->container_id && cgroup->container ?
			       move_to_name(table, limit, change) :
			       0;
	if (cgroup_is_sandbox(cgroup))
		return 0;
	write_labels(&table->labels, cgroup, cgroup->container);
	const bool is_new = !series_table_find(table);
	struct series_row *row = series_table_get(table, limit, OTHER_LABELS, change->time_ns);

	if (!row)
		return -ENOMEM;
	if (is_new && !cgroup->container && series_table_find(table))
		row->hidden_ns = nameless_since_ns(cgroup, change->time_ns);
	if (change->kind == CHANGE_CONTAINER_STARTED)
		row->value[RUNS_STARTED]++;
	else
		count_exit(row, &cgroup->in_container->run.exit_info);
	return 0;
}
