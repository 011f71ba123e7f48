/* Chooses which BPF programs are loaded, and attaches those that are hooks. */
#pragma once

#include "base/vector.h"
#include "capture/object.h"

struct attached_hook {
	struct bpf_link *link;
	int program_fd;
	bool counts_skips;
};

struct hooks {
	VECTOR(struct attached_hook) attached;
	/* These are for hooks_missed_file_calls(). */
	uint64_t file_entry_skips[FILE_ENTRY_PROGRAMS];
	uint64_t missed_file_calls;
	bool may_miss_file_calls;
};

/* Call this between opening and loading the object, once its settings are filled in. */
void hooks_choose(struct object *object, bool with_optional);

/* Returns 0 or a negative errno. An optional hook that cannot be attached is passed over. */
int hooks_attach(struct hooks *hooks, const struct object *object);
void hooks_detach(struct hooks *hooks);

/* These return how often the kernel skipped a hook because it was already running on that CPU. */
uint64_t program_skips(int program_fd);
uint64_t hooks_skipped(const struct hooks *hooks);

/* Returns how many system calls --files may have missed so far. Call it at every drain. */
uint64_t hooks_missed_file_calls(struct hooks *hooks, const struct object *object);
