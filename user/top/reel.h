/*
 * The reel: the recent past, as numbered frames. A process has a point only in the frames in which
 * something happened to it, and those that no sweep saw alive share an actor, so that neither an
 * idle host nor a storm takes much room.
 */
#pragma once

#include "base/measurement.h"
#include "model/model.h"

/*
 * In a chain of ended ancestors, the eldest have a row each and the others share the next one's.
 * Those others can be forgotten, so a frame costs the same however long the chain has grown.
 */
enum {
	SHOWN_ENDED_ANCESTORS = 16,
	KEPT_ENDED_ANCESTORS = SHOWN_ENDED_ANCESTORS + 1
};

/*
 * These are the counters that frames keep, each with its label among a subtree's final totals. To
 * keep another, add a row with its name from bpf/shared/counters.h. Frames do not keep them all,
 * because each one makes every sample larger and the history shorter.
 */
/* clang-format off */
#define FRAME_COUNTERS(ROW) \
	ROW(CPU_NS, "CPU") \
	ROW(RUNQUEUE_NS, "Queued") \
	ROW(READ_BYTES, "Read") \
	ROW(WRITE_BYTES, "Written")

#define FRAME_COUNTER_FIELD(NAME, label) USE_##NAME,
#define FRAME_COUNTER_ROW(NAME, label) { COUNTER_##NAME, label },

static const struct frame_counter {
	enum counter counter;
	const char *label;
} frame_counters[] = { FRAME_COUNTERS(FRAME_COUNTER_ROW) };

/* The counters come first, in the order of frame_counters[], and the counts of processes follow. */
enum use {
	FRAME_COUNTERS(FRAME_COUNTER_FIELD)
	USE_BIRTHS,
	USE_EXITS,
	USE_FAILURES,
	USE_OOM_KILLS,
	USE_COUNT,
};
/* clang-format on */

struct usage {
	uint64_t value[USE_COUNT];
};

/* A copy of a cgroup's texts. */
struct place {
	uint64_t serial;
	uint32_t revision;
	struct text *path;
	struct text *unit;
	struct text *container_id;
	struct text *container;
	struct text *pod;
};

/* What a process was at some time. It outlives the model's record. */
struct look {
	struct image image;	  /* without `previous` */
	struct text *title;	  /* process_title(), or NULL */
	struct text *titled_name; /* "name {title}", or NULL if there is no title */
	struct place place;
	uint32_t uid;
	uint32_t references;
};

/* It holds until the actor's next point. */
struct point {
	uint64_t frame;
	struct look *look;
	struct usage total; /* up to the end of that frame */
	uint64_t rss_bytes;
	uint8_t state_percent[STATE_COUNT]; /* of its threads' time, with --states */
	bool is_alive;
	bool has_rss;
	bool is_incomplete;
};

struct ending {
	struct exit_info exit_info;
	uint32_t flags; /* enum process_flag */
};

/* One process; or a brood: the brief children of one actor with one name, user and cgroup. */
struct actor {
	struct process_id id; /* pid 0 for a brood */
	struct actor *parent;
	VECTOR(struct point) points;
	struct usage dropped; /* of descendants that have left the reel */
	struct ending ending;
	uint64_t brood_hash;
	uint32_t index;	       /* in reel->actors */
	uint32_t holders;      /* children, processes of the model, and the screen */
	uint32_t screen_holds; /* the screen's part of `holders` */
	bool is_lost;	       /* a brood of processes that only the spill totals know */
};

struct exit {
	struct process_id id;
	const struct actor *actor;
	struct look *look;
	struct ending ending;
	struct measurement cpu;
	struct measurement peak_rss;
};

struct frame {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t unix_ns;   /* of its end */
	uint64_t offset_ns; /* likewise, from the first frame's start */
	struct usage usage;
	VECTOR(struct exit) exits; /* a bounded choice, oldest first */
	uint64_t lost_events;	   /* these three count from the start */
	uint64_t lost_processes;
	uint64_t other_drops;
	uint64_t size_bytes; /* what dropping it frees */
	bool is_warming;     /* it ends at the first reading, so it has levels but no rates */
	bool has_lost;	     /* any subtree may own some of it */
	bool is_incomplete;  /* some cost is missing even from its total */
	bool has_lost_cost;  /* this frame or an earlier one has either flaw */
};

struct reel {
	struct model *model;
	VECTOR(struct actor *) actors; /* parents before children */
	struct hash_set broods;
	VECTOR(struct frame) frames;
	uint64_t first; /* the number of frames.items[0] */
	uint64_t size_bytes;
};

/* The number that the next frame will have. */
static inline uint64_t reel_end(const struct reel *reel)
{
	return reel->first + reel->frames.count;
}

static inline const struct frame *reel_frame(const struct reel *reel, uint64_t number)
{
	return &reel->frames.items[number - reel->first];
}

/* Forgets the frames before that one, in time proportional to what is kept. */
void reel_drop_before(struct reel *reel, uint64_t number);

/* Leaves the model, which must still exist, to its owner. */
void reel_done(struct reel *reel);

/* The latest point at or before the frame; NULL before the actor's birth. */
const struct point *actor_point_at(const struct actor *actor, uint64_t frame);

/* What was used in the point's own frame. */
struct usage actor_usage_at(const struct actor *actor, const struct point *point);

void usage_add(struct usage *total, const struct usage *more);

/* So much in this frame, as so much in `per_ns`. */
uint64_t frame_rate(const struct frame *frame, uint64_t amount, uint64_t per_ns);

/* As thousandths of a percent of one core. */
uint64_t frame_percent(const struct frame *frame, uint64_t time_ns);

/* Returns NULL if memory ran out. */
struct look *look_new(struct reel *reel, const struct process *process);
void look_release(struct reel *reel, struct look *look);

/* Returns the program's name, followed by the title in braces if the process gave itself one. */
struct bytes look_name(const struct look *look);

/* Data is NULL outside a container. */
struct bytes look_container(const struct look *look);

struct label ending_status(const struct ending *ending);
bool ending_is_failure(const struct ending *ending);
