/* The ids under which recordings store the counters. */
#pragma once

#include <stdint.h>

#include "shared/counters.h"

#define COUNTER_AT_ID(NAME, id, ...) [id] = COUNTER_##NAME,
#define STATE_AT_ID(NAME, id, ...) [id] = COUNTER_FIRST_STATE_NS + STATE_##NAME,

/* The compiler complains here about an id that is used twice, or that skips a free one. */
static const uint8_t counter_with_id[COUNTER_COUNT] = { TASK_COUNTERS(
	COUNTER_AT_ID) NETWORK_COUNTERS(COUNTER_AT_ID) THREAD_STATES(STATE_AT_ID) };
