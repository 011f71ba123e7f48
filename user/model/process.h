/* What the model knows about one process. */
#pragma once

#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vector.h"
#include "event/event.h"
#include "model/cgroup.h"
#include "model/script.h"
#include "model/waits.h"

enum {
	/* These flags extend enum image_flag. */
	IMAGE_IS_OUTER = 1 << 11,	   /* it has had a child with PROCESS_INNER */
	IMAGE_HAS_SCRIPT_NAME = 1 << 12,   /* it is named after its script, not its interpreter */
	IMAGE_SEEKS_INTERPRETER = 1 << 13, /* it is env, or a shim that env found */
	IMAGE_GUESSED = 1 << 14,	   /* only the kernel's 15-byte name is known */
	IMAGE_ARGS_TRUNCATED = 1 << 15,	   /* see struct args_truncation */
	/* The model works these out for itself, so they do not belong in a recording. */
	IMAGE_DERIVED_FLAGS = IMAGE_IS_OUTER | IMAGE_HAS_SCRIPT_NAME | IMAGE_SEEKS_INTERPRETER |
			      IMAGE_ARGS_TRUNCATED,
};

/*
 * An image is the program that one exec started. A child that has not called exec shares its
 * parent's image. Texts that are not known are NULL.
 */
struct image {
	struct image *previous; /* the same process's exec before this one */
	struct text *name;
	struct text *exe;
	struct text *cwd;
	struct text *args;  /* read it through image_args() */
	uint64_t args_hash; /* of the whole list, even if truncated; 0 with PROCESS_ARGS_COPIED */
	uint64_t start_ns;
	uint32_t references;
	uint16_t flags;
	union {
		uint16_t note_bytes; /* with truncated `args`, the length of the note before them */
		uint16_t source_at;  /* otherwise 0, or the offset that remember_source() set */
	};
};

/* Returns the arguments. Each ends with a NUL, except perhaps the last of a truncated list. */
static inline struct bytes image_args(const struct image *image)
{
	if (!image->args || !(image->flags & IMAGE_ARGS_TRUNCATED))
		return text_bytes(image->args);
	return (struct bytes){ image->args->data + image->note_bytes,
			       image->args->length - image->note_bytes };
}

/* Returns the note of an image with IMAGE_ARGS_TRUNCATED; see struct args_truncation. */
static inline struct bytes image_note(const struct image *image)
{
	return (struct bytes){ image->args->data, image->note_bytes };
}

/* In a thread's transitions, this state stands for those that were dropped. */
#define STATE_UNKNOWN STATE_COUNT

struct thread {
	struct process *process;
	struct thread *next;
	struct thread *previous;
	uint32_t tid; /* at its birth; an exec from a second thread does not change it here */
	bool is_finalized;
	char name[16];
	uint64_t start_ns;
	uint64_t end_ns; /* 0 while it lives */
	uint64_t read_at_ns;
	struct counters seen; /* its cumulative counters when they were last read */
	struct counters cost; /* within the window */
	struct thread_waits waits;
	/* These are filled only with MODEL_KEEP_TRANSITIONS. */
	VECTOR(struct transition) transitions;
	uint64_t next_sequence;
	uint64_t dropped_transitions;
};

/* What one process used while it ran one image in one cgroup. */
struct segment {
	const struct image *image;
	const struct cgroup *cgroup;
	struct counters cost;
};

/* What a process used between two sweeps, whatever the window. Idle intervals have no sample. */
struct sample {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t cpu_ns;
	uint64_t runqueue_ns;
	uint64_t read_bytes;
	uint64_t write_bytes;
	uint64_t rss_bytes; /* the latest level */
	uint32_t sweep;	    /* how many sweeps came before it */
	bool has_rss;
};

/* An interval that the process spent outside the watched cgroups before it came back. */
struct out_of_scope_span {
	uint64_t from_ns;
	uint64_t to_ns;
};

/* What a container runtime used in a process, before that became the container's program. */
struct runtime_cost {
	struct text *name;
	struct counters cost;
};

/*
 * With MERGE_SIBLINGS, a process may also stand for others that had its name and its ancestors'
 * names. They have exited, and their counters are exact. Its children may have been theirs.
 */
struct merged_siblings {
	uint64_t count;
	struct counters cost;
	uint64_t most;		 /* the largest of their values of model_merging's counter */
	VECTOR(uint64_t) values; /* all those values, with `keeps_values` */
};

/*
 * The larger part of a process's data. It exists while the process is open, and afterwards only if
 * it holds something that is still needed.
 */
struct process_detail {
	struct thread *threads; /* newest first */
	struct thread *leader;	/* the main thread, from its first event until it is finalized */
	struct charge *held_charge; /* it takes the main thread's place; see held_charge.c */
	VECTOR(struct segment) segments;
	VECTOR(struct sample) samples;
	VECTOR(struct out_of_scope_span) out_of_scope_spans; /* with MODEL_KEEP_SAMPLES */
	struct counters *folded;       /* the cost of pruned descendants, or NULL */
	struct counters *unreported;   /* as of the latest EVENT_UNREPORTED, or NULL */
	struct process_id lost_parent; /* with PROCESS_PARENT_LOST */
	struct image *first_image;     /* the image that it had before its first exec */
	struct cgroup *previous_cgroup;
	struct container *container; /* the one that counts it among its living */
	struct runtime_cost *runtime_cost;
	struct merged_siblings *merged;
	struct text *title;    /* see process_title() */
	uint64_t moved_ns;     /* when it entered its cgroup */
	uint64_t seen_from_ns; /* when the capture found it running, or 0 if it saw its birth */
	uint64_t unreported_at_ns;
	uint64_t busiest_ns[2]; /* the CPU time of the two finalized threads that used most */
	uint64_t rss_bytes;	/* the latest sample; 0 once it has ended */
	uint64_t rss_at_ns;
	uint64_t window_rss_bytes;	 /* the largest sample within the window */
	uint32_t seen_execs;		 /* the kernel's latest count of its execs */
	uint32_t described_execs;	 /* that count when its image was last set */
	uint32_t seen_threads;		 /* the kernel's latest count of its threads */
	uint32_t open_index;		 /* in model->open */
	uint32_t gaps_before_last_event; /* the value of loss.gaps at its latest event */
};

enum process_flag {
	PROCESS_OPEN = 1 << 0, /* more events about it are due */
	PROCESS_EXITED = 1 << 1,
	PROCESS_LEFT = 1 << 2,	      /* alive when last seen, at end_ns: it left the scope */
	PROCESS_PREEXISTING = 1 << 3, /* already running when it was first seen */
	PROCESS_KERNEL = 1 << 4,
	PROCESS_OWN_IMAGE = 1 << 5, /* `image` comes from an exec of its own */
	/* Its creator is not in the table, so `parent` is an ancestor or NULL. */
	PROCESS_PARENT_LOST = 1 << 6,
	PROCESS_INCOMPLETE = 1 << 7, /* some of its cost could not be read */
	PROCESS_ESTIMATED = 1 << 8,  /* its cost was interpolated at the window's edge */
	PROCESS_MARKED = 1 << 9,     /* scratch, for walks inside the model */
	PROCESS_CHECKED = 1 << 10,   /* likewise */
	PROCESS_WIDE_COST = 1 << 11, /* its cost is in `wide_cost` */
	/* With PROCESS_PARENT_LOST, this says that the kernel did track its creator. */
	PROCESS_PARENT_IN_SCOPE = 1 << 12,
	PROCESS_UNSELECTED = 1 << 13,  /* see selection.c */
	PROCESS_ADOPTED = 1 << 14,     /* its creator has been merged into `parent` */
	PROCESS_COMPARED = 1 << 15,    /* see merge_siblings.c */
	PROCESS_COSTLIEST = 1 << 16,   /* likewise */
	PROCESS_INNER = 1 << 17,       /* it may yet be merged into its parent; see merge_inner.c */
	PROCESS_TOOK_INNER = 1 << 18,  /* children with PROCESS_INNER were just merged into it */
	PROCESS_ARGS_COPIED = 1 << 19, /* its arguments are not yet hashed, shared or truncated */
	/* A process with none of these flags has exact counters. */
	PROCESS_INEXACT = PROCESS_OPEN | PROCESS_INCOMPLETE | PROCESS_ESTIMATED,
};

/* The counters that need a flag take no room in a process until one of them is above zero. */
enum {
	NARROW_COUNTERS = COUNTER_NET_SENT_BYTES
};

struct process {
	struct process_id id;
	struct process *parent; /* its creator; these links never form a cycle */
	struct image *image;	/* the latest; NULL if nothing is known */
	struct cgroup *cgroup;	/* the latest; never NULL */
	struct process_detail *detail;
	struct exit_info exit_info; /* end_ns is 0 while it runs; the status needs PROCESS_EXITED */
	uint32_t index;		    /* in model->processes */
	uint32_t flags;
	uint32_t uid;
	uint32_t euid; /* known only with CAPTURE_EUID */
	uint32_t execs;
	uint32_t threads; /* all that it ever had */
	uint32_t children;
	/* Once it is closed, its two busiest threads' shares of its CPU time, out of UINT16_MAX. */
	uint16_t busiest_shares[2];
	/*
	 * This is the process's own cost within the window; read it through process_cost(). To save
	 * memory the counters take 32 bits each, until one needs more and PROCESS_WIDE_COST is set.
	 */
	union {
		uint32_t narrow_cost[NARROW_COUNTERS];
		struct counters *wide_cost;
	};
	void *slots[]; /* one for each observer that needs one; see process_slot() */
};

static inline uint64_t process_cost(const struct process *process, enum counter counter)
{
	if (process->flags & PROCESS_WIDE_COST)
		return process->wide_cost->value[counter];
	return (size_t)counter < NARROW_COUNTERS ? process->narrow_cost[counter] : 0;
}

/* A loop over the processes prefetches this many ahead. */
#define FETCH_AHEAD ((size_t)16)

/* Starts to load the process into the CPU's cache. It can begin anywhere in a cache line. */
static inline void prefetch_process(const struct process *process)
{
	for (size_t at = 0; at < sizeof(*process); at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)process + at);
	__builtin_prefetch((const char *)(process + 1) - 1);
}

/* Returns process_cost() for every counter. */
struct counters process_counters(const struct process *process);

/* Adds the `narrow_cost` of a process without PROCESS_WIDE_COST to the values of a total. */
static inline void add_narrow_cost(uint64_t *restrict total, const uint32_t *restrict narrow)
{
#pragma GCC unroll 16
	for (size_t counter = 0; counter < NARROW_COUNTERS; counter++)
		total[counter] += narrow[counter];
}

/* Returns the others that the process stands for, or NULL. */
static inline const struct merged_siblings *process_merged(const struct process *process)
{
	return process->detail ? process->detail->merged : NULL;
}

/* Returns the name that the process has given itself since its last exec, or NULL. */
static inline struct text *process_title(const struct process *process)
{
	return process->detail ? process->detail->title : NULL;
}

/* These return the name of the given image, or of the process's latest, or "(unknown)". */
static inline struct bytes image_name(const struct image *image)
{
	return image && image->name ? text_bytes(image->name) : bytes_of("(unknown)");
}

static inline struct bytes process_name(const struct process *process)
{
	return image_name(process->image);
}

/* Returns whether it is runc or the like, which prepares a container's process and then calls exec.
 */
bool image_is_runtime(const struct image *image);

/* Returns the part of the process's cost that belongs to such a runtime, or NULL. */
static inline const struct runtime_cost *process_runtime_cost(const struct process *process)
{
	return process->detail && process->detail->runtime_cost &&
			       !image_is_runtime(process->image) ?
		       process->detail->runtime_cost :
		       NULL;
}

/* This is the slow path of process_image_at(). */
const struct image *process_earlier_image_at(const struct process *process, uint64_t time_ns);

/* Returns the image that the process ran at that time, or NULL if that is not known. */
static inline const struct image *process_image_at(const struct process *process, uint64_t time_ns)
{
	if (!(process->flags & PROCESS_OWN_IMAGE) ||
	    (process->image && process->image->start_ns <= time_ns))
		return process->image;
	return process_earlier_image_at(process, time_ns);
}

/*
 * Returns the identity of the process's creator, even if that is not in the table. The pid is 0 if
 * the creator is not known.
 */
struct process_id process_creator(const struct process *process);

bool process_is_alive_at(const struct process *process, uint64_t time_ns);

/* The first two return -1 if the process did not end in that way, or if its status is not known. */
int32_t process_exit_code(const struct process *process);
int32_t process_signal(const struct process *process);
bool process_failed(const struct process *process);

/* Orders identities by pid, and then by start time. */
int process_id_compare(struct process_id a, struct process_id b);

/* Formats an identity as "PID@START_NS". */
struct label format_process_id(struct process_id id);

/*
 * Parses "PID@START_NS", or a bare pid, for which `*ret_has_start` is false. Returns 0 or -EINVAL.
 */
int parse_process_id(const char *text, struct process_id *ret_id, bool *ret_has_start);

void counters_add(struct counters *total, const struct counters *more);
void lost_totals_add(struct lost_totals *total, const struct lost_totals *more);
