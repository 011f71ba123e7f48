/*
 * The frame history holds the recent past as numbered frames, each of which covers one refresh of
 * the screen. Every process is a node in a tree, and has a sample only in the frames in which
 * something happened to it. Processes too brief to be alive at the end of any frame share a merged
 * node. So neither an idle host nor a flood of processes takes much memory.
 */
#pragma once

#include "base/measurement.h"
#include "model/model.h"

/*
 * In a chain of ancestors that have ended, the eldest have a row each and all the others share one
 * row. Those others can be freed, so a frame costs the same however long the chain has grown.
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
	ROW(WRITE_BYTES, "Written") \
	ROW(NET_SENT_BYTES, "Sent") \
	ROW(NET_RECEIVED_BYTES, "Received")

#define FRAME_COUNTER_FIELD(NAME, label) USAGE_##NAME,
#define FRAME_COUNTER_ROW(NAME, label) { COUNTER_##NAME, label },

static const struct frame_counter {
	enum counter counter;
	const char *label;
} frame_counters[] = { FRAME_COUNTERS(FRAME_COUNTER_ROW) };

/* The counters come first, in the order of frame_counters[], and the counts of processes follow. */
enum usage_field {
	FRAME_COUNTERS(FRAME_COUNTER_FIELD)
	USAGE_BIRTHS,
	USAGE_EXITS,
	USAGE_FAILURES,
	USAGE_OOM_KILLS,
	USAGE_COUNT,
};
/* clang-format on */

struct usage {
	uint64_t value[USAGE_COUNT];
};

/* This is a copy of a cgroup's names, which can change or be freed in the model. */
struct cgroup_names {
	uint64_t serial;
	uint32_t revision;
	struct text *path;
	struct text *container_id;
	struct text *places[PLACE_COUNT];
	bool is_container_named;
};

/*
 * The labels say what a process was at some time. They outlive the model's record of it, and
 * consecutive samples share them until something changes.
 */
struct node_labels {
	struct image image;	  /* without `previous` */
	struct text *title;	  /* process_title(), or NULL */
	struct text *titled_name; /* "name {title}", or NULL if there is no title */
	struct text *wait;	  /* what it last waited for, in a few words, or NULL */
	struct cgroup_names cgroup;
	uint32_t uid;
	uint32_t references;
};

/* A sample is the state of a node at the end of one frame. It stays valid until the next sample. */
struct node_sample {
	uint64_t frame;
	struct node_labels *labels;
	struct usage total; /* summed up to the end of that frame */
	uint64_t rss_bytes;
	uint8_t state_percent[STATE_COUNT]; /* shares of thread time, with --states */
	char state; /* R, S, D or T, as in ps; 0 if it is not alive or that is not known */
	bool is_alive;
	bool has_rss;
	bool is_incomplete;
};

struct end_state {
	struct exit_info exit_info;
	uint32_t flags; /* enum process_flag */
};

/*
 * A node is one process, or it is a merged node: the brief children of one node that have the same
 * name, title, user and cgroup.
 */
struct process_node {
	struct process_id id; /* the pid is 0 for a merged node */
	struct process_node *parent;
	VECTOR(struct node_sample) samples;
	struct usage dropped; /* the usage of descendants that have been freed */
	struct end_state end_state;
	uint64_t merge_hash;
	uint32_t index;		    /* in history->nodes */
	uint32_t references;	    /* from children, the model's processes and the screen */
	uint32_t screen_references; /* the screen's part of `references` */
	bool is_lost;		    /* it merges processes whose events were lost */
};

struct listed_exit {
	struct process_id id;
	const struct process_node *node;
	struct node_labels *labels;
	struct end_state end_state;
	struct measurement cpu;
	struct measurement peak_rss;
};

struct frame {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t unix_ns;   /* of its end */
	uint64_t offset_ns; /* of its end, counted from the first frame's start */
	struct usage usage;
	VECTOR(struct listed_exit) exits; /* only a limited number, oldest first */
	uint64_t lost_events;		  /* these three count from the capture's start */
	uint64_t lost_processes;
	uint64_t other_drops;
	uint64_t size_bytes; /* the memory that dropping the frame frees */
	bool is_warming;     /* it ends at the first sweep, so it has no rates yet */
	bool has_lost;	     /* lost processes could belong to any subtree */
	bool is_incomplete;  /* some cost is missing even from its total */
	bool has_lost_cost;  /* either of those holds for this or an earlier frame */
};

struct frame_history {
	struct model *model;
	VECTOR(struct process_node *) nodes; /* parents before children */
	struct hash_set merged_nodes;
	VECTOR(struct frame) frames;
	uint64_t first; /* the number of frames.items[0] */
	uint64_t size_bytes;
};

/* Returns the number that the next frame will have. */
static inline uint64_t next_frame_number(const struct frame_history *history)
{
	return history->first + history->frames.count;
}

static inline const struct frame *frame_at(const struct frame_history *history, uint64_t number)
{
	return &history->frames.items[number - history->first];
}

/* Frees the frames before that one, and the nodes that only they need. It visits every node. */
void frame_history_drop_before(struct frame_history *history, uint64_t number);

/* Frees all but the model, which must still exist because it owns the texts. */
void frame_history_done(struct frame_history *history);

/* Returns the latest sample at or before that frame, or NULL if the node was not yet born. */
const struct node_sample *node_sample_at(const struct process_node *node, uint64_t frame);

/* Returns what the node used during that sample's frame alone. */
struct usage node_usage_at(const struct process_node *node, const struct node_sample *sample);

void usage_add(struct usage *total, const struct usage *more);

/* Converts an amount used during the frame into a rate: the amount for each `per_ns` of time. */
uint64_t frame_rate(const struct frame *frame, uint64_t amount, uint64_t per_ns);

/* Converts time used during the frame into thousandths of a percent of one core. */
uint64_t frame_percent(const struct frame *frame, uint64_t time_ns);

/* Returns NULL if memory ran out. */
struct node_labels *labels_new(struct frame_history *history, const struct process *process);
void labels_release(struct frame_history *history, struct node_labels *labels);

/* Returns the program's name, followed by the title in braces if the process gave itself one. */
struct bytes labels_name(const struct node_labels *labels);

/* A container that has no name gets its short id. The data is NULL outside such a place. */
struct bytes labels_place(const struct node_labels *labels, enum place_kind kind);

struct label end_state_text(const struct end_state *end_state);
bool end_state_is_failure(const struct end_state *end_state);
