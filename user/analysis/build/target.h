/*
 * Divides a build into steps. Each has a target, which is the source or output that the command of
 * a compiler or linker names.
 */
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

/*
 * This says which part of a Rust or Go package a step makes. The step's name may depend on the
 * other steps.
 */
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
	bool only_preprocesses; /* it has -E, -M or -MM */
	bool reads_only_files;	/* it compiles a source, and no stream; a note does not keep this */
};

/* A role is what a program does for the process that starts it. */
enum tool_role {
	ROLE_OTHER,
	ROLE_SHELL,
	ROLE_COMPILER, /* cc1 and its like, which only a compiler driver starts */
	ROLE_ASSEMBLER,
	ROLE_COLLECTOR, /* collect2, through which a driver links */
};

enum tool_role tool_role(struct bytes program);

/*
 * Returns what a command builds. `program` is a base name, and `args` is all of argv, with each
 * argument ended by a NUL. Any bytes are safe.
 */
struct target target_parse(struct bytes program, struct bytes args);

/*
 * Like target_parse(), but also knows a compiler driver by its executable `exe`, when it was
 * started through a link with another name.
 */
struct target target_parse_renamed(struct bytes program, struct bytes exe, struct bytes args);

/*
 * Moves `rest`, which is what follows a compiler's name, past the next source that it names.
 * Returns false if there is none.
 */
bool next_source(struct bytes *rest, struct bytes *ret_source);

/* Appends the package, or the path made absolute against `cwd` and rid of "." and "..". */
void target_resolve(struct buffer *out, struct target target, struct bytes cwd);

/* The group of the processes that belong to no step. */
#define NO_TARGET_NAME "(no target)"

/*
 * A step is the outermost process that names a target, called its head, with all that descends from
 * it. Only a compiler that is given several sources, a build script, or a step's daemon has steps
 * inside it.
 */
struct step {
	const struct process *head;
	const struct process *last; /* the head, or the assembler that its driver ran after it */
	const struct text *target;  /* resolved */
	uint64_t start_ns; /* the head's birth, or its exec if it first ran other commands */
	enum target_kind kind;
	enum package_part part;
	bool has_several_sources;
	bool is_named_by_files; /* its command names no target; see graph_build() */
};

struct steps {
	const struct model *model;
	VECTOR(struct step) all;       /* in order of birth, and then those named by files */
	uint32_t *of_process;	       /* by process index; read it through step_of() */
	struct bytes source_directory; /* holds most of the sources; may be empty */
	struct bytes command_directory;
	struct text_pool targets;
};

/* The model must be finished. Returns 0 or -ENOMEM; either way the result needs steps_done(). */
int steps_build(const struct model *model, struct steps *steps);
void steps_done(struct steps *steps);

/* Makes equal targets the same pointer. Returns 0 or -ENOMEM. */
int steps_share_targets(struct steps *steps);

/* Like step_of(), but does not read the process, which saves a cache miss. */
static inline const struct step *step_at(const struct steps *steps, size_t process_index)
{
	const uint32_t at = steps->of_process[process_index];

	return at < steps->all.count ? &steps->all.items[at] : NULL;
}

/* Like step_at(), but returns NULL unless a command named the step's target. */
static inline const struct step *commanded_step_at(const struct steps *steps, size_t process_index)
{
	const struct step *step = step_at(steps, process_index);

	return step && !step->is_named_by_files ? step : NULL;
}

/* Returns the one step that the process is charged to, or NULL. */
static inline const struct step *step_of(const struct steps *steps, const struct process *process)
{
	return step_at(steps, process->index);
}

/* Returns the resolved target of the process's step. Its data is NULL if there is none. */
static inline struct bytes target_of(const struct steps *steps, const struct process *process)
{
	const struct step *step = step_of(steps, process);

	return text_bytes(step ? step->target : NULL);
}

/* These return the start and the end of the step, within the window. */
uint64_t step_start_ns(const struct steps *steps, const struct step *step);
uint64_t step_end_ns(const struct steps *steps, const struct step *step);

/* Returns whether the process is, or was started by, a compiler that was only tried. */
bool is_probe(const struct steps *steps, const struct process *process);

/* Returns whether the process's program has one of those names. */
bool is_named_any(const struct process *process, const char *const *names, size_t count);

/* A child that never called exec only repeats its parent's command and directory. */
static inline bool has_own_command(const struct process *process)
{
	return process->image && (process->flags & (PROCESS_OWN_IMAGE | PROCESS_PREEXISTING));
}

bool is_make(const struct process *process);

/* Returns whether the image is ccache, under its own name or a compiler's. It may be NULL. */
bool is_ccache(const struct image *image);

/*
 * Returns whether the process prepares a build. It may try make or a compiler many times, but to
 * its user it is one step.
 */
bool is_configuring(const struct process *process);

/* Returns whether the process is one that CMake's makefiles run in every build, for CMake's own
 * use. */
bool is_bookkeeping(const struct process *process);

/* Returns whether the process is the cmake through which CMake's makefiles link or archive. */
bool is_link_script(const struct process *process);

/* Returns whether the file's name is one that autoconf or CMake reuses for each thing that it
 * tries. */
bool is_trial_source(struct bytes path);

/* Returns whether the file's extension is that of a source, and not of a header. */
bool is_compiled_source(struct bytes path);

/*
 * Returns true for make, ninja and similar tools, which run jobs in parallel and go on for a while
 * after a failure.
 */
bool is_build_tool(const struct process *process);

/*
 * Returns the target for display, relative to the build's directories. Its data is NULL for a NULL
 * step.
 */
struct bytes step_label(const struct steps *steps, const struct step *step);

/* Returns any file's path for display, relative to the build's directories. */
struct bytes path_label(const struct steps *steps, struct bytes path);

/*
 * Returns the parent, or NULL if a damaged recording has it start after its child. A pass in order
 * of index therefore always meets this parent before the child.
 */
static inline const struct process *older_parent(const struct process *process)
{
	return process->parent && process->parent->index < process->index ? process->parent : NULL;
}
