/* Finds a build's top directory, so that builds made in different places can be compared. */
#pragma once

#include "model/model.h"

/*
 * Among the directories that processes ran in, finds the highest one that contains the most used
 * one. It ignores "/". It also ignores the wrapped command and any chain of only children below it,
 * since `make -C` starts elsewhere. The text belongs to the model, and may be NULL. Returns 0 or
 * -ENOMEM.
 */
int find_top_directory(const struct model *model, const struct text **ret_top);
