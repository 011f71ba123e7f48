/* Handing a mark to whichever captures are watching this process. It needs no privilege. */
#pragma once

#include "event/event.h"

/* Succeeds outside a capture too. Returns 0, or -E2BIG if the fields pass 2 KiB together. */
int mark_send(const struct mark_event *mark);
