#include "serve/store/users.h"

static void *item_of(uint32_t uid)
{
	return (void *)((uintptr_t)uid + 1); /* NOLINT(performance-no-int-to-ptr) */
}

static bool is_same_item(const void *item, const void *key)
{
	return item == key;
}

bool user_set_has(const struct user_set *set, uint32_t uid)
{
	return hash_set_find(&set->uids, hash_pair(uid, 0), is_same_item, item_of(uid));
}

int user_set_add(struct user_set *set, uint32_t uid)
{
	if (user_set_has(set, uid))
		return 0;
	return hash_set_add(&set->uids, hash_pair(uid, 0), item_of(uid));
}

void user_set_remove(struct user_set *set, uint32_t uid)
{
	if (user_set_has(set, uid))
		hash_set_remove(&set->uids, hash_pair(uid, 0), item_of(uid));
}

void user_set_done(struct user_set *set)
{
	hash_set_done(&set->uids);
}
