/*
 * Macros that read kernel memory: KCAST() gives an address a type, and KREAD() reads a field
 * through it. A bad address reads as zero.
 *
 * In the build with PROBE_READS, each read calls a helper, which works on every kernel. In the
 * others, reads are plain loads, which is much faster but needs Linux 6.2.
 */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "shared/wire.h"

/* User space sets these before it loads the programs. */
const volatile struct wire_settings settings;

/*
 * Reads one of the numbers in `settings`. A load from memory would cost every hook a miss in the
 * TLB, so this is a constant that stands for the setting, and link_constants() replaces it. The
 * asm is volatile so that clang keeps it next to its use, where the verifier must see a constant.
 */
#ifdef PROBE_READS
#define SETTING(name) settings.name
#else
#define SETTING(name)                                                                              \
	({                                                                                         \
		__u32 value_ = 0;                                                                  \
                                                                                                   \
		if (SETTING_INDEX(name) + 1 > SETTINGS_LEFT_OUT)                                   \
			asm volatile("%0 = %1"                                                     \
				     : "=w"(value_)                                                \
				     : "i"(WIRE_FIRST_SETTING_NUMBER + SETTING_INDEX(name)));      \
		value_;                                                                            \
	})
#endif

#define SETTING_INDEX(name) (__builtin_offsetof(struct wire_settings, name) / sizeof(__u32))

/*
 * The verifier spends time even on code that is switched off, so the build with PLAIN_CAPTURE
 * leaves out that of the first few settings.
 */
#ifdef PLAIN_CAPTURE
#define SETTINGS_LEFT_OUT SETTING_INDEX(ring_bytes)
#else
#define SETTINGS_LEFT_OUT 0
#endif

/*
 * Use this in place of __noinline if a build may leave an argument unused. clang would then not
 * pass it, and the verifier would refuse the call.
 */
#define KEEPS_ARGUMENTS __weak __noinline

/*
 * Inlined and unrolled code makes a hook faster, but takes the verifier longer at every start. So
 * it is used only in the full build, whose captures usually run for a long time. HOT_FUNCTION marks
 * a function that runs for every process, and is inlined there. In the other builds, inlining
 * would repeat its code at each call, or make the stack of on_free() too large.
 */
#if defined(PLAIN_CAPTURE) || defined(PROBE_READS) || defined(SAMPLER)
#define FAVOURS_FAST_HOOKS false
#define HOT_FUNCTION __noinline
#else
#define FAVOURS_FAST_HOOKS true
#define HOT_FUNCTION static __always_inline
#endif

#define READ_ONCE(place) (*(volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) (READ_ONCE(place) = (value))

#ifdef PROBE_READS

#define KCAST(type, address) ((const struct type *)(address))
/* libbpf's macro would take any field that is named in its first argument for the kernel's. */
#define KREAD(object, ...)                                                                         \
	({                                                                                         \
		typeof(object) object_ = (object);                                                 \
		BPF_CORE_READ(object_, __VA_ARGS__);                                               \
	})
#define KREAD_BITS(object, field) BPF_CORE_READ_BITFIELD_PROBED(object, field)

#else

/* Declares one of WIRE_FUNCTION_NAMES. */
#define KERNEL_FUNCTION(result, name, ...)                                                         \
	static result (*const name)(__VA_ARGS__) =                                                 \
		(void *)(WIRE_FIRST_HELPER_NUMBER + WIRE_FUNCTION_##name)

KERNEL_FUNCTION(void *, bpf_rdonly_cast, const void *address, __u32 type_id);

#define KCAST(type, address)                                                                       \
	((const struct type *)bpf_rdonly_cast((const void *)(address),                             \
					      SETTING(type_ids[WIRE_TYPE_##type])))
/* `object` must come from KCAST() or from another KREAD(). */
#define KREAD(object, ...) READ_ONCE(___arrow(object, __VA_ARGS__))
/* libbpf's macro evaluates its first argument six times. */
#define KREAD_BITS(object, field)                                                                  \
	({                                                                                         \
		typeof(object) object_ = (object);                                                 \
		BPF_CORE_READ_BITFIELD(object_, field);                                            \
	})

#endif

/* This is the kernel's container_of(). The result needs KCAST() before KREAD() can use it. */
#define CONTAINER_OF(pointer, type, member)                                                        \
	((type *)((char *)(pointer)-bpf_core_field_offset(((type *)0)->member)))

/*
 * Turns a pointer into a plain number. The verifier does not let a pointer to a kernel struct be
 * passed to a function that is not inlined, so tasks are passed by address. A cast would not do,
 * because the verifier would still see a pointer.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/*
 * Copies an array on a path that is seldom taken. A memcpy() is faster, but it is unrolled, and the
 * verifier checks each of its instructions at every start.
 */
#define COPY_SELDOM(into, from) bpf_probe_read_kernel(into, sizeof(into), from)

static __always_inline const struct task_struct *task_at(__u64 address)
{
	return KCAST(task_struct, address);
}

/*
 * Returns the running task as a pointer that the verifier trusts, so loads through it need no guard
 * against a bad address. Follow no field that is marked __rcu from it, such as real_cred. On a
 * kernel that was built with clang, the verifier would refuse that without a test for NULL.
 */
static __always_inline const struct task_struct *running_task(void)
{
#ifdef PROBE_READS
	return task_at(bpf_get_current_task());
#else
	return bpf_get_current_task_btf();
#endif
}

/* Reads 8 bytes of kernel memory, usually a pointer, as a plain number. A bad address gives 0. */
static __always_inline __u64 pointer_at(const void *place)
{
#ifdef PROBE_READS
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), place);
	return address;
#else
	/*
	 * The verifier allows a load only from a field of a struct, so the address is cast to a
	 * struct. Any struct whose first field is a 64-bit number will do.
	 */
	return READ_ONCE(*(const __u64 *)KCAST(pt_regs, place));
#endif
}

/*
 * Reads a field that is a pointer as a plain number. Unlike the result of KREAD(), that can be
 * passed to a function that is not inlined. `object` needs no KCAST().
 */
#define KADDRESS(object, field) pointer_at(&(object)->field)

/*
 * Copies the dentry's name and a NUL, and returns their size or an error. `name` must have room for
 * WIRE_COMPONENT_BYTES.
 */
static __always_inline long read_dentry_name(const struct dentry *dentry, char *name)
{
	const unsigned char *from = KREAD(dentry, d_name.name);
#ifndef PROBE_READS
	enum {
		SHORT_NAME_BYTES = 3 * sizeof(__u64)
	};
	__u64 length = KREAD(dentry, d_name.len);

	/* The helper is slow, so a short name is loaded as in pointer_at(). */
	barrier_var(length);
	if (length < SHORT_NAME_BYTES && from) {
		const __u64 *words = (const __u64 *)KCAST(pt_regs, from);
		__u64 *into = (__u64 *)name;

		into[0] = words[0];
		/* Most names fit in one word, and each guarded load costs several instructions. */
		if (length > sizeof(*words)) {
			into[1] = words[1];
			into[2] = words[2];
		}
		name[length] = '\0';
		return (long)length + 1;
	}
#endif
	return bpf_probe_read_kernel_str(name, WIRE_COMPONENT_BYTES, from);
}

/*
 * Copies a string and its NUL, and returns their size or an error. The helper copies one byte at a
 * time, so a short string is loaded in words. `into` must have room for WIRE_PATH_BYTES, and be
 * aligned to 8.
 */
static __always_inline long read_kernel_string(char *into, const char *from)
{
	enum {
		SHORT_STRING_BYTES = 64
	};
	const __u64 ones = 0x0101010101010101;

#pragma nounroll
	for (__u64 at = 0; FAVOURS_FAST_HOOKS && at < SHORT_STRING_BYTES; at += sizeof(__u64)) {
		const __u64 word = pointer_at(from + at);
		/* The lowest bit that this sets is the top bit of the first NUL. */
		const __u64 nuls = (word - ones) & ~word & (ones << 7);
		/* This has a 1 in each byte up to the NUL. The product below sums them. */
		const __u64 used = (nuls ^ (nuls - 1)) & ones;

		*(__u64 *)(into + at) = word;
		if (nuls)
			return (long)(at + (used * ones >> 56));
	}
	return bpf_probe_read_kernel_str(into, WIRE_PATH_BYTES, from);
}

/* `name` must have room for 16 bytes, and be aligned to 8. */
static __always_inline void read_task_name(const struct task_struct *task, char *name)
{
#ifdef PROBE_READS
	bpf_core_read(name, sizeof(task->comm), &task->comm);
#else
	__builtin_memcpy(__builtin_assume_aligned(name, 8), __builtin_assume_aligned(task->comm, 8),
			 sizeof(task->comm));
#endif
}
