/*
 * Builds and sends the whole records of --files. Each is sent at once and stands alone. A read of a
 * file that has a number needs none; see file_numbers.h.
 *
 * A record is built in the data of a scratch buffer's image, where append_path() puts its paths.
 */
#pragma once

#include "compat/files.h"
#include "core/image.h"

/* These bound the work of append_opened_path() before it leaves the rest to append_path(). */
enum {
	INLINE_NAMES = 12,
	INLINE_RECORD_BYTES = 1024
};

static __always_inline struct wire_file *file_record_in(struct scratch *scratch)
{
	return (struct wire_file *)scratch->image.data;
}

/* Fills in what all records of one system call share, except for their time. */
static __always_inline void begin_file_call(struct scratch *scratch, const struct task_struct *task,
					    const struct process *process)
{
	const struct fs_struct *fs = KREAD(task, fs);
	struct wire_file *record = file_record_in(scratch);

	record->process.header.kind = WIRE_FILE;
	record->process.info = process->info;
	record->root = root_number_of(fs);
	scratch->root_dentry = KREAD(fs, root.dentry);
	scratch->root_mount = CONTAINER_OF(KREAD(fs, root.mnt), struct mount, mnt);
}

/* Returns whether the file was opened only for reading, and last modified before the capture. */
static __always_inline bool is_read_of_old_file(const struct wire_file *record)
{
	return record->process.header.flags == WIRE_FILE_READ &&
	       record->modified_unix_ns < SETTING(start_unix_s) * 1000000000ULL;
}

/*
 * Reading the clock is a tenth of the cost of an open. So if `may_be_early` is set, the record
 * takes a time just after that of the one before it, unless there has been a tick or a context
 * switch since. The scheduler advances `exec_start` at each of those.
 *
 * Such a time could be before that of a write or a rename which really came first. time_of_read()
 * in user space corrects that, from the order of the records in the ring.
 */
static __always_inline void set_record_time(struct scratch *scratch, const struct task_struct *task,
					    bool may_be_early)
{
	struct wire_header *header = &file_record_in(scratch)->process.header;
	const __u64 scheduler_ns = KREAD(task, se.exec_start);

	if (may_be_early && scheduler_ns == scratch->file_scheduler_ns) {
		header->flags |= WIRE_FILE_MAY_BE_EARLY;
		scratch->file_time_ns++;
	} else {
		scratch->file_time_ns = bpf_ktime_get_boot_ns();
	}
	scratch->file_scheduler_ns = scheduler_ns;
	header->time_ns = scratch->file_time_ns;
}

static __always_inline void begin_file_record(struct scratch *scratch, __u32 flags)
{
	struct wire_file *record = file_record_in(scratch);

	record->process.header.flags = flags;
	record->number = 0;
	record->names[0] = record->names[1] = (struct wire_name){ 0 };
	scratch->image.data_bytes = sizeof(*record);
}

/* Appends the path of an open file, or of the working directory if `address` is 0. */
__noinline int append_file_path(__u32 slot, __u64 address, int is_second)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return false;
	if (address) {
		const struct file *file = KCAST(file, address);

		enter_mount(scratch, CONTAINER_OF(KREAD(file, f_path.mnt), struct mount, mnt),
			    KREAD(file, f_path.dentry));
	} else {
		const struct fs_struct *fs = KREAD(task_at(bpf_get_current_task()), fs);

		enter_mount(scratch, CONTAINER_OF(KREAD(fs, pwd.mnt), struct mount, mnt),
			    KREAD(fs, pwd.dentry));
	}
	append_path(slot, false, 0);
	struct wire_name *name = &file_record_in(scratch)->names[is_second ? 1 : 0];

	name->path_bytes = (__u16)scratch->image.part_bytes[WIRE_EXE];
	name->is_cut = !scratch->reached_root;
	return true;
}

/*
 * Appends the path of an opened file as the record's first name. append_path() makes a call for
 * each name, so the names within the file's own mount are copied here. That is often the whole
 * path.
 */
static __always_inline void append_opened_path(struct scratch *scratch, __u32 slot,
					       const struct file *file)
{
	const struct vfsmount *vfsmount = KREAD(file, f_path.mnt);
	const struct mount *mount = CONTAINER_OF(vfsmount, struct mount, mnt);
	const struct dentry *mount_root = KREAD(vfsmount, mnt_root);
	const struct dentry *dentry = KREAD(file, f_path.dentry);
	__u64 used_bytes = READ_ONCE(scratch->image.data_bytes);

#pragma nounroll
	for (__u32 step = 0; step < INLINE_NAMES; step++) {
		barrier_var(used_bytes);
		if (dentry == mount_root || dentry == scratch->root_dentry ||
		    used_bytes > INLINE_RECORD_BYTES)
			break;
		const struct dentry *parent = KREAD(dentry, d_parent);
		const long name_bytes =
			parent == dentry ?
				0 :
				read_dentry_name(dentry, scratch->image.data + used_bytes);

		if (name_bytes <= 0)
			break;
		used_bytes += (__u64)name_bytes;
		dentry = parent;
	}
	struct wire_name *name = &file_record_in(scratch)->names[0];

	scratch->image.data_bytes = (__u32)used_bytes;
	if (dentry != scratch->root_dentry || mount != scratch->root_mount) {
		enter_mount(scratch, mount, dentry);
		append_path(slot, false, (__u32)(used_bytes - sizeof(struct wire_file)));
		name->is_cut = !scratch->reached_root;
	}
	name->path_bytes = (__u16)(scratch->image.data_bytes - sizeof(struct wire_file));
}

/* Returns N for "/proc/self/fd/N", through which an O_TMPFILE gets its name, and otherwise -1. */
static __always_inline int descriptor_named_by(const char text[24])
{
	int fd = 0;

	if (bpf_strncmp(text, 14, "/proc/self/fd/"))
		return -1;
	for (__u32 at = 14; at < 22; at++) {
		if (text[at] < '0' || text[at] > '9')
			return text[at] ? -1 : fd;
		fd = fd * 10 + text[at] - '0';
	}
	return -1;
}

/* Appends a name that was given to a system call. Returns false if it cannot be read. */
__noinline int append_given_name(__u32 slot, int directory_fd, __u64 text, int is_second)
{
	struct scratch *scratch = scratch_at(slot);
	char beginning[24] = { 0 };

	if (!scratch ||
	    bpf_probe_read_user_str(beginning, sizeof(beginning), (const void *)text) < 0)
		return false;
	const int named_fd = descriptor_named_by(beginning);
	const int fd = named_fd < 0 ? directory_fd : named_fd;

	if (beginning[0] != '/' || named_fd >= 0) {
		const __u64 file = fd == AT_FDCWD ? 0 : own_open_file((__u32)fd);

		if (!file && fd != AT_FDCWD)
			return false;
		append_file_path(slot, file, is_second);
	}
	const __u64 used_bytes = READ_ONCE(scratch->image.data_bytes);

	if (named_fd >= 0 || used_bytes > sizeof(scratch->image.data) - WIRE_PATH_BYTES)
		return named_fd >= 0;
	const long name_bytes = bpf_probe_read_user_str(scratch->image.data + used_bytes,
							WIRE_PATH_BYTES, (const void *)text);

	if (name_bytes <= 0)
		return false;
	file_record_in(scratch)->names[is_second ? 1 : 0].name_bytes = (__u16)(name_bytes - 1);
	scratch->image.data_bytes += (__u32)name_bytes - 1;
	return true;
}

static __always_inline bool send_file_record(struct scratch *scratch, struct process *process)
{
	__u64 size_bytes = scratch->image.data_bytes;

	barrier_var(size_bytes);
	if (size_bytes > sizeof(scratch->image.data) ||
	    !ring_output(scratch->image.data, size_bytes, PRIORITY_BULK)) {
		count_drop(DROP_FILES);
		return false;
	}
	process->is_known_to_user_space = true;
	return true;
}

/*
 * Builds the record of an open file, and returns its flags. Returns 0 if the file is of no
 * interest. A file that was opened with O_PATH has neither mode.
 */
__noinline int describe_open_file(__u32 slot, __u64 address, int is_inherited)
{
	struct scratch *scratch = scratch_at(slot);
	const struct file *file = KCAST(file, address);
	const __u32 mode = KREAD(file, f_mode);

	if (!scratch || !(mode & (FMODE_READ | FMODE_WRITE)) || !is_stored_file(file))
		return 0;
	const struct inode *inode = KREAD(file, f_inode);
	const bool is_new = (mode & FMODE_CREATED) | (KREAD(file, f_flags) & O_TMPFILE_BIT);
	struct wire_file *record = file_record_in(scratch);

	begin_file_record(scratch, (mode & FMODE_READ ? WIRE_FILE_READ : 0) |
					   (mode & FMODE_WRITE ? WIRE_FILE_WRITTEN : 0) |
					   (KREAD(inode, i_nlink) ? 0 : WIRE_FILE_NAMELESS) |
					   (is_inherited ? WIRE_FILE_INHERITED :
					    is_new	 ? WIRE_FILE_CREATED :
							   0));
	record->device = KREAD(inode, i_sb, s_dev);
	record->inode = KREAD(inode, i_ino);
	record->generation = generation_of(inode);
	record->modified_unix_ns = modified_unix_ns(inode);
	record->size_bytes = (__u64)KREAD(inode, i_size);
	append_opened_path(scratch, slot, file);
	return (int)record->process.header.flags;
}
