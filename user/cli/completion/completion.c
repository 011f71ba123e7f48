/* `ptally completion`, and the decisions that the scripts for all shells share. */
#include "cli/completion/completion.h"

#include <errno.h>

#include "cli/commands.h"

bool wraps_a_command(const struct command *command)
{
	return command->operands && strstr(command->operands, "-- COMMAND");
}

enum completion completion_for_value(const struct option_spec *spec, struct buffer *words)
{
	const char *name = spec->value_name ?: "";

	if (spec->type == OPTION_CHOICE || spec->type == OPTION_METRIC) {
		option_list_choices(spec, " ", words);
		return COMPLETE_WORDS;
	}
	if (!strcmp(name, "DIR") || !strcmp(name, "PATH"))
		return COMPLETE_DIRECTORIES;
	if (spec->type == OPTION_PATH)
		return COMPLETE_FILES;
	if (!strcmp(name, "USER"))
		return COMPLETE_USERS;
	return !strcmp(name, "PID") ? COMPLETE_PIDS : COMPLETE_NOTHING;
}

/*
 * Decides from the usage line. There, "a|b" is a choice of words, and a FILE after -o is the value
 * of that option, not an operand.
 */
enum completion completion_for_operand(const struct command *command, struct buffer *words)
{
	const char *usage = command->operands ?: "";
	const char *file = strstr(usage, "FILE") ?: strstr(usage, "OLD");
	const char *option = strstr(usage, " -o ");

	if (file && (!option || file < option))
		return COMPLETE_FILES;
	if (wraps_a_command(command))
		return COMPLETE_COMMAND;
	if (!strchr(usage, '|') || strchr(usage, ' '))
		return COMPLETE_NOTHING;
	for (const char *at = usage; *at; at++)
		buffer_add(words, *at == '|' ? " " : at, 1);
	return COMPLETE_WORDS;
}

static int completion_main(void *values, const struct operands *operands, struct failure *failure)
{
	static const struct {
		const char *name;
		void (*writer)(struct buffer *);
	} kinds[] = {
		{ "bash", write_bash_completion },
		{ "zsh", write_zsh_completion },
		{ "fish", write_fish_completion },
		{ "man", write_manual },
	};
	CLEANUP(buffer_done) struct buffer out = { 0 };

	(void)values;
	(void)failure;
	for (size_t at = 0; operands->count == 1 && at < ARRAY_SIZE(kinds); at++) {
		if (strcmp(operands->items[0], kinds[at].name) != 0)
			continue;
		kinds[at].writer(&out);
		if (out.failed)
			return -ENOMEM;
		(void)fputs(buffer_string(&out), stdout);
		return 0;
	}
	return usage_error(&completion_command, "give one of %s", completion_command.operands);
}

const struct command completion_command = {
	.name = "completion",
	.summary = "print a shell's completions, or the manual page",
	.operands = "bash|zsh|fish|man",
	.description =
		"Prints the script that completes ptally's commands, options and values in that "
		"shell; 'man' prints the manual page. 'make install' and the package put all "
		"four in place.",
	.examples = (const char *const[]){ "source <(ptally completion bash)",
					   "ptally completion man | man -l -", NULL },
	.main = completion_main,
};
