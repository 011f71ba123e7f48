/* Writes short records. Each write_*() function is called only if the event fits its record. */
#include "recording/short_layout.h"

/* A record is begun with a placeholder for its first byte, which gathers flags as fields are added.
 */
struct record {
	struct codec *codec;
	struct buffer *out;
	uint32_t first_byte;
};

void short_history_begin_chunk(struct short_history *history)
{
	memset(history, 0, offsetof(struct short_history, names));
}

static void write_difference(struct record *record, uint64_t value, uint64_t base)
{
	write_number(record->out, fold_sign(value - base));
}

/* Adds the flag if the condition holds, and returns the condition. */
static bool flag_if(struct record *record, enum short_flag flag, bool condition)
{
	record->first_byte |= condition ? flag : 0U;
	return condition;
}

/* Returns the text's number plus 1, or 0 if it is empty. */
static uint32_t write_text(struct record *record, struct bytes text)
{
	return known_texts_write(&record->codec->texts, text, record->out);
}

/* Returns whether both are the same process with the same facts, apart from its count of execs. */
static bool is_same_process(const struct process_info *a, const struct process_info *b)
{
	return process_id_equal(a->id, b->id) && process_id_equal(a->parent, b->parent) &&
	       process_id_equal(a->known_ancestor, b->known_ancestor) && a->cgroup == b->cgroup &&
	       a->uid == b->uid && a->euid == b->euid && a->flags == b->flags &&
	       a->threads == b->threads;
}

static bool birth_fits(const struct codec *codec, const struct event *event)
{
	const struct process_info *info = &event->info;
	struct process_info expected;

	set_info_at_birth(codec, (struct process_id){ event->time_ns, info->id.pid }, info->parent,
			  &expected);
	return is_same_process(info, &expected) && !info->execs;
}

static void write_birth(struct record *record, const struct process_info *info)
{
	struct codec *codec = record->codec;
	struct process_info same;

	if (flag_if(record, SHORT_HAS_PID, info->id.pid != codec->shorts.born_pid + 1))
		write_difference(record, info->id.pid, codec->shorts.born_pid);
	if (flag_if(record, BIRTH_HAS_PARENT, info->parent.pid != codec->shorts.parent_pid))
		write_difference(record, info->parent.pid, info->id.pid);
	if (flag_if(record, BIRTH_HAS_PARENT_START,
		    info->parent.start_ns != known_start_ns(codec, info->parent.pid)))
		write_difference(record, info->parent.start_ns, info->id.start_ns);
	note_birth(codec, info->id, info->parent, &same);
}

/* Returns whether the usage is of the main thread, and has those flags and no unusual counter. */
static bool usage_fits(const struct event *event, const struct thread_usage *usage, uint32_t flags)
{
	uint64_t unusual = 0;

#pragma GCC unroll 16
	for (size_t counter = FIRST_UNUSUAL_COUNTER; counter < COUNTER_COUNT; counter++)
		unusual |= usage->counters.value[counter];
	return usage->flags == flags && usage->tid == event->info.id.pid &&
	       usage->start_ns == event->info.id.start_ns && !unusual &&
	       usage->name.length < WIRE_NAME_BYTES &&
	       (flags & USAGE_HAS_RSS ? usage->rss_bytes % PAGE_UNIT_BYTES : usage->rss_bytes) == 0;
}

static void write_counters(struct record *record, const struct counters *counters,
			   struct counters *last)
{
	const uint64_t *values = counters->value;
	uint64_t units[SHORT_COUNTERS];
	uint32_t mask = 0;

	/* Unrolled, the divisions are by constants. */
#pragma GCC unroll 16
	for (uint32_t at = 0; at < SHORT_COUNTERS; at++) {
		const uint64_t value = values[short_counters[at].counter];

		units[at] = value / short_counters[at].unit;
		if (value != last->value[short_counters[at].counter])
			mask |= 1U << at |
				(value % short_counters[at].unit ? COUNTERS_ARE_PLAIN : 0U);
	}
	write_number(record->out, mask);
	write_number(record->out, values[COUNTER_CPU_NS]);
	write_number(record->out, values[COUNTER_RUNQUEUE_NS]);
	for (uint32_t left = mask % COUNTERS_ARE_PLAIN; left; left &= left - 1) {
		const int at = __builtin_ctz(left);

		write_number(record->out, mask & COUNTERS_ARE_PLAIN ?
						  values[short_counters[at].counter] :
						  units[at]);
	}
	*last = *counters;
}

static bool exec_fits(const struct codec *codec, const struct event *event)
{
	const struct image_event *image = &event->image;

	return !image->flags && usage_fits(event, &image->usage, USAGE_VALID) &&
	       !image->usage.end_ns &&
	       bytes_equal(image->usage.name, as_thread_name(image->name)) &&
	       known_texts_have_room(&codec->texts, 3,
				     image->name.length + image->exe.length + image->cwd.length);
}

static void write_exec(struct record *record, struct codec_slot *slot,
		       const struct image_event *image)
{
	struct codec *codec = record->codec;

	slot->info.execs++;
	slot->name = write_text(record, image->name);
	struct name_history *history = history_of(codec, slot->name);

	if (flag_if(record, EXEC_HAS_EXE,
		    !bytes_equal(image->exe, numbered_text(codec, history->exe))))
		history->exe = write_text(record, image->exe);
	if (flag_if(record, EXEC_HAS_CWD,
		    !bytes_equal(image->cwd, numbered_text(codec, codec->shorts.cwd))))
		codec->shorts.cwd = write_text(record, image->cwd);
	write_counters(record, &image->usage.counters, &history->counters[0]);
	const uint64_t opening = args_history_open_list(&codec->args);

	if (flag_if(record, EXEC_HAS_OPENING, opening))
		write_number(record->out, opening);
	args_write(&codec->args, image->args, record->out);
}

/* A final usage ends when the slot's previous record was, which is the process's exit. */
static bool thread_usage_fits(const struct codec *codec, const struct codec_slot *slot,
			      const struct event *event)
{
	const struct thread_usage *usage = &event->usage;
	const bool is_final = usage->flags & USAGE_FINAL;

	return usage_fits(event, usage, is_final ? FINAL_USAGE_FLAGS : SAMPLE_USAGE_FLAGS) &&
	       usage->end_ns == (is_final ? slot->time_ns : 0) &&
	       known_texts_have_room(&codec->texts, 1, usage->name.length);
}

static void write_usage(struct record *record, struct codec_slot *slot,
			const struct thread_usage *usage)
{
	struct codec *codec = record->codec;

	if (flag_if(record, USAGE_HAS_NAME,
		    !bytes_equal(usage->name, as_thread_name(numbered_text(codec, slot->name)))))
		slot->name = write_text(record, usage->name);
	if (flag_if(record, USAGE_IS_SAMPLE, !(usage->flags & USAGE_FINAL)))
		write_number(record->out, usage->rss_bytes / PAGE_UNIT_BYTES);
	write_counters(record, &usage->counters, &history_of(codec, slot->name)->counters[1]);
}

static void write_exit(struct record *record, const struct exit_info *exit_info)
{
	write_number(record->out, exit_info->peak_rss_bytes / PAGE_UNIT_BYTES);
	if (flag_if(record, EXIT_HAS_STATUS, exit_info->flags || exit_info->wait_status)) {
		write_number(record->out, exit_info->flags);
		write_number(record->out, exit_info->wait_status);
	}
}

static void write_memory(struct record *record, const struct memory_event *memory)
{
	flag_if(record, MEMORY_IS_SAMPLE, !memory->flags);
	write_number(record->out, memory->anon_pages);
	write_number(record->out, memory->file_pages);
	write_difference(record, memory->peak_pages, memory->anon_pages + memory->file_pages);
	if (flag_if(record, MEMORY_HAS_SHARED, memory->shmem_pages || memory->inherited_pages)) {
		write_number(record->out, memory->shmem_pages);
		write_number(record->out, memory->inherited_pages);
	}
}

/* Returns the type of the short record that the event fits, or 0. */
static uint32_t type_for(struct codec *codec, const struct event *event)
{
	if (!event_is_about_process(event->kind))
		return 0;
	if (event->kind == EVENT_PROCESS)
		return birth_fits(codec, event) ? SHORT_BIRTH : 0;
	const struct codec_slot *slot = slot_of(codec, event->info.id.pid);

	if (!is_same_process(&event->info, &slot->info) ||
	    event->info.execs != slot->info.execs + (event->kind == EVENT_IMAGE))
		return 0;
	if (event->kind == EVENT_IMAGE && exec_fits(codec, event))
		return SHORT_EXEC;
	if (event->kind == EVENT_THREAD_USAGE && thread_usage_fits(codec, slot, event))
		return SHORT_USAGE;
	if (event->kind == EVENT_EXIT && event->exit.end_ns == event->time_ns &&
	    event->exit.peak_rss_bytes % PAGE_UNIT_BYTES == 0)
		return SHORT_EXIT;
	if (event->kind == EVENT_MEMORY && event->memory.flags <= MEMORY_IS_LAST &&
	    !event->memory.shmem_share_pages)
		return SHORT_MEMORY;
	return 0;
}

static void write_about_known(struct record *record, const struct event *event)
{
	struct codec *codec = record->codec;
	const uint32_t pid = event->info.id.pid;
	struct codec_slot *slot = slot_of(codec, pid);
	/* Only the slot is needed, so the difference is taken to be the nearest that leads there.
	 */
	const int32_t steps = (int32_t)((pid - codec->last_slot + CODEC_SLOTS / 2) % CODEC_SLOTS) -
			      CODEC_SLOTS / 2;

	if (flag_if(record, SHORT_HAS_PID, steps))
		write_difference(record, (uint64_t)(int64_t)steps, 0);
	if (event->kind == EVENT_IMAGE)
		write_exec(record, slot, &event->image);
	else if (event->kind == EVENT_THREAD_USAGE)
		write_usage(record, slot, &event->usage);
	else if (event->kind == EVENT_EXIT)
		write_exit(record, &event->exit);
	else
		write_memory(record, &event->memory);
	slot->time_ns = event->time_ns;
	codec->last_slot = pid % CODEC_SLOTS;
}

bool short_record_write(struct codec *codec, const struct event *event, struct buffer *records)
{
	struct record record = { codec, records, type_for(codec, event) };
	const size_t start = records->length;

	if (!record.first_byte)
		return false;
	buffer_add_char(records, '\0');
	write_difference(&record, event->time_ns, codec->time_ns);
	codec->time_ns = event->time_ns;
	if (event->kind == EVENT_PROCESS)
		write_birth(&record, &event->info);
	else
		write_about_known(&record, event);
	if (!records->failed)
		records->data[start] = (char)record.first_byte;
	return true;
}
