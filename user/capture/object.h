/* Chooses a build of the BPF object for this kernel, sizes its maps for a capture, and loads it. */
#pragma once

#include "base/io.h"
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
	struct buffer structs; /* see probe_kernel_features() */
	void *file;	       /* the ELF file, while it is being loaded */
	bool seeds_at_start;   /* otherwise the task iterator is not loaded with the rest */
	bool is_last_resort; /* the first choice failed, so the build with probe reads is in use */
};

/*
 * Returns whether a dead task can be freed before its counters are read. That takes a kernel that
 * can skip the free hook, and the build that holds no references; see bpf/core/references.h.
 */
static inline bool may_miss_dead_tasks(const struct object *object)
{
	return object->features.has[FEATURE_PREEMPTS_HOOKS] &&
	       (!object->features.has[FEATURE_DIRECT_READS] || object->is_last_resort);
}

/* Returns 0 or a negative errno. Call object_done() in either case. */
int object_load(struct object *object, const struct capture_options *options);

/* Loads the task iterator that `first` left out. A wrapped command needs it only after a loss. */
int object_load_for_seeding(struct object *object, const struct object *first);
void object_done(struct object *object);

/* A file in memory that libbpf reads in place of all of the kernel's BTF. */
struct structs_file {
	int fd;
	char path[32];
};

/*
 * Fills `options` for opening programs with the object's `structs`, which the last resort does
 * without. `file` must stay until they are loaded. Returns 0 or a negative errno, and needs
 * structs_file_done() in either case.
 */
int prepare_open_options(const struct object *object, struct structs_file *file,
			 struct bpf_object_open_opts *options);

static inline void structs_file_done(struct structs_file *file)
{
	closep(&file->fd);
}
