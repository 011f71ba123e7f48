/* What a build's steps make: the source or output that a compiler's or linker's command names. */
#pragma once

#include "base/buffer.h"
#include "model/model.h"

enum target_kind {
	TARGET_NONE,
	TARGET_PROBE,	/* a tool that was only tried, on /dev/null or standard input */
	TARGET_SOURCE,	/* a file that is compiled */
	TARGET_OUTPUT,	/* a file that is assembled, linked or archived, or javac's directory */
	TARGET_PACKAGE, /* a crate or a Go package: a name, not a path */
};

/* Which part of a Rust or Go package a step makes. Its name may depend on the other steps. */
enum package_part {
	PART_NONE,
	PART_LIBRARY,
	PART_BINARY,
	PART_TEST,
	PART_BINARY_TEST,
	PART_BUILD_SCRIPT_RUN,
	PART_GO_MAIN,
	PART_GO_LINK,
	PART_COUNT,
};

struct target {
	enum target_kind kind;
	struct bytes word; /* within the arguments, or a constant; empty for the first two kinds */
	bool has_several_sources;
	enum package_part part;
	/*
	 * A second path, which may be empty: a source's output, an output's first source, a crate's
	 * source, or the directory in which Go builds a command.
	 */
	struct bytes detail;
};

/* What a program does for the process that starts it. */
enum tool_role {
	ROLE_OTHER,
	ROLE_SHELL,
	ROLE_COMPILER, /* cc1 and its like, which only a compiler driver starts */
	ROLE_ASSEMBLER,
	ROLE_COLLECTOR, /* collect2, through which a driver links */
};

enum tool_role tool_role(struct bytes program);

/* `program` is a base name, and `args` is all of argv, each ended by a NUL. Any bytes are safe. */
struct target target_parse(struct bytes program, struct bytes args);

/* Parses the command as a compiler driver's if `exe` is one, whatever name it was called by. */
struct target target_parse_renamed(struct bytes program, struct bytes exe, struct bytes args);

/* Appends the package, or the path made absolute against `cwd` and rid of "." and "..". */
void target_resolve(struct buffer *out, struct target target, struct bytes cwd);

/* The group of the processes that belong to no step. */
#define NO_TARGET_NAME "(no target)"

/*
 * The outermost process that names a target, with all that descends from it. Only a compiler that
 * is given several sources, a build script, or a step's daemon has steps inside it.
 */
struct step {
	const struct process *head;
	const struct process *last; /* the head, or the assembler that its driver ran after it */
	const struct text *target;  /* resolved */
	uint64_t start_ns; /* the head's birth, or its exec if it first ran other commands */
	enum target_kind kind;
	enum package_part part;
	bool has_several_sources;
};

struct steps {
	const struct model *model;
	VECTOR(struct step) all;       /* in order of birth */
	uint32_t *of_process;	       /* by process index; read it through step_of() */
	struct bytes source_directory; /* holds most of the sources; may be empty */
	struct bytes command_directory;
	struct text_pool targets;
};

/* For a finished model. Returns 0 or -ENOMEM; either way it needs steps_done(). */
int steps_build(const struct model *model, struct steps *steps);
void steps_done(struct steps *steps);

/* Makes equal targets the same pointer. Returns 0 or -ENOMEM. */
int steps_share_targets(struct steps *steps);

/* As step_of(), without bringing the process into the cache. */
static inline const struct step *step_at(const struct steps *steps, size_t process_index)
{
	const uint32_t at = steps->of_process[process_index];

	return at < steps->all.count ? &steps->all.items[at] : NULL;
}

/* The one step that the process is charged to, or NULL. */
static inline const struct step *step_of(const struct steps *steps, const struct process *process)
{
	return step_at(steps, process->index);
}

/* The resolved target of the process's step. Data is NULL if it has none. */
static inline struct bytes target_of(const struct steps *steps, const struct process *process)
{
	const struct step *step = step_of(steps, process);

	return text_bytes(step ? step->target : NULL);
}

/* The two ends of the step, within the window. */
uint64_t step_start_ns(const struct steps *steps, const struct step *step);
uint64_t step_end_ns(const struct steps *steps, const struct step *step);

/* Whether it is, or was started by, a compiler that was only tried. */
bool is_probe(const struct steps *steps, const struct process *process);

/* Returns whether the process's program has one of those names. */
bool is_named_any(const struct process *process, const char *const *names, size_t count);

/* A child that never called exec only repeats its parent's command and directory. */
static inline bool has_own_command(const struct process *process)
{
	return process->image && (process->flags & (PROCESS_OWN_IMAGE | PROCESS_PREEXISTING));
}

bool is_make(const struct process *process);

/* make, ninja and their like, which run jobs side by side and go on for a while after a failure. */
bool is_build_tool(const struct process *process);

/* The target for people: relative to the build's directories. Data is NULL for a NULL step. */
struct bytes step_label(const struct steps *steps, const struct step *step);

/* The parent, unless a damaged recording has it born later: one pass can then go down or up. */
static inline const struct process *older_parent(const struct process *process)
{
	return process->parent && process->parent->index < process->index ? process->parent : NULL;
}
