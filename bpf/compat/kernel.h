/* What the kernel's objects mean, and every difference between the supported kernels. */
#pragma once

#include "compat/read.h"

enum {
	E2BIG = 7,
	EBUSY = 16,
	EEXIST = 17,
	SIGKILL = 9,
	PF_EXITING = 0x4,
	PF_KTHREAD = 0x200000,
	SIGNAL_GROUP_EXIT = 0x4,
};

enum {
	TASK_UNINTERRUPTIBLE = 0x2,
	TASK_STOPPED = 0x4,
	TASK_TRACED = 0x8,
	TASK_DEAD = 0x80,
	TASK_NOLOAD = 0x400,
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
 * A zero that the verifier cannot see. That of 6.1 follows a loop's callback only once, and cuts
 * out the branches that a known first value does not take, so loop state must not start from a
 * constant.
 */
static __always_inline __u64 opaque_zero(void)
{
	static volatile __u64 zero;

	return zero;
}

/* clang may test two pointers at once with an OR, which verifiers up to 6.12 refuse. */
#define IS_NULL(pointer)                                                                           \
	({                                                                                         \
		barrier_var(pointer);                                                              \
		!(pointer);                                                                        \
	})

#ifdef PROBE_READS
#define stop_preemption() (void)0
#define allow_preemption() (void)0
#else
extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;

/*
 * Older kernels run every hook without preemption. These make newer ones do the same, so that a
 * task never waits for a CPU while it holds a scratch buffer or an unfinished ring record.
 */
#define stop_preemption() (settings.is_preemptible ? bpf_preempt_disable() : (void)0)
#define allow_preemption() (settings.is_preemptible ? bpf_preempt_enable() : (void)0)
#endif

static __always_inline __u64 pages_or_zero(__s64 pages)
{
	return pages > 0 ? (__u64)pages : 0;
}

/* Up to 6.1 each thread holds back its last few faults, which for a tiny program are all. */
#define ATOMIC_RSS(task, mm, kind)                                                                 \
	(KREAD((const struct mm_struct___atomic_rss *)(mm), rss_stat.count[kind].counter) +        \
	 (bpf_core_field_exists(((struct task_struct___atomic_rss *)0)->rss_stat) ?                \
		  KREAD((const struct task_struct___atomic_rss *)(task), rss_stat.count[kind]) :   \
		  0))

/* From 6.2 the counts are per-CPU counters, whose shared part can even be negative. */
static __always_inline __u64 task_rss_pages(const struct task_struct *task,
					    const struct mm_struct *mm)
{
#ifdef PROBE_READS
	/* Not by the type: libbpf 1.1 seeks a missing one in modules, which needs CAP_SYS_ADMIN. */
	if (bpf_core_field_exists(((struct mm_struct___atomic_rss *)0)->rss_stat.count))
		return pages_or_zero(ATOMIC_RSS(task, mm, MM_FILEPAGES)) +
		       pages_or_zero(ATOMIC_RSS(task, mm, MM_ANONPAGES)) +
		       pages_or_zero(ATOMIC_RSS(task, mm, MM_SHMEMPAGES));
#endif
	return pages_or_zero(KREAD(mm, rss_stat[MM_FILEPAGES].count)) +
	       pages_or_zero(KREAD(mm, rss_stat[MM_ANONPAGES].count)) +
	       pages_or_zero(KREAD(mm, rss_stat[MM_SHMEMPAGES].count));
}

/* The field is an int up to 6.x, a byte later, and missing on uniprocessor builds. */
static __always_inline bool task_on_cpu(const struct task_struct *task)
{
	return bpf_core_field_exists(task->on_cpu) && KREAD_BITS(task, on_cpu);
}

/* True once the task has made its last context switch, after which no counter moves. */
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
					   struct wire_process_info *info)
{
	const struct cred *credentials = KREAD(task, real_cred);

	info->uid = KREAD(credentials, uid.val);
	info->euid = KREAD(credentials, euid.val);
}

static __always_inline __u32 task_wait_status(const struct task_struct *task)
{
	const struct signal_struct *signal = KREAD(task, signal);

	if (KREAD(signal, flags) & SIGNAL_GROUP_EXIT)
		return (__u32)KREAD(signal, group_exit_code);
	return (__u32)KREAD(task, exit_code);
}

static __always_inline const struct upid *task_upid(const struct task_struct *task, __u32 level)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);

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

/* Whether the task is in a run queue now, and the kernel has noted when it got there. */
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

/* The thread's own counters. Those of signal_struct would add in the children it has reaped. */
static __always_inline void task_counters(const struct task_struct *task, __u64 *counters)
{
#define READ_COUNTER(NAME, id, field, ...) counters[COUNTER_##NAME] = READ_IF_BUILT(task, field);
	TASK_COUNTERS(READ_COUNTER)
	counters[COUNTER_RUNQUEUE_NS] += open_runqueue_wait_ns(task);
}

/* What a task that is off the run queue waits in. Idle kernel threads are asleep, not in D. */
static __always_inline enum thread_state blocked_state(__u32 state, bool frozen)
{
	/* A vfork parent sets `frozen` too, to let its cgroup freeze. That is no stop. */
	if ((frozen && !(state & TASK_UNINTERRUPTIBLE)) ||
	    (state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN)))
		return STATE_STOPPED;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT)) && !(state & TASK_NOLOAD))
		return STATE_UNINTERRUPTIBLE;
	return STATE_SLEEPING;
}
