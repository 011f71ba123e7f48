/* Reads system calls' registers, open files and inodes, on every kernel and architecture. */
#pragma once

#include "compat/kernel.h"
#include "shared/files.h"

enum {
	AT_FDCWD = -100,
	AT_REMOVEDIR = 0x200,
	RENAME_EXCHANGE = 0x2,
	O_TMPFILE_BIT = 0x400000,
	FMODE_READ = 0x1,
	FMODE_WRITE = 0x2,
	FMODE_CREATED = 0x100000,
	S_IFMT = 0xf000,
	S_IFREG = 0x8000,
	MNT_INTERNAL = 0x4000,
	OVERLAYFS_MAGIC = 0x794c7630,
	X86_TS_COMPAT = 0x2,
	ARM64_TIF_32BIT = 1 << 22,
};

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs *)0)->orig_ax);
}

static __always_inline __u32 call_number(const struct pt_regs *registers)
{
	return is_x86() ? (__u32)registers->orig_ax : (__u32)registers->syscallno;
}

/* Returns whether the running system call has the numbers and registers of the 32-bit interface. */
static __always_inline bool is_32_bit_call(const struct task_struct *task)
{
	return is_x86() ? KREAD(task, thread_info.status) & X86_TS_COMPAT :
			  KREAD(task, thread_info.flags) & ARM64_TIF_32BIT;
}

/*
 * After an exec between a 64-bit and a 32-bit program, arm64 keeps the old interface's number. But
 * an exec clears the registers, and one of these two holds the number of any other call.
 */
static __always_inline bool is_arm64_exec(const struct pt_regs *registers)
{
	return !is_x86() && !registers->regs[7] && !registers->regs[8];
}

struct call_arguments {
	__u64 value[5];
};

/* Reads the arguments of a system call that is about to return. */
static __always_inline struct call_arguments read_call_arguments(const struct pt_regs *registers)
{
	const bool is_32_bit = is_32_bit_call(bpf_get_current_task_btf());
	struct call_arguments arguments;

#define FROM(a, b, c, d, e)                                                                        \
	(struct call_arguments)                                                                    \
	{                                                                                          \
		{                                                                                  \
			READ_ONCE(registers->a), READ_ONCE(registers->b), READ_ONCE(registers->c), \
				READ_ONCE(registers->d), READ_ONCE(registers->e)                   \
		}                                                                                  \
	}
	if (!is_x86())
		arguments = FROM(orig_x0, regs[1], regs[2], regs[3], regs[4]);
	else if (is_32_bit)
		arguments = FROM(bx, cx, dx, si, di);
	else
		arguments = FROM(di, si, dx, r10, r8);
#undef FROM
	for (__u32 at = 0; is_32_bit && at < 5; at++)
		arguments.value[at] = (__u32)arguments.value[at];
	return arguments;
}

/* Returns the address of the task's open file, or 0. */
static __always_inline __u64 open_file_of(const struct task_struct *task, __u32 fd)
{
	const struct fdtable *table = KREAD(task, files, fdt);

	return fd < KREAD(table, max_fds) ? pointer_at(KREAD(table, fd) + fd) : 0;
}

/* Returns the address of the running task's open file, or 0. */
static __always_inline __u64 own_open_file(__u32 fd)
{
	return open_file_of(task_at(bpf_get_current_task()), fd);
}

/* Returns whether a filesystem shows the kernel's own state, as /proc and /sys do. */
static __always_inline bool is_kernel_filesystem(__u32 magic)
{
	switch (magic) {
	case 0x00009fa0: /* proc */
	case 0x62656572: /* sysfs */
	case 0x0027e0eb: /* cgroup */
	case 0x63677270: /* cgroup2 */
	case 0x64626720: /* debugfs */
	case 0x74726163: /* tracefs */
	case 0x73636673: /* securityfs */
	case 0xf97cff8c: /* selinuxfs */
	case 0x62656570: /* configfs */
	case 0xde5e81e4: /* efivarfs */
	case 0x6165676c: /* pstore */
	case 0xcafe4a11: /* bpf */
	case 0x42494e4d: /* binfmt_misc */
	case 0x19800202: /* mqueue */
	case 0x6e736673: /* nsfs */
		return true;
	default:
		return false;
	}
}

/* Returns false for a device, a pipe, a directory, a memfd, and the files of /proc and the like. */
static __always_inline bool is_stored_file(const struct file *file)
{
	const struct inode *inode = KREAD(file, f_inode);

	return (KREAD(inode, i_mode) & S_IFMT) == S_IFREG &&
	       !(KREAD(file, f_path.mnt, mnt_flags) & MNT_INTERNAL) &&
	       !is_kernel_filesystem((__u32)KREAD(inode, i_sb, s_magic));
}

/* The inode's field was renamed in 6.7, and split in 6.11. */
static __always_inline __u64 modified_unix_ns(const struct inode *inode)
{
	const struct inode___times *plain = (const void *)inode;
	const struct inode___private_times *private = (const void *)inode;
	const __u64 ns_per_s = 1000000000;

	if (bpf_core_field_exists(inode->i_mtime_sec))
		return (__u64)KREAD(inode, i_mtime_sec) * ns_per_s + KREAD(inode, i_mtime_nsec);
	if (bpf_core_field_exists(plain->i_mtime))
		return (__u64)KREAD(plain, i_mtime.tv_sec) * ns_per_s +
		       (__u64)KREAD(plain, i_mtime.tv_nsec);
	return (__u64)KREAD(private, __i_mtime.tv_sec) * ns_per_s +
	       (__u64)KREAD(private, __i_mtime.tv_nsec);
}

/* Returns the file's ctime. The inode's field was renamed in 6.6, and split in 6.11. */
static __always_inline __s64 changed_unix_s(const struct inode *inode)
{
	const struct inode___times *plain = (const void *)inode;
	const struct inode___private_times *private = (const void *)inode;

	if (bpf_core_field_exists(inode->i_ctime_sec))
		return KREAD(inode, i_ctime_sec);
	if (bpf_core_field_exists(plain->i_ctime))
		return KREAD(plain, i_ctime.tv_sec);
	return KREAD(private, __i_ctime.tv_sec);
}

/* Returns a number that differs between tasks whose root directories differ. */
static __always_inline __u32 root_number_of(const struct fs_struct *fs)
{
	const struct inode *root = KREAD(fs, root.dentry, d_inode);

	return KREAD(root, i_sb, s_dev) ^ (__u32)KREAD(root, i_ino) << 8;
}

/*
 * An inode of overlayfs has no generation, and its layers can use the same inode numbers. A file
 * that began in a lower layer keeps its number when it is copied up, and gets 0 here. One that
 * began in the upper layer has its upper inode's number, and gets that inode's generation and a bit
 * above it.
 *
 * overlayfs is often a module, whose types only CAP_SYS_ADMIN can read. So the pointer to the upper
 * dentry is found by its place, which is directly after the inode in struct ovl_inode.
 */
static __always_inline __u64 generation_of(const struct inode *inode)
{
	if (KREAD(inode, i_sb, s_magic) != OVERLAYFS_MAGIC)
		return KREAD(inode, i_generation);
	const __u64 dentry = pointer_at((const char *)inode + bpf_core_type_size(struct inode));

	if (!dentry)
		return 0;
	const struct inode *upper = KREAD(KCAST(dentry, dentry), d_inode);

	return KREAD(upper, i_ino) == KREAD(inode, i_ino) ?
		       1ULL << 32 | KREAD(upper, i_generation) :
		       0;
}
