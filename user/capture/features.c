#include "capture/features.h"

#include <errno.h>
#include <linux/btf.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/macros.h"
#include "capture/kernel_types.h"

/* Each feature is recognised by a name that came into the kernel's BTF with it. */
static const struct {
	struct wanted_type sign;
	const char *description;
} features_table[FEATURE_COUNT] = {
	[FEATURE_RING_BUFFER] = { { "bpf_ringbuf" }, "BPF ring buffers (Linux 5.8)" },
	[FEATURE_BPF_LOOP] = { { "bpf_loop", BTF_KIND_FUNC }, "the bpf_loop helper (Linux 5.17)" },
	[FEATURE_READS_OTHER_TASKS] = { { "bpf_copy_from_user_task", BTF_KIND_FUNC },
					"the bpf_copy_from_user_task helper (Linux 5.18)" },
	[FEATURE_ITERATES_ONE_PROCESS] = { { "bpf_iter_task_type", BTF_KIND_ENUM },
					   "BPF iterators over one process (Linux 6.1)" },
	[FEATURE_DIRECT_READS] = { { "bpf_rdonly_cast", BTF_KIND_FUNC }, "direct reads" },
	[FEATURE_FENTRY] = { { "ftrace_find_rec_direct", BTF_KIND_FUNC }, "fentry" },
	[FEATURE_PREPARE_EXEC] = { { "trace_event_raw_sched_prepare_exec" }, "a hook before exec" },
	/* The exit tracepoint got a struct of its own when it was moved before exit_mm(). */
	[FEATURE_EXIT_SEES_MEMORY] = { { "trace_event_raw_sched_process_exit" }, "memory at exit" },
	[FEATURE_PREEMPTS_HOOKS] = { { "tracepoint_srcu_srcu_data", BTF_KIND_VAR },
				     "preemptible hooks" },
	[FEATURE_SOCKET_LENGTHS] = { { "trace_event_raw_sock_msg_length" }, "socket tracepoints" },
	[FEATURE_SENDPAGE] = { { "inet_sendpage", BTF_KIND_FUNC }, "sendpage" },
};

int probe_kernel_features(struct kernel_features *ret_features, struct buffer *structs)
{
#define WANT_FUNCTION(name) { #name, BTF_KIND_FUNC },
#define WANT_STRUCT(name) { #name },
	struct wanted_type signs[] = { [FEATURE_COUNT] = { "srcu_ctr" },
				       WIRE_FUNCTION_NAMES(WANT_FUNCTION)
					       WIRE_TYPE_NAMES(WANT_STRUCT)
#include "kernel_structs.h"
	};

	for (size_t at = 0; at < FEATURE_COUNT; at++)
		signs[at] = features_table[at].sign;
	const int result = find_kernel_types(signs, ARRAY_SIZE(signs), structs);
	/* BTF that is too new to be understood comes from a kernel that has everything. */
	const bool is_unknown = result == -EBADMSG;

	if (result < 0 && !is_unknown)
		return result;
	for (size_t at = 0; at < FEATURE_COUNT; at++)
		ret_features->has[at] = is_unknown || signs[at].id;
	for (size_t at = 0; at < WIRE_FUNCTIONS; at++)
		ret_features->function_ids[at] = signs[FEATURE_COUNT + 1 + at].id;
	for (size_t at = 0; at < WIRE_TYPES; at++)
		ret_features->type_ids[at] = signs[FEATURE_COUNT + 1 + WIRE_FUNCTIONS + at].id;
	/* The name is in the list twice, and only its first entry gets the id. */
	ret_features->function_ids[WIRE_FUNCTION_bpf_rdonly_cast] = signs[FEATURE_DIRECT_READS].id;
	ret_features->has[FEATURE_SENDPAGE] &= !is_unknown;
	/*
	 * Tracepoints became preemptible by moving to SRCU. Up to 6.12 they had an SRCU of the same
	 * name for another purpose, but struct srcu_ctr is newer than that.
	 */
	ret_features->has[FEATURE_PREEMPTS_HOOKS] &= is_unknown || signs[FEATURE_COUNT].id;
	return 0;
}

bool is_preemption_off(void)
{
	CLEANUP(buffer_done) struct buffer command_line = { 0 };
	struct utsname system = { 0 };

	(void)uname(&system);
	if (!strstr(system.version, "PREEMPT_DYNAMIC"))
		return !strstr(system.version, "PREEMPT");
	(void)read_file("/proc/cmdline", 1 << 20, &command_line);
	return strstr(buffer_string(&command_line), "preempt=none") ||
	       strstr(buffer_string(&command_line), "preempt=voluntary");
}

const char *missing_kernel_feature(const struct kernel_features *features)
{
	for (size_t at = 0; at < FEATURE_FIRST_OPTIONAL; at++)
		if (!features->has[at])
			return features_table[at].description;
	return NULL;
}

void describe_kernel_features(const struct kernel_features *features, struct buffer *out)
{
	for (size_t at = FEATURE_FIRST_OPTIONAL; at < FEATURE_COUNT; at++)
		if (features->has[at])
			buffer_printf(out, "%s%s", out->length ? ", " : "",
				      features_table[at].description);
}
