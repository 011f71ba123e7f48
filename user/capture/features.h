/*
 * What this kernel can do. It is read from the kernel's BTF and never from its version, because
 * distributions add new features to kernels with old numbers.
 */
#pragma once

#include "base/buffer.h"
#include "shared/wire.h"

enum kernel_feature {
	/* The programs cannot run without these. */
	FEATURE_RING_BUFFER,
	FEATURE_BPF_LOOP,
	FEATURE_READS_OTHER_TASKS,
	FEATURE_ITERATES_ONE_PROCESS,
	/* These decide which programs are loaded. */
	FEATURE_DIRECT_READS,
	FEATURE_FENTRY,
	FEATURE_PREPARE_EXEC,
	FEATURE_EXIT_SEES_MEMORY,
	FEATURE_PREEMPTS_HOOKS,
	FEATURE_SOCKET_LENGTHS,
	FEATURE_SENDPAGE,
	FEATURE_COUNT,
	FEATURE_FIRST_OPTIONAL = FEATURE_DIRECT_READS,
};

struct kernel_features {
	bool has[FEATURE_COUNT];
	uint32_t function_ids[WIRE_FUNCTIONS]; /* in the kernel's BTF, or 0 */
	uint32_t type_ids[WIRE_TYPES];	       /* likewise */
};

/*
 * Needs no privileges. If `structs` is given, appends to it a BTF file with this kernel's layout of
 * the structs in vmlinux/, unless its BTF is too new to be understood. Returns 0, or a negative
 * errno if the BTF cannot be read.
 */
int probe_kernel_features(struct kernel_features *ret_features, struct buffer *structs);

/*
 * Returns whether the kernel was built or booted to run its own code without preemption. The
 * backup programs of bpf/hooks/entry.h and files.h are then left out. If this is wrong,
 * skips are still counted and reported.
 */
bool is_preemption_off(void);

/* Names the first feature that the programs need and the kernel lacks, or returns NULL. */
const char *missing_kernel_feature(const struct kernel_features *features);

/* Appends the names of the optional features that the kernel has. */
void describe_kernel_features(const struct kernel_features *features, struct buffer *out);
