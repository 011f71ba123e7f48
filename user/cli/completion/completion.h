/* Generates the completion scripts and the manual page from the commands' descriptions. */
#pragma once

#include "cli/help.h"

/* The kinds of thing that a shell can suggest for an option's value or for an operand. */
enum completion {
	COMPLETE_NOTHING,
	COMPLETE_WORDS,
	COMPLETE_FILES,
	COMPLETE_DIRECTORIES,
	COMPLETE_USERS,
	COMPLETE_PIDS,
	COMPLETE_COMMAND,
};

/* Both return what to suggest. For COMPLETE_WORDS they append the words, separated by spaces. */
enum completion completion_for_value(const struct option_spec *spec, struct buffer *words);
enum completion completion_for_operand(const struct command *command, struct buffer *words);

/* Tells whether the words after "--" are another program's command line. */
bool wraps_a_command(const struct command *command);

void write_bash_completion(struct buffer *out);
void write_zsh_completion(struct buffer *out);
void write_fish_completion(struct buffer *out);
void write_manual(struct buffer *out);
