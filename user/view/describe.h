/* Words for processes, shared by the outputs for people. */
#pragma once

#include "analysis/build/target.h"
#include "base/buffer.h"
#include "model/model.h"

/*
 * The arguments as a shell would take them, or the name if there are none. The bytes are still
 * arbitrary. With `is_brief`, the program's name stands for the first, unless that is a script's.
 */
void describe_command(struct buffer *out, const struct image *image, bool is_brief);

/* The script that the process runs or, without one, its name. */
struct bytes program_label(const struct process *process);

/* That label, and the target if the process belongs to a step. */
void describe_label(struct buffer *out, const struct steps *steps, const struct process *process);

/* The arguments that follow that label, each after a space. The image may be NULL. */
void describe_arguments(struct buffer *out, const struct image *image, bool has_base_names);

/* The program and its step's target or, outside a step, the command; cut to about that length. */
void describe_step(struct buffer *out, const struct steps *steps, const struct process *process,
		   size_t limit_bytes);

/* The brief command, with its step's "[TARGET]" or else "[SCRIPT]" after the program. */
void describe_command_and_target(struct buffer *out, const struct steps *steps,
				 const struct process *process);

/* The name, followed by the title in braces if the process gave itself one. */
void describe_name(struct buffer *out, const struct process *process);

/* "exit 1", "SIGSEGV", "OOM-killed", "running", "left scope". */
struct label describe_status(const struct process *process);

/* The user's name, or failing that the uid. */
struct label describe_user(const struct model *model, uint32_t uid);
