/* What --help, the manual page and the completions all say about a command's options. */
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

/* The next command that is not hidden, or NULL. `*position` starts at zero. */
const struct command *next_shown_command(size_t *position);

/* The command's next option, ending with --help, or NULL. `*position` starts at zero. */
const struct option_spec *next_shown_option(const struct command *command, size_t *position);

/* Adds the option's help and, if they can be listed, its values. */
void option_describe(const struct option_spec *spec, struct buffer *out);

void command_print_help(const struct command *command, FILE *file);
