/* Generates the completion script for fish. */
#include "cli/completion/completion.h"

static const char head[] =
	"# Written by 'ptally completion fish'.\n"
	"\n"
	"function __ptally_in\n"
	"	set -l words (commandline -opc)\n"
	"	test \"$words[2]\" = \"$argv[1]\"; and not contains -- -- $words\n"
	"end\n"
	"\n"
	"function __ptally_after_dashes\n"
	"	set -l words (commandline -opc)\n"
	"	test \"$words[2]\" = \"$argv[1]\"; and contains -- -- $words\n"
	"end\n"
	"\n"
	"function __ptally_wrapped\n"
	"	set -l words (commandline -opc)\n"
	"	set -e words[1..(contains -i -- -- $words)]\n"
	"	complete -C (string join -- ' ' (string escape -- $words) (commandline -ct) | "
	"string collect -a)\n"
	"end\n"
	"\n"
	"complete -c ptally -f\n"
	"complete -c ptally -n \"__ptally_in ''\" -l help -d 'list the commands'\n"
	"complete -c ptally -n \"__ptally_in ''\" -l version -d 'print the version'\n";

static void end_with_description(struct buffer *out, const char *text)
{
	buffer_add_string(out, " -d '");
	for (; *text; text++) {
		if (*text == '\'' || *text == '\\')
			buffer_add_char(out, '\\');
		buffer_add_char(out, *text);
	}
	buffer_add_string(out, "'\n");
}

static void add_completion(struct buffer *out, enum completion kind, struct buffer *words)
{
	static const char *const arguments[] = {
		[COMPLETE_NOTHING] = "-f",
		[COMPLETE_FILES] = "-F",
		[COMPLETE_DIRECTORIES] = "-f -a '(__fish_complete_directories)'",
		[COMPLETE_USERS] = "-f -a '(__fish_complete_users)'",
		[COMPLETE_PIDS] = "-f -a '(__fish_complete_pids)'",
		[COMPLETE_COMMAND] = "-f -a '(__fish_complete_command)'",
	};

	if (kind == COMPLETE_WORDS)
		buffer_printf(out, " -f -a '%s'", buffer_string(words));
	else
		buffer_printf(out, " %s", arguments[kind]);
}

static void add_option(struct buffer *out, const char *command, const struct option_spec *spec)
{
	CLEANUP(buffer_done) struct buffer words = { 0 };

	buffer_printf(out, "complete -c ptally -n '__ptally_in %s' -l %s", command, spec->name);
	if (spec->letter)
		buffer_printf(out, " -s %c", spec->letter);
	if (option_needs_value(spec)) {
		buffer_add_string(out, " -r");
		add_completion(out, completion_for_value(spec, &words), &words);
	}
	end_with_description(out, spec->help);
}

static void add_command(struct buffer *out, const struct command *command)
{
	CLEANUP(buffer_done) struct buffer words = { 0 };
	size_t position = 0;

	buffer_printf(out, "\ncomplete -c ptally -n \"__ptally_in ''; or __ptally_in help\" -a %s",
		      command->name);
	end_with_description(out, command->summary);
	for (const struct option_spec *spec; (spec = next_shown_option(command, &position));)
		add_option(out, command->name, spec);
	buffer_printf(out, "complete -c ptally -n '__ptally_in %s'", command->name);
	add_completion(out, completion_for_operand(command, &words), &words);
	buffer_printf(out, "\ncomplete -c ptally -n '__ptally_after_dashes %s' %s\n", command->name,
		      wraps_a_command(command) ? "-a '(__ptally_wrapped)'" : "-F");
}

void write_fish_completion(struct buffer *out)
{
	const struct command *command;

	buffer_add_string(out, head);
	for (size_t at = 0; (command = next_shown_command(&at));)
		add_command(out, command);
}
