/*
 * Describes a subcommand and its options as data. The option parser, --help, the manual page and
 * the shell completions are all driven by these descriptions.
 */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/failure.h"
#include "base/units.h"

enum exit_status {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_REGRESSED = 3,
	EXIT_NOT_COMPARABLE = 4
};

/*
 * The type of an option. The comment beside each one names the C type of the field that stores it.
 */
enum option_type {
	OPTION_FLAG,	     /* bool */
	OPTION_TEXT,	     /* const char * */
	OPTION_FLAG_OR_TEXT, /* const char *: the text after "=", or "" without one */
	OPTION_PATH,	     /* const char * */
	OPTION_TEXTS,	     /* struct text_list, for an option that can be repeated */
	OPTION_COUNT,	     /* uint64_t */
	OPTION_DURATION,     /* uint64_t, more than zero unless `allows_zero` */
	OPTION_SIZE,	     /* uint64_t */
	OPTION_INSTANT,	     /* struct instant */
	OPTION_CHOICE,	     /* int32_t, the index in `choices` */
	OPTION_METRIC,	     /* int32_t, an enum metric */
};

enum {
	TEXT_LIST_LIMIT = 64
};

struct text_list {
	const char *items[TEXT_LIST_LIMIT];
	size_t count;
};

struct option_spec {
	const char *name; /* The long name. A NULL name ends a list of options. */
	char letter;
	enum option_type type;
	size_t offset; /* Where the value is stored, within the struct of the option's group. */
	const char *value_name;
	const char *help;
	const char *const *choices; /* The list ends with NULL. An empty string skips an index. */
	bool allows_zero;
	bool allows_wait_reason; /* An OPTION_METRIC can also be a reason for sleeping. */
};

/* Returns whether the option takes the next word as its value. */
static inline bool option_needs_value(const struct option_spec *spec)
{
	return spec->type != OPTION_FLAG && spec->type != OPTION_FLAG_OR_TEXT;
}

/*
 * A list of options, which several commands can share. `offset` says where the struct that holds
 * their values lies within the command's `values`.
 */
struct option_group {
	const struct option_spec *specs;
	size_t offset;
};

enum {
	OPTION_GROUP_LIMIT = 6
};

/* The words of a command line that are neither options nor their values. */
struct operands {
	char **items; /* The list ends with NULL. */
	size_t count;
	size_t before_dashes; /* How many came before "--", or SIZE_MAX if there was none. */
};

struct command {
	const char *name;
	const char *summary;  /* One line for the overview. NULL hides the command. */
	const char *operands; /* The operands as the usage line shows them. */
	const char *description;
	const char *const *examples; /* Whole command lines. The list ends with NULL. */
	struct option_group groups[OPTION_GROUP_LIMIT];
	bool stops_at_operand; /* Options after the first operand belong to another program. */
	bool takes_negative_numbers; /* A word such as -5 is an operand, not an option. */
	const void *defaults; /* The options are stored in a copy of this struct: the `values`. */
	size_t values_bytes;
	/*
	 * Does the work once the options are parsed. Returns 0; or a negative errno, which the
	 * caller reports with the text in `failure`; or a positive exit status that needs no more
	 * messages.
	 */
	int (*main)(void *values, const struct operands *operands, struct failure *failure);
};

enum {
	PARSE_WANTS_HELP = -1
};

/*
 * Stores the options among `words`, which end with NULL, in `values`. Returns 0,
 * PARSE_WANTS_HELP if it met --help, or EXIT_USAGE after printing an error.
 */
int command_parse(const struct command *command, char **words, void *values,
		  struct operands *ret_operands);

/* Both print one line on standard error and return the matching exit status. */
int usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
int report_failure(const struct failure *failure, int error);

/*
 * Turns 0 or a negative errno into an exit status, and prints the failure if there is one. On
 * success it flushes standard output, so that a failed write is reported too.
 */
int finish_command(int result, const struct failure *failure);

/*
 * Returns the command's next option, or NULL after the last. `*position` starts at zero.
 * `*ret_offset` is where the option is stored within the command's `values`.
 */
const struct option_spec *command_next_option(const struct command *command, size_t *position,
					      size_t *ret_offset);

/* Appends the values that an option accepts, joined by `separator`, if they can be listed. */
void option_list_choices(const struct option_spec *spec, const char *separator, struct buffer *out);
