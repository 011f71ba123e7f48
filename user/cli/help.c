#include "cli/help.h"

enum {
	HELP_COLUMNS = 80,
	OPTION_COLUMNS = 26
};

const struct option_spec *next_shown_option(const struct command *command, size_t *position)
{
	static const struct option_spec help = { "help", 'h', OPTION_FLAG,
						 .help = "show this help" };
	size_t offset;

	if (*position == SIZE_MAX)
		return NULL;
	const struct option_spec *spec = command_next_option(command, position, &offset);

	if (spec)
		return spec;
	*position = SIZE_MAX;
	return &help;
}

void option_add_usage(const struct option_spec *spec, struct buffer *out)
{
	buffer_printf(out, "--%s", spec->name);
	if (spec->value_name)
		buffer_printf(out, option_needs_value(spec) ? " %s" : "[=%s]", spec->value_name);
}

void option_describe(const struct option_spec *spec, struct buffer *out)
{
	buffer_add_string(out, spec->help);
	if (spec->type == OPTION_CHOICE || spec->type == OPTION_METRIC) {
		buffer_add_string(out, ": ");
		option_list_choices(spec, ", ", out);
	}
}

/*
 * Prints text on a line that already has `used` columns. The text is wrapped at spaces, and every
 * line of it starts at column `indent`.
 */
static void print_wrapped(FILE *file, const char *text, size_t used, size_t indent)
{
	bool is_first_word = true;

	while (*text) {
		const size_t length = strcspn(text, " \n");

		if (used > indent && (is_first_word || used + 1 + length > HELP_COLUMNS)) {
			(void)fputc('\n', file);
			used = 0;
		}
		const size_t gap = used > indent ? 1 : indent - used;

		(void)fprintf(file, "%*s%.*s", (int)gap, "", (int)length, text);
		used += gap + length;
		is_first_word = false;
		text += length;
		for (; *text == '\n' || *text == ' '; text++) {
			if (*text == '\n') {
				(void)fputc('\n', file);
				used = 0;
			}
		}
	}
	(void)fputc('\n', file);
}

static void print_option(FILE *file, const struct option_spec *spec)
{
	CLEANUP(buffer_done) struct buffer text = { 0 };

	if (spec->letter)
		buffer_printf(&text, "  -%c, ", spec->letter);
	else
		buffer_add_string(&text, "      ");
	option_add_usage(spec, &text);
	const size_t used = text.length;

	(void)fputs(buffer_string(&text), file);
	text.length = 0;
	option_describe(spec, &text);
	print_wrapped(file, buffer_string(&text), used + (used >= OPTION_COLUMNS - 1 ? 2 : 0),
		      OPTION_COLUMNS);
}

void command_print_help(const struct command *command, FILE *file)
{
	size_t position = 0;

	(void)fprintf(file, "Usage: ptally %s [OPTIONS]%s%s\n\n", command->name,
		      command->operands ? " " : "", command->operands ?: "");
	print_wrapped(file, command->description, 0, 0);
	(void)fputs("\nOptions:\n", file);
	for (const struct option_spec *spec; (spec = next_shown_option(command, &position));)
		print_option(file, spec);
	if (command->examples)
		(void)fputs("\nExamples:\n", file);
	for (const char *const *example = command->examples; example && *example; example++)
		(void)fprintf(file, "  %s\n", *example);
}
