/* Completion scripts and the manual page, each written from the commands' own tables. */
#pragma once

#include "cli/help.h"

/* What a shell can offer for an option's value, or for an operand. */
enum completion {
	COMPLETE_NOTHING,
	COMPLETE_WORDS,
	COMPLETE_FILES,
	COMPLETE_DIRECTORIES,
	COMPLETE_USERS,
	COMPLETE_PIDS,
	COMPLETE_COMMAND,
};

/* For COMPLETE_WORDS, each adds them to `words`, with spaces between. */
enum completion completion_for_value(const struct option_spec *spec, struct buffer *words);
enum completion completion_for_operand(const struct command *command, struct buffer *words);

/* Whether what follows "--" is another program's command line. */
bool wraps_a_command(const struct command *command);

void write_bash_completion(struct buffer *out);
void write_zsh_completion(struct buffer *out);
void write_fish_completion(struct buffer *out);
void write_manual(struct buffer *out);
