/* The private state and the functions that only the files of this folder use. */
#pragma once

#include "base/clock.h"
#include "model/file_steps.h"
#include "model/model.h"

enum {
	PID_SLOTS = 4096,
	RECENT_ARGS_SLOTS = 256,
	RECENT_TEXT_SLOTS = 256,
	KNOWN_NAME_SLOTS = 61,
	/* The table grows by at least this many before any are dropped. */
	DROP_BATCH_PROCESSES = 256,
	/* Each event adds this much to the budget of may_scan_open(). */
	SCANS_PER_EVENT = 1024
};

/* What the index has for all the pids that are equal modulo PID_SLOTS. */
struct pid_slot {
	struct process *process;
	uint64_t closed_start_ns; /* the latest start of a closed process */
};

/* An entry in the cache of the answers of model_merging's role_of(). */
struct known_name {
	struct text *name;
	enum merge_role role;
};

/* An entry in the cache of argument lists; see share_args(). */
struct recent_args {
	uint64_t hash;	   /* of the whole list; it also chooses the entry */
	struct text *text; /* NULL until that hash has come twice */
};

/*
 * What model_new() really allocates: the public result, followed by the state and the caches that
 * only serve to build it. They share one allocation so that reaching either costs no extra load.
 */
struct ingest {
	struct model model;
	uint8_t observers_of[CHANGE_EVENT + 1]; /* by change_kind: a bit for each that wants it */
	size_t process_bytes;	 /* the size of a process with its observers' slots */
	uint64_t gap_ns;	 /* the time of the first event after the latest gap */
	uint64_t drops_since_ns; /* from the latest EVENT_DROPS */
	uint64_t rss_bytes;	 /* the sum over living processes, as last sampled */
	uint64_t scan_budget;	 /* see may_scan_open() */
	size_t crowded_count;	 /* with more processes than this, some may be dropped */
	bool has_selection;
	bool holds_charges;	      /* see held_charge.c */
	bool has_lost_parents;	      /* some process may have PROCESS_PARENT_LOST */
	struct cgroup *last_cgroup;   /* see get_cgroup_cached() */
	struct hash_set open_threads; /* those not yet finalized, apart from main threads */

	/* These find a process by its identity; see index.c. */
	struct hash_set by_id;
	bool indexes_closed; /* the index also holds the processes that have exited and closed */
	bool is_sorted;	     /* model.processes is in order of birth */
	struct pid_slot pid_slots[PID_SLOTS];

	struct text *recent_texts[RECENT_TEXT_SLOTS]; /* see set_text() in images.c */

	/* These limit the memory that arguments take; see images.c. */
	struct recent_args recent_args[RECENT_ARGS_SLOTS];
	uint64_t args_bytes;	      /* held now; counted only if they may be truncated */
	struct buffer truncated_args; /* scratch space for truncate_args() */

	/* These are for merging processes; see merge_siblings.c and merge_inner.c. */
	struct hash_set path_records;
	size_t first_pending; /* the processes before this index are merged no more */
	bool marks_inner;
	struct known_name known_names[KNOWN_NAME_SLOTS];

	struct file_steps file_steps;

	struct arena memory;	   /* holds every object but images and texts */
	struct arena image_memory; /* separate, so that a pass over the processes reads less */
};

/* Returns the private state of a model, which must have come from model_new(). */
static inline struct ingest *ingest_of(const struct model *model)
{
	return (struct ingest *)model;
}

#define FOR_EACH_OBSERVER(observer, model)                                                         \
	for (typeof(&*(model)->options.observers) observer = (model)->options.observers;           \
	     (observer) < (model)->options.observers + MODEL_OBSERVER_LIMIT && (observer)->notice; \
	     (observer)++)

static inline int notify_observers(const struct model *model, const struct change *change)
{
	if (change->process && (change->process->flags & PROCESS_UNSELECTED))
		return 0;
	for (uint32_t left = ingest_of(model)->observers_of[change->kind]; left; left &= left - 1) {
		const struct model_observer *observer =
			&model->options.observers[__builtin_ctz(left)];
		const int result = observer->notice(observer->context, change);

		if (result < 0)
			return result;
	}
	return 0;
}

/*
 * Tells the observers of a change. This is a macro so that the struct is not even built for a
 * change that nobody observes.
 */
#define NOTIFY(of_model, change_kind, ...)                                                         \
	(ingest_of(of_model)->observers_of[change_kind] ?                                          \
		 notify_observers(of_model, &(const struct change){ (change_kind), (of_model),     \
								    __VA_ARGS__ }) :               \
		 0)

static inline int notify_about(struct model *model, enum change_kind kind, struct process *process,
			       uint64_t time_ns)
{
	return NOTIFY(model, kind, .process = process, .time_ns = time_ns);
}

static inline bool keeps(const struct model *model, uint32_t what)
{
	return model->options.keep & what;
}

/* Returns whether a window or a selection leaves out some processes. */
static inline bool is_narrowed(const struct model *model)
{
	return model->since_ns || model->until_ns != UINT64_MAX || ingest_of(model)->has_selection;
}

static inline bool is_in_window(const struct model *model, uint64_t time_ns)
{
	return time_ns >= model->since_ns && time_ns <= model->until_ns;
}

/*
 * Returns whether the current event only gives the starting values of counters, which are not to be
 * charged. That holds for a keyframe at the start of the stream; later ones repeat what is known.
 */
static inline bool is_baseline(const struct model *model)
{
	return model->in_keyframe && model->is_fresh;
}

static inline void set_process_index(struct model *model, struct process *process, size_t index)
{
	process->index = (uint32_t)index;
	model->processes.items[index] = process;
}

/* model.c. Replaces `*text` with an interned copy of the bytes. Returns false if memory ran out. */
bool replace_text(struct model *model, struct text **text, struct bytes bytes);

/* model.c. These are the parts of model_apply() that most events do not need. */
void note_first_event(struct model *model, const struct event *event);
int apply_other_event(struct model *model, const struct event *event, struct process **process);

/* cpu_supply.c */
int apply_cpu_supply(struct model *model, const struct event *event);

static inline void note_cpu_demand(struct model *model, const struct counters *cost)
{
	model->cpu_supply.pending_cpu_ns += cost->value[COUNTER_CPU_NS];
	model->cpu_supply.pending_queue_ns += cost->value[COUNTER_RUNQUEUE_NS];
}

/* index.c. This is model_find(), with the usual case inline. */
static inline struct process *find_process(const struct model *model, struct process_id id)
{
	struct process *process = ingest_of(model)->pid_slots[id.pid % PID_SLOTS].process;

	return process && process_id_equal(process->id, id) ? process : model_find(model, id);
}

int index_add(struct model *model, struct process *process);
void index_remove(struct model *model, const struct process *process);
void index_note_closed(struct model *model, const struct process *process);
void sort_by_birth(struct model *model);

/* cgroup.c */
struct cgroup *get_cgroup(struct model *model, uint64_t serial);
int apply_cgroup(struct model *model, const struct event *event);
int apply_container(struct model *model, const struct event *event);
bool container_has_id(const void *container, const void *id);
int name_if_sandbox(struct model *model, const struct process *process);

/* containers.c */
int move_to_container(struct model *model, struct process *process, struct container *container,
		      uint64_t time_ns);
int note_runtime_cost(struct model *model, struct process *process, const struct charge *charge);
void free_runtime_cost(struct model *model, struct process_detail *detail);
void apply_cgroup_usage(struct model *model, const struct cgroup_usage_event *usage);

/* selection.c. The process has entered a selected cgroup for the first time. */
int select_process(struct model *model, struct process *process);

/* lifecycle.c */
int close_process(struct model *model, struct process *process, uint64_t time_ns);
int end_silent_processes(struct model *model);
void free_detail(struct model *model, struct process *process);
void free_process(struct model *model, struct process *process);

/* lineage.c */
int drop_outside_window(struct model *model);
void free_marked_processes(struct model *model, size_t first);

/*
 * Returns how long after a process's end an event can still be about it or about a child of it. The
 * last of those come with the next sweep.
 */
static inline uint64_t late_event_ns(const struct model *model)
{
	return MAX(saturating_add(model->capture.interval_ns, model->capture.interval_ns),
		   NS_PER_S / 2);
}

/*
 * Returns whether the process was born, measured and ended in the ordinary way, a while ago. Only
 * a later sweep shows whether it was in the peak of the footprint, and a sweep can be very late.
 */
static inline bool has_ended_plainly(const struct model *model, const struct process *process)
{
	const uint32_t unusual = PROCESS_INEXACT | PROCESS_PREEXISTING | PROCESS_PARENT_LOST;

	return (process->flags & (unusual | PROCESS_EXITED)) == PROCESS_EXITED &&
	       process->id.start_ns > model->loss.to_ns &&
	       saturating_sub(model->last_ns, process->exit_info.end_ns) > late_event_ns(model) &&
	       (!(model->capture.flags & CAPTURE_FOOTPRINT) ||
		model->recent_sweeps_ns[0] > process->exit_info.end_ns);
}

/* merge_siblings.c and merge_inner.c */
int merge_siblings(struct model *model);
int merge_inner_processes(struct model *model);
int keep_inner_processes(struct model *model);

int shrink_table_if_due(struct model *model, const struct event *event);

/* images.c */
int apply_image(struct model *model, struct process *process, const struct event *event);
int apply_title(struct model *model, struct process *process, const struct event *event);
int guess_image(struct model *model, struct process *process, const struct event *event);
int store_copied_args(struct model *model, struct process *process);
void free_image(struct model *model, struct image *image);
void forget_recent_texts(struct model *model);

/* Takes a reference to the image, which may be NULL. */
static inline struct image *keep_image(const struct image *image)
{
	struct image *shared = (struct image *)image;

	if (shared)
		shared->references++;
	return shared;
}

/* Drops a reference. The last one frees the image and releases the image before it. */
static inline void release_image(struct model *model, struct image *image)
{
	if (image && !--image->references)
		free_image(model, image);
}

/* Returns whether the process's image is known and belongs to its latest exec. */
static inline bool is_described(const struct process *process)
{
	return process->image && process->detail->described_execs >= process->detail->seen_execs;
}

/* Kernel threads rename themselves. */
static inline bool needs_guess(const struct process *process)
{
	return !is_described(process) || (process->flags & PROCESS_KERNEL);
}

/* threads.c */
struct thread *find_other_thread(const struct model *model, const struct process *process,
				 uint32_t tid, uint64_t start_ns);
struct thread *add_thread(struct model *model, struct process *process, uint32_t tid,
			  uint64_t start_ns);

/* Returns a thread of an open process that is not finalized, or NULL. */
static inline struct thread *find_thread(const struct model *model, const struct process *process,
					 uint32_t tid, uint64_t start_ns)
{
	if (tid == process->id.pid && start_ns == process->id.start_ns)
		return process->detail->leader;
	return find_other_thread(model, process, tid, start_ns);
}

/* Finds or creates a thread of an open process. Returns NULL if memory ran out. */
static inline struct thread *get_thread(struct model *model, struct process *process, uint32_t tid,
					uint64_t start_ns)
{
	return find_thread(model, process, tid, start_ns) ?:
							    add_thread(model, process, tid, start_ns);
}

void finalize_thread(struct model *model, struct thread *thread);
void free_threads(struct model *model, struct process_detail *detail);
int apply_transitions(struct model *model, const struct transitions_event *batch);

/* waits.c */
void begin_waits(const struct model *model, struct thread *thread, uint64_t time_ns);
int apply_wait(struct model *model, struct process *process, const struct event *event);
int note_usage_in_waits(struct model *model, struct thread *thread, uint64_t time_ns,
			bool is_final);
int end_waits_of_process(struct model *model, struct process *process, uint64_t time_ns);
int apply_contention(struct model *model, const struct event *event);
int apply_wait_peer(struct model *model, const struct event *event, struct process **ret_process);
int finish_waits(struct model *model);
void forget_current_wait(struct model *model, struct thread *thread);

/* cost.c */
int add_to_cost(struct model *model, struct process *process, const struct counters *more);
int take_over_cost(struct model *model, struct process *process, const struct process *other);

/*
 * Returns when the counters were last read before `to_ns`. A sweep reports only the threads that
 * changed, so a sweep that did not mention a thread has read it too.
 */
static inline uint64_t last_read_ns(const struct model *model, uint64_t read_at_ns, uint64_t to_ns)
{
	for (size_t at = 0; at < RECENT_SWEEPS; at++)
		if (model->recent_sweeps_ns[at] < to_ns)
			return MIN(MAX(read_at_ns, model->recent_sweeps_ns[at]), to_ns);
	return MIN(read_at_ns, to_ns);
}

/*
 * Returns the system time for a thread's counters. The kernel only samples user and system time at
 * ticks, so the exact CPU time is split in their ratio. The kernel does the same for getrusage().
 */
static inline uint64_t system_time_ns(const uint64_t *counters)
{
	const uint64_t ticks_ns = counters[COUNTER_SYSTEM_NS];

	return ticks_ns ? scale(counters[COUNTER_CPU_NS], ticks_ns,
				saturating_add(counters[COUNTER_USER_NS], ticks_ns)) :
			  0;
}

/* charges.c */
bool advance_counters(uint64_t *restrict seen, const uint64_t *restrict latest,
		      uint64_t *restrict growth);
int apply_usage(struct model *model, struct process *process, const struct thread_usage *usage,
		uint64_t time_ns);
int apply_unreported(struct model *model, struct process *process, const struct event *event);
int apply_lost_totals(struct model *model, const struct event *event);

/* held_charge.c. The two that take a usage work like apply_usage(). */
bool may_hold_charges(const struct model *model);
int apply_exec_usage(struct model *model, struct process *process, const struct thread_usage *usage,
		     uint64_t time_ns);
int apply_usage_after_held(struct model *model, struct process *process,
			   const struct thread_usage *usage, uint64_t time_ns);
int give_held_charge_to_thread(struct model *model, struct process *process);

/* Call this before using the threads or the cost of an open process. Returns 0 or -ENOMEM. */
static inline int settle_held_charge(struct model *model, struct process *process)
{
	return process->detail->held_charge ? give_held_charge_to_thread(model, process) : 0;
}

/* files.c */
int apply_file_event(struct model *model, const struct event *event);
int finish_files(struct model *model);
void free_files(struct model *model);

/* memory.c */
void set_rss(struct model *model, struct process *process, uint64_t rss_bytes, uint64_t time_ns);
int raise_peak_to_sum(struct model *model, uint64_t time_ns);
void reset_rss(struct model *model);
int find_peak_and_last_end(struct model *model);
