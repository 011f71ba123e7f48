/*
 * Gives numbers to the files that are read. Most opens of a build read a file again, and adding its
 * number to a list (see rereads.h) costs much less than a whole record.
 *
 * A file gets its number in a whole record, and a cache then leads from the file's fingerprint to
 * the number. A file that has left the cache gets a new one. No number is given out twice, so once
 * they are used up, the files that are not in the cache are always sent whole.
 */
#pragma once

#include "compat/files.h"
#include "core/ring.h"

enum {
	FINGERPRINT_STEPS = 24,
	LONGEST_NUMBERED_PATH_BYTES = 256, /* this bounds what user space must keep */
	ENTRIES_PER_SET = 5,
	/*
	 * The kernel takes a map of up to 32 KiB from memory that has large pages. With a larger
	 * one, misses in the TLB would cost half of what the cache saves.
	 */
	NUMBER_SETS = 660,
};

/* An entry is 0, or the sum of a fingerprint and a number. An inode's address chooses the set. */
struct number_set {
	__u64 writes; /* this is part of each fingerprint; see forget_number() */
	__u64 entries[ENTRIES_PER_SET];
};

ARRAY_MAP(file_numbers, BPF_MAP_TYPE_ARRAY, struct number_set, NUMBER_SETS);

static __u64 last_file_number;

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static __always_inline struct number_set *number_set_of(const struct file *file)
{
	const __u32 index = (__u32)((mix(0, pointer_at(&file->f_inode)) >> 32) * NUMBER_SETS >> 32);

	return bpf_map_lookup_elem(&file_numbers, &index);
}

/*
 * Adds the file's path to the hash, from the kernel's hashes of its names. Returns 0 if the path
 * has too many names and mounts, or does not reach the root's mount.
 *
 * A rename can come between this and the copying of the path into a record. But it raises `d_seq`,
 * so no later open has this fingerprint, even if the old name comes back.
 */
static __always_inline __u64 mix_path(__u64 hash, const struct file *file,
				      const struct vfsmount *root)
{
	const struct vfsmount *vfsmount = KREAD(file, f_path.mnt);
	const struct dentry *mount_root = KREAD(vfsmount, mnt_root);
	const struct dentry *dentry = KREAD(file, f_path.dentry);

#pragma nounroll
	for (__u32 step = 0; step < FINGERPRINT_STEPS; step++) {
		if (dentry != mount_root) {
			hash = mix(hash, KREAD(dentry, d_name.hash_len) +
						 KREAD(dentry, d_seq.seqcount.sequence));
			dentry = KREAD(dentry, d_parent);
			continue;
		}
		if (vfsmount == root)
			return hash;
		const struct mount *mount = KCAST(mount, CONTAINER_OF(vfsmount, struct mount, mnt));

		dentry = KREAD(mount, mnt_mountpoint);
		vfsmount = &KREAD(mount, mnt_parent)->mnt;
		mount_root = KREAD(vfsmount, mnt_root);
	}
	return 0;
}

/*
 * Returns a hash of what a record of this open would say, with its lowest bits left clear for a
 * number. Returns 0 unless the open only reads.
 */
static __always_inline __u64 fingerprint_of(const struct task_struct *task, const struct file *file,
					    const struct number_set *set)
{
	const struct inode *inode = KREAD(file, f_inode);
	const struct fs_struct *fs = KREAD(task, fs);

	if ((KREAD(file, f_mode) & (FMODE_READ | FMODE_WRITE | FMODE_CREATED)) != FMODE_READ)
		return 0;
	__u64 hash = mix_path(root_number_of(fs), file, KREAD(fs, root.mnt));

	if (!hash)
		return 0;
	hash = mix(hash, READ_ONCE(set->writes));
	hash = mix(hash, KREAD(inode, i_ino));
	hash = mix(hash, (__u64)KREAD(inode, i_sb, s_dev) << 32 | KREAD(inode, i_generation));
	hash = mix(hash, modified_unix_ns(inode));
	hash = mix(hash, (__u64)changed_unix_s(inode));
	return mix(hash, (__u64)KREAD(inode, i_size)) & ~(WIRE_FILE_NUMBERS - 1ULL);
}

/* Returns the file's number, or 0 if the cache does not have it. */
static __always_inline __u16 find_number(const struct number_set *set, __u64 fingerprint)
{
	for (__u32 at = 0; fingerprint && at < ENTRIES_PER_SET; at++) {
		const __u64 number = READ_ONCE(set->entries[at]) - fingerprint;

		if (number < WIRE_FILE_NUMBERS)
			return (__u16)number;
	}
	return 0;
}

/*
 * Returns whether the file last changed over a second ago. A write, a rename, a link or an unlink
 * will then give it another ctime, and so another fingerprint.
 */
static __always_inline bool is_at_rest(const struct file *file)
{
	const __u64 age_s = (bpf_ktime_get_boot_ns() - control.start_ns) / 1000000000;

	return changed_unix_s(KREAD(file, f_inode)) + 1 < (__s64)(SETTING(start_unix_s) + age_s);
}

/* Returns a number for the file of this record, or 0 if it can have none. */
static __always_inline __u16 take_number(const struct file *file, const struct wire_file *record)
{
	if (record->names[0].path_bytes > LONGEST_NUMBERED_PATH_BYTES || !is_at_rest(file) ||
	    !ring_has_room(PRIORITY_BULK))
		return 0;
	const __u64 number = __sync_fetch_and_add(&last_file_number, 1) + 1;

	return number < WIRE_FILE_NUMBERS ? (__u16)number : 0;
}

/* Call this once the number's record is in the ring. It pushes out the set's oldest entry. */
static __always_inline void cache_number(struct number_set *set, __u64 fingerprint, __u16 number)
{
	for (__u32 at = ENTRIES_PER_SET - 1; at; at--)
		WRITE_ONCE(set->entries[at], READ_ONCE(set->entries[at - 1]));
	WRITE_ONCE(set->entries[0], fingerprint + number);
}

/*
 * An open for writing begins a new version, even if it leaves the file as it was. So this changes
 * the fingerprints of the file's whole set. Call it after the open's record is in the ring, since a
 * read whose record comes before that one is still of the old version.
 */
static __always_inline void forget_number(const struct file *file)
{
	struct number_set *set = number_set_of(file);

	if (set && is_at_rest(file))
		__sync_fetch_and_add(&set->writes, 1);
}
