#include "capture/contention.h"

#include <bpf/bpf.h>

#include "shared/waits.h"

enum {
	BATCH_ENTRIES = 256
};

int send_contention(const struct object *object, struct event_sink sink, uint64_t now_ns)
{
	const int fd = bpf_map__fd(object->bpf->maps.contention);
	struct wire_contention keys[BATCH_ENTRIES];
	uint64_t waited_ns[BATCH_ENTRIES];
	uint32_t bucket = 0;

	for (int status = 0; status != -ENOENT;) {
		uint32_t count = BATCH_ENTRIES;

		/* The last batch comes together with ENOENT. */
		status = bpf_map_lookup_and_delete_batch(fd, &bucket, &bucket, keys, waited_ns,
							 &count, NULL);
		if (status < 0 && status != -ENOENT)
			return status;
		for (uint32_t at = 0; at < count; at++) {
			const struct event event = {
				.kind = EVENT_CONTENTION,
				.time_ns = now_ns,
				.contention = { keys[at].victim, keys[at].culprit,
						(uint32_t)keys[at].throttled_tid, waited_ns[at] },
			};
			const int result = sink.handle(sink.context, &event);

			if (result < 0)
				return result;
		}
	}
	return 0;
}
