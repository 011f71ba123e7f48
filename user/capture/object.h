/* Chooses a build of the BPF object for this kernel, sizes its maps for a capture, and loads it. */
#pragma once

#include "capture/capture.h"
#include "capture/features.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "shared/wire.h"

#include "ptally.skel.h"
#pragma GCC diagnostic pop

struct object {
	struct ptally_bpf *bpf;
	struct kernel_features features;
	void *file;	     /* the ELF file, while it is being loaded */
	bool seeds_at_start; /* otherwise the task iterator is not loaded with the rest */
	bool is_last_resort; /* the first choice failed, so the build with probe reads is in use */
};

/* Returns whether the programs hold a reference to each exiting task; see bpf/core/references.h. */
static inline bool keeps_dead_tasks(const struct object *object)
{
	return object->features.has[FEATURE_PREEMPTS_HOOKS] &&
	       object->features.has[FEATURE_DIRECT_READS] && !object->is_last_resort;
}

/* Returns 0 or a negative errno. Call object_done() in either case. */
int object_load(struct object *object, const struct capture_options *options);

/* Loads the task iterator that `first` left out. A wrapped command needs it only after a loss. */
int object_load_for_seeding(struct object *object, const struct object *first);
void object_done(struct object *object);

/*
 * Writes the kernel's layout of every struct that the programs read to `types_fd`, for libbpf.
 * Returns 0 or a negative errno.
 */
int write_kernel_types(const struct bpf_object *object, int types_fd);
