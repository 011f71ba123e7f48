/* A build's top directory, so that builds made in different places can be compared. */
#pragma once

#include "model/model.h"

/*
 * Of the directories that processes ran in, the highest that holds the busiest one. The wrapped
 * command and its line of only children are left out, as `make -C` starts elsewhere, and so is "/".
 * The text is the model's, or NULL. Returns 0 or -ENOMEM.
 */
int find_top_directory(const struct model *model, const struct text **ret_top);
