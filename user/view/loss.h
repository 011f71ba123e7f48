/* Warnings about what a capture missed. */
#pragma once

#include "base/buffer.h"
#include "model/model.h"

/* One sentence for each way in which the capture fell short, with its remedy, a line each. */
void describe_loss(struct buffer *out, const struct model *model);
