/* The entry point. It finds the subcommand, parses its options and runs it. */
#include <alloca.h>
#include <fcntl.h>
#include <string.h>

#include "base/version.h"
#include "cli/commands.h"
#include "cli/help.h"

/* The commands, in the order of --help. An entry with a heading begins a group there. */
static const struct {
	const struct command *command;
	const char *heading;
} commands[] = {
	{ &run_command, "Measure a command" },
	{ &report_command },
	{ &waits_command },
	{ &mark_command },
	{ &graph_command, "Speed up a build" },
	{ &simulate_command },
	{ &files_command },
	{ &why_command },
	{ &diff_command },
	{ &top_command, "Watch a host or its containers" },
	{ &events_command },
	{ &record_command },
	{ &serve_command },
	{ &tree_command, "Explore a recording" },
	{ &list_command },
	{ &summary_command },
	{ &stacks_command },
	{ &history_command },
	{ &export_command },
	{ &doctor_command, "Set up" },
	{ &completion_command },
	{ &helper_command },
};

const struct command *next_shown_command(size_t *position)
{
	while (*position < ARRAY_SIZE(commands) && !commands[*position].command->summary)
		++*position;
	return *position < ARRAY_SIZE(commands) ? commands[(*position)++].command : NULL;
}

static void print_overview(FILE *file)
{
	(void)fputs("Usage: ptally COMMAND [OPTIONS]\n\n"
		    "What did this process, and everything it ever started, cost?\n",
		    file);
	for (size_t at = 0; at < ARRAY_SIZE(commands); at++) {
		const struct command *command = commands[at].command;

		if (commands[at].heading)
			(void)fprintf(file, "\n%s:\n", commands[at].heading);
		if (command->summary)
			(void)fprintf(file, "  %-11s %s\n", command->name, command->summary);
	}
	(void)fputs(
		"\nExample:\n"
		"  ptally run --files -o build.ptally -- make -j4\n"
		"  ptally graph build.ptally\n\n"
		"'ptally COMMAND --help' has a command's options; 'ptally --version' the version.\n",
		file);
}

/*
 * If descriptor 0, 1 or 2 is closed, opens /dev/null there so that no later open() gets that
 * number. The placeholder is closed on exec, so a wrapped command still finds the stream closed.
 */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Runs a command with the words that follow its name, and returns the exit status. */
static int dispatch(const struct command *command, char **words, bool wants_help)
{
	struct failure failure = { "" };
	struct operands operands;
	void *values = memcpy(alloca(command->values_bytes), command->defaults ?: "",
			      command->values_bytes);
	int result =
		wants_help ? PARSE_WANTS_HELP : command_parse(command, words, values, &operands);

	if (result == PARSE_WANTS_HELP) {
		command_print_help(command, stdout);
		result = 0;
	} else if (result == 0) {
		result = command->main(values, &operands, &failure);
	}
	return result > 0 ? result : finish_command(result, &failure);
}

int main(int argc, char **argv)
{
	const bool wants_help = argc > 1 && (!strcmp(argv[1], "help") ||
					     !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));

	reserve_standard_streams();
	if (argc < 2 || (wants_help && argc == 2)) {
		print_overview(wants_help ? stdout : stderr);
		return wants_help ? finish_command(0, NULL) : EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		(void)puts("ptally " PTALLY_VERSION);
		return finish_command(0, NULL);
	}
	for (size_t at = 0; at < ARRAY_SIZE(commands); at++)
		if (!strcmp(commands[at].command->name, argv[1 + wants_help]))
			return dispatch(commands[at].command, argv + 2, wants_help);
	log_message("unknown command '%s'; see 'ptally --help'", argv[1 + wants_help]);
	return EXIT_USAGE;
}
