/*
 * This tracks which users each file of the store mentions. The capture names a user only once, and
 * possibly long after the user's first event, but every file has to name its own users.
 */
#pragma once

#include "base/hash.h"

struct user_set {
	struct hash_set uids; /* each item is a uid plus one, and no real pointer */
};

bool user_set_has(const struct user_set *set, uint32_t uid);

/* Returns 0 or -ENOMEM. */
int user_set_add(struct user_set *set, uint32_t uid);
void user_set_remove(struct user_set *set, uint32_t uid);
void user_set_done(struct user_set *set);
