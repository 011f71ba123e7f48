/*
 * The model turns a stream of events into a table of processes and what each one used.
 *
 * To read a recording, give every event to model_apply() and then call model_finish(). To follow a
 * live capture, watch the changes through an observer, and call model_prune() now and then to keep
 * the table small.
 *
 * The "window" is the range of time that the options select (--since and --until). A process is
 * "open" while more events about it are expected, and "closed" afterwards. A "sweep" is the
 * capture's periodic read of all living threads. A "keyframe" is a run of events that repeats the
 * current state at the start of each file of a store.
 */
#pragma once

#include "base/buffer.h"
#include "model/cpu_supply.h"
#include "model/files.h"
#include "model/process.h"
#include "model/selection.h"

/*
 * These choose what the model keeps. Each costs memory for every process, so a command asks only
 * for what it shows.
 */
enum model_keep {
	MODEL_KEEP_ARGS = 1 << 0,
	MODEL_KEEP_IMAGES = 1 << 1,	 /* every exec, not just the latest two */
	MODEL_KEEP_THREADS = 1 << 2,	 /* including threads that have ended */
	MODEL_KEEP_SEGMENTS = 1 << 3,	 /* needs MODEL_KEEP_IMAGES */
	MODEL_KEEP_SAMPLES = 1 << 4,	 /* also fills model->sweeps */
	MODEL_KEEP_TRANSITIONS = 1 << 5, /* also keeps the threads that have any */
	MODEL_KEEP_MARKS = 1 << 6,
	MODEL_KEEP_FILES = 1 << 7,
	MODEL_KEEP_WAIT_TOTALS = 1 << 12,
	MODEL_KEEP_WAIT_SPANS = 1 << 13,
	MODEL_KEEP_JOB_WAIT_SPANS = 1 << 14, /* the same, but only if model_is_of_job() */
};

/* What a process used between two reads of its counters, clipped to the window. */
struct charge {
	const struct image *image;
	const struct cgroup *cgroup;
	uint64_t from_ns;
	uint64_t to_ns;
	struct counters cost;
};

/*
 * The growth of one cgroup's lost totals, clipped to the window. Those totals sum the processes
 * that the kernel could not report one by one.
 */
struct lost_delta {
	const struct cgroup *cgroup;
	uint64_t from_ns;
	uint64_t to_ns;
	struct lost_totals totals;
};

enum change_kind {
	CHANGE_BORN, /* or first seen running: see PROCESS_PREEXISTING */
	CHANGE_EXECUTED,
	CHANGE_DESCRIBED, /* its image became known without an exec */
	CHANGE_MOVED,	  /* to another cgroup, or into or out of the scope */
	CHANGE_CHARGED,
	CHANGE_EXITED,
	CHANGE_CLOSED,	/* its measurements are final */
	CHANGE_DROPPED, /* about to be freed */
	CHANGE_LOST,
	/* These four have no `process`. The first has `charge`, and the others `cgroup`. */
	CHANGE_UNSELECTED_CHARGE, /* a cost that the selection leaves out */
	CHANGE_NAMED,
	CHANGE_CONTAINER_STARTED,
	CHANGE_CONTAINER_EXITED,
	CHANGE_EVENT, /* follows each event's other changes; `process` may be NULL */
};

struct change {
	enum change_kind kind;
	const struct model *model;
	struct process *process;
	uint64_t time_ns;
	union {
		const struct charge *charge;
		const struct lost_delta *lost_delta;
		const struct cgroup *cgroup;
		const struct event *event;
	};
};

/* A handler returns 0 or a negative errno, which model_apply() then returns. */
typedef int change_handler(void *context, const struct change *change);

/*
 * An observer is called for each change that an event causes. Its `notice` function also serves to
 * identify it.
 */
struct model_observer {
	change_handler *notice;
	void *context;
	uint32_t ignored;      /* a bit for each change_kind that it is not called for */
	uint32_t needed_flags; /* it is called only while the capture has these capture_flags */
	bool needs_slot;       /* each process then has a pointer for it; see process_slot() */
	size_t context_bytes;  /* if set, the model allocates a zeroed context of this size */
	void (*done)(void *context); /* if set, model_free() calls it on that context */
};

enum {
	MODEL_OBSERVER_LIMIT = 4,
	RECENT_SWEEPS = 4
};

/*
 * This limits the memory that arguments take. While the model holds `after_bytes` of them or more,
 * it keeps only the beginning of a long list, together with a note that `write_note` makes from the
 * whole list. A note must be shorter than 64 KiB. If `write_note` is NULL, nothing is truncated.
 */
struct args_truncation {
	uint64_t after_bytes;
	void (*write_note)(struct bytes program, struct bytes args, struct buffer *note);
};

enum merge_kind {
	MERGE_NONE,
	MERGE_SIBLINGS, /* see struct merged_siblings */
	MERGE_INNER,	/* see struct inner_program */
};

/* What a program can be with MERGE_INNER. */
enum merge_role {
	MERGE_ROLE_NONE,
	MERGE_ROLE_INNER, /* it may be merged into its parent */
	MERGE_ROLE_SHELL, /* it may give way to its child; see PROCESS_ARGS_COPIED */
};

enum {
	MERGE_AFTER_PROCESSES = 16384 /* Fewer take so little memory that merging gains nothing. */
};

/*
 * This lets the model merge ordinary processes that have ended, to save memory. The reader of the
 * model must allow for that. Nothing is merged within a window or a selection, or with files.
 */
struct model_merging {
	enum merge_kind kind;
	uint64_t after_processes; /* it begins when the table has this many */
	/* These are for MERGE_SIBLINGS. */
	enum counter counter;
	bool keeps_values;    /* keep each merged process's value of that counter */
	bool keeps_costliest; /* keep each process that sets a new maximum for its stack */
	/*
	 * These are for MERGE_INNER. A program with MERGE_ROLE_INNER is merged only if
	 * is_outer_image() and may_merge() both return true. The first may set `source_at`.
	 */
	enum merge_role (*role_of)(struct bytes name);
	bool (*is_outer_image)(struct image *of_parent);
	bool (*may_merge)(const struct model *model, const struct process *process);
	/* Says whether a shell may become one with its only child, which has no children left. */
	bool (*is_plain_shell)(const struct model *model, const struct process *shell,
			       const struct process *child);
};

/* The processes of one program that were merged into those of another, with their cost. */
struct inner_program {
	struct text *name;
	struct text *outer_name;
	uint64_t peak_rss_bytes; /* that of one which stayed, and at least that of any other */
	uint64_t least_cpu_ns;	 /* likewise, and at most that of any other */
	uint64_t processes;
	uint64_t execs;
	uint64_t cpu_ns;
	uint64_t runqueue_ns;
};

struct model_options {
	uint32_t keep;
	struct instant since;
	struct instant until;
	struct selection selection;
	struct model_observer observers[MODEL_OBSERVER_LIMIT]; /* called in this order */
	struct args_truncation args_truncation;
	/*
	 * If set, a process without children is dropped some time after it has been closed for this
	 * long, and no more events can be about it. Observers get CHANGE_DROPPED for it, so memory
	 * need not grow with the recording.
	 */
	uint64_t forgets_after_ns;
	struct model_merging merging;
	/*
	 * This promises that neither the caller nor an observer reads the threads or the cost of an
	 * open process before model_finish(). The model can then do less for most processes.
	 */
	bool is_read_at_end;
};

/* The capture's settings and its machine, as EVENT_START gave them. */
struct capture_facts {
	uint64_t start_ns;
	uint64_t unix_ns;
	uint64_t interval_ns; /* the latest, since `run` changes it */
	uint64_t longest_interval_ns;
	uint64_t ring_bytes;
	uint64_t page_bytes;
	uint32_t flags;
	uint32_t supported_counters;
	uint32_t cpus; /* that ptally itself could use; analyses want model_usable_cpus() */
	uint32_t max_tasks;
	struct text *host;
	struct text *boot_id;
	struct text *kernel;
	struct text *version;
	struct text *scope;
	struct text *cpu_model;
};

/* What the capture or the recording missed within the window. */
struct loss {
	struct lost_totals lost; /* counted in the totals, but in no process of the table */
	uint64_t drops[DROP_REASON_COUNT];
	uint64_t from_ns; /* all drops happened between these two times */
	uint64_t to_ns;
	uint64_t gaps; /* damaged parts of the recording that were skipped */
	uint64_t skipped_bytes;
	uint64_t argument_lists; /* lost because they referred to a missing part of the recording */
	bool is_estimate;	 /* part of `lost` was interpolated at the window's edge */
};

struct sweep {
	uint64_t time_ns;
	uint64_t rss_bytes;   /* summed over living processes, so shared pages count repeatedly */
	uint64_t interval_ns; /* until the next one was due */
};

struct peak_member {
	struct process_id id;
	uint64_t rss_bytes;
};

/* The largest sum of RSS at any sweep, or one process's exact peak if that is larger. */
struct memory_peak {
	uint64_t rss_bytes;
	uint64_t time_ns;
	VECTOR(struct peak_member) members; /* largest first, after model_finish() */
};

/* A value that a process reported with `ptally mark`. The texts are not yet parsed; see mark.h. */
struct mark {
	uint64_t time_ns;
	struct process_id process;
	struct text *name;
	struct text *value;
	struct text *states;
	struct text *units;
	struct text *range;
};

struct parent_link {
	struct process *child;
	struct process *parent;
};

/*
 * The result, which code outside this folder only reads. The state that serves to build it is in
 * struct ingest (internal.h), so the functions that add, find or free processes need a model from
 * model_new().
 */
struct model {
	struct model_options options;
	struct capture_facts capture;
	bool has_start;
	bool has_end;
	uint64_t first_ns; /* the span of the events read */
	uint64_t last_ns;
	uint64_t last_end_ns; /* the latest end of any process; set by model_finish() */
	bool has_running;     /* some process has no end; likewise */
	uint64_t since_ns;    /* the window: 0 and UINT64_MAX if there is none */
	uint64_t until_ns;
	struct process_id root;		    /* the wrapped command; pid 0 if there is none */
	VECTOR(struct process *) processes; /* in order of birth after model_finish() */
	VECTOR(struct process *) open;
	VECTOR(struct parent_link) cut_links; /* parent links removed to break cycles */
	VECTOR(struct inner_program) inner_programs;
	VECTOR(struct sweep) sweeps;
	VECTOR(struct mark) marks;		  /* in order of arrival, whatever the window */
	uint64_t recent_sweeps_ns[RECENT_SWEEPS]; /* newest first */
	uint32_t sweep_count;
	struct sweep_event sweep_stats; /* from the latest sweep */
	struct cpu_supply cpu_supply;
	struct memory_peak peak;
	struct file_log files;
	struct wait_log waits;
	struct loss loss;
	uint64_t drops_seen[DROP_REASON_COUNT]; /* the kernel's latest cumulative counts */
	struct cgroup_table cgroups;
	struct hash_set users; /* read them through model_user_name() */
	struct text_pool texts;
	bool is_fresh; /* nothing has been charged since this capture's start */
	bool in_keyframe;
};

/* Returns an empty model, or NULL if memory ran out. */
struct model *model_new(const struct model_options *options);
void model_free(struct model *model);
DEFINE_CLEANUP(model)

/*
 * Updates the model with one event. Any sequence of events is safe. Returns 0, -ENOMEM, or an
 * observer's error.
 */
int model_apply(struct model *model, const struct event *event);

/* Returns a sink that gives each event to model_apply(). */
struct event_sink model_sink(struct model *model);

/*
 * Call this after the last event. It completes the parent links, drops the processes outside the
 * window, sorts the others by birth and finds the memory peak.
 */
int model_finish(struct model *model);

/* Links processes to parents whose first event came after their own. Returns 0 or -ENOMEM. */
int model_relink(struct model *model);

/*
 * Frees closed processes that ended before that time and have no children left, adding their cost
 * to their parents' `folded`. Indexes change. Returns 0, -ENOMEM or the observer's error.
 */
int model_prune(struct model *model, uint64_t before_ns);

/*
 * Like model_prune(), but also frees a process that has children if its `kept` nearest ancestors
 * have ended too. The children move up to the nearest ancestor that stays. Without this, a process
 * that keeps handing over to its own child would fill the model.
 */
int model_prune_chains(struct model *model, uint64_t before_ns, uint32_t kept);

/* Returns the process at that index, and prefetches later ones for a loop that goes in order. */
static inline struct process *model_visit(const struct model *model, size_t at)
{
	if (at + 2 * FETCH_AHEAD < model->processes.count) {
		prefetch_process(model->processes.items[at + 2 * FETCH_AHEAD]);
		__builtin_prefetch(model->processes.items[at + FETCH_AHEAD]->image);
	}
	return model->processes.items[at];
}

/* Does the same for a loop that goes from the last process to the first. */
static inline struct process *model_visit_back(const struct model *model, size_t at)
{
	if (at >= 2 * FETCH_AHEAD) {
		prefetch_process(model->processes.items[at - 2 * FETCH_AHEAD]);
		__builtin_prefetch(model->processes.items[at - FETCH_AHEAD]->image);
	}
	return model->processes.items[at];
}

/* Returns the context of the observer with that function, or NULL if the model has no such one. */
void *model_observer_context(const struct model *model, change_handler *notice);

/* Returns that observer's own pointer in the process, which is NULL at first. */
static inline void **process_slot(const struct model *model, change_handler *notice,
				  const struct process *process)
{
	void **slot = (void **)process->slots;

	for (const struct model_observer *observer = model->options.observers;
	     observer->notice != notice; observer++)
		slot += observer->needs_slot;
	return slot;
}

/* Returns the process with that identity, or NULL. */
struct process *model_find(const struct model *model, struct process_id id);

/* Returns whether the capture is of a command or of some pids, and not of cgroups or a host. */
bool model_is_of_job(const struct model *model);

/* Returns the user's name. Its data is NULL if the recording has no name for the user. */
struct bytes model_user_name(const struct model *model, uint32_t uid);

/* These return the start and the end of the part of the window that the events cover. */
uint64_t model_start_ns(const struct model *model);
uint64_t model_end_ns(const struct model *model);

/*
 * The first converts an instant that the user gave to the boot clock, and the second converts the
 * boot clock to Unix time. Both work only after EVENT_START.
 */
uint64_t model_resolve(const struct model *model, struct instant instant);
uint64_t model_unix_ns(const struct model *model, uint64_t time_ns);

/*
 * Returns whether some cost is in neither the processes nor the lost totals. If so, every total is
 * a lower bound.
 */
bool model_is_incomplete(const struct model *model);
