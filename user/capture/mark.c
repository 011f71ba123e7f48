#include "capture/mark.h"

#include <errno.h>
#include <sys/prctl.h>

#include "base/macros.h"
#include "shared/wire.h"

int mark_send(const struct mark_event *mark)
{
	const struct bytes fields[] = { mark->name, mark->value, mark->states, mark->units,
					mark->range };
	/* Zeroing the request makes its pages present, since a BPF program cannot fault them in. */
	struct wire_mark_request request = { 0 };
	char own_name[WIRE_NAME_BYTES] = { 0 };
	char name[WIRE_NAME_BYTES] = WIRE_MARK_PREFIX;
	uintptr_t address = (uintptr_t)&request;

	for (size_t at = 0; at < ARRAY_SIZE(fields); at++) {
		if (fields[at].length >= sizeof(request.data) - request.data_bytes)
			return -E2BIG;
		if (fields[at].length)
			memcpy(request.data + request.data_bytes, fields[at].data,
			       fields[at].length);
		request.data_bytes += (uint32_t)fields[at].length + 1;
	}
	for (size_t at = WIRE_NAME_BYTES - 1; at-- > strlen(WIRE_MARK_PREFIX); address >>= 4)
		name[at] = (char)('a' + (address & 0xf));
	/* The compiler cannot see that the kernel reads the request. */
	__asm__ volatile("" : : "r"(&request) : "memory");
	(void)prctl(PR_GET_NAME, own_name);
	(void)prctl(PR_SET_NAME, name);
	(void)prctl(PR_SET_NAME, own_name);
	return 0;
}
