/* What the writer and the reader of short records share. docs/recording-format.md has the layout.
 */
#pragma once

#include "recording/codec.h"
#include "recording/short_numbers.h"

/* A short record's first byte is one of these types, plus some of the flags below. */
enum short_type {
	SHORT_BIRTH = SHORT_RECORD_BIT,
	SHORT_EXEC = SHORT_RECORD_BIT | 1 << 4,
	SHORT_USAGE = SHORT_RECORD_BIT | 2 << 4,
	SHORT_EXIT = SHORT_RECORD_BIT | 3 << 4,
	SHORT_MEMORY = SHORT_RECORD_BIT | 4 << 4,
	SHORT_TYPE_MASK = 0xf0,
};

/* Each flag says that a field follows, or changes the meaning of the record. */
enum short_flag {
	SHORT_HAS_PID = 1 << 0,

	BIRTH_HAS_PARENT = 1 << 1,
	BIRTH_HAS_PARENT_START = 1 << 2,

	EXEC_HAS_EXE = 1 << 1,
	EXEC_HAS_CWD = 1 << 2,
	EXEC_HAS_OPENING = 1 << 3,

	USAGE_HAS_NAME = 1 << 1,
	USAGE_IS_SAMPLE = 1 << 2,

	EXIT_HAS_STATUS = 1 << 1,

	MEMORY_HAS_SHARED = 1 << 1,
	MEMORY_IS_SAMPLE = 1 << 2,
};

enum {
	FINAL_USAGE_FLAGS = USAGE_VALID | USAGE_FINAL | USAGE_CLOSES,
	SAMPLE_USAGE_FLAGS = USAGE_VALID | USAGE_HAS_RSS,
};

/*
 * CPU time and queue wait are always stored. The counters here are stored if they differ from those
 * of the last process with that name, and each has the bit of its position in a mask. Those that
 * differ most often come first, so that the mask is mostly one byte. A usage in which any other
 * counter is not zero gets a full record.
 */
static const struct {
	uint32_t counter;
	uint32_t unit;
} short_counters[] = {
	{ COUNTER_MINOR_FAULTS, 1 },
	{ COUNTER_INVOLUNTARY_SWITCHES, 1 },
	{ COUNTER_VOLUNTARY_SWITCHES, 1 },
	{ COUNTER_READ_CHARS, 1 },
	{ COUNTER_WRITE_CHARS, 1 },
	{ COUNTER_SYSTEM_NS, TICK_UNIT_NS },
	{ COUNTER_USER_NS, TICK_UNIT_NS },
	{ COUNTER_WRITE_BYTES, PAGE_UNIT_BYTES },
	{ COUNTER_CANCELLED_WRITE_BYTES, PAGE_UNIT_BYTES },
	{ COUNTER_READ_BYTES, PAGE_UNIT_BYTES },
	{ COUNTER_MAJOR_FAULTS, 1 },
};

enum {
	SHORT_COUNTERS = ARRAY_SIZE(short_counters),
	/* The indexes below this are those of the counters above, and of the two always stored. */
	FIRST_UNUSUAL_COUNTER = SHORT_COUNTERS + 2,
	/* With this bit in the mask, the counters are not divided by their units. */
	COUNTERS_ARE_PLAIN = 1 << SHORT_COUNTERS,
};

static inline struct codec_slot *slot_of(struct codec *codec, uint32_t pid)
{
	return &codec->slots[pid % CODEC_SLOTS];
}

/* `name` is the number of a known text plus 1, or 0. */
static inline struct name_history *history_of(struct codec *codec, uint32_t name)
{
	struct short_history *history = &codec->shorts;

	while (history->name_count <= name)
		history->names[history->name_count++] = (struct name_history){ 0 };
	return &history->names[name];
}

/* Returns the text whose number plus 1 is given, or an empty one for 0. */
static inline struct bytes numbered_text(const struct codec *codec, uint32_t text)
{
	return text ? known_text(&codec->texts, text - 1) : bytes_of("");
}

/* The kernel names a thread after its program, as far as there is room. */
static inline struct bytes as_thread_name(struct bytes name)
{
	return (struct bytes){ name.data, MIN(name.length, (size_t)WIRE_NAME_BYTES - 1) };
}

/* Returns the start time that the chunk knows for a parent's pid, or 0. */
static inline uint64_t known_start_ns(struct codec *codec, uint32_t pid)
{
	const struct process_id *in_slot = &slot_of(codec, pid)->info.id;
	const struct process_id *earlier = &codec->shorts.parents[pid % PARENT_SLOTS];

	if (in_slot->pid == pid)
		return in_slot->start_ns;
	return earlier->pid == pid ? earlier->start_ns : 0;
}

/*
 * A process in a short birth has the user, the cgroup and the flags of the last record's process.
 * The fields are set one by one, because a processor is slow to copy a struct that it has just
 * made.
 */
static inline void set_info_at_birth(const struct codec *codec, struct process_id id,
				     struct process_id parent, struct process_info *info)
{
	const struct process_info *last = &codec->slots[codec->last_slot].info;

	info->id = id;
	info->parent = parent;
	info->known_ancestor = parent;
	info->cgroup = last->cgroup;
	info->uid = last->uid;
	info->flags = last->flags;
	info->execs = 0;
	info->threads = 1;
	info->euid = last->euid;
	info->zero = 0;
}

/* Fills in the process info of a birth, and gives the process its slot and its parent's name. */
static inline void note_birth(struct codec *codec, struct process_id id, struct process_id parent,
			      struct process_info *ret_info)
{
	const struct codec_slot *of_parent = slot_of(codec, parent.pid);
	struct codec_slot *slot = slot_of(codec, id.pid);

	slot->name = of_parent->info.id.pid == parent.pid ? of_parent->name : 0;
	slot->time_ns = id.start_ns;
	set_info_at_birth(codec, id, parent, ret_info);
	set_info_at_birth(codec, id, parent, &slot->info);
	codec->last_slot = id.pid % CODEC_SLOTS;
	codec->shorts.born_pid = id.pid;
	codec->shorts.parent_pid = parent.pid;
	codec->shorts.parents[parent.pid % PARENT_SLOTS] = parent;
}
