/* Provides what --help, the manual page and the completions all say about the commands. */
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

/* Returns the next command that is not hidden, or NULL. `*position` starts at zero. */
const struct command *next_shown_command(size_t *position);

/* Returns the command's next option, then --help, and then NULL. `*position` starts at zero. */
const struct option_spec *next_shown_option(const struct command *command, size_t *position);

/* Appends the option's help text and, if they can be listed, the values that it accepts. */
void option_describe(const struct option_spec *spec, struct buffer *out);

/* Appends the option as it is typed, such as "--top N". */
void option_add_usage(const struct option_spec *spec, struct buffer *out);

void command_print_help(const struct command *command, FILE *file);
