#include "event/kinds.h"

#include "base/macros.h"

#define C_TYPE_U32 uint32_t
#define C_TYPE_U64 uint64_t
#define C_TYPE_TEXT struct bytes
#define C_TYPE_TIME uint64_t
#define C_TYPE_CGROUP uint64_t
#define C_TYPE_PROCESS_ID struct process_id
#define C_TYPE_COUNTERS struct counters
#define C_TYPE_COUNTER_SET uint32_t
#define C_TYPE_DROP_COUNTS uint64_t *
#define C_TYPE_FIGURES uint64_t *
#define C_TYPE_TRANSITIONS struct transitions_event
#define C_TYPE_PATH struct bytes
#define C_TYPE_READS struct reads_event

/* FIELD(TYPE, member[, key]). It does not compile if the member of struct event has another type.
 */
/* clang-format off */
#define FIELD(type, member, ...) \
	{ _Generic(((struct event *)0)->member, C_TYPE_##type: FIELD_##type), \
	  offsetof(struct event, member), __VA_ARGS__ }
#define DESCRIPTOR(name, ...) \
	static const struct event_field name##_descriptor[] = { __VA_ARGS__ __VA_OPT__(,) { 0 } }

/* Recordings store the fields in this order, so add a new one only at the end of its list. */
DESCRIPTOR(process);
DESCRIPTOR(mark, FIELD(TEXT, mark.name, "mark"), FIELD(TEXT, mark.value, "value"),
	   FIELD(TEXT, mark.states), FIELD(TEXT, mark.units), FIELD(TEXT, mark.range));
DESCRIPTOR(memory, FIELD(U32, memory.flags), FIELD(U64, memory.anon_pages),
	   FIELD(U64, memory.shmem_pages), FIELD(U64, memory.file_pages),
	   FIELD(U64, memory.peak_pages), FIELD(U64, memory.inherited_pages),
	   FIELD(U64, memory.shmem_share_pages));
DESCRIPTOR(kill, FIELD(U32, kill.signal_number), FIELD(U32, kill.flags),
	   FIELD(PROCESS_ID, kill.sender), FIELD(TEXT, kill.sender_name), FIELD(U64, kill.rss_bytes),
	   FIELD(CGROUP, kill.full_cgroup), FIELD(U64, kill.limit_bytes),
	   FIELD(U64, kill.shmem_bytes));
DESCRIPTOR(title, FIELD(TEXT, title));
#define WAIT_THREAD_FIELDS FIELD(U32, wait.tid), FIELD(TIME, wait.thread_start_ns)
#define WAIT_CAUSE_FIELDS FIELD(U32, wait.reason), FIELD(U32, wait.action), FIELD(TEXT, wait.object)
#define WAIT_PEER_FIELDS FIELD(PROCESS_ID, wait.peer), FIELD(TEXT, wait.peer_name)
DESCRIPTOR(wait_sample, WAIT_THREAD_FIELDS, WAIT_CAUSE_FIELDS, WAIT_PEER_FIELDS,
	   FIELD(TIME, wait.since_ns), FIELD(U64, wait.awake_ns));
DESCRIPTOR(wait_time, WAIT_THREAD_FIELDS, WAIT_CAUSE_FIELDS, WAIT_PEER_FIELDS,
	   FIELD(TIME, wait.since_ns), FIELD(TIME, wait.until_ns), FIELD(U64, wait.waited_ns));
DESCRIPTOR(wait_peer, WAIT_THREAD_FIELDS, WAIT_PEER_FIELDS);
DESCRIPTOR(reads, FIELD(READS, reads));
DESCRIPTOR(write, FIELD(PATH, write.path, "path"), FIELD(U32, write.root), FIELD(U32, write.flags),
	   FIELD(U32, write.identity.device), FIELD(U64, write.identity.inode),
	   FIELD(U64, write.identity.generation));
DESCRIPTOR(rename, FIELD(PATH, naming.path, "path"), FIELD(U32, naming.root),
	   FIELD(PATH, naming.new_path, "new_path"), FIELD(U32, naming.flags));
DESCRIPTOR(link, FIELD(PATH, naming.path, "path"), FIELD(U32, naming.root),
	   FIELD(PATH, naming.new_path, "new_path"));
DESCRIPTOR(unlink, FIELD(PATH, naming.path, "path"), FIELD(U32, naming.root));
DESCRIPTOR(next_line, FIELD(U32, next_line.ended_pid), FIELD(U32, next_line.next_pid));
DESCRIPTOR(start, FIELD(U64, start.unix_ns), FIELD(U64, start.interval_ns),
	   FIELD(U32, start.flags), FIELD(COUNTER_SET, start.supported_counters),
	   FIELD(U32, start.cpus), FIELD(U32, start.max_tasks), FIELD(U64, start.ring_bytes),
	   FIELD(TEXT, start.host), FIELD(TEXT, start.boot_id), FIELD(TEXT, start.kernel),
	   FIELD(TEXT, start.version), FIELD(TEXT, start.scope), FIELD(TEXT, start.cpu_model),
	   FIELD(U64, start.page_bytes));
DESCRIPTOR(end);
DESCRIPTOR(root, FIELD(PROCESS_ID, root));
DESCRIPTOR(sweep, FIELD(U32, sweep.living_threads), FIELD(U32, sweep.threads),
	   FIELD(U32, sweep.processes), FIELD(U64, sweep.interval_ns));
DESCRIPTOR(drops, FIELD(TIME, drops.since_ns), FIELD(DROP_COUNTS, drops.count));
DESCRIPTOR(lost_totals, FIELD(CGROUP, lost.cgroup), FIELD(U64, lost.totals.processes),
	   FIELD(U64, lost.totals.execs), FIELD(U64, lost.totals.failures),
	   FIELD(U64, lost.totals.signalled), FIELD(U64, lost.totals.oom_kills),
	   FIELD(COUNTERS, lost.totals.counters));
DESCRIPTOR(cgroup, FIELD(CGROUP, cgroup.serial), FIELD(U32, cgroup.hierarchy),
	   FIELD(TEXT, cgroup.path), FIELD(TEXT, cgroup.chosen_id));
DESCRIPTOR(container, FIELD(TEXT, container.id), FIELD(TEXT, container.name),
	   FIELD(TEXT, container.pod), FIELD(TEXT, container.pod_namespace));
DESCRIPTOR(user, FIELD(U32, user.uid), FIELD(TEXT, user.name));
DESCRIPTOR(transitions, FIELD(TRANSITIONS, transitions));
DESCRIPTOR(contention, FIELD(PROCESS_ID, contention.victim), FIELD(PROCESS_ID, contention.culprit),
	   FIELD(U32, contention.throttled_tid), FIELD(U64, contention.waited_ns));
DESCRIPTOR(cpu_supply, FIELD(TIME, cpu_supply.since_ns), FIELD(U32, cpu_supply.cpus),
	   FIELD(U32, cpu_supply.quota_millicpus), FIELD(U64, cpu_supply.idle_ns),
	   FIELD(U64, cpu_supply.throttled_ns), FIELD(TEXT, cpu_supply.quota_cgroup));
DESCRIPTOR(cgroup_usage, FIELD(TEXT, cgroup_usage.container_id), FIELD(TIME, cgroup_usage.since_ns),
	   FIELD(U32, cgroup_usage.figures.known), FIELD(FIGURES, cgroup_usage.figures.value));
DESCRIPTOR(keyframe);
DESCRIPTOR(keyframe_end);
DESCRIPTOR(gap, FIELD(U64, gap.offset_bytes), FIELD(U64, gap.size_bytes));

/*
 * These kinds make up most of a recording, so user/recording/codec.c packs them by hand. Their
 * descriptors list only the times, for event_shift().
 */
DESCRIPTOR(image, FIELD(TIME, image.usage.start_ns), FIELD(TIME, image.usage.end_ns));
DESCRIPTOR(thread_usage, FIELD(TIME, usage.start_ns), FIELD(TIME, usage.end_ns));
DESCRIPTOR(exit, FIELD(TIME, exit.end_ns));
DESCRIPTOR(unreported, FIELD(TIME, unreported.exit_info.end_ns));

#define DESCRIPTOR_ROW(NAME, name, ...) [EVENT_##NAME] = { #name, name##_descriptor },

static const struct event_descriptor descriptors[] = {
	RING_EVENTS(DESCRIPTOR_ROW)
	USER_EVENTS(DESCRIPTOR_ROW)
};
/* clang-format on */

const struct event_descriptor *event_descriptor_of(uint64_t kind)
{
	return kind < ARRAY_SIZE(descriptors) && descriptors[kind].name ? &descriptors[kind] : NULL;
}

bool event_is_listed(enum event_kind kind)
{
	for (const struct event_field *field = descriptors[kind].fields; field->type; field++)
		if (field->key)
			return true;
	return false;
}

static void shift_time(uint64_t *time_ns, uint64_t shift_ns)
{
	if (*time_ns)
		*time_ns = saturating_add(*time_ns, shift_ns);
}

static void shift_cgroup(uint64_t *serial, uint64_t serial_shift)
{
	if (*serial && *serial != CGROUP_ELSEWHERE)
		*serial += serial_shift;
}

static void shift_transitions(struct transitions_event *batch, uint64_t shift_ns)
{
	shift_time(&batch->process.start_ns, shift_ns);
	shift_time(&batch->thread_start_ns, shift_ns);
	for (uint32_t at = 0; at < batch->count; at++)
		shift_time(&batch->entries[at].time_ns, shift_ns);
}

/* The versions belong to the recording's reader and come again, so they are not changed. */
static void shift_reads(struct reads_event *reads, uint64_t shift_ns)
{
	shift_time(&reads->since_ns, shift_ns);
	reads->shift_ns = saturating_add(reads->shift_ns, shift_ns);
}

void event_shift(struct event *event, uint64_t shift_ns, uint64_t serial_shift)
{
	event->time_ns = saturating_add(event->time_ns, shift_ns);
	if (event_is_about_process(event->kind)) {
		shift_time(&event->info.id.start_ns, shift_ns);
		shift_time(&event->info.parent.start_ns, shift_ns);
		shift_time(&event->info.known_ancestor.start_ns, shift_ns);
		shift_cgroup(&event->info.cgroup, serial_shift);
	}
	for (const struct event_field *field = descriptors[event->kind].fields; field->type;
	     field++) {
		void *value = event_field_at(event, field);

		if (field->type == FIELD_TIME)
			shift_time(value, shift_ns);
		else if (field->type == FIELD_PROCESS_ID)
			shift_time(&((struct process_id *)value)->start_ns, shift_ns);
		else if (field->type == FIELD_CGROUP)
			shift_cgroup(value, serial_shift);
		else if (field->type == FIELD_TRANSITIONS)
			shift_transitions(value, shift_ns);
		else if (field->type == FIELD_READS)
			shift_reads(value, shift_ns);
	}
}
