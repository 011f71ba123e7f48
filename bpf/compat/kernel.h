/*
 * Functions that read the kernel's own structures. Every difference between the supported kernels
 * is handled here or in read.h.
 */
#pragma once

#include "compat/read.h"

enum {
	E2BIG = 7,
	EBUSY = 16,
	EEXIST = 17,
	SIGKILL = 9,
	PF_EXITING = 0x4,
	PF_FORKNOEXEC = 0x40,
	PF_KTHREAD = 0x200000,
	SIGNAL_GROUP_EXIT = 0x4,
};

enum {
	TASK_UNINTERRUPTIBLE = 0x2,
	TASK_STOPPED = 0x4,
	TASK_TRACED = 0x8,
	TASK_DEAD = 0x80,
	TASK_NOLOAD = 0x400,
	TASK_WAKING = 0x200,
	TASK_NEW = 0x800,
	TASK_RTLOCK_WAIT = 0x1000,
	TASK_FROZEN = 0x8000,
};

enum {
	MM_FILEPAGES = 0,
	MM_ANONPAGES = 1,
	MM_SHMEMPAGES = 3
};

/*
 * Returns a zero whose value the verifier does not know. The verifier of 6.1 checks a loop's
 * callback only once, and removes the branches that the first values do not take. So the state of a
 * loop must start from this and not from a constant.
 */
static __always_inline __u64 opaque_zero(void)
{
	static volatile __u64 zero;

	return zero;
}

/*
 * Use this to test several pointers in one condition. Otherwise clang may combine them with an OR,
 * which verifiers up to 6.12 refuse.
 */
#define IS_NULL(pointer)                                                                           \
	({                                                                                         \
		barrier_var(pointer);                                                              \
		!(pointer);                                                                        \
	})

#ifdef PROBE_READS
#define stop_preemption() (void)0
#define allow_preemption() (void)0
#else
KERNEL_FUNCTION(void, bpf_preempt_disable, void);
KERNEL_FUNCTION(void, bpf_preempt_enable, void);

/*
 * Older kernels run every hook without preemption. These make newer ones do the same, so that a
 * task never waits for a CPU while it holds a scratch buffer or an unfinished ring record.
 */
#define stop_preemption() (SETTING(is_preemptible) ? bpf_preempt_disable() : (void)0)
#define allow_preemption() (SETTING(is_preemptible) ? bpf_preempt_enable() : (void)0)
#endif

static __always_inline __u64 pages_or_zero(__s64 pages)
{
	return pages > 0 ? (__u64)pages : 0;
}

/*
 * Reads one RSS count on kernels up to 6.1. There each thread keeps its latest few page faults in a
 * count of its own, and for a tiny program those are all of its pages.
 */
#define ATOMIC_RSS(task, mm, kind)                                                                 \
	(KREAD((const struct mm_struct___atomic_rss *)(mm), rss_stat.count[kind].counter) +        \
	 (bpf_core_field_exists(((struct task_struct___atomic_rss *)0)->rss_stat) ?                \
		  KREAD((const struct task_struct___atomic_rss *)(task), rss_stat.count[kind]) :   \
		  0))

struct resident_pages {
	__u64 file;
	__u64 anon;
	__u64 shmem;
};

/*
 * Returns the task's resident pages. From 6.2 the counts are per-CPU counters. Only their shared
 * part is read, and that can be negative.
 */
static __always_inline struct resident_pages task_resident_pages(const struct task_struct *task,
								 const struct mm_struct *mm)
{
#ifdef PROBE_READS
	/*
	 * This tests for a field and not for the type. libbpf 1.1 looks for a missing type in the
	 * kernel's modules, which needs CAP_SYS_ADMIN.
	 */
	if (bpf_core_field_exists(((struct mm_struct___atomic_rss *)0)->rss_stat.count))
		return (struct resident_pages){ pages_or_zero(ATOMIC_RSS(task, mm, MM_FILEPAGES)),
						pages_or_zero(ATOMIC_RSS(task, mm, MM_ANONPAGES)),
						pages_or_zero(
							ATOMIC_RSS(task, mm, MM_SHMEMPAGES)) };
#endif
	return (struct resident_pages){ pages_or_zero(KREAD(mm, rss_stat[MM_FILEPAGES].count)),
					pages_or_zero(KREAD(mm, rss_stat[MM_ANONPAGES].count)),
					pages_or_zero(KREAD(mm, rss_stat[MM_SHMEMPAGES].count)) };
}

static __always_inline __u64 task_rss_pages(const struct task_struct *task,
					    const struct mm_struct *mm)
{
	const struct resident_pages pages = task_resident_pages(task, mm);

	return pages.file + pages.anon + pages.shmem;
}

/* on_cpu is an int on older kernels, a byte on newer ones, and missing without SMP. */
static __always_inline bool task_on_cpu(const struct task_struct *task)
{
	return bpf_core_field_exists(task->on_cpu) && KREAD_BITS(task, on_cpu);
}

/* Returns true once the task has made its last context switch. Its counters are then final. */
static __always_inline bool task_is_dead(const struct task_struct *task)
{
	return (KREAD(task, __state) & TASK_DEAD) && !task_on_cpu(task);
}

static __always_inline bool task_is_exiting(const struct task_struct *task)
{
	return KREAD(task, flags) & PF_EXITING;
}

static __always_inline bool task_is_leader(const struct task_struct *task)
{
	return KREAD(task, group_leader) == task;
}

static __always_inline void read_task_uids(const struct task_struct *task,
					   struct process_info *info)
{
	const struct cred *credentials = KREAD(task, real_cred);

	info->uid = KREAD(credentials, uid.val);
	info->euid = KREAD(credentials, euid.val);
}

/* Returns the status that wait() will report for the task's process. */
static __always_inline __u32 task_wait_status(const struct task_struct *task)
{
	const struct signal_struct *signal = KREAD(task, signal);

	if (KREAD(signal, flags) & SIGNAL_GROUP_EXIT)
		return (__u32)KREAD(signal, group_exit_code);
	return (__u32)KREAD(task, exit_code);
}

/* Returns the task's number and namespace at one level of nested pid namespaces, or NULL. */
static __always_inline const struct upid *task_upid(const struct task_struct *task, __u32 level)
{
	const struct pid *pid = (const void *)KADDRESS(task, thread_pid);

	if (!pid || KREAD(KCAST(pid, pid), level) < level)
		return NULL;
	return KCAST(upid, (const char *)pid + bpf_core_field_offset(pid->numbers) +
				   (__u64)level * bpf_core_type_size(struct upid));
}

/* Returns a bit for each counter that this kernel keeps. Some depend on its configuration. */
static __always_inline __u32 supported_counters(void)
{
	const struct task_struct *task = NULL;
	__u32 mask = (1U << COUNTER_COUNT) - 1;

#define CHECK_COUNTER(NAME, id, field, ...)                                                        \
	if (!bpf_core_field_exists(task->field))                                                   \
		mask &= ~(1U << COUNTER_##NAME);
	TASK_COUNTERS(CHECK_COUNTER)
	return mask;
}

#define READ_IF_BUILT(task, field) (bpf_core_field_exists((task)->field) ? KREAD(task, field) : 0)

/* Returns whether the task is in a run queue, and the kernel has noted when it got there. */
static __always_inline bool task_is_queued(const struct task_struct *task)
{
	return READ_IF_BUILT(task, sched_info.last_queued) && !KREAD(task, __state);
}

/*
 * Returns how long the task has been waiting for a CPU, if it is waiting now. The kernel adds a
 * wait to run_delay only when it ends, so a starved task would otherwise show none. The run queue's
 * clock can be reached only with CONFIG_FAIR_GROUP_SCHED. Call this after reading run_delay: in
 * that order a wait that ends meanwhile can be missed, but not counted twice.
 */
static __always_inline __u64 open_runqueue_wait_ns(const struct task_struct *task)
{
	if (!bpf_core_field_exists(task->se.cfs_rq) || !task_is_queued(task))
		return 0;
	const __u64 clock_ns = KREAD(task, se.cfs_rq, rq, clock);
	const __u64 queued_ns = READ_IF_BUILT(task, sched_info.last_queued);

	return queued_ns && clock_ns > queued_ns ? clock_ns - queued_ns : 0;
}

/* Returns the part of its CPU's run queue that belongs to the task's cgroup, or NULL. */
static __always_inline const struct cfs_rq *task_queue(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) ? KREAD(task, se.cfs_rq) : NULL;
}

/*
 * Returns how long a quota has held back the queue, in the periods that have ended. Before 6.6 the
 * only such clock is one that runs slower on a CPU below its top frequency.
 */
static __always_inline __u64 throttled_clock_ns(const struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_self_time))
		return BPF_CORE_READ(queue, throttled_clock_self_time);
	return bpf_core_field_exists(queue->throttled_clock_pelt_time) ?
		       BPF_CORE_READ(queue, throttled_clock_pelt_time) :
		       0;
}

/* Reads the thread's own counters. Those in signal_struct would include reaped children. */
static __always_inline void task_counters(const struct task_struct *task, __u64 *counters)
{
#define READ_COUNTER(NAME, id, field, ...) counters[COUNTER_##NAME] = READ_IF_BUILT(task, field);
	TASK_COUNTERS(READ_COUNTER)
	counters[COUNTER_RUNQUEUE_NS] += open_runqueue_wait_ns(task);
}

/*
 * Returns the state of a task that is off the run queue. An idle kernel thread counts as sleeping,
 * although it is uninterruptible.
 */
static __always_inline enum thread_state blocked_state(__u32 state, bool frozen)
{
	/* The parent of a vfork also sets `frozen` while it waits, but it is not stopped. */
	if ((frozen && !(state & TASK_UNINTERRUPTIBLE)) ||
	    (state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN)))
		return STATE_STOPPED;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT)) && !(state & TASK_NOLOAD))
		return STATE_UNINTERRUPTIBLE;
	return STATE_SLEEPING;
}
