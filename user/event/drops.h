/* What the outputs call each reason for a drop, and what it means for the totals. */
#pragma once

#include "event/event.h"

struct drop_info {
	const char *key;   /* in JSON */
	const char *label; /* in Prometheus metrics */
	bool loses_cost;   /* totals become lower bounds */
};

extern const struct drop_info drop_infos[DROP_REASON_COUNT];
