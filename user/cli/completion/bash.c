/*
 * Generates the completion script for bash. It has two generated functions, which look up a command
 * and an option, and fixed code that calls them. It works with or without the bash-completion
 * package.
 */
#include "cli/completion/completion.h"

static const char driver[] =
	"_ptally_offer() {\n"
	"	local how\n"
	"	case $1 in\n"
	"	words) how=(-W \"${*:2}\") ;;\n"
	"	pids) how=(-W \"$(cd /proc && compgen -G '[0-9]*')\") ;;\n"
	"	user) how=(-u) ;;\n"
	"	command) how=(-c) ;;\n"
	"	file | directory) how=(-A \"$1\"); compopt -o filenames 2>/dev/null ;;\n"
	"	*) return ;;\n"
	"	esac\n"
	"	mapfile -t COMPREPLY < <(compgen \"${how[@]}\" -- \"$current\")\n"
	"}\n"
	"\n"
	"# The wrapped command starts at word $1.\n"
	"_ptally_wrapped() {\n"
	"	if declare -F _command_offset >/dev/null; then _command_offset \"$1\"\n"
	"	elif (($1 == COMP_CWORD)); then _ptally_offer command\n"
	"	else _ptally_offer file\n"
	"	fi\n"
	"}\n"
	"\n"
	"_ptally() {\n"
	"	local current=$2 name=${COMP_WORDS[1]} options operand wraps value at=2\n"
	"	COMPREPLY=()\n"
	"	((COMP_CWORD > 1)) || name=\n"
	"	_ptally_command \"$name\"\n"
	"	while ((at < COMP_CWORD)); do\n"
	"		if [[ ${COMP_WORDS[at]} == -- ]]; then\n"
	"			[[ -z $wraps ]] || { _ptally_wrapped $((at + 1)); return; }\n"
	"			options=\n"
	"			break\n"
	"		elif _ptally_value \"$name ${COMP_WORDS[at]}\"; then\n"
	"			# Bash makes a word of each = and : in a value.\n"
	"			[[ ${COMP_WORDS[++at]} != = ]] || ((++at))\n"
	"			while [[ ${COMP_WORDS[at + 1]-} == [=:] ]]; do ((at += 2)); done\n"
	"			((at < COMP_CWORD)) || { _ptally_offer \"${value[@]}\"; return; }\n"
	"		elif [[ ${operand[0]} == command && ${COMP_WORDS[at]} != -* ]]; then\n"
	"			_ptally_wrapped \"$at\"\n"
	"			return\n"
	"		fi\n"
	"		((++at))\n"
	"	done\n"
	"	if [[ $current == -* || ${operand[0]} == nothing ]]; then\n"
	"		_ptally_offer words \"$options\"\n"
	"	else\n"
	"		_ptally_offer \"${operand[@]}\"\n"
	"	fi\n"
	"}\n"
	"\n"
	"complete -F _ptally ptally\n";

static void add_completion(struct buffer *out, enum completion kind, struct buffer *words)
{
	static const char *const names[] = {
		[COMPLETE_NOTHING] = "nothing", [COMPLETE_WORDS] = "words ",
		[COMPLETE_FILES] = "file",	[COMPLETE_DIRECTORIES] = "directory",
		[COMPLETE_USERS] = "user",	[COMPLETE_PIDS] = "pids",
		[COMPLETE_COMMAND] = "command",
	};

	buffer_printf(out, "(%s%s) ;;\n", names[kind], buffer_string(words));
}

static void add_command(struct buffer *out, const struct command *command)
{
	CLEANUP(buffer_done) struct buffer words = { 0 };
	size_t position = 0;

	buffer_printf(out, "\t%s) options='", command->name);
	for (const struct option_spec *spec; (spec = next_shown_option(command, &position));)
		buffer_printf(out, "--%s ", spec->name);
	buffer_printf(out, "' wraps=%s operand=", wraps_a_command(command) ? "yes" : "");
	add_completion(out, completion_for_operand(command, &words), &words);
}

static void add_values(struct buffer *out, const struct command *command)
{
	size_t position = 0;

	for (const struct option_spec *spec; (spec = next_shown_option(command, &position));) {
		CLEANUP(buffer_done) struct buffer words = { 0 };

		if (!option_needs_value(spec))
			continue;
		buffer_printf(out, "\t'%s --%s'", command->name, spec->name);
		if (spec->letter)
			buffer_printf(out, " | '%s -%c'", command->name, spec->letter);
		buffer_add_string(out, ") value=");
		add_completion(out, completion_for_value(spec, &words), &words);
	}
}

void write_bash_completion(struct buffer *out)
{
	const struct command *command;

	buffer_add_string(out, "# Written by 'ptally completion bash'.\n\n"
			       "_ptally_command() {\n\tcase $1 in\n");
	for (size_t at = 0; (command = next_shown_command(&at));)
		add_command(out, command);
	buffer_add_string(out, "\t'' | help) options='--help --version' operand=(words");
	for (size_t at = 0; (command = next_shown_command(&at));)
		buffer_printf(out, " %s", command->name);
	buffer_add_string(out, ") ;;\n\t*) options='' operand=(nothing) ;;\n\tesac\n}\n\n"
			       "_ptally_value() {\n\tcase $1 in\n");
	for (size_t at = 0; (command = next_shown_command(&at));)
		add_values(out, command);
	buffer_add_string(out, "\t*) return 1 ;;\n\tesac\n}\n\n");
	buffer_add_string(out, driver);
}
