/*
 * Reads what a sleeping task's saved registers and open files say, on every kernel and
 * architecture.
 */
#pragma once

#include "compat/files.h"
#include "shared/waits.h"
#include "vmlinux_waits.h"

enum {
	PF_IO_WORKER = 0x10,
	S_IFIFO = 0x1000,
	S_IFCHR = 0x2000,
	S_IFSOCK = 0xc000,
	PIPEFS_MAGIC = 0x50495045,
	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
	P_PID = 1,
};

#define NO_CALL (~0U)

/* The system call that a task is in, and its first three arguments. */
struct saved_call {
	__u32 number;
	__u64 arguments[3];
};

/* Returns how far above the start of its kernel stack a task's registers are saved. */
static __always_inline __u32 saved_registers_offset(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (__u32)(address_of((const void *)bpf_task_pt_regs(task)) -
		       (__u64)BPF_CORE_READ(task, stack));
}

static __always_inline const struct pt_regs *saved_registers(const struct task_struct *task,
							     __u32 offset_bytes)
{
	return KCAST(pt_regs, (__u64)KREAD(task, stack) + offset_bytes);
}

/* A task that was interrupted, or took a page fault, is in no system call. */
static __always_inline __u32 saved_call_number(const struct pt_regs *registers)
{
	return is_x86() ? (__u32)KREAD(registers, orig_ax) : (__u32)KREAD(registers, syscallno);
}

/* Kernel threads make no system calls, and those of 32-bit programs are not told apart. */
static __always_inline struct saved_call read_saved_call(const struct task_struct *task,
							 __u32 offset_bytes)
{
	const struct pt_regs *registers = saved_registers(task, offset_bytes);
	const bool is_32_bit = is_x86() ? KREAD(task, thread_info.status) & X86_TS_COMPAT :
					  KREAD(task, thread_info.flags) & ARM64_TIF_32BIT;

	if (is_32_bit || (KREAD(task, flags) & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)))
		return (struct saved_call){ NO_CALL };
	if (is_x86())
		return (struct saved_call){ saved_call_number(registers),
					    { KREAD(registers, di), KREAD(registers, si),
					      KREAD(registers, dx) } };
	return (struct saved_call){ saved_call_number(registers),
				    { KREAD(registers, orig_x0), KREAD(registers, regs[1]),
				      KREAD(registers, regs[2]) } };
}

/* The consoles, pseudoterminals and serial ports have these major numbers. */
static __always_inline bool is_terminal(__u32 device)
{
	const __u32 major = device >> 20;

	return major == 4 || major == 5 || major - 136 < 8 || major == 188 || major == 204 ||
	       major == 229;
}

/*
 * Returns when a sleeping task last left a CPU. The scheduler has a clock of its own, which can be
 * read only with CONFIG_FAIR_GROUP_SCHED. Without it this returns `now_ns`.
 */
static __always_inline __u64 last_ran_ns(const struct task_struct *task, __u64 now_ns)
{
	const __u64 arrived_ns = READ_IF_BUILT(task, sched_info.last_arrival);

	if (!bpf_core_field_exists(task->se.cfs_rq) || !arrived_ns)
		return now_ns;
	const __u64 clock_ns = KREAD(task_at(bpf_get_current_task()), se.cfs_rq, rq, clock);
	const __u64 ran_ns =
		KREAD(task, se.sum_exec_runtime) - KREAD(task, se.prev_sum_exec_runtime);
	const __u64 slept_ns = clock_ns - arrived_ns - ran_ns;

	return slept_ns < now_ns ? now_ns - slept_ns : now_ns;
}

/* A lock that is held, and the first request that it blocks. */
struct held_lock {
	__u64 file;
	__u64 blocked_file; /* 0 if it blocks none */
	__u32 tgid;
};

#define READ_HELD_LOCK(type, link, list, requests, member, pid, file)                              \
	({                                                                                         \
		const struct type *lock = CONTAINER_OF(link, struct type, list);                   \
		const struct list_head *first = BPF_CORE_READ(lock, requests.next);                \
		const struct type *request = CONTAINER_OF(first, struct type, member);             \
                                                                                                   \
		(struct held_lock){ (__u64)BPF_CORE_READ(lock, file),                              \
				    first == &lock->requests ?                                     \
					    0 :                                                    \
					    (__u64)BPF_CORE_READ(request, file),                   \
				    (__u32)BPF_CORE_READ(lock, pid) };                             \
	})

/* `link` is the lock's place in its inode's list. */
static __always_inline struct held_lock read_held_lock(const struct list_head *link)
{
	if (bpf_core_field_exists(((struct file_lock *)0)->c.flc_list))
		return READ_HELD_LOCK(file_lock, link, c.flc_list, c.flc_blocked_requests,
				      c.flc_blocked_member, c.flc_pid, c.flc_file);
	return READ_HELD_LOCK(file_lock___flat, link, fl_list, fl_blocked_requests,
			      fl_blocked_member, fl_pid, fl_file);
}

static __always_inline const struct sock *sock_of(__u64 file)
{
	const void *socket = KREAD(KCAST(file, file), private_data);

	return KREAD(KCAST(socket, socket), sk);
}

/* Returns NULL for another family, or if Unix sockets are in a module. */
static __always_inline const struct unix_sock *as_unix_sock(const struct sock *sock)
{
	return KREAD(sock, __sk_common.skc_family) == AF_UNIX &&
			       bpf_core_field_exists(((struct unix_sock *)0)->peer) ?
		       KCAST(unix_sock, sock) :
		       NULL;
}
