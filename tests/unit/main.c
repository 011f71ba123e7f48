/* Usage: unit [--list | SUITE | SUITE.TEST]... */
#include "support/suite.h"

int main(int argc, char **argv)
{
	static const struct suite_hooks hooks = { .timeout_s = 120 };

	return suite_main(argc, argv, &hooks);
}
