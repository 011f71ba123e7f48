/* mark-flood COUNT: sends that many marks without a pause. */
#include <sys/prctl.h>

#include "shared/wire.h"
#include "workload.h"

int main(int argc, char **argv)
{
	static struct wire_mark_request request;
	char name[WIRE_NAME_BYTES] = WIRE_MARK_PREFIX;
	uintptr_t address = (uintptr_t)&request;

	need_arguments(argc, 1, "COUNT");
	const int count = number(argv[1]);

	for (size_t at = WIRE_NAME_BYTES - 1; at-- > strlen(WIRE_MARK_PREFIX); address >>= 4)
		name[at] = (char)('a' + (address & 0xf));
	for (int mark = 1; mark <= count; mark++) {
		request.data_bytes = sprintf(request.data, "flood%c%d", 0, mark) + 1;
		must(prctl(PR_SET_NAME, name));
	}
	must(prctl(PR_SET_NAME, "mark-flood"));
	return 0;
}
