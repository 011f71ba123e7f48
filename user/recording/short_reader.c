/* Reads short records. This is where a reader spends most of its time on decoding. */
#include "recording/short_layout.h"

uint64_t read_number_slowly(const uint8_t **at, const uint8_t *end)
{
	const uint8_t *first = MOVE_POINTER(*at);
	uint64_t word = 0;

	if (first == end)
		return 0;
	const size_t size_bytes = (size_t)__builtin_ctz(*first | 1U << NUMBER_WORD_BYTES) + 1;

	if (size_bytes > (size_t)(end - first))
		return 0;
	*at = first + size_bytes;
	memcpy(&word, first + !*first, size_bytes - !*first);
	return le64toh(word) >> (*first ? size_bytes : 0);
}

FIELD_INLINE uint64_t read_difference(struct fields *fields, uint64_t base)
{
	return base + unfold_sign(read_number(fields));
}

/* Returns the text's number plus 1, or 0 if it is empty. */
FIELD_INLINE uint32_t read_text(struct fields *fields, struct codec *codec)
{
	const uint64_t code = fields_read_varint(fields);
	struct bytes text;

	if (code % 2 && code / 2 < codec->texts.count)
		return (uint32_t)code / 2 + 1;
	if (!code)
		return 0;
	fields_read_bytes(fields, code / 2, &text);
	if (code % 2 == 0 && known_texts_add(&codec->texts, text))
		return codec->texts.count;
	fields->is_malformed = true;
	return 0;
}

FIELD_INLINE void read_birth(struct fields *fields, struct codec *codec, uint32_t flags,
			     struct event *event)
{
	struct process_id id = { codec->time_ns, codec->shorts.born_pid + 1 };
	struct process_id parent = { .pid = codec->shorts.parent_pid };

	if (flags & SHORT_HAS_PID)
		id.pid = (uint32_t)read_difference(fields, codec->shorts.born_pid);
	if (flags & BIRTH_HAS_PARENT)
		parent.pid = (uint32_t)read_difference(fields, id.pid);
	parent.start_ns = flags & BIRTH_HAS_PARENT_START ? read_difference(fields, id.start_ns) :
							   known_start_ns(codec, parent.pid);
	event->kind = EVENT_PROCESS;
	note_birth(codec, id, parent, &event->info);
}

FIELD_INLINE void read_counters(struct fields *fields, struct counters *last,
				struct counters *ret_counters)
{
	const uint64_t mask = read_number(fields);
	/* The first counter's unit is 1. */
	const size_t unit_mask = mask & COUNTERS_ARE_PLAIN ? 0 : SIZE_MAX;

	*ret_counters = *last;
	ret_counters->value[COUNTER_CPU_NS] = read_number(fields);
	ret_counters->value[COUNTER_RUNQUEUE_NS] = read_number(fields);
	for (uint64_t left = mask % COUNTERS_ARE_PLAIN; left; left &= left - 1) {
		const size_t at = (size_t)__builtin_ctzll(left);
		const uint32_t counter = short_counters[at].counter;

		ret_counters->value[counter] = last->value[counter] =
			read_number(fields) * short_counters[at & unit_mask].unit;
	}
}

FIELD_INLINE void begin_usage(const struct codec_slot *slot, uint32_t flags, struct bytes name,
			      struct thread_usage *usage)
{
	usage->flags = flags;
	usage->tid = slot->info.id.pid;
	usage->start_ns = slot->info.id.start_ns;
	usage->end_ns = usage->rss_bytes = 0;
	usage->name = as_thread_name(name);
}

FIELD_INLINE void read_exec(struct fields *fields, struct codec *codec, uint32_t flags,
			    struct codec_slot *slot, struct event *event)
{
	struct image_event *image = &event->image;

	event->kind = EVENT_IMAGE;
	event->info.execs = ++slot->info.execs;
	slot->name = read_text(fields, codec);
	struct name_history *history = history_of(codec, slot->name);

	if (flags & EXEC_HAS_EXE)
		history->exe = read_text(fields, codec);
	if (flags & EXEC_HAS_CWD)
		codec->shorts.cwd = read_text(fields, codec);
	image->name = numbered_text(codec, slot->name);
	image->exe = numbered_text(codec, history->exe);
	image->cwd = numbered_text(codec, codec->shorts.cwd);
	begin_usage(slot, USAGE_VALID, image->name, &image->usage);
	read_counters(fields, &history->counters[0], &image->usage.counters);
	const uint64_t opening = flags & EXEC_HAS_OPENING ? read_number(fields) : 0;

	image->args = fields_read_args(fields, &codec->args, opening);
	image->flags = codec->args.is_lost ? IMAGE_ARGS_CUT | IMAGE_ARGS_LOST : 0;
}

FIELD_INLINE void read_usage(struct fields *fields, struct codec *codec, uint32_t flags,
			     struct codec_slot *slot, struct event *event)
{
	struct thread_usage *usage = &event->usage;

	event->kind = EVENT_THREAD_USAGE;
	if (flags & USAGE_HAS_NAME)
		slot->name = read_text(fields, codec);
	begin_usage(slot, flags & USAGE_IS_SAMPLE ? SAMPLE_USAGE_FLAGS : FINAL_USAGE_FLAGS,
		    numbered_text(codec, slot->name), usage);
	if (flags & USAGE_IS_SAMPLE)
		usage->rss_bytes = read_number(fields) * PAGE_UNIT_BYTES;
	else
		usage->end_ns = slot->time_ns;
	read_counters(fields, &history_of(codec, slot->name)->counters[1], &usage->counters);
}

FIELD_INLINE void read_exit(struct fields *fields, uint32_t flags, struct event *event)
{
	event->kind = EVENT_EXIT;
	event->exit = (struct exit_info){ event->time_ns, read_number(fields) * PAGE_UNIT_BYTES };
	if (flags & EXIT_HAS_STATUS) {
		event->exit.flags = (uint32_t)read_number(fields);
		event->exit.wait_status = (uint32_t)read_number(fields);
	}
}

FIELD_INLINE void read_memory(struct fields *fields, uint32_t flags, struct event *event)
{
	struct memory_event *memory = &event->memory;

	event->kind = EVENT_MEMORY;
	*memory = (struct memory_event){ flags & MEMORY_IS_SAMPLE ? 0 : MEMORY_IS_LAST };
	memory->anon_pages = read_number(fields);
	memory->file_pages = read_number(fields);
	memory->peak_pages = read_difference(fields, memory->anon_pages + memory->file_pages);
	if (flags & MEMORY_HAS_SHARED) {
		memory->shmem_pages = read_number(fields);
		memory->inherited_pages = read_number(fields);
	}
}

FIELD_INLINE void read_about_known(struct fields *fields, struct codec *codec, uint32_t first_byte,
				   struct event *event)
{
	const uint32_t type = first_byte & SHORT_TYPE_MASK;

	if (first_byte & SHORT_HAS_PID)
		codec->last_slot = read_difference(fields, codec->last_slot) % CODEC_SLOTS;
	struct codec_slot *slot = &codec->slots[codec->last_slot];

	event->info = slot->info;
	if (type == SHORT_EXEC)
		read_exec(fields, codec, first_byte, slot, event);
	else if (type == SHORT_USAGE)
		read_usage(fields, codec, first_byte, slot, event);
	else if (type == SHORT_EXIT)
		read_exit(fields, first_byte, event);
	else if (type == SHORT_MEMORY)
		read_memory(fields, first_byte, event);
	else
		fields->is_malformed = true;
	slot->time_ns = codec->time_ns;
}

int short_records_send(struct codec *codec, struct bytes *records, struct event_sink sink)
{
	const uint8_t *start = (const uint8_t *)records->data;
	struct fields fields = { .at = start, .end = start + records->length };
	struct event event;
	uint32_t count = 0;
	int result;

	do {
		const uint32_t first_byte = *fields.at++;

		event.time_ns = codec->time_ns = read_difference(&fields, codec->time_ns);
		if ((first_byte & SHORT_TYPE_MASK) == SHORT_BIRTH)
			read_birth(&fields, codec, first_byte, &event);
		else
			read_about_known(&fields, codec, first_byte, &event);
		result = fields.is_malformed ? 0 : sink.handle(sink.context, &event);
	} while (++count < SHORT_RECORDS_AT_ONCE && result == 0 && !fields.is_malformed &&
		 fields.at < fields.end && (*fields.at & SHORT_RECORD_BIT));
	*records = (struct bytes){ (const char *)fields.at, (size_t)(fields.end - fields.at) };
	codec->record_count += count;
	return fields.is_malformed ? 0 : result < 0 ? result : 1;
}
