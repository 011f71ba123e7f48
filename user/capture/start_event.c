#include "capture/start_event.h"

#include <sched.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/version.h"
#include "capture/host.h"

static void describe_scope(const struct scope *scope, struct buffer *text)
{
	if (scope->is_all)
		buffer_add_string(text, " --all");
	for (uint32_t at = 0; at < scope->pid_count; at++)
		buffer_printf(text, " --pid %u", scope->pids[at]);
	for (uint32_t at = 0; at < scope->cgroup_count; at++)
		buffer_printf(text, " --cgroup %s", scope->cgroups[at]);
}

/* Returns the first CPU's model name or, on Arm, its part number. It is empty if there is neither.
 */
static struct bytes read_cpu_model(struct buffer *text)
{
	CLEANUP_FCLOSE FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];

	while (file && !text->length && fgets(line, sizeof(line), file)) {
		const char *value = strstr(line, ": ");

		if (value && (bytes_start_with(bytes_of(line), bytes_of("model name")) ||
			      bytes_start_with(bytes_of(line), bytes_of("CPU part"))))
			buffer_add(text, value + 2, strcspn(value + 2, "\n"));
	}
	return bytes_of(buffer_string(text));
}

int send_start_event(struct event_sink sink, const struct capture_options *options,
		     uint64_t start_ns, uint64_t age_ns, uint32_t supported_counters)
{
	CLEANUP(buffer_done) struct buffer scope = { 0 };
	CLEANUP(buffer_done) struct buffer cpu_model = { 0 };
	const struct label boot_id = host_boot_id();
	struct utsname system = { 0 };
	cpu_set_t cpus;

	(void)uname(&system);
	describe_scope(&options->scope, &scope);
	const struct start_event start = {
		.unix_ns = clock_ns(CLOCK_REALTIME) - age_ns,
		.interval_ns = options->interval_ns,
		.flags = CAPTURE_EUID | (options->has_footprint ? CAPTURE_FOOTPRINT : 0U) |
			 (options->omits_waits ? 0U : CAPTURE_WAIT_REASONS) |
			 (options->has_incidents ? CAPTURE_INCIDENTS : 0U) |
			 (options->has_args ? CAPTURE_ARGS : 0U) |
			 (options->has_files ? CAPTURE_FILES : 0U) |
			 (options->has_network ? CAPTURE_NETWORK : 0U) |
			 (options->has_states ? CAPTURE_STATES : 0U),
		.supported_counters = supported_counters,
		.cpus = (uint32_t)(options->scope.is_all ||
						   sched_getaffinity(0, sizeof(cpus), &cpus) ?
					   sysconf(_SC_NPROCESSORS_ONLN) :
					   CPU_COUNT(&cpus)),
		.max_tasks = options->max_tasks,
		.ring_bytes = options->ring_bytes,
		/* In a container, the kernel gives the container's own name. */
		.host = bytes_of(secure_getenv("PTALLY_HOST_NAME") ?: system.nodename),
		.boot_id = bytes_of(boot_id.text),
		.kernel = bytes_of(system.release),
		.version = bytes_of(PTALLY_VERSION),
		.scope = bytes_of(scope.length ? buffer_string(&scope) + 1 : ""),
		.cpu_model = read_cpu_model(&cpu_model),
		.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
	};

	return sink.handle(
		sink.context,
		&(struct event){ .kind = EVENT_START, .time_ns = start_ns, .start = start });
}
