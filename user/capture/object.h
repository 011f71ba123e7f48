/* Choosing a build of the BPF object for this kernel, sizing it for a capture, and loading it. */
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
	bool is_last_resort; /* the slower build, relocated by libbpf alone */
};

/* Returns 0 or a negative errno. Either way it needs object_done(). */
int object_load(struct object *object, const struct capture_options *options);
void object_done(struct object *object);
