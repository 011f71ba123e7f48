/* Hands a mark to whichever captures are watching this process. This needs no privilege. */
#pragma once

#include "event/event.h"

/* Returns 0, also outside a capture, or -E2BIG if the fields together exceed 2 KiB. */
int mark_send(const struct mark_event *mark);
