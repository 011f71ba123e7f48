#include "capture/helper.h"

#include "cli/commands.h"

static int helper_main(int argc, char **argv)
{
	struct failure failure = { "" };
	struct operands operands;
	const int status = command_parse(&helper_command, argc, argv, NULL, &operands);

	if (status >= 0)
		return status;
	if (operands.count != 1)
		return usage_error(&helper_command, "give the socket's name");
	return finish_command(helper_detach(operands.items[0], &failure), &failure);
}

const struct command helper_command = {
	.name = HELPER_COMMAND,
	.operands = "SOCKET",
	.description = "The privileged half of 'ptally run', which starts it through sudo.",
	.main = helper_main,
};
