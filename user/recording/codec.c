#include "recording/codec.h"

#include <errno.h>

#include "event/kinds.h"
#include "recording/fields.h"

/*
 * Each field_*() function both writes and reads its part of a record, as `fields->out` says. It
 * changes the event only when reading. The enums below are the bits of masks that tell which
 * optional fields follow.
 */

enum info_field {
	HAS_START = 1 << 0, /* The process is new: its slot holds another one. */
	HAS_EXECS = 1 << 1,
	HAS_PARENT = 1 << 2,
	HAS_THREADS = 1 << 3,
	HAS_FLAGS = 1 << 4,
	HAS_CGROUP = 1 << 5,
	HAS_UID = 1 << 6,
	HAS_KNOWN_ANCESTOR = 1 << 7,
	HAS_EUID = 1 << 8,   /* The euid differs from the uid. */
	INFO_FIELD_BITS = 9, /* Each higher bit stands for a number that a later version added. */
	USUAL_INFO_FIELDS = HAS_START | HAS_EXECS | HAS_PARENT,
};

enum usage_field {
	HAS_THREAD = 1 << 0, /* The thread is not the process's main thread. */
	HAS_END = 1 << 1,
	HAS_RSS = 1 << 2,
	USAGE_FIELD_BITS = 3 /* The usage's own flags are stored above these bits. */
};

enum exit_field {
	HAS_EXIT_FLAGS = 1 << 0,
	HAS_STATUS = 1 << 1,
	HAS_OTHER_END = 1 << 2, /* The end differs from the event's time. */
};

void codec_begin_chunk(struct codec *codec)
{
	codec->time_ns = 0;
	codec->last_slot = 0;
	memset(codec->slots, 0, sizeof(codec->slots));
	known_texts_clear(&codec->texts);
	short_history_begin_chunk(&codec->shorts);
	args_history_begin_chunk(&codec->args);
	file_history_begin_chunk(&codec->files);
}

void codec_done(struct codec *codec)
{
	buffer_done(&codec->body);
	buffer_done(&codec->args.text);
	file_history_done(&codec->files);
}

static const struct process_info *last_info(const struct codec *codec)
{
	return &codec->slots[codec->last_slot].info;
}

/* Stores a process id as its difference from `near`, or from its own slot if that has the pid. */
FIELD_INLINE void field_id(struct fields *fields, const struct codec *codec, struct process_id *id,
			   struct process_id near)
{
	field_delta32(fields, &id->pid, near.pid);
	const struct process_id known = codec->slots[id->pid % CODEC_SLOTS].info.id;

	field_delta(fields, &id->start_ns, known.pid == id->pid ? known.start_ns : near.start_ns);
}

/*
 * Gives the values that a record need not store. A known process keeps those in its slot. A new one
 * gets those of the previous record's process, which is often its parent or a sibling.
 */
FIELD_INLINE void predict_info(const struct codec *codec, uint32_t pid, bool is_new,
			       struct process_info *ret_info)
{
	*ret_info = codec->slots[is_new ? codec->last_slot : pid % CODEC_SLOTS].info;
	if (is_new) {
		ret_info->execs = 0;
		ret_info->threads = 1;
	}
}

/* Returns the mask of the fields that differ from the prediction. */
static uint32_t differing_fields(const struct codec *codec, const struct process_info *info)
{
	const struct process_id in_slot = codec->slots[info->id.pid % CODEC_SLOTS].info.id;
	const bool is_new = !process_id_equal(in_slot, info->id);
	struct process_info predicted;

	predict_info(codec, info->id.pid, is_new, &predicted);
	return (is_new ? HAS_START : 0U) | (info->execs != predicted.execs ? HAS_EXECS : 0U) |
	       (process_id_equal(info->parent, predicted.parent) ? 0U : HAS_PARENT) |
	       (info->threads != predicted.threads ? HAS_THREADS : 0U) |
	       (info->flags != predicted.flags ? HAS_FLAGS : 0U) |
	       (info->cgroup != predicted.cgroup ? HAS_CGROUP : 0U) |
	       (info->uid != predicted.uid ? HAS_UID : 0U) |
	       (info->euid != info->uid ? HAS_EUID : 0U) |
	       (process_id_equal(info->known_ancestor, info->parent) ? 0U : HAS_KNOWN_ANCESTOR);
}

FIELD_INLINE void field_rare_info(struct fields *fields, const struct codec *codec,
				  struct process_info *info, uint32_t present)
{
	if (present & HAS_THREADS)
		field_u32(fields, &info->threads);
	if (present & HAS_FLAGS)
		field_u32(fields, &info->flags);
	if (present & HAS_CGROUP)
		field_u64(fields, &info->cgroup);
	if (present & HAS_UID)
		field_u32(fields, &info->uid);
	if (present & HAS_KNOWN_ANCESTOR)
		field_id(fields, codec, &info->known_ancestor, info->id);
	if (present & HAS_EUID)
		field_u32(fields, &info->euid);
	else if (!fields->out)
		info->euid = info->uid;
	for (uint32_t unknown = present >> INFO_FIELD_BITS; unknown; unknown &= unknown - 1)
		fields_read_varint(fields);
}

FIELD_INLINE void field_process_info(struct fields *fields, struct codec *codec,
				     struct event *event)
{
	struct process_info *info = &event->info;
	uint32_t present = fields->out ? differing_fields(codec, info) : 0;
	uint32_t pid = fields->out ? info->id.pid : 0;

	field_delta32(fields, &pid, last_info(codec)->id.pid);
	field_u32(fields, &present);
	if (!fields->out) {
		predict_info(codec, pid, present & HAS_START, info);
		info->id.pid = pid;
	}
	if (present & HAS_START)
		field_delta(fields, &info->id.start_ns, event->time_ns);
	if (present & HAS_EXECS)
		field_u32(fields, &info->execs);
	if (present & HAS_PARENT)
		field_id(fields, codec, &info->parent, info->id);
	if (!fields->out) {
		info->known_ancestor =
			(struct process_id){ info->parent.start_ns, info->parent.pid };
		info->euid = info->uid;
	}
	if (present & ~(uint32_t)USUAL_INFO_FIELDS)
		field_rare_info(fields, codec, info, present);
	codec->last_slot = pid % CODEC_SLOTS;
	codec->slot_time_ns =
		present & HAS_START ? event->time_ns : codec->slots[codec->last_slot].time_ns;
}

/* Stores a time that is either zero or usually close to `near_ns`. */
FIELD_INLINE void field_optional_time(struct fields *fields, uint64_t *time_ns, uint64_t near_ns)
{
	uint32_t is_set = fields->out && *time_ns;

	field_u32(fields, &is_set);
	if (is_set)
		field_delta(fields, time_ns, near_ns);
	else if (!fields->out)
		*time_ns = 0;
}

/*
 * Only these four are stored in larger units. That can take two numbers, and a reader skips exactly
 * one for a counter that it does not know, so no new counter may be added here.
 */
FIELD_INLINE void field_rounded_counter(struct fields *fields, uint32_t counter, uint64_t *value)
{
	if (counter == COUNTER_USER_NS || counter == COUNTER_SYSTEM_NS)
		field_round(fields, value, TICK_UNIT_NS);
	else if (counter == COUNTER_READ_BYTES || counter == COUNTER_WRITE_BYTES)
		field_round(fields, value, PAGE_UNIT_BYTES);
	else
		field_u64(fields, value);
}

/*
 * Stores a mask with a bit for the id of each counter that is not zero, and then those counters.
 * The loops are unrolled so that each counter has its own branch, which the processor predicts
 * better.
 */
FIELD_INLINE void field_counter_values(struct fields *fields, struct counters *counters)
{
	uint64_t *values = counters->value;
	uint64_t mask = 0;

#pragma GCC unroll 32
	for (uint32_t id = 0; id < COUNTER_COUNT; id++)
		mask |= (uint64_t)(fields->out && values[counter_with_id[id]]) << id;
	field_u64(fields, &mask);
#pragma GCC unroll 32
	for (uint32_t at = 0; at < COUNTER_COUNT; at++)
		if (!fields->out)
			values[at] = 0;
#pragma GCC unroll 32
	for (uint32_t id = 0; id < COUNTER_COUNT; id++) {
		if (id % 4 == 0 && mask < 1U << id)
			return;
		if (mask & 1U << id)
			field_rounded_counter(fields, counter_with_id[id],
					      &values[counter_with_id[id]]);
	}
	for (mask >>= COUNTER_COUNT; mask; mask &= mask - 1)
		fields_read_varint(fields);
}

/* The rare kinds of record store their counters without rounding. */
static void field_counters(struct fields *fields, struct counters *counters)
{
	uint64_t by_id[COUNTER_COUNT];

	for (uint32_t id = 0; fields->out && id < COUNTER_COUNT; id++)
		by_id[id] = counters->value[counter_with_id[id]];
	field_sparse(fields, by_id, COUNTER_COUNT);
	for (uint32_t id = 0; !fields->out && id < COUNTER_COUNT; id++)
		counters->value[counter_with_id[id]] = by_id[id];
}

/* A set of counters has a bit for each index in memory, and a bit for each id in a recording. */
static void field_counter_set(struct fields *fields, uint32_t *set)
{
	uint64_t by_id = 0;

	for (uint32_t id = 0; fields->out && id < COUNTER_COUNT; id++)
		by_id |= (uint64_t)(*set >> counter_with_id[id] & 1) << id;
	field_u64(fields, &by_id);
	if (fields->out)
		return;
	*set = 0;
	for (uint32_t id = 0; id < COUNTER_COUNT; id++)
		*set |= (uint32_t)(by_id >> id & 1) << counter_with_id[id];
}

/* Calls field_counters() on a copy, which lets the caller's cursor stay in registers. */
FIELD_INLINE void field_counters_out_of_line(struct fields *fields, struct counters *counters)
{
	struct fields copy = *fields;

	field_counters(&copy, counters);
	*fields = copy;
}

/* Reads a thread's usage as format version 1 stored it. */
FIELD_INLINE void field_usage_v1(struct fields *fields, const struct event *event,
				 struct thread_usage *usage)
{
	field_u32(fields, &usage->flags);
	if (!(usage->flags & USAGE_VALID))
		return;
	field_delta32(fields, &usage->tid, event->info.id.pid);
	field_delta(fields, &usage->start_ns, event->info.id.start_ns);
	field_bytes(fields, &usage->name);
	field_optional_time(fields, &usage->end_ns, event->time_ns);
	field_u64(fields, &usage->rss_bytes);
	field_counters_out_of_line(fields, &usage->counters);
}

/* Returns the mask of the optional fields that this usage needs, with its flags above them. */
static uint64_t usage_fields(const struct thread_usage *usage, struct process_id leader)
{
	if (!(usage->flags & USAGE_VALID))
		return (uint64_t)usage->flags << USAGE_FIELD_BITS;
	return (uint64_t)usage->flags << USAGE_FIELD_BITS |
	       (usage->tid != leader.pid || usage->start_ns != leader.start_ns ? HAS_THREAD : 0U) |
	       (usage->end_ns ? HAS_END : 0U) | (usage->rss_bytes ? HAS_RSS : 0U);
}

FIELD_INLINE void field_usage(struct fields *fields, struct codec *codec, const struct event *event,
			      struct thread_usage *usage)
{
	const struct process_id leader = event->info.id;
	uint64_t present = fields->out ? usage_fields(usage, leader) : 0;

	if (!fields->out && codec->is_version_1) {
		field_usage_v1(fields, event, usage);
		return;
	}
	field_u64(fields, &present);
	if (!fields->out)
		usage->flags = (uint32_t)(present >> USAGE_FIELD_BITS);
	if (!(usage->flags & USAGE_VALID))
		return;
	if (!fields->out) {
		usage->tid = leader.pid;
		usage->start_ns = leader.start_ns;
		usage->end_ns = usage->rss_bytes = 0;
	}
	field_known_text(fields, &codec->texts, &usage->name);
	if (present & HAS_THREAD) {
		field_delta32(fields, &usage->tid, leader.pid);
		field_delta(fields, &usage->start_ns, leader.start_ns);
	}
	if (present & HAS_END)
		field_delta(fields, &usage->end_ns, codec->slot_time_ns);
	if (present & HAS_RSS)
		field_round(fields, &usage->rss_bytes, PAGE_UNIT_BYTES);
	field_counter_values(fields, &usage->counters);
}

FIELD_INLINE void field_exit_info_v1(struct fields *fields, const struct event *event,
				     struct exit_info *exit_info)
{
	field_u32(fields, &exit_info->flags);
	field_u32(fields, &exit_info->wait_status);
	field_optional_time(fields, &exit_info->end_ns, event->time_ns);
	field_u64(fields, &exit_info->peak_rss_bytes);
}

static uint32_t exit_fields(const struct exit_info *exit_info, uint64_t time_ns)
{
	return (exit_info->flags ? HAS_EXIT_FLAGS : 0U) |
	       (exit_info->wait_status ? HAS_STATUS : 0U) |
	       (exit_info->end_ns != time_ns ? HAS_OTHER_END : 0U);
}

FIELD_INLINE void field_exit_info(struct fields *fields, const struct codec *codec,
				  const struct event *event, struct exit_info *exit_info)
{
	uint32_t present = fields->out ? exit_fields(exit_info, event->time_ns) : 0;

	if (!fields->out && codec->is_version_1) {
		field_exit_info_v1(fields, event, exit_info);
		return;
	}
	field_u32(fields, &present);
	if (!fields->out)
		*exit_info = (struct exit_info){ .end_ns = event->time_ns };
	if (present & HAS_EXIT_FLAGS)
		field_u32(fields, &exit_info->flags);
	if (present & HAS_STATUS)
		field_u32(fields, &exit_info->wait_status);
	if (present & HAS_OTHER_END)
		field_optional_time(fields, &exit_info->end_ns, event->time_ns);
	field_round(fields, &exit_info->peak_rss_bytes, PAGE_UNIT_BYTES);
}

FIELD_INLINE void field_args(struct fields *fields, struct codec *codec, struct image_event *image)
{
	if (fields->out) {
		write_varint(fields->out, args_history_open_list(&codec->args));
		args_write(&codec->args, image->args, fields->out);
		return;
	}
	image->args = fields_read_args(fields, &codec->args, fields_read_varint(fields));
	if (codec->args.is_lost)
		image->flags |= IMAGE_ARGS_CUT | IMAGE_ARGS_LOST;
}

FIELD_INLINE void field_image(struct fields *fields, struct codec *codec, struct event *event)
{
	struct image_event *image = &event->image;

	field_u32(fields, &image->flags);
	if (!fields->out && codec->is_version_1) {
		field_bytes(fields, &image->name);
		field_bytes(fields, &image->exe);
		field_bytes(fields, &image->cwd);
		field_bytes(fields, &image->args);
	} else {
		field_known_text(fields, &codec->texts, &image->name);
		field_known_text(fields, &codec->texts, &image->exe);
		field_known_text(fields, &codec->texts, &image->cwd);
		field_args(fields, codec, image);
	}
}

static void field_transitions(struct fields *fields, const struct codec *codec, struct event *event)
{
	struct transitions_event *batch = &event->transitions;
	uint64_t previous_ns = event->time_ns;

	field_id(fields, codec, &batch->process, last_info(codec)->id);
	field_delta32(fields, &batch->tid, batch->process.pid);
	field_delta(fields, &batch->thread_start_ns, batch->process.start_ns);
	field_u64(fields, &batch->first_sequence);
	field_u32(fields, &batch->count);
	if (batch->count > TRANSITION_BATCH) {
		fields->is_malformed = true;
		return;
	}
	for (struct transition *entry = batch->entries; entry < batch->entries + batch->count;
	     entry++) {
		uint32_t code =
			fields->out ? entry->ended_wait << WIRE_STATE_BITS | entry->state : 0;

		field_u32(fields, &code);
		const uint32_t state = code % (1 << WIRE_STATE_BITS);

		field_delta(fields, &entry->time_ns, previous_ns);
		previous_ns = entry->time_ns;
		if (state >= STATE_COUNT)
			fields->is_malformed = true;
		else if (!fields->out)
			*entry = (struct transition){ entry->time_ns, (enum thread_state)state,
						      code >> WIRE_STATE_BITS };
	}
}

/* Handles one field of a kind that user/event/kinds.c describes. */
static void field_described(struct fields *fields, struct codec *codec, struct event *event,
			    const struct event_field *field)
{
	void *value = event_field_at(event, field);

	switch (field->type) {
	case FIELD_U32:
		return field_u32(fields, value);
	case FIELD_U64:
	case FIELD_CGROUP:
		return field_u64(fields, value);
	case FIELD_TEXT:
		return field_bytes(fields, value);
	case FIELD_TIME:
		return field_delta(fields, value, event->time_ns);
	case FIELD_PROCESS_ID:
		return field_id(fields, codec, value, last_info(codec)->id);
	case FIELD_COUNTERS:
		return field_counters(fields, value);
	case FIELD_COUNTER_SET:
		return field_counter_set(fields, value);
	case FIELD_DROP_COUNTS:
		return field_sparse(fields, value, DROP_REASON_COUNT);
	case FIELD_FIGURES:
		return field_sparse(fields, value, FIGURE_COUNT);
	case FIELD_TRANSITIONS:
		return field_transitions(fields, codec, event);
	case FIELD_PATH:
		return field_path(fields, &codec->files, value);
	case FIELD_READS:
		return field_reads(fields, &codec->files, event);
	case FIELD_NONE:
		break;
	}
}

/* Handles any kind by its descriptor. Returns whether the kind is known. */
FIELD_INLINE bool field_described_body(struct fields *fields, struct codec *codec,
				       struct event *event)
{
	const struct event_descriptor *descriptor = event_descriptor_of(event->kind);
	/* Working on a copy lets the caller's cursor stay in registers. */
	struct fields copy = *fields;

	if (!descriptor)
		return false;
	for (const struct event_field *field = descriptor->fields; field->type; field++)
		field_described(&copy, codec, event, field);
	fields->is_malformed = copy.is_malformed;
	return true;
}

/* Packs the frequent kinds by hand. Returns whether the kind is known. */
FIELD_INLINE bool field_body(struct fields *fields, struct codec *codec, struct event *event)
{
	switch (event->kind) {
	case EVENT_PROCESS:
		return true;
	case EVENT_IMAGE:
	case EVENT_THREAD_USAGE:
		/* They share this call, because its inlined code is long. */
		if (event->kind == EVENT_IMAGE)
			field_image(fields, codec, event);
		field_usage(fields, codec, event,
			    event->kind == EVENT_IMAGE ? &event->image.usage : &event->usage);
		return true;
	case EVENT_EXIT:
		field_exit_info(fields, codec, event, &event->exit);
		return true;
	case EVENT_UNREPORTED:
		field_u32(fields, &event->unreported.flags);
		field_exit_info(fields, codec, event, &event->unreported.exit_info);
		field_counters_out_of_line(fields, &event->unreported.counters);
		return true;
	default:
		return field_described_body(fields, codec, event);
	}
}

/* The time and the process come first in every record, so that an unknown kind can be skipped. */
FIELD_INLINE bool field_record(struct fields *fields, struct codec *codec, struct event *event)
{
	field_delta(fields, &event->time_ns, codec->time_ns);
	codec->time_ns = event->time_ns;
	if (!event_is_about_process(event->kind))
		return field_described_body(fields, codec, event);
	field_process_info(fields, codec, event);
	const bool is_known = field_body(fields, codec, event);

	/* This comes last, because a processor stalls on loading a struct that it just stored. */
	codec->slots[codec->last_slot] = (struct codec_slot){ event->info, event->time_ns };
	return is_known;
}

void codec_encode(struct codec *codec, const struct event *event, struct buffer *records)
{
	struct fields fields = { .out = &codec->body };

	if (short_record_write(codec, event, records))
		return;
	codec->body.length = 0;
	field_record(&fields, codec, (struct event *)event);
	records->failed |= codec->body.failed;
	buffer_add_varint(records, event->kind);
	buffer_add_varint(records, codec->body.length);
	buffer_add_bytes(records, buffer_bytes(&codec->body));
}

static int send_full_record(struct codec *codec, struct bytes *records, struct event_sink sink)
{
	const uint8_t *start = (const uint8_t *)records->data;
	struct fields frame = { .at = start, .end = start + records->length };
	const uint64_t kind = fields_read_varint(&frame);
	struct event *event = &codec->decoded;
	struct bytes body = { 0 };

	field_bytes(&frame, &body);
	if (frame.is_malformed || !kind || kind > UINT16_MAX || !body.length)
		return 0;
	*records = (struct bytes){ (const char *)frame.at, (size_t)(frame.end - frame.at) };

	struct fields fields = { .at = (const uint8_t *)body.data, .end = frame.at };

	event->kind = (enum event_kind)kind;
	const bool is_known = field_record(&fields, codec, event);

	codec->record_count++;
	if (fields.is_malformed || !is_known)
		return !fields.is_malformed;
	codec->has_end = kind == EVENT_END;
	const int result = sink.handle(sink.context, event);

	return result < 0 ? result : 1;
}

int codec_send(struct codec *codec, struct bytes *records, struct event_sink sink)
{
	const bool is_short = records->length && (records->data[0] & SHORT_RECORD_BIT) &&
			      !codec->has_only_full_records;

	codec->has_end &= !is_short;
	const int result = is_short ? short_records_send(codec, records, sink) :
				      send_full_record(codec, records, sink);

	return !result && (codec->args.text.failed || codec->files.is_out_of_memory) ? -ENOMEM :
										       result;
}
