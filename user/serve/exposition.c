#include "serve/exposition.h"

#include "base/clock.h"
#include "base/version.h"
#include "event/drops.h"
#include "serve/container_runs.h"
#include "serve/label.h"

struct series {
	const char *label; /* follows the group's labels; NULL ends the list */
	uint32_t value;	   /* its index among the values of a group, a container or a row */
	bool shows_zero;   /* most series would be zero, so any other is left out while it is */
};

/*
 * A family is one metric. If its name ends in _total it is a counter, and otherwise a gauge. If its
 * name has _seconds in it, we hold the value in nanoseconds and print it in seconds.
 */
struct family {
	const char *name;
	const char *help;
	struct series series[5];
};

/* To export another counter, add a row here. It is left out on a kernel that lacks the counter. */
static const struct family families[] = {
	{ "ptally_cpu_seconds_total", "CPU time of the group's processes, living and dead.",
	  .series = { { ",mode=\"user\"", COUNTER_USER_NS, true },
		      { ",mode=\"system\"", COUNTER_SYSTEM_NS, true } } },
	{ "ptally_runqueue_seconds_total", "Time that threads were runnable but waited for a CPU.",
	  .series = { { "", COUNTER_RUNQUEUE_NS } } },
	{ "ptally_io_bytes_total", "Storage I/O. A buffered write counts when it dirties a page.",
	  .series = { { ",direction=\"read\"", COUNTER_READ_BYTES },
		      { ",direction=\"write\"", COUNTER_WRITE_BYTES } } },
	{ "ptally_network_bytes_total", "Payload through IPv4 and IPv6 sockets.",
	  .series = { { ",direction=\"sent\"", COUNTER_NET_SENT_BYTES },
		      { ",direction=\"received\"", COUNTER_NET_RECEIVED_BYTES } } },
	{ "ptally_processes_started_total", "Processes born, by the first program that they ran.",
	  .series = { { "", GROUP_STARTED } } },
	{ "ptally_processes_exited_total", "Processes ended, by the last program that they ran.",
	  .series = { { ",outcome=\"success\"", GROUP_SUCCEEDED },
		      { ",outcome=\"failure\"", GROUP_FAILED, true },
		      { ",outcome=\"signal\"", GROUP_SIGNALLED, true },
		      { ",outcome=\"unknown\"", GROUP_STATUS_UNKNOWN } } },
	{ "ptally_oom_kills_total", "Processes that the OOM killer ended.",
	  .series = { { "", GROUP_OOM_KILLS, true } } },
	{ "ptally_processes", "Processes alive.", .series = { { "", GROUP_PROCESSES, true } } },
	{ "ptally_resident_bytes", "Resident memory. Shared pages count once for each process.",
	  .series = { { "", GROUP_RESIDENT_BYTES } } },
};

static const struct family container_families[] = {
	{ "ptally_container_cpu_seconds_total", "CPU time, by the container's cgroup.",
	  .series = { { "", FIGURE_CPU_NS } } },
	{ "ptally_container_throttled_seconds_total",
	  "Time that its CPU limit held it back, summed over the CPUs.",
	  .series = { { "", FIGURE_THROTTLED_NS } } },
	{ "ptally_container_cpu_limit_cores", "Its CPU limit, if it has one.",
	  .series = { { "", FIGURE_LIMIT_MILLICPUS } } },
	{ "ptally_container_memory_working_set_bytes",
	  "Its memory, less the file pages that have gone unused.",
	  .series = { { "", FIGURE_WORKING_SET_BYTES } } },
	{ "ptally_container_memory_limit_bytes", "Its memory limit, if it has one.",
	  .series = { { "", FIGURE_MEMORY_LIMIT_BYTES } } },
	{ "ptally_container_pressure_seconds_total",
	  "Time in which some task of it waited for the resource.",
	  .series = { { ",resource=\"cpu\"", FIGURE_CPU_PRESSURE_NS },
		      { ",resource=\"memory\"", FIGURE_MEMORY_PRESSURE_NS },
		      { ",resource=\"io\"", FIGURE_IO_PRESSURE_NS } } },
};

static const struct family run_families[] = {
	{ "ptally_container_starts_total", "Starts of containers with this name.",
	  .series = { { "", RUNS_STARTED } } },
	{ "ptally_container_exits_total", "Their exits, by the status of the main process.",
	  .series = { { ",outcome=\"success\"", RUNS_SUCCEEDED },
		      { ",outcome=\"failure\"", RUNS_FAILED, true },
		      { ",outcome=\"signal\"", RUNS_SIGNALLED, true },
		      { ",outcome=\"unknown\"", RUNS_STATUS_UNKNOWN } } },
	{ "ptally_container_last_exit_code",
	  "The latest exit's status unless it was 0; 128 plus a signal's number.",
	  .series = { { "", RUNS_LAST_STATUS } } },
};

static const struct family contention_family = {
	"ptally_contention_seconds_total",
	"Time that the victim waited for a CPU which the culprit had.",
	.series = { { "", 0, true } }
};

static bool is_time(const char *name)
{
	return strstr(name, "_seconds");
}

static void write_heading(struct buffer *out, const char *name, const char *help)
{
	buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		      strstr(name, "_total") ? "counter" : "gauge");
}

/*
 * Appends a space, the value and a newline. It writes the digits itself, because a double would
 * round and printf is several times slower.
 */
static void write_value(struct buffer *out, uint64_t value, bool is_ns)
{
	char text[32];
	char *const end = text + sizeof(text) - 1;
	char *at = end;

	*end = '\n';
	for (uint32_t decimals = is_ns ? 9 : 0; decimals; decimals--, value /= 10)
		if (value % 10 || at != end)
			*--at = (char)('0' + value % 10);
	if (at != end)
		*--at = '.';
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	*--at = ' ';
	buffer_add(out, at, (size_t)(end + 1 - at));
}

static bool is_supported(const struct family *family, uint32_t supported_counters)
{
	for (const struct series *series = family->series; series->label; series++)
		if (series->value < COUNTER_COUNT && !(supported_counters >> series->value & 1))
			return false;
	return true;
}

/* `labels` and `more_labels` are joined, and each label in them begins with a comma. */
static void write_series(struct buffer *out, struct bytes name, struct bytes labels,
			 struct bytes more_labels, const struct series *series)
{
	buffer_add_bytes(out, name);
	buffer_add_char(out, '{');
	if (labels.length)
		buffer_add(out, labels.data + 1, labels.length - 1);
	buffer_add_bytes(out, more_labels);
	buffer_add_string(out, series->label);
	buffer_add_char(out, '}');
}

static void write_family(struct buffer *out, const struct family *family,
			 const struct group_table *table)
{
	const struct bytes name = bytes_of(family->name);
	const bool is_ns = is_time(family->name);

	write_heading(out, family->name, family->help);
	for (size_t at = 0; at < table->groups.count; at++) {
		const struct group *group = table->groups.items[at];

		if (!group->workload->is_published)
			continue;
		for (const struct series *series = family->series; series->label; series++) {
			if (!group->value[series->value] &&
			    (!series->shows_zero || group->is_kernel))
				continue;
			write_series(out, name, text_bytes(group->program),
				     text_bytes(group->workload->labels), series);
			write_value(out, group->value[series->value], is_ns);
		}
	}
}

static void write_rows(struct buffer *out, const struct family *family,
		       const struct series_table *table)
{
	write_heading(out, family->name, family->help);
	VECTOR_FOR_EACH(row, &table->rows) {
		for (const struct series *series = family->series; series->label; series++) {
			if ((*row)->hidden_ns ||
			    !((*row)->value[series->value] || series->shows_zero))
				continue;
			write_series(out, bytes_of(family->name), bytes_of((*row)->labels),
				     bytes_of(""), series);
			write_value(out, (*row)->value[series->value], is_time(family->name));
		}
	}
}

/* A container that has ended keeps its counters for a while, so that a scrape sees their end. */
static bool is_shown(const struct container *container, enum cgroup_figure figure)
{
	const struct cgroup_figures *figures = &container->figures;

	if (figure >= FIGURE_FIRST_LEVEL)
		return has_figure(figures, figure) && container->living;
	return has_figure(figures, figure) &&
	       (figures->value[figure] || figure == FIGURE_CPU_NS ||
		(figure == FIGURE_THROTTLED_NS && has_figure(figures, FIGURE_LIMIT_MILLICPUS)));
}

/* Appends each container's series to the text of their family. */
static void collect_containers(struct buffer *texts, const struct registry *registry)
{
	const struct hash_set *containers = &registry->model->cgroups.containers;
	CLEANUP(buffer_done) struct buffer labels = { 0 };
	size_t position = 0;
	size_t ended = 0;

	for (const struct container *container;
	     (container = hash_set_next(containers, &position));) {
		const struct cgroup *cgroup = container->cgroups;

		if (!cgroup || !container->figures.known ||
		    (!cgroup->container && nameless_since_ns(cgroup, container->run.start_ns) >
						   registry->nameless_until_ns))
			continue;
		if (!container->living &&
		    (container->run.exit_info.end_ns < registry->lingers_from_ns ||
		     ++ended > registry->table.limit))
			continue;
		labels.length = 0;
		add_label(&labels, "container_id", text_bytes(container->id));
		add_name_labels(&labels, cgroup);
		texts->failed |= labels.failed;
		for (size_t at = 0; !labels.failed && at < ARRAY_SIZE(container_families); at++) {
			const struct family *family = &container_families[at];

			for (const struct series *series = family->series; series->label;
			     series++) {
				const uint64_t value = container->figures.value[series->value];
				const bool is_cores = series->value == FIGURE_LIMIT_MILLICPUS;

				if (!is_shown(container, series->value))
					continue;
				write_series(&texts[at], bytes_of(family->name),
					     buffer_bytes(&labels), bytes_of(""), series);
				/* Billionths of a core are written as nanoseconds are. */
				write_value(&texts[at], is_cores ? value * NS_PER_MS : value,
					    is_cores || is_time(family->name));
			}
		}
	}
}

static void write_containers(struct buffer *out, const struct registry *registry)
{
	struct buffer texts[ARRAY_SIZE(container_families)] = { 0 };

	collect_containers(texts, registry);
	for (size_t at = 0; at < ARRAY_SIZE(texts); at++) {
		write_heading(out, container_families[at].name, container_families[at].help);
		buffer_add_bytes(out, buffer_bytes(&texts[at]));
		out->failed |= texts[at].failed;
		buffer_done(&texts[at]);
	}
	for (size_t at = 0; at < ARRAY_SIZE(run_families); at++)
		write_rows(out, &run_families[at], &registry->container_runs);
}

static void write_single(struct buffer *out, const char *name, const char *help, uint64_t value)
{
	write_heading(out, name, help);
	buffer_add_string(out, name);
	write_value(out, value, is_time(name));
}

static void write_if_known(struct buffer *out, const char *name, const char *help, uint64_t value)
{
	if (value)
		write_single(out, name, help, value);
}

static void write_capture(struct buffer *out, const struct registry *registry)
{
	const struct model *model = registry->model;

	write_heading(out, "ptally_lost_events_total", "What the capture missed, by the reason.");
	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++) {
		buffer_printf(out, "ptally_lost_events_total{reason=\"%s\"}",
			      drop_infos[reason].label);
		write_value(out, model->loss.drops[reason], false);
	}
	write_single(out, "ptally_healthy", "1 if /healthz would succeed, else 0.",
		     !registry_is_missing_tasks(registry));
	write_single(out, "ptally_groups", "Groups, living and finished.",
		     registry->table.groups.count);
	write_single(out, "ptally_max_groups", "The value of --max-groups.", registry->table.limit);
	write_single(out, "ptally_tasks", "Threads in the kernel's table.",
		     model->sweep_stats.threads);
	write_single(out, "ptally_max_tasks", "The size of that table.", model->capture.max_tasks);
	write_heading(out, "ptally_build_info", "The version of ptally.");
	buffer_add_string(out, "ptally_build_info{version=\"" PTALLY_VERSION "\"} 1\n");
	write_single(out, "process_start_time_seconds",
		     "When counting began, since the Unix epoch.", model->capture.unix_ns);
}

static void write_own(struct buffer *out, const struct own_measurements *own)
{
	write_if_known(out, "process_cpu_seconds_total", "CPU time of ptally itself.", own->cpu_ns);
	write_if_known(out, "process_resident_memory_bytes", "Resident memory of ptally itself.",
		       own->resident_bytes);
	write_if_known(out, "ptally_bpf_memory_bytes", "Kernel memory of its maps and programs.",
		       own->bpf_memory_bytes);
	write_if_known(out, "ptally_bpf_cpu_seconds_total",
		       "Time in its BPF programs while kernel.bpf_stats_enabled was set.",
		       own->bpf_cpu_ns);
	if (own->pid_namespace != PID_NAMESPACE_UNKNOWN)
		write_single(out, "ptally_host_pid_namespace",
			     "1 in the host's pid namespace; 0 if it counts only those in its own.",
			     own->pid_namespace == PID_NAMESPACE_HOST);
	if (!own->store)
		return;
	write_single(out, "ptally_store_up", "1 while the store is being written, else 0.",
		     !own->store->error);
	write_single(out, "ptally_store_outages_total", "Times that the store stopped or stalled.",
		     own->store->outages);
	write_single(out, "ptally_store_bytes", "The size of the store's files.",
		     own->store->size_bytes);
	write_single(out, "ptally_store_queued_bytes", "What waits in memory for the filesystem.",
		     own->store->queued_bytes);
}

void exposition_write(struct buffer *out, const struct registry *registry,
		      const struct own_measurements *own)
{
	const uint32_t supported = registry->model->capture.supported_counters;

	for (size_t at = 0; at < ARRAY_SIZE(families); at++)
		if (is_supported(&families[at], supported))
			write_family(out, &families[at], &registry->table);
	if (registry->model->capture.flags & CAPTURE_STATES)
		write_rows(out, &contention_family, &registry->contention);
	write_containers(out, registry);
	write_capture(out, registry);
	write_own(out, own);
}
