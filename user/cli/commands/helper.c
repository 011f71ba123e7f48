/* The hidden command that sudo runs to capture for an unprivileged `ptally run`. */
#include "launch/helper.h"

#include <errno.h>

#include "cli/commands.h"

static int helper_main(void *values, const struct operands *operands, struct failure *failure)
{
	const bool *is_debugging = values;

	if (operands->count != 1)
		return usage_error(&helper_command, "give the socket's name");
	if (*is_debugging && setenv("PTALLY_DEBUG", "1", 1) < 0)
		return -errno;
	return helper_detach(operands->items[0], failure);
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
	.defaults = &(const bool){ false },
	.values_bytes = sizeof(bool),
	.main = helper_main,
};
