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
	bool seeds_at_start;   /* otherwise the task iterator is not loaded with the rest */
	bool is_last_resort; /* the first choice failed, so the build with probe reads is in use */
};

/* Returns whether the programs read kernel memory without helpers; see bpf/compat/read.h. */
static inline bool reads_directly(const struct object *object)
{
	return object->features.has[FEATURE_DIRECT_READS] && !object->is_last_resort;
}

/*
 * Returns whether a dead task can be freed before its counters are read. That takes a kernel that
 * can skip the free hook, and the build that holds no references; see bpf/core/references.h.
 */
static inline bool may_miss_dead_tasks(const struct object *object)
{
	return object->features.has[FEATURE_PREEMPTS_HOOKS] && !reads_directly(object);
}

/* Returns 0 or a negative errno. Call object_done() in either case. */
int object_load(struct object *object, const struct capture_options *options);

/* Loads the task iterator that `first` left out. A wrapped command needs it only after a loss. */
int object_load_for_seeding(struct object *object, const struct object *first);
void object_done(struct object *object);

/* What libbpf needs from the opening of an object until its programs are loaded. */
struct load_files {
	void *elf;
	int structs_fd; /* a file in memory that libbpf reads in place of all of the kernel's BTF */
	char structs_path[32];
};

/*
 * Opens a skeleton, whose `data` may be that of another build, for the kernel that `object` was
 * probed on. Returns 0 or a negative errno. `files` must start as NO_LOAD_FILES.
 */
int object_open_skeleton(const struct object *object, const struct wire_settings *settings,
			 struct bpf_object_skeleton *skeleton, struct load_files *files);

#define NO_LOAD_FILES                                                                              \
	{                                                                                          \
		.structs_fd = -1                                                                   \
	}

static inline void load_files_done(struct load_files *files)
{
	free(files->elf);
	closep(&files->structs_fd);
}

/* One skeleton serves all builds of an object, so their variables must be at the same offsets. */
#define ASSERT_SAME_LAYOUT(first, other)                                                           \
	_Static_assert(offsetof(struct first##_bpf__bss, control) ==                               \
				       offsetof(struct other##_bpf__bss, control) &&               \
			       offsetof(struct first##_bpf__rodata, settings) ==                   \
				       offsetof(struct other##_bpf__rodata, settings),             \
		       "the builds lay out their variables differently")
