/* A subcommand, and its options as data: the parser, the help and the completions all read this. */
#pragma once

#include <stddef.h>

#include "base/failure.h"
#include "base/units.h"

enum exit_status {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_REGRESSED = 3,
	EXIT_NOT_COMPARABLE = 4
};

/* Each stores the type beside it, at the option's offset. */
enum option_type {
	OPTION_FLAG,	 /* bool */
	OPTION_TEXT,	 /* const char * */
	OPTION_PATH,	 /* const char * */
	OPTION_TEXTS,	 /* struct text_list: the option repeats */
	OPTION_COUNT,	 /* uint64_t */
	OPTION_DURATION, /* uint64_t, more than zero unless `allows_zero` */
	OPTION_SIZE,	 /* uint64_t */
	OPTION_INSTANT,	 /* struct instant */
	OPTION_CHOICE,	 /* int32_t, the index in `choices` */
	OPTION_METRIC,	 /* int32_t, an enum metric */
};

enum {
	TEXT_LIST_LIMIT = 64
};

struct text_list {
	const char *items[TEXT_LIST_LIMIT];
	size_t count;
};

struct option_spec {
	const char *name; /* NULL ends a list */
	char letter;
	enum option_type type;
	size_t offset;
	const char *value_name;
	const char *help;
	const char *const *choices; /* ended by NULL; an empty string skips an index */
	bool allows_zero;
};

/* Options that several commands share, and where their struct lies in this command's. */
struct option_group {
	const struct option_spec *specs;
	size_t offset;
};

enum {
	OPTION_GROUP_LIMIT = 6
};

struct operands {
	char **items; /* ended by NULL */
	size_t count;
	size_t before_dashes; /* how many came before a "--"; SIZE_MAX if there was none */
};

struct command {
	const char *name;
	const char *summary;  /* one line; NULL hides the command */
	const char *operands; /* for the usage line */
	const char *description;
	const char *const *examples; /* whole command lines, ended by NULL */
	struct option_group groups[OPTION_GROUP_LIMIT];
	bool stops_at_operand; /* what follows the first operand is another program's */
	bool takes_negative_numbers;
	void *values; /* The struct that the options are stored in. It starts with the defaults. */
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
 * Stores the options among `words`, which end with NULL, in the command's values. Returns 0,
 * PARSE_WANTS_HELP if it met --help, or EXIT_USAGE after printing an error.
 */
int command_parse(const struct command *command, char **words, struct operands *ret_operands);

/* Each prints one line and returns the exit status. */
int usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
int report_failure(const struct failure *failure, int error);

/* The exit status for a result, once standard output has been flushed without error. */
int finish_command(int result, const struct failure *failure);

/* The next option of the command, or NULL. `*position` starts at zero. */
const struct option_spec *command_next_option(const struct command *command, size_t *position,
					      size_t *ret_offset);

/* The values that an option takes, if they can be listed, joined by `separator`. */
struct buffer;
void option_list_choices(const struct option_spec *spec, const char *separator, struct buffer *out);
