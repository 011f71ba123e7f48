#include "event/drops.h"

const struct drop_info drop_infos[DROP_REASON_COUNT] = {
	[DROP_RING_FULL] = { "events", "ring_full" },
	[DROP_MAP_FULL] = { "untracked_tasks", "task_table_full", .loses_cost = true },
	[DROP_READ_FAILED] = { "failed_reads", "read_failed" },
	[DROP_NOT_FINALIZED] = { "unsettled_tasks", "unsettled", .loses_cost = true },
	[DROP_INVISIBLE] = { "invisible_tasks", "invisible", .loses_cost = true },
	[DROP_TRANSITIONS] = { "transitions", "transitions" },
	[DROP_SKIPPED] = { "skipped_hooks", "hook_skipped", .loses_cost = true },
	[DROP_MARKS] = { "marks", "mark_dropped" },
	[DROP_BUSY] = { "contended_tasks", "task_table_busy", .loses_cost = true },
	[DROP_SLOW_NAME] = { "slow_user_names", "slow_user_name" },
	[DROP_FILES] = { "file_records", "file_record_dropped" },
	[DROP_NETWORK] = { "network_calls", "network_call_skipped" },
};
