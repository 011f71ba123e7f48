#include "support/trace.h"

#include <check.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/*
 * This replaces ck_assert_msg(), which logs every assertion that holds and is too slow for a trace.
 */
#define require(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

struct message {
	const uint8_t *at;
	const uint8_t *end;
};

struct field {
	uint64_t number;
	uint64_t value;
	struct message body;
};

struct reader {
	json_t *tracks;
	json_t *by_key;	  /* the tracks */
	json_t *open;	  /* by the same keys, each track's stack of slices */
	json_t *interned; /* by table and id */
};

static json_int_t int_of(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static const char *key_of(uint64_t first, uint64_t second)
{
	static char key[48];

	snprintf(key, sizeof(key), "%llu/%llu", (unsigned long long)first,
		 (unsigned long long)second);
	return key;
}

static json_t *add_track(struct reader *reader, const char *key, json_t *name, json_t *group)
{
	json_t *track = json_pack("{sO sO? s[] s[]}", "name", name, "group",
				  json_object_get(group, "name"), "slices", "counts");

	require(track && !json_object_get(reader->by_key, key), "track %s is bad or repeated", key);
	json_array_append_new(reader->tracks, track);
	json_object_set(reader->by_key, key, track);
	json_object_set_new(reader->open, key, json_array());
	return track;
}

static json_t *open_slice(json_t *track, json_t *stack, json_t *name, json_int_t start_ns)
{
	json_t *slice = json_pack("{sO sI si s{}}", "name", name, "start_ns", start_ns, "depth",
				  (int)json_array_size(stack), "args");

	require(slice, "a slice has no name");
	json_array_append_new(json_object_get(track, "slices"), slice);
	json_array_append(stack, slice);
	return slice;
}

static json_t *top_of(json_t *stack)
{
	return json_array_get(stack, json_array_size(stack) - 1);
}

static void advance_clock(json_t *track, json_int_t time_ns)
{
	require((uint64_t)time_ns >= (uint64_t)int_of(track, "now_ns"),
		"time goes back on a track");
	json_object_set_new(track, "now_ns", json_integer(time_ns));
}

static void add_count(json_t *track, json_int_t time_ns, double value)
{
	json_array_append_new(json_object_get(track, "counts"),
			      json_pack("{sI sf}", "time_ns", time_ns, "value", value));
}

/* Frees the reader's indexes, and returns its tracks. */
static json_t *finish(struct reader *reader)
{
	json_decref(reader->by_key);
	json_decref(reader->open);
	json_decref(reader->interned);
	return reader->tracks;
}

static uint64_t read_varint(struct message *message)
{
	uint64_t value = 0;

	for (int shift = 0;; shift += 7) {
		require(message->at < message->end && shift < 64, "a varint is cut");
		value |= (uint64_t)(*message->at & 0x7f) << shift;
		if (*message->at++ < 0x80)
			return value;
	}
}

static bool next_field(struct message *message, struct field *field)
{
	if (message->at == message->end)
		return false;
	const uint64_t tag = read_varint(message);

	require((tag & 7) <= 2, "wire type %d", (int)(tag & 7));
	*field = (struct field){ tag >> 3, (tag & 7) == 1 ? 8 : read_varint(message) };
	if (!(tag & 7))
		return true;
	require(field->value <= (uint64_t)(message->end - message->at), "a field is cut");
	field->body = (struct message){ message->at, message->at + field->value };
	message->at = field->body.end;
	return true;
}

/* Returns the first field with that number, or a field numbered 0 if there is none. */
static struct field find_field(struct message message, uint64_t number)
{
	for (struct field field; next_field(&message, &field);)
		if (field.number == number)
			return field;
	return (struct field){ 0 };
}

static json_t *text_of(struct field field)
{
	json_t *text = json_stringn(field.value ? (const char *)field.body.at : "", field.value);

	require(text, "a string is not UTF-8");
	return text;
}

static json_t *interned(struct reader *reader, uint64_t table, struct field id)
{
	json_t *text = json_object_get(reader->interned, key_of(table, id.value));

	require(text, "interned id %s is not defined", key_of(table, id.value));
	return text;
}

/*
 * Reads a TrackDescriptor. The field numbers here and below are those of
 * tests/tools/perfetto.proto.
 */
static void read_descriptor(struct reader *reader, struct message descriptor)
{
	const struct field process = find_field(descriptor, 3), counter = find_field(descriptor, 8);
	const uint64_t uuid = find_field(descriptor, 1).value;
	const uint64_t parent = find_field(descriptor, 5).value;
	json_t *group = json_object_get(reader->by_key, key_of(parent, 0));
	json_t *name =
		text_of(process.number ? find_field(process.body, 6) : find_field(descriptor, 2));
	json_t *track = add_track(reader, key_of(uuid, 0), name, group);

	json_decref(name);
	require(uuid && (!parent || group), "uuid 0, or a parent that is not declared");
	if (counter.number)
		json_object_set_new(track, "units",
				    find_field(counter.body, 3).value == 3 ?
					    json_string("bytes") :
					    text_of(find_field(counter.body, 6)));
	if (!process.number)
		return;
	const uint64_t pid = find_field(process.body, 1).value;
	const json_int_t start_ns = (json_int_t)find_field(process.body, 7).value;
	const char *pid_key = key_of(UINT64_MAX, pid);

	require(!json_object_get(reader->interned, pid_key) ||
			start_ns > int_of(reader->interned, pid_key),
		"a lifetime is repeated or out of order");
	json_object_set_new(reader->interned, pid_key, json_integer(start_ns));
	json_object_set_new(track, "pid", json_integer((json_int_t)pid));
}

static void read_annotations(struct reader *reader, struct message event, json_t *args)
{
	for (struct field field; next_field(&event, &field);) {
		if (field.number != 4)
			continue;
		const struct field text = find_field(field.body, 6);

		json_object_set_new(
			args, json_string_value(interned(reader, 3, find_field(field.body, 1))),
			text.number ? text_of(text) :
				      json_integer((json_int_t)find_field(field.body, 3).value));
	}
}

static void read_event(struct reader *reader, struct message packet, struct message event)
{
	const char *key = key_of(find_field(event, 11).value, 0);
	json_t *track = json_object_get(reader->by_key, key);
	json_t *stack = json_object_get(reader->open, key);
	const json_int_t time_ns = (json_int_t)find_field(packet, 8).value;
	const uint64_t type = find_field(event, 9).value;
	double value = (double)(int64_t)find_field(event, 30).value;

	require(track, "track %s is not declared", key);
	require((type == 4) == !!json_object_get(track, "units"), "a track is of the wrong kind");
	advance_clock(track, time_ns);
	if (type == 1) {
		require(find_field(packet, 13).value & 2, "interned ids without the flag");
		interned(reader, 1, find_field(event, 3));
		json_t *slice = open_slice(track, stack, interned(reader, 2, find_field(event, 10)),
					   time_ns);

		read_annotations(reader, event, json_object_get(slice, "args"));
	} else if (type == 2) {
		require(json_array_size(stack), "an end without a beginning");
		json_object_set_new(top_of(stack), "end_ns", json_integer(time_ns));
		json_array_remove(stack, json_array_size(stack) - 1);
	} else {
		if (find_field(event, 44).number)
			memcpy(&value, find_field(event, 44).body.at, sizeof(value));
		add_count(track, time_ns, value);
	}
}

json_t *trace_from_perfetto(const char *data, size_t size)
{
	struct reader reader = { json_array(), json_object(), json_object(), json_object() };
	struct message file = { (const uint8_t *)data, (const uint8_t *)data + size };
	const struct message first = find_field(file, 1).body;
	const char *key;
	json_t *stack;

	require(find_field(first, 13).value == 3 && find_field(first, 6).number,
		"the first packet lacks its flags or its clocks");
	for (struct field packet, entry; next_field(&file, &packet);) {
		const struct field descriptor = find_field(packet.body, 60);
		const struct field event = find_field(packet.body, 11);
		struct message entries = find_field(packet.body, 12).body;

		require(packet.number == 1 && find_field(packet.body, 10).value, "no sequence id");
		require(!descriptor.number || !event.number, "two payloads in a packet");
		while (next_field(&entries, &entry)) {
			key = key_of(entry.number, find_field(entry.body, 1).value);
			require(!json_object_get(reader.interned, key), "id %s is defined twice",
				key);
			json_object_set_new(reader.interned, key,
					    text_of(find_field(entry.body, 2)));
		}
		if (descriptor.number)
			read_descriptor(&reader, descriptor.body);
		if (event.number)
			read_event(&reader, packet.body, event.body);
	}
	json_object_foreach(reader.open, key, stack)
		require(!json_array_size(stack), "a slice on track %s never ends", key);
	return finish(&reader);
}

static json_int_t nanoseconds_of(json_t *event, const char *key)
{
	json_t *value = json_object_get(event, key);

	require(json_is_number(value) && json_number_value(value) >= 0, "bad %s", key);
	return (json_int_t)(json_number_value(value) * 1000 + 0.5);
}

static void read_complete_event(struct reader *reader, json_t *event, json_int_t start_ns)
{
	const char *key = key_of(int_of(event, "pid"), int_of(event, "tid"));
	json_t *track = json_object_get(reader->by_key, key);
	json_t *stack = json_object_get(reader->open, key);
	const json_int_t end_ns = start_ns + nanoseconds_of(event, "dur");

	require(track, "thread %s has no name", key);
	advance_clock(track, start_ns);
	while (json_array_size(stack) && int_of(top_of(stack), "end_ns") <= start_ns)
		json_array_remove(stack, json_array_size(stack) - 1);
	require(!json_array_size(stack) || end_ns <= int_of(top_of(stack), "end_ns"),
		"slices overlap on thread %s", key);
	json_t *slice = open_slice(track, stack, json_object_get(event, "name"), start_ns);

	json_object_set_new(slice, "end_ns", json_integer(end_ns));
	json_object_update(json_object_get(slice, "args"), json_object_get(event, "args"));
}

static void read_chrome_event(struct reader *reader, json_t *event, json_int_t zero_ns)
{
	const char *phase = json_string_value(json_object_get(event, "ph"));
	json_t *name = json_object_get(event, "name"), *args = json_object_get(event, "args");
	json_t *group = json_object_get(reader->by_key, key_of(int_of(event, "pid"), 0));
	const char *key = key_of(int_of(event, "pid"), int_of(event, "tid"));

	require(phase && json_is_string(name), "an event has no phase or name");
	if (!strcmp(phase, "M") && !strcmp(json_string_value(name), "process_name")) {
		add_track(reader, key_of(int_of(event, "pid"), 0), json_object_get(args, "name"),
			  NULL);
		return;
	}
	require(group, "process %s has no name", key);
	if (!strcmp(phase, "X")) {
		read_complete_event(reader, event, zero_ns + nanoseconds_of(event, "ts"));
	} else if (!strcmp(phase, "C")) {
		json_t *track =
			json_object_get(reader->by_key, key) ?: add_track(reader, key, name, group);
		void *series = json_object_iter(args);

		require(json_is_number(json_object_iter_value(series)), "a count has no value");
		json_object_set_new(track, "units", json_string(json_object_iter_key(series)));
		advance_clock(track, zero_ns + nanoseconds_of(event, "ts"));
		add_count(track, int_of(track, "now_ns"),
			  json_number_value(json_object_iter_value(series)));
	} else if (!strcmp(json_string_value(name), "thread_name")) {
		add_track(reader, key, json_object_get(args, "name"), group);
	}
}

json_t *trace_from_chrome(const char *text)
{
	struct reader reader = { json_array(), json_object(), json_object(), json_object() };
	json_error_t error;
	json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &error), *event;
	size_t i;

	require(document, "%s", error.text);
	json_array_foreach(json_object_get(document, "traceEvents"), i, event)
		read_chrome_event(&reader, event,
				  int_of(json_object_get(document, "otherData"), "start_ns"));
	json_decref(document);
	return finish(&reader);
}

json_t *trace_track(json_t *tracks, const char *name)
{
	json_t *track;
	size_t i;

	json_array_foreach(tracks, i, track)
		if (!strcmp(json_string_value(json_object_get(track, "name")), name))
			return track;
	return NULL;
}
