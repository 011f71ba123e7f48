#include "serve/contention.h"

#include "serve/groups.h"
#include "serve/label.h"

/* Past this many pairs, all new ones share a series. */
enum {
	PAIR_LIMIT = 1000
};

static struct bytes workload_of(const struct process *process)
{
	if (!process)
		return bytes_of("(unknown)");
	return cgroup_place(process->cgroup) ? text_bytes(cgroup_place(process->cgroup)) :
					       bytes_of("(host)");
}

int add_contention(struct series_table *table, const struct model *model, const struct event *event)
{
	const struct contention_event *contention = &event->contention;

	table->labels.length = 0;
	add_label(&table->labels, "victim", workload_of(model_find(model, contention->victim)));
	add_label(&table->labels, "culprit",
		  contention->culprit.pid ?
			  workload_of(model_find(model, contention->culprit)) :
			  bytes_of(contention->throttled_tid ? "(quota)" : CULPRIT_OUTSIDE));
	struct series_row *pair = series_table_get(
		table, PAIR_LIMIT, ",victim=\"" PROGRAM_OTHER "\",culprit=\"" PROGRAM_OTHER "\"",
		event->time_ns);

	if (!pair)
		return -ENOMEM;
	pair->value[0] = saturating_add(pair->value[0], contention->waited_ns);
	return 0;
}
