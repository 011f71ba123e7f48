#include "capture/wait_records.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "capture/wire_paths.h"

/* An abstract name begins with a NUL, and is shown with "@" as ss shows it. */
static void add_unix_name(struct buffer *out, const struct wire_socket_name *name)
{
	const char *path = (const char *)name->address;
	const size_t size_bytes = MIN(name->address_bytes, sizeof(name->address));
	const size_t skipped = !path[0];

	if (skipped)
		buffer_add_char(out, '@');
	buffer_add(out, path + skipped, strnlen(path + skipped, size_bytes - skipped));
}

/* Appends nothing for a socket that has no address. */
static void add_socket_name(struct buffer *out, const struct wire_socket_name *name)
{
	char text[INET6_ADDRSTRLEN];

	if (name->family == AF_UNIX && name->address_bytes)
		add_unix_name(out, name);
	else if (name->port && inet_ntop(name->family, name->address, text, sizeof(text)))
		buffer_printf(out, name->family == AF_INET6 ? "[%s]:%u" : "%s:%u", text,
			      name->port);
}

/* Appends the name that follows the record, if there is one. */
static void add_name(struct buffer *out, const struct wire_wait *record)
{
	const struct bytes name = { (const char *)(record + 1), record->name_bytes };

	if (record->cause.object == OBJECT_SOCKET && name.length >= sizeof(struct wire_socket_name))
		add_socket_name(out, (const void *)name.data);
	else if (record->cause.object != OBJECT_PATH || !name.length)
		return;
	/* A file such as "[eventfd]" is in no directory. */
	else if (name.data[0] == '[' && strlen(name.data) + 1 == name.length)
		buffer_add_string(out, name.data);
	else
		add_wire_path(out, name, record->process.header.flags & WAIT_NAME_CUT);
}

/* Names an object by its number, as /proc does. */
static void add_number(struct buffer *out, const struct wire_cause *cause)
{
	const uint64_t number = cause->number;

	if (cause->object == OBJECT_ADDRESS)
		buffer_printf(out, "0x%" PRIx64, number);
	else if (cause->object == OBJECT_PIPE)
		buffer_printf(out, "pipe:[%" PRIu64 "]", number);
	else if (cause->object == OBJECT_SOCKET)
		buffer_printf(out, "socket:[%" PRIu64 "]", number);
}

/* Returns NULL if memory ran out. */
static struct slot_waits *get_slot(struct wait_records *records, uint32_t slot)
{
	while (records->slots.count <= slot)
		if (vector_push(&records->slots, (struct slot_waits){ 0 }) < 0)
			return NULL;
	return &records->slots.items[slot];
}

/* Replaces what the thread's last sample sought. Returns 0 or -ENOMEM. */
static int note_sought(struct wait_records *records, struct slot_waits *slot,
		       const struct wire_wait *record, struct wait_event *wait)
{
	struct sought_wait *sought = slot->sought;

	/* A busy thread is found awake now and then, and mostly returns to the same wait. */
	if (!record->sought) {
		if (sought)
			sought->is_due = false;
		if (sought && (record->cause.reason != WAIT_NONE || !sought->holder.pid))
			free(MOVE_POINTER(slot->sought));
		return 0;
	}
	if (sought && sought->key == record->sought && !sought->is_lock && sought->holder.pid &&
	    sought->thread_start_ns == record->thread_start_ns) {
		wait->peer = sought->holder;
		return 0;
	}
	slot->sought = sought ?: malloc(sizeof(*sought));
	if (!slot->sought)
		return -ENOMEM;
	*slot->sought = (struct sought_wait){ .info = record->process.info,
					      .thread_start_ns = record->thread_start_ns,
					      .key = record->sought,
					      .tid = record->tid,
					      .locker_tgid = record->locker_tgid,
					      .is_lock = record->cause.reason == WAIT_FILE_LOCK,
					      .is_due = true };
	records->has_due_search = true;
	return 0;
}

int translate_wait(struct wait_records *records, const struct wire_wait *record,
		   struct event *event)
{
	struct slot_waits *slot = get_slot(records, record->slot);
	const uint32_t flags = record->process.header.flags;
	struct buffer *object = &records->object;

	if (!slot)
		return -ENOMEM;
	char **sum_name = &slot->sum_names[record->sum % WIRE_WAIT_SUMS];

	object->length = 0;
	add_name(object, record);
	if (flags & WAIT_NAME_ONLY) {
		free(*sum_name);
		*sum_name = strdup(buffer_string(object));
		return *sum_name && !object->failed ? 0 : -ENOMEM;
	}
	if (event->kind == EVENT_WAIT_TIME && record->cause.object >= OBJECT_SOCKET &&
	    !(flags & WAIT_UNNAMED))
		buffer_add_string(object, *sum_name);
	if (!object->length)
		add_number(object, &record->cause);
	event->wait = (struct wait_event){
		.thread_start_ns = record->thread_start_ns,
		.tid = record->tid,
		.reason = record->cause.reason,
		.action = record->cause.action,
		.object = buffer_bytes(object),
		.peer = record->peer,
		.peer_name = { record->peer_name, strnlen(record->peer_name, WIRE_NAME_BYTES - 1) },
		.since_ns = record->since_ns,
		.until_ns = record->until_ns,
		.waited_ns = record->waited_ns,
		.awake_ns = record->awake_ns,
	};
	if (event->kind == EVENT_WAIT_SAMPLE &&
	    note_sought(records, slot, record, &event->wait) < 0)
		return -ENOMEM;
	return object->failed ? -ENOMEM : 1;
}

static bool has_pid(const uint8_t *pids, uint32_t pid)
{
	return pids[pid % HOLDER_PID_BITS / 8] >> pid % 8 & 1;
}

static void add_pid(uint8_t *pids, uint32_t pid)
{
	pids[pid % HOLDER_PID_BITS / 8] |= (uint8_t)(1 << pid % 8);
}

void wait_records_note_holder(struct wait_records *records, uint32_t pid)
{
	add_pid(records->holder_pids, pid);
}

void wait_records_note_exit(struct wait_records *records, uint32_t pid)
{
	if (!has_pid(records->holder_pids, pid))
		return;
	add_pid(records->exited_holder_pids, pid);
	records->has_due_search = true;
}

void wait_records_mark_due(struct wait_records *records, bool marks_all_held)
{
	memset(records->holder_pids, 0, sizeof(records->holder_pids));
	VECTOR_FOR_EACH(slot, &records->slots) {
		struct sought_wait *sought = slot->sought;

		if (sought && sought->holder.pid &&
		    (marks_all_held || has_pid(records->exited_holder_pids, sought->holder.pid)))
			sought->is_due = true;
		if (sought && sought->holder.pid)
			wait_records_note_holder(records, sought->holder.pid);
	}
	memset(records->exited_holder_pids, 0, sizeof(records->exited_holder_pids));
}

void wait_records_done(struct wait_records *records)
{
	VECTOR_FOR_EACH(slot, &records->slots) {
		free(slot->sought);
		for (size_t at = 0; at < WIRE_WAIT_SUMS; at++)
			free(slot->sum_names[at]);
	}
	vector_done(&records->slots);
	buffer_done(&records->object);
}
