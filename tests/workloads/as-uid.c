/* as-uid UID: becomes that user without asking the name service, and exits. */
#include "workload.h"

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "UID");
	must(setuid(number(argv[1])));
	return 0;
}
