/*
 * This tracks which users each file of the store mentions. The capture names a user only once, and
 * possibly long after the user's first event, but every file has to name its own users.
 */
#pragma once

#include "base/hash.h"
#include "recording/store_files.h"

struct user_set {
	struct hash_set uids; /* each item is a uid plus one, and no real pointer */
};

bool user_set_has(const struct user_set *set, uint32_t uid);

/* Returns 0 or -ENOMEM. */
int user_set_add(struct user_set *set, uint32_t uid);
void user_set_remove(struct user_set *set, uint32_t uid);
void user_set_done(struct user_set *set);

/* This is a finished file that mentions users whose names had not arrived. */
struct nameless_file {
	struct store_file file;
	uint64_t end_ns;
	struct user_set users;
};

enum {
	NAMELESS_FILE_LIMIT = 256
};

/*
 * Start with this zeroed. It holds only the latest such files, because some users never get a name.
 */
struct nameless_files {
	struct nameless_file all[NAMELESS_FILE_LIMIT];
	size_t next;
};

/* Takes over the file's set of users. */
void nameless_files_add(struct nameless_files *files, const struct nameless_file *file);
void nameless_files_done(struct nameless_files *files);
