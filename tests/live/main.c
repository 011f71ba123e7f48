/* Usage: live [--list | SUITE | SUITE.TEST]... */
#include <err.h>
#include <stdlib.h>

#include "support/live.h"

int main(int argc, char **argv)
{
	static const struct suite_hooks hooks = {
		.timeout_s = 3 * WAIT_TIMEOUT_S,
		.before = sandbox_create,
		.enter = sandbox_enter,
		.after = sandbox_destroy,
	};

	if (geteuid() != 0 && !(argc == 2 && strcmp(argv[1], "--list") == 0))
		errx(EXIT_FAILURE,
		     "these tests need root; without it, use scripts/guest 6.12 live");
	return suite_main(argc, argv, &hooks);
}
