/* burn MS [STATUS]: spends that much CPU and exits. */
#include "workload.h"

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "MS [STATUS]");
	burn_ms(number(argv[1]));
	return argc > 2 ? number(argv[2]) : 0;
}
