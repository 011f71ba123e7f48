#include "capture/loss_meter.h"

/* A drop is counted just before the lost totals grow, so the totals are read twice after one. */
enum {
	READS_AFTER_DROP = 2
};

void loss_meter_read_skips(struct loss_meter *meter, const struct programs *programs)
{
	const uint64_t missed_calls = programs_missed_network_calls(programs);

	meter->skips_read_ns = meter->checked_ns;
	meter->skipped_hooks = programs_skipped(programs);
	meter->missed_network_calls = MAX(meter->missed_network_calls, missed_calls);
}

int loss_meter_read(struct loss_meter *meter, struct programs *programs, uint64_t slow_names,
		    uint64_t now_ns)
{
	struct drops_event drops = { .since_ns = meter->checked_ns };
	const uint64_t *before = meter->drops.count;
	const int result = programs_control(programs)->has_drops ?
				   programs_read_drops(programs, drops.count) :
				   0;

	if (result < 0)
		return result;
	meter->checked_ns = now_ns;
	drops.count[DROP_SKIPPED] += meter->skipped_hooks;
	drops.count[DROP_FILES] += programs_missed_file_calls(programs);
	drops.count[DROP_NETWORK] = meter->missed_network_calls;
	drops.count[DROP_SLOW_NAME] = slow_names;
	if (!memcmp(drops.count, before, sizeof(drops.count)))
		return 0;
	if (drops.count[DROP_RING_FULL] != before[DROP_RING_FULL] ||
	    drops.count[DROP_MAP_FULL] != before[DROP_MAP_FULL] ||
	    drops.count[DROP_BUSY] != before[DROP_BUSY] ||
	    drops.count[DROP_SKIPPED] != before[DROP_SKIPPED]) {
		meter->reads_due = READS_AFTER_DROP;
		meter->needs_repair = true;
	}
	meter->drops = drops;
	return 1;
}

struct totals_sender {
	struct event_sink sink;
	uint64_t now_ns;
};

static int send_one(void *context, uint64_t cgroup, const struct lost_totals *totals)
{
	const struct totals_sender *sender = context;
	const struct event event = { EVENT_LOST_TOTALS, sender->now_ns,
				     .lost = { cgroup, *totals } };

	return sender->sink.handle(sender->sink.context, &event);
}

int loss_meter_send_totals(struct loss_meter *meter, struct programs *programs,
			   struct event_sink sink, uint64_t now_ns)
{
	if (!meter->reads_due && !meter->has_lost_entries)
		return 0;
	const int result = programs_read_lost_totals(programs, now_ns, send_one,
						     &(struct totals_sender){ sink, now_ns });

	meter->reads_due -= meter->reads_due > 0;
	meter->has_lost_entries = result > 0;
	return MIN(result, 0);
}
