/* What the model knows about one process. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "base/vector.h"
#include "event/event.h"
#include "model/cgroup.h"
#include "model/script.h"

enum {
	/* Beyond enum image_flag. */
	IMAGE_HAS_SCRIPT_NAME = 1 << 12,   /* it is named after its script, not its interpreter */
	IMAGE_SEEKS_INTERPRETER = 1 << 13, /* it is env, or a shim that env found */
	IMAGE_GUESSED = 1 << 14,	   /* only the kernel's 15-byte name is known */
	IMAGE_ARGS_TRUNCATED = 1 << 15,	   /* see struct abridging */
	/* The model works these out for itself, so they do not belong in a recording. */
	IMAGE_DERIVED_FLAGS =
		IMAGE_HAS_SCRIPT_NAME | IMAGE_SEEKS_INTERPRETER | IMAGE_ARGS_TRUNCATED,
};

/* One exec. Children that have not called exec share their parent's. Missing texts are NULL. */
struct image {
	struct image *previous; /* the same process's exec before this one */
	struct text *name;
	struct text *exe;
	struct text *cwd;
	struct text *args;  /* read it through image_args() */
	uint64_t args_hash; /* of all of them */
	uint64_t start_ns;
	uint32_t references;
	uint16_t flags;
	uint16_t note_bytes; /* at the start of `args`, if they are abridged */
};

/* Each is ended by a NUL, unless they are cut or abridged. */
static inline struct bytes image_args(const struct image *image)
{
	if (!image->args)
		return text_bytes(NULL);
	return (struct bytes){ image->args->data + image->note_bytes,
			       image->args->length - image->note_bytes };
}

/* For one that is abridged. */
static inline struct bytes image_note(const struct image *image)
{
	return (struct bytes){ image->args->data, image->note_bytes };
}

/* In a history, this stands for transitions that were dropped. */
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
	struct counters seen; /* as of its latest reading */
	struct counters cost; /* within the window */
	/* With MODEL_KEEP_TRANSITIONS. */
	VECTOR(struct transition) transitions;
	uint64_t next_sequence;
	uint64_t dropped_transitions;
};

/* One process, in one image, in one cgroup. */
struct segment {
	const struct image *image;
	const struct cgroup *cgroup;
	struct counters cost;
};

/* What a process used between two sweeps, whatever the window. Idle stretches have none. */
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

/* A time outside the watched cgroups, from which the process came back. */
struct out_of_scope_span {
	uint64_t from_ns;
	uint64_t to_ns;
};

/* Exists while the process is open, and afterwards only for what the options keep. */
struct process_detail {
	struct thread *threads; /* newest first */
	struct thread *leader;	/* from its first reading until it is settled */
	VECTOR(struct segment) segments;
	VECTOR(struct sample) samples;
	VECTOR(struct out_of_scope_span) out_of_scope_spans; /* with the samples */
	struct counters *folded;       /* of descendants that model_prune() dropped, or NULL */
	struct counters unreported;    /* as of the latest EVENT_UNREPORTED */
	struct process_id lost_parent; /* with PROCESS_PARENT_LOST */
	struct image *first_image;     /* inherited or found, once an exec has replaced it */
	struct cgroup *previous_cgroup;
	struct text *title; /* see process_title() */
	uint64_t moved_ns;  /* when it entered its cgroup */
	uint64_t unreported_at_ns;
	uint64_t rss_bytes; /* the latest sample; 0 once it has ended */
	uint64_t rss_at_ns;
	uint64_t window_rss_bytes;
	uint32_t seen_execs;
	uint32_t described_execs;
	uint32_t seen_threads;
	uint32_t open_index;
	uint32_t gaps_before_last_event; /* how many gaps came before its latest event */
};

enum process_flag {
	PROCESS_OPEN = 1 << 0, /* more events about it are due */
	PROCESS_EXITED = 1 << 1,
	PROCESS_LEFT = 1 << 2,	      /* alive when last seen, at end_ns: it left the scope */
	PROCESS_PREEXISTING = 1 << 3, /* found running */
	PROCESS_KERNEL = 1 << 4,
	PROCESS_OWN_IMAGE = 1 << 5,   /* `image` comes from an exec of its own */
	PROCESS_PARENT_LOST = 1 << 6, /* its creator is no row: `parent` is an ancestor, or NULL */
	PROCESS_INCOMPLETE = 1 << 7,  /* some of its cost could not be read */
	PROCESS_ESTIMATED = 1 << 8,   /* its cost was interpolated at the window's edge */
	PROCESS_MARKED = 1 << 9,      /* scratch, for walks inside the model */
	PROCESS_CHECKED = 1 << 10,
	PROCESS_WIDE_COST = 1 << 11,
	PROCESS_PARENT_IN_SCOPE =
		1 << 12, /* with PROCESS_PARENT_LOST: the kernel tracked its creator */
	/* With none of these, its counters are exact. */
	PROCESS_INEXACT = PROCESS_OPEN | PROCESS_INCOMPLETE | PROCESS_ESTIMATED,
};

enum {
	NARROW_COUNTERS = COUNTER_FIRST_STATE_NS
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
	/* Its own, within the window. Read them through process_cost(). */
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
	return counter < COUNTER_FIRST_STATE_NS ? process->narrow_cost[counter] : 0;
}

/* How many processes a pass should fetch before it needs them. */
#define FETCH_AHEAD ((size_t)16)

/* Begins to bring it into the cache. */
static inline void prefetch_process(const struct process *process)
{
	__builtin_prefetch(process);
	__builtin_prefetch(&process->flags);
	__builtin_prefetch(&process->narrow_cost[NARROW_COUNTERS - 1]);
}

struct counters process_counters(const struct process *process);

/* The name that it has given itself since its last exec, or NULL. */
static inline struct text *process_title(const struct process *process)
{
	return process->detail ? process->detail->title : NULL;
}

/* The name of its latest image, or "(unknown)". */
struct bytes process_name(const struct process *process);
struct bytes image_name(const struct image *image);

/* The image that it ran at that time; NULL if that is not known. */
const struct image *process_image_at(const struct process *process, uint64_t time_ns);

/* Its creator's identity, even if that is no row; pid 0 if it is not known. */
struct process_id process_creator(const struct process *process);

bool process_is_alive_at(const struct process *process, uint64_t time_ns);

/* Each is -1 where it does not apply. */
int32_t process_exit_code(const struct process *process);
int32_t process_signal(const struct process *process);
bool process_failed(const struct process *process);

/* By pid, then start time. */
int process_id_compare(struct process_id a, struct process_id b);

/* "PID@START_NS". */
struct label format_process_id(struct process_id id);

/* Also takes a bare pid, for which `*ret_has_start` is false. Returns 0 or -EINVAL. */
int parse_process_id(const char *text, struct process_id *ret_id, bool *ret_has_start);

void counters_add(struct counters *total, const struct counters *more);
void lost_totals_add(struct lost_totals *total, const struct lost_totals *more);
