#include "serve/exposition.h"

#include "base/clock.h"
#include "base/version.h"
#include "event/drops.h"

struct series {
	const char *label; /* follows the group's labels; NULL ends the list */
	uint32_t value;	   /* an enum counter or an enum group_value */
	bool is_rare;	   /* left out while it is zero */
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
	  .series = { { ",mode=\"user\"", COUNTER_USER_NS },
		      { ",mode=\"system\"", COUNTER_SYSTEM_NS } } },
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
		      { ",outcome=\"failure\"", GROUP_FAILED },
		      { ",outcome=\"signal\"", GROUP_SIGNALLED },
		      { ",outcome=\"unknown\"", GROUP_STATUS_UNKNOWN, .is_rare = true } } },
	{ "ptally_oom_kills_total", "Processes that the OOM killer ended.",
	  .series = { { "", GROUP_OOM_KILLS } } },
	{ "ptally_processes", "Processes alive.", .series = { { "", GROUP_PROCESSES } } },
	{ "ptally_resident_bytes", "Resident memory. Shared pages count once for each process.",
	  .series = { { "", GROUP_RESIDENT_BYTES } } },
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
			if (series->is_rare && !group->value[series->value])
				continue;
			buffer_add_bytes(out, name);
			buffer_add_char(out, '{');
			buffer_add(out, group->program->data + 1, group->program->length - 1);
			buffer_add_bytes(out, text_bytes(group->workload->labels));
			buffer_add_string(out, series->label);
			buffer_add_char(out, '}');
			write_value(out, group->value[series->value], is_ns);
		}
	}
}

static void write_contention(struct buffer *out, const struct contention_table *table)
{
	write_heading(out, "ptally_contention_seconds_total",
		      "Time that the victim waited for a CPU which the culprit had.");
	VECTOR_FOR_EACH(pair, &table->pairs) {
		buffer_printf(out, "ptally_contention_seconds_total{%s}", (*pair)->labels + 1);
		write_value(out, (*pair)->waited_ns, true);
	}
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
		write_contention(out, &registry->contention);
	write_capture(out, registry);
	write_own(out, own);
}
