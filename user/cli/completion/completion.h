/* Completion scripts and the manual page, each written from the commands' own tables. */
#pragma once

#include "cli/help.h"

/* What a shell can offer for an option's value, or for an operand. */
enum offer {
	OFFER_NOTHING,
	OFFER_WORDS,
	OFFER_FILES,
	OFFER_DIRECTORIES,
	OFFER_USERS,
	OFFER_PIDS,
	OFFER_COMMAND,
};

/* For OFFER_WORDS, each adds them to `words`, with spaces between. */
enum offer offer_for_value(const struct option_spec *spec, struct buffer *words);
enum offer offer_for_operand(const struct command *command, struct buffer *words);

/* Whether what follows "--" is another program's command line. */
bool wraps_a_command(const struct command *command);

void write_bash_completion(struct buffer *out);
void write_zsh_completion(struct buffer *out);
void write_fish_completion(struct buffer *out);
void write_manual(struct buffer *out);
