/* Words the footprint, and writes it as JSON. */
#pragma once

#include "analysis/footprint.h"
#include "encode/json.h"

/* Appends the peak of memory: the footprint or, if the recording has none, the sum of RSS. */
void describe_memory(struct buffer *out, const struct model *model);

/* Writes the member "footprint", which is null if the recording has none. */
void json_footprint(struct json *json, const struct model *model);
