/* Generates the completion script for zsh, which works both from $fpath and when sourced. */
#include "cli/completion/completion.h"

static const char head[] = "#compdef ptally\n"
			   "# Written by 'ptally completion zsh'.\n"
			   "\n"
			   "_ptally_wrapped() {\n"
			   "	shift $1 words\n"
			   "	((CURRENT -= $1))\n"
			   "	_normal\n"
			   "}\n"
			   "\n"
			   "_ptally() {\n"
			   "	local -a subcommands=(\n";

static const char middle[] =
	"	)\n"
	"	if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then\n"
	"		_arguments '--help[list the commands]' '--version[print the version]'\n"
	"		return\n"
	"	elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
	"		_describe command subcommands\n"
	"		return\n"
	"	fi\n"
	"	shift words\n"
	"	((CURRENT--))\n"
	"	local dashes=${words[(i)--]}\n"
	"	local curcontext=${curcontext%:*:*}:ptally-$words[1]:\n"
	"	case $words[1] in\n";

static const char tail[] = "	esac\n"
			   "}\n"
			   "\n"
			   "if [[ $funcstack[1] == _ptally ]]; then\n"
			   "	_ptally \"$@\"\n"
			   "else\n"
			   "	compdef _ptally ptally\n"
			   "fi\n";

/* Appends text, escaped for use inside a single-quoted specification of _arguments. */
static void add_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			buffer_add_string(out, "'\\''");
		else
			buffer_printf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
	}
}

static void add_action(struct buffer *out, enum completion kind, struct buffer *words)
{
	static const char *const actions[] = {
		[COMPLETE_NOTHING] = " ",
		[COMPLETE_FILES] = "_files",
		[COMPLETE_DIRECTORIES] = "_files -/",
		[COMPLETE_USERS] = "_users",
		[COMPLETE_PIDS] = "_pids",
		[COMPLETE_COMMAND] = " _normal",
	};

	if (kind == COMPLETE_WORDS)
		buffer_printf(out, ":(%s)", buffer_string(words));
	else
		buffer_printf(out, ":%s", actions[kind]);
}

static void add_option(struct buffer *out, const struct option_spec *spec)
{
	CLEANUP(buffer_done) struct buffer words = { 0 };
	const bool has_value = option_needs_value(spec);

	buffer_printf(out, " \\\n\t\t\t%s", spec->type == OPTION_TEXTS ? "'*'" : "");
	if (spec->letter)
		buffer_printf(out, "{-%c%s,", spec->letter, has_value ? "+" : "");
	buffer_printf(out, "--%s%s%s'[", spec->name, has_value ? "=" : "", spec->letter ? "}" : "");
	add_escaped(out, spec->help);
	buffer_add_char(out, ']');
	if (has_value) {
		buffer_add_char(out, ':');
		add_escaped(out, spec->value_name ?: "value");
		add_action(out, completion_for_value(spec, &words), &words);
	}
	buffer_add_char(out, '\'');
}

static void add_command(struct buffer *out, const struct command *command)
{
	CLEANUP(buffer_done) struct buffer words = { 0 };
	const enum completion kind = completion_for_operand(command, &words);
	size_t position = 0;

	buffer_printf(out, "\t%s)\n", command->name);
	if (wraps_a_command(command))
		buffer_add_string(
			out, "\t\t((dashes < CURRENT)) && { _ptally_wrapped $dashes; return }\n");
	buffer_printf(out, "\t\t_arguments -S%s", kind == COMPLETE_COMMAND ? " -A '-*'" : "");
	for (const struct option_spec *spec; (spec = next_shown_option(command, &position));)
		add_option(out, spec);
	if (kind != COMPLETE_NOTHING) {
		buffer_printf(out, " \\\n\t\t\t'*:%soperand", kind == COMPLETE_COMMAND ? ":" : "");
		add_action(out, kind, &words);
		buffer_add_char(out, '\'');
	}
	buffer_add_string(out, "\n\t\t;;\n");
}

void write_zsh_completion(struct buffer *out)
{
	const struct command *command;

	buffer_add_string(out, head);
	for (size_t at = 0; (command = next_shown_command(&at));) {
		buffer_printf(out, "\t\t'%s:", command->name);
		add_escaped(out, command->summary);
		buffer_add_string(out, "'\n");
	}
	buffer_add_string(out, middle);
	for (size_t at = 0; (command = next_shown_command(&at));)
		add_command(out, command);
	buffer_add_string(out, tail);
}
