/*
 * Builds and sends the record that says what a process runs: its program, working directory and
 * arguments. ptally calls these an image.
 */
#pragma once

#include "core/usage.h"

enum {
	NO_SCRATCH_SLOT = -1U,
	PATH_STEPS = 512,
	INLINE_PATH_STEPS = FAVOURS_FAST_HOOKS ? 8 : 0
};

/*
 * The buffer in which an image's record is built. The state of the path walk is here too, because
 * on the stack the verifier would track each of its values.
 */
struct scratch {
	__u64 busy;
	const struct dentry *dentry;
	const struct mount *mount;
	const struct dentry *mount_root;
	const struct dentry *root_dentry;
	const struct mount *root_mount;
	__u32 part_end_bytes;
	__u32 reached_root;
	__u64 file_time_ns; /* these two are for set_record_time() */
	__u64 file_scheduler_ns;
	struct wire_image image;
	struct wire_fragment fragment;
};

/*
 * Each CPU has several, because the task iterator can sleep while it holds one. This is a plain
 * array, because a look-up in a per-CPU array must also load the address of the CPU's part.
 */
ARRAY_MAP(scratch_slots, BPF_MAP_TYPE_ARRAY, struct scratch, 1);

static __always_inline struct scratch *scratch_at(__u32 slot)
{
	return bpf_map_lookup_elem(&scratch_slots, &slot);
}

static __always_inline __u32 first_scratch_of_cpu(void)
{
	return bpf_get_smp_processor_id() * WIRE_SCRATCH_SLOTS_PER_CPU;
}

/* Marks a free buffer as busy and returns its index, or NO_SCRATCH_SLOT if there is none. */
static __always_inline int alloc_scratch(void)
{
	const __u32 first_slot = first_scratch_of_cpu();

	for (__u32 at = 0; at < WIRE_SCRATCH_SLOTS_PER_CPU; at++) {
		struct scratch *scratch = scratch_at(first_slot + at);

		if (scratch && !__sync_lock_test_and_set(&scratch->busy, 1))
			return (int)(first_slot + at);
	}
	count_drop(DROP_READ_FAILED);
	return (int)NO_SCRATCH_SLOT;
}

struct path_walk {
	struct scratch *scratch;
};

static __always_inline void enter_mount(struct scratch *scratch, const struct mount *mount,
					const struct dentry *dentry)
{
	scratch->mount = mount;
	scratch->mount_root = KREAD(KCAST(mount, mount), mnt.mnt_root);
	scratch->dentry = dentry;
}

/* Adds one name to the path and moves up a directory, or crosses to the mount above. */
static __always_inline long append_path_component(__u32 step, struct path_walk *walk)
{
	struct scratch *scratch = walk->scratch;
	const struct dentry *dentry = KCAST(dentry, scratch->dentry);
	const struct mount *mount = KCAST(mount, scratch->mount);

	scratch->reached_root = true;
	if (dentry == scratch->root_dentry && mount == scratch->root_mount)
		return 1;
	if (dentry == scratch->mount_root) {
		const struct mount *above = KREAD(mount, mnt_parent);

		if (above == mount)
			return 1;
		enter_mount(scratch, above, KREAD(mount, mnt_mountpoint));
		scratch->reached_root = false;
		return 0;
	}
	const struct dentry *parent = KREAD(dentry, d_parent);
	const __u64 used_bytes = READ_ONCE(scratch->image.data_bytes);
	long name_bytes = 0;

	if (used_bytes < 3ULL * WIRE_PATH_BYTES && used_bytes < scratch->part_end_bytes)
		name_bytes = read_dentry_name(dentry, scratch->image.data + used_bytes);
	/* A dentry that is its own parent, such as a memfd's, has no directory above it. */
	scratch->reached_root = name_bytes > 0 && parent == dentry;
	if (name_bytes <= 0)
		return 1;
	scratch->image.data_bytes += (__u32)name_bytes;
	scratch->dentry = parent;
	return parent == dentry;
}

/*
 * Appends the path of the scratch buffer's `dentry`. The path is as the process sees it, so it ends
 * at the process's own root directory. The caller has already appended `begun_bytes` of it.
 */
__noinline int append_path(__u32 slot, int is_cwd, __u32 begun_bytes)
{
	struct path_walk walk = { .scratch = scratch_at(slot) };
	struct scratch *scratch = walk.scratch;

	if (!scratch)
		return false;
	const __u32 before_bytes = scratch->image.data_bytes - begun_bytes;
	bool is_done = false;

	scratch->part_end_bytes = before_bytes + WIRE_PATH_BYTES - WIRE_COMPONENT_BYTES;
	/* bpf_loop() makes a call for each step, so the first few are taken without it. */
#pragma nounroll
	for (__u32 step = 0; step < INLINE_PATH_STEPS && !is_done; step++)
		is_done = append_path_component(step, &walk);
	if (!is_done)
		bpf_loop(PATH_STEPS, append_path_component, &walk, 0);
	if (is_cwd)
		scratch->image.part_bytes[WIRE_CWD] = scratch->image.data_bytes - before_bytes;
	else
		scratch->image.part_bytes[WIRE_EXE] = scratch->image.data_bytes - before_bytes;
	if (!scratch->reached_root) {
		scratch->image.process.header.flags |= is_cwd ? IMAGE_CWD_CUT : IMAGE_EXE_CUT;
		count_drop(DROP_READ_FAILED);
	}
	return true;
}

/* Adds the name that was given to exec, the path of the program, and the working directory. */
static __always_inline void append_paths(struct scratch *scratch, __u32 slot,
					 const struct task_struct *task, const char *filename)
{
	const struct file *exe = KREAD(task, mm, exe_file);
	const struct fs_struct *fs = KREAD(task, fs);
	struct wire_image *image = &scratch->image;
	const long filename_bytes = filename ? read_kernel_string(image->data, filename) : 0;

	image->data_bytes = (__u32)subtract_or_zero((__u64)filename_bytes, 1);
	image->part_bytes[WIRE_FILENAME] = image->data_bytes;
	scratch->root_dentry = KREAD(fs, root.dentry);
	scratch->root_mount = CONTAINER_OF(KREAD(fs, root.mnt), struct mount, mnt);
	enter_mount(scratch, CONTAINER_OF(KREAD(exe, f_path.mnt), struct mount, mnt),
		    KREAD(exe, f_path.dentry));
	append_path(slot, false, 0);
	enter_mount(scratch, CONTAINER_OF(KREAD(fs, pwd.mnt), struct mount, mnt),
		    KREAD(fs, pwd.dentry));
	append_path(slot, true, 0);
}

struct args_walk {
	struct scratch *scratch;
	struct task_struct *task; /* set if the arguments are another process's */
	__u64 address;
	__u64 size_bytes;
};

static __always_inline bool copy_args(const struct args_walk *walk, bool is_remote, char *into,
				      __u32 size_bytes, __u64 offset_bytes)
{
	const void *from = (const void *)(walk->address + offset_bytes);
	const long error = is_remote ?
				   bpf_copy_from_user_task(into, size_bytes, from, walk->task, 0) :
				   bpf_probe_read_user(into, size_bytes, from);

	if (error)
		count_drop(DROP_READ_FAILED);
	return !error;
}

/* Sends the next part of the arguments. Returns 1 to end the loop. */
static __always_inline long send_fragment(const struct args_walk *walk, bool is_remote)
{
	struct wire_image *image = &walk->scratch->image;
	struct wire_fragment *fragment = &walk->scratch->fragment;
	const __u32 offset_bytes = READ_ONCE(image->fragment_bytes);
	__u64 size_bytes = walk->size_bytes - offset_bytes;

	if (!size_bytes)
		return 1;
	barrier_var(size_bytes);
	if (size_bytes > WIRE_FRAGMENT_BYTES)
		size_bytes = WIRE_FRAGMENT_BYTES;
	fragment->header = (struct wire_header){ .kind = WIRE_FRAGMENT };
	fragment->id = image->process.info.id;
	fragment->offset_bytes = offset_bytes;
	fragment->data_bytes = (__u32)size_bytes;
	if (!copy_args(walk, is_remote, fragment->data, (__u32)size_bytes, offset_bytes))
		return 1;
	if (!ring_output(fragment, __builtin_offsetof(struct wire_fragment, data) + size_bytes,
			 PRIORITY_FRAGMENT)) {
		count_drop(DROP_RING_FULL);
		return 1;
	}
	image->fragment_bytes += (__u32)size_bytes;
	return 0;
}

static long send_own_fragment(__u32 step, struct args_walk *walk)
{
	return send_fragment(walk, false);
}

static long send_remote_fragment(__u32 step, struct args_walk *walk)
{
	return send_fragment(walk, true);
}

/*
 * Adds the arguments to the record or, if they are long, sends them ahead of it in fragments.
 * Nothing past arg_end is read, because the environment is there.
 */
static __always_inline void append_args(struct scratch *scratch, const struct task_struct *task,
					struct task_struct *remote_task, bool is_remote)
{
	const struct mm_struct *mm = KREAD(task, mm);
	struct args_walk walk = { scratch, remote_task, KREAD(mm, arg_start) };
	struct wire_image *image = &scratch->image;
	__u64 size_bytes = subtract_or_zero(KREAD(mm, arg_end), walk.address);
	const __u64 used_bytes = READ_ONCE(image->data_bytes);

	barrier_var(size_bytes);
	if (size_bytes > WIRE_FRAGMENT_BYTES) {
		walk.size_bytes = size_bytes < ARGS_LIMIT_BYTES ? size_bytes : ARGS_LIMIT_BYTES;
		bpf_loop(ARGS_LIMIT_BYTES / WIRE_FRAGMENT_BYTES,
			 is_remote ? send_remote_fragment : send_own_fragment, &walk, 0);
	} else if (used_bytes <= 3ULL * WIRE_PATH_BYTES &&
		   copy_args(&walk, is_remote, image->data + used_bytes, (__u32)size_bytes, 0)) {
		image->part_bytes[WIRE_ARGS] = (__u32)size_bytes;
		image->data_bytes += (__u32)size_bytes;
	}
	if (image->part_bytes[WIRE_ARGS] + image->fragment_bytes < size_bytes)
		image->process.header.flags |= IMAGE_ARGS_CUT;
}

static __always_inline void begin_image(struct scratch *scratch, const struct process *process,
					__u64 now_ns)
{
	fill_process_record(&scratch->image.process, EVENT_IMAGE, process, now_ns);
	scratch->image.thread.flags = 0;
	scratch->image.fragment_bytes = 0;
	scratch->image.part_bytes[WIRE_ARGS] = 0;
}

static __always_inline bool send_image(struct scratch *scratch, struct process *process)
{
	__u64 size_bytes = __builtin_offsetof(struct wire_image, data) + scratch->image.data_bytes;

	barrier_var(size_bytes);
	if (size_bytes > sizeof(scratch->image) ||
	    !ring_output(&scratch->image, size_bytes, priority_of(EVENT_IMAGE))) {
		count_drop(DROP_RING_FULL);
		process->needs_exec_info = true;
		return false;
	}
	process->is_known_to_user_space = true;
	return true;
}
