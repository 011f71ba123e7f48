#include "launch/helper.h"

#include <errno.h>

#include "cli/commands.h"

static int helper_main(int argc, char **argv)
{
	struct failure failure = { "" };
	struct operands operands;
	bool is_debugging = false;
	const int status = command_parse(&helper_command, argc, argv, &is_debugging, &operands);

	if (status >= 0)
		return status;
	if (operands.count != 1)
		return usage_error(&helper_command, "give the socket's name");
	if (is_debugging && setenv("PTALLY_DEBUG", "1", 1) < 0)
		return finish_command(-errno, &failure);
	return finish_command(helper_detach(operands.items[0], &failure), &failure);
}

static const struct option_spec specs[] = {
	{ "debug", 0, OPTION_FLAG, 0, .help = "stands for PTALLY_DEBUG=1, which sudo removes" },
	{ 0 },
};

const struct command helper_command = {
	.name = HELPER_COMMAND,
	.operands = "SOCKET",
	.description = "The privileged half of 'ptally run', which starts it through sudo.",
	.groups = { { specs } },
	.main = helper_main,
};
