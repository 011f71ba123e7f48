/*
 * These functions describe a process in words, for all the outputs that people read. What they
 * append can hold arbitrary bytes, which the caller must escape.
 */
#pragma once

#include "analysis/build/target.h"
#include "base/buffer.h"
#include "model/model.h"

/*
 * Appends the arguments, quoted for a shell, or the program's name if there are none. With
 * `is_brief`, the name replaces the first argument, unless that argument names a script.
 */
void describe_command(struct buffer *out, const struct image *image, bool is_brief);

/* Returns the name of the script that the process runs or, without one, the process's name. */
struct bytes program_label(const struct process *process);

/* Appends program_label() and, if the process belongs to a build step, the step's target. */
void describe_label(struct buffer *out, const struct steps *steps, const struct process *process);

/*
 * Appends the arguments that follow the program or script, each after a space. With
 * `has_base_names`, paths lose their directories. The image may be NULL.
 */
void describe_arguments(struct buffer *out, const struct image *image, bool has_base_names);

/*
 * Appends program_label() and then the step's target or, outside a build step, the arguments. The
 * result is cut to about `limit_bytes`.
 */
void describe_step(struct buffer *out, const struct steps *steps, const struct process *process,
		   size_t limit_bytes);

/* Appends the brief command, with its step's "[TARGET]" or else "[SCRIPT]" after the program. */
void describe_command_and_target(struct buffer *out, const struct steps *steps,
				 const struct process *process);

/* Appends the name, followed by the title in braces if the process gave itself one. */
void describe_name(struct buffer *out, const struct process *process);

/* Returns a label such as "exit 1", "SIGSEGV", "OOM-killed", "running" or "left scope". */
struct label describe_status(const struct process *process);

/* Returns the user's name, or the uid if the name is not known. */
struct label describe_user(const struct model *model, uint32_t uid);

/* Returns cgroup_place(), with an id cut short as Docker prints it, or else the fallback. */
struct bytes describe_place(const struct cgroup *cgroup, const char *fallback);

struct bytes describe_host(const struct model *model);

/* Returns the date and time for a host, and for a job the time since the recording's start. */
struct label describe_instant(const struct model *model, uint64_t time_ns);
