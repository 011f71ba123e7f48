/* This file words the warnings about what a capture missed. */
#pragma once

#include "base/buffer.h"
#include "model/model.h"

/* Appends a line for each kind of loss, which says what is missing and how to avoid that. */
void describe_loss(struct buffer *out, const struct model *model);
