/*
 * Writes Perfetto's TrackEvent format as a stream of packets. The field numbers are those of
 * protos/perfetto/trace in Perfetto's source.
 */
#include "encode/protobuf.h"
#include "export/export.h"
#include "export/trace/trace.h"

enum field {
	TRACE_PACKET = 1,

	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_FIRST_ON_SEQUENCE = 87,

	SNAPSHOT_CLOCKS = 1,
	SNAPSHOT_PRIMARY_CLOCK = 2,
	CLOCK_ID = 1,
	CLOCK_TIMESTAMP = 2,

	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_PARENT_UUID = 5,
	DESCRIPTOR_COUNTER = 8,
	DESCRIPTOR_CHILD_ORDERING = 11,
	DESCRIPTOR_SIBLING_RANK = 12,

	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	PROCESS_START_NS = 7,
	COUNTER_UNIT = 3,
	COUNTER_UNIT_NAME = 6,

	TRACK_EVENT_CATEGORY_IIDS = 3,
	TRACK_EVENT_ANNOTATIONS = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME_IID = 10,
	TRACK_EVENT_TRACK_UUID = 11,
	TRACK_EVENT_COUNTER_VALUE = 30,
	TRACK_EVENT_DOUBLE_VALUE = 44,
	TRACK_EVENT_FLOW_IDS = 47,
	TRACK_EVENT_TERMINATING_FLOW_IDS = 48,

	ANNOTATION_NAME_IID = 1,
	ANNOTATION_UINT = 3,
	ANNOTATION_STRING = 6,

	INTERNED_CATEGORIES = 1,
	INTERNED_EVENT_NAMES = 2,
	INTERNED_ANNOTATION_NAMES = 3,
	ENTRY_IID = 1,
	ENTRY_TEXT = 2,
};

enum {
	SEQUENCE_ID = 1,
	SEQUENCE_CLEARS_STATE = 1,
	SEQUENCE_NEEDS_STATE = 2,
	REALTIME_CLOCK = 1,
	BOOT_CLOCK = 6,
	ORDER_EXPLICIT = 3,
	UNIT_SIZE_BYTES = 3,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_COUNTER = 4,
	FLUSH_BYTES = 64 * 1024
};

/* A string that the trace defines once and then refers to by its interning id. */
struct interned {
	uint64_t iid;
	size_t length;
	char text[];
};

struct perfetto {
	FILE *file;
	const struct model *model;
	struct buffer out;
	struct buffer definitions;			       /* of the ids new in this packet */
	struct hash_set tables[INTERNED_ANNOTATION_NAMES + 1]; /* of struct interned */
	struct arena interned_memory;
};

static bool has_text(const void *item, const void *text)
{
	const struct interned *entry = item;

	return bytes_equal((struct bytes){ entry->text, entry->length },
			   *(const struct bytes *)text);
}

/*
 * Returns the id of a string in one of the tables. A new string is defined in the current packet.
 */
static uint64_t intern(struct perfetto *perfetto, enum field table, struct bytes text)
{
	struct hash_set *set = &perfetto->tables[table];
	const uint64_t hash = hash_bytes(text);
	struct interned *entry = hash_set_find(set, hash, has_text, &text);

	if (entry)
		return entry->iid;
	entry = arena_alloc(&perfetto->interned_memory, sizeof(*entry) + text.length);
	if (!entry || hash_set_add(set, hash, entry) < 0) {
		perfetto->out.failed = true;
		return 0;
	}
	entry->iid = set->count;
	entry->length = text.length;
	if (text.length)
		memcpy(entry->text, text.data, text.length);
	const size_t definition = protobuf_begin(&perfetto->definitions, table);

	protobuf_uint(&perfetto->definitions, ENTRY_IID, entry->iid);
	protobuf_text(&perfetto->definitions, ENTRY_TEXT, text);
	protobuf_end(&perfetto->definitions, definition);
	return entry->iid;
}

static size_t begin_packet(struct perfetto *perfetto, uint64_t time_ns)
{
	const size_t packet = protobuf_begin(&perfetto->out, TRACE_PACKET);

	protobuf_uint(&perfetto->out, PACKET_TIMESTAMP, time_ns);
	protobuf_uint(&perfetto->out, PACKET_SEQUENCE_ID, SEQUENCE_ID);
	return packet;
}

static void flush(struct perfetto *perfetto)
{
	if (!perfetto->out.failed)
		(void)fwrite(perfetto->out.data, 1, perfetto->out.length, perfetto->file);
	perfetto->out.length = 0;
}

static void end_packet(struct perfetto *perfetto, size_t packet)
{
	if (perfetto->definitions.length)
		protobuf_bytes(&perfetto->out, PACKET_INTERNED_DATA,
			       buffer_bytes(&perfetto->definitions));
	perfetto->definitions.length = 0;
	protobuf_end(&perfetto->out, packet);
	if (perfetto->out.length >= FLUSH_BYTES)
		flush(perfetto);
}

static void add_clock(struct buffer *out, uint64_t id, uint64_t time_ns)
{
	const size_t clock = protobuf_begin(out, SNAPSHOT_CLOCKS);

	protobuf_uint(out, CLOCK_ID, id);
	protobuf_uint(out, CLOCK_TIMESTAMP, time_ns);
	protobuf_end(out, clock);
}

/* Starts the sequence of packets, and relates the boot clock to the wall clock. */
static void write_first_packet(struct perfetto *perfetto)
{
	const uint64_t start_ns = model_start_ns(perfetto->model);
	const size_t packet = begin_packet(perfetto, start_ns);
	struct buffer *out = &perfetto->out;

	protobuf_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_CLEARS_STATE | SEQUENCE_NEEDS_STATE);
	protobuf_uint(out, PACKET_FIRST_ON_SEQUENCE, true);
	const size_t snapshot = protobuf_begin(out, PACKET_CLOCK_SNAPSHOT);

	add_clock(out, BOOT_CLOCK, start_ns);
	add_clock(out, REALTIME_CLOCK, model_unix_ns(perfetto->model, start_ns));
	protobuf_uint(out, SNAPSHOT_PRIMARY_CLOCK, BOOT_CLOCK);
	protobuf_end(out, snapshot);
	end_packet(perfetto, packet);
}

/*
 * Describes a process's track. If the pid is already known, the track's new uuid tells the viewer
 * that the pid was reused.
 */
static void add_process(struct buffer *out, const struct track *track)
{
	const size_t process = protobuf_begin(out, DESCRIPTOR_PROCESS);

	protobuf_uint(out, PROCESS_PID, track->process->id.pid);
	protobuf_text(out, PROCESS_NAME, track->name);
	protobuf_uint(out, PROCESS_START_NS, track->process->id.start_ns);
	protobuf_end(out, process);
}

static void add_counter(struct buffer *out, struct bytes units)
{
	const size_t counter = protobuf_begin(out, DESCRIPTOR_COUNTER);

	if (bytes_is(units, "bytes"))
		protobuf_uint(out, COUNTER_UNIT, UNIT_SIZE_BYTES);
	else if (units.length)
		protobuf_text(out, COUNTER_UNIT_NAME, units);
	protobuf_end(out, counter);
}

static void declare_track(void *context, const struct track *track)
{
	struct perfetto *perfetto = context;
	const uint64_t born_ns = track->process ? track->process->id.start_ns : 0;
	const size_t packet = begin_packet(perfetto, MAX(born_ns, model_start_ns(perfetto->model)));
	struct buffer *out = &perfetto->out;
	const size_t descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_uint(out, DESCRIPTOR_UUID, track->id);
	if (track->process)
		add_process(out, track);
	else
		protobuf_text(out, DESCRIPTOR_NAME, track->name);
	if (track->kind == TRACK_GROUP)
		protobuf_uint(out, DESCRIPTOR_CHILD_ORDERING, ORDER_EXPLICIT);
	if (track->kind == TRACK_COUNTER)
		add_counter(out, track->units);
	if (track->group) {
		protobuf_uint(out, DESCRIPTOR_PARENT_UUID, track->group);
		protobuf_uint(out, DESCRIPTOR_SIBLING_RANK, track->id - track->group);
	}
	protobuf_end(out, descriptor);
	end_packet(perfetto, packet);
}

static size_t begin_event(struct buffer *out, const struct track *track, uint64_t type)
{
	const size_t event = protobuf_begin(out, PACKET_TRACK_EVENT);

	protobuf_uint(out, TRACK_EVENT_TYPE, type);
	protobuf_uint(out, TRACK_EVENT_TRACK_UUID, track->id);
	return event;
}

static void add_annotation(struct perfetto *perfetto, const struct slice_arg *arg)
{
	struct buffer *out = &perfetto->out;
	const size_t annotation = protobuf_begin(out, TRACK_EVENT_ANNOTATIONS);

	protobuf_uint(out, ANNOTATION_NAME_IID,
		      intern(perfetto, INTERNED_ANNOTATION_NAMES, bytes_of(arg->key)));
	if (arg->text.data)
		protobuf_text(out, ANNOTATION_STRING, arg->text);
	else
		protobuf_uint(out, ANNOTATION_UINT, arg->number);
	protobuf_end(out, annotation);
}

static void begin_slice(void *context, const struct track *track, const struct slice *slice)
{
	struct perfetto *perfetto = context;
	struct buffer *out = &perfetto->out;
	const size_t packet = begin_packet(perfetto, slice->start_ns);

	protobuf_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	const size_t event = begin_event(out, track, TYPE_BEGIN);

	protobuf_uint(out, TRACK_EVENT_CATEGORY_IIDS,
		      intern(perfetto, INTERNED_CATEGORIES, bytes_of(slice->category)));
	protobuf_uint(out, TRACK_EVENT_NAME_IID,
		      intern(perfetto, INTERNED_EVENT_NAMES, slice->name));
	for (size_t at = 0; at < slice->arg_count; at++)
		add_annotation(perfetto, &slice->args[at]);
	for (size_t at = 0; at < slice->flows_out.count; at++)
		protobuf_fixed(out, TRACK_EVENT_FLOW_IDS, slice->flows_out.ids[at]);
	for (size_t at = 0; at < slice->flows_in.count; at++)
		protobuf_fixed(out, TRACK_EVENT_TERMINATING_FLOW_IDS, slice->flows_in.ids[at]);
	protobuf_end(out, event);
	end_packet(perfetto, packet);
}

static void end_slice(void *context, const struct track *track, uint64_t time_ns)
{
	struct perfetto *perfetto = context;
	const size_t packet = begin_packet(perfetto, time_ns);

	protobuf_end(&perfetto->out, begin_event(&perfetto->out, track, TYPE_END));
	end_packet(perfetto, packet);
}

static void write_counter_value(void *context, const struct track *track, uint64_t time_ns,
				long double value)
{
	struct perfetto *perfetto = context;
	struct buffer *out = &perfetto->out;
	const size_t packet = begin_packet(perfetto, time_ns);
	const size_t event = begin_event(out, track, TYPE_COUNTER);

	if (number_is_integer(value))
		protobuf_uint(out, TRACK_EVENT_COUNTER_VALUE, (uint64_t)(int64_t)value);
	else
		protobuf_double(out, TRACK_EVENT_DOUBLE_VALUE, (double)value);
	protobuf_end(out, event);
	end_packet(perfetto, packet);
}

static void perfetto_done(struct perfetto *perfetto)
{
	for (size_t table = 0; table < ARRAY_SIZE(perfetto->tables); table++)
		hash_set_done(&perfetto->tables[table]);
	arena_done(&perfetto->interned_memory);
	buffer_done(&perfetto->definitions);
	buffer_done(&perfetto->out);
}

static int write_perfetto(FILE *file, const struct export_request *request)
{
	CLEANUP(perfetto_done) struct perfetto perfetto = { file, request->model };
	const struct trace_writer writer = { declare_track, begin_slice, end_slice,
					     write_counter_value, &perfetto };

	write_first_packet(&perfetto);
	const int result = trace_write(request->model, &writer);

	flush(&perfetto);
	return perfetto.out.failed || perfetto.definitions.failed ? -ENOMEM : result;
}

const struct exporter perfetto_exporter = { .keep = TRACE_KEEP,
					    .is_binary = true,
					    .write = write_perfetto };
