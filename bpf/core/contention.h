/*
 * With --states, charges each wait for a CPU to what ran instead, or to a quota.
 *
 * Each CPU keeps a list of its latest runs. When a thread gets a CPU, its wait is divided among the
 * runs on the CPU where it was queued. The sums go into `contention`, which user space empties.
 */
#pragma once

#include "core/states.h"
#include "shared/waits.h"

enum {
	KEPT_RUNS = 32,
	/* Shorter waits are saved up, and the one that reaches this decides who is charged. */
	LEAST_CHARGE_NS = 100 * 1000,
	SHARE_BITS = 16,
};

struct cpu_run {
	__u64 start_ns;
	__u64 process_start_ns;
	__u32 pid; /* 0 for a task outside the scope */
	__u32 is_idle;
};

struct cpu_runs {
	__u64 count; /* of all that there have been; the latest is at `count - 1` */
	struct cpu_run runs[KEPT_RUNS];
};

ARRAY_MAP(cpu_runs, BPF_MAP_TYPE_PERCPU_ARRAY, struct cpu_runs, 1);
HASH_MAP(contention, struct wire_contention, __u64, 1);

/* Notes the task that gets this CPU. `entry` is NULL if it is not tracked. */
static __always_inline void note_run(const struct thread_states *entry, bool is_idle, __u64 now_ns)
{
	const __u32 only = 0;
	struct cpu_runs *cpu = bpf_map_lookup_elem(&cpu_runs, &only);
	const bool is_named = entry && !entry->muted;

	if (!cpu)
		return;
	cpu->runs[cpu->count % KEPT_RUNS] =
		(struct cpu_run){ now_ns, is_named ? entry->process.start_ns : 0,
				  is_named ? entry->process.pid : 0, is_idle };
	WRITE_ONCE(cpu->count, cpu->count + 1);
}

__noinline int add_contention(const struct wire_contention *pair, __u64 waited_ns)
{
	if (!pair || !waited_ns)
		return 0;
	/* On 6.1, a map's key must be on the stack. */
	const struct wire_contention key = *pair;
	__u64 *sum_ns = bpf_map_lookup_elem(&contention, &key);

	if (!sum_ns && !bpf_map_update_elem(&contention, &key, &waited_ns, BPF_NOEXIST))
		return 0;
	/* Another thread of the process may have added the entry meanwhile. */
	sum_ns = sum_ns ?: bpf_map_lookup_elem(&contention, &key);
	if (sum_ns)
		__sync_fetch_and_add(sum_ns, waited_ns);
	else
		count_drop(DROP_TRANSITIONS);
	return 0;
}

struct run_walk {
	const struct cpu_runs *cpu;
	struct wire_contention key;
	__u64 count;
	__u64 from_ns;
	__u64 to_ns;
	__u64 share; /* the time to charge for each nanosecond of a run, shifted by SHARE_BITS */
};

/* Goes from the latest run to the oldest that overlaps the wait. */
static long charge_run(__u32 step, struct run_walk *walk)
{
	const struct cpu_run *run = &walk->cpu->runs[(walk->count - 1 - step) % KEPT_RUNS];
	const __u64 start_ns = run->start_ns > walk->from_ns ? run->start_ns : walk->from_ns;

	if (start_ns >= walk->to_ns)
		return 0;
	walk->key.culprit = (struct process_id){ run->process_start_ns, run->pid };
	if (!run->is_idle)
		add_contention(&walk->key, (walk->to_ns - start_ns) * walk->share >> SHARE_BITS);
	walk->to_ns = start_ns;
	return start_ns == walk->from_ns;
}

/*
 * Divides `amount_ns` among the runs between those times. If the CPU has forgotten the first of
 * them, the later ones stand for all.
 */
__noinline int charge_runs(const struct thread_states *entry, __u64 amount_ns, __u64 from_ns,
			   __u64 to_ns)
{
	const __u32 only = 0;
	const struct cpu_runs *cpu =
		entry ? bpf_map_lookup_percpu_elem(&cpu_runs, &only, entry->queued_cpu) : NULL;

	if (IS_NULL(entry) || IS_NULL(cpu))
		return 0;
	const __u64 count = READ_ONCE(cpu->count);
	const __u64 oldest_ns = cpu->runs[count % KEPT_RUNS].start_ns;
	struct run_walk walk = {
		cpu, { entry->process }, count, from_ns > oldest_ns ? from_ns : oldest_ns, to_ns
	};

	if (walk.from_ns >= to_ns)
		return 0;
	walk.share = (amount_ns << SHARE_BITS) / (to_ns - walk.from_ns);
	bpf_loop(count < KEPT_RUNS ? (__u32)count : KEPT_RUNS, charge_run, &walk, 0);
	return 0;
}

/* Call this just before the transition that ends a wait for a CPU. */
static __always_inline void end_queue_wait(struct thread_states *entry, __u64 now_ns)
{
	if (entry->muted || entry->end_ns || now_ns <= entry->since_ns)
		return;
	__u64 waited_ns = now_ns - entry->since_ns;

	if (waited_ns >= LEAST_CHARGE_NS) {
		const struct wire_contention quota = { entry->process,
						       .throttled_tid = entry->tid };
		const __u64 since_ns = subtract_or_zero(
			throttled_clock_ns((const void *)entry->queue), entry->throttled_clock_ns);
		const __u64 throttled_ns = since_ns < waited_ns ? since_ns : waited_ns;

		add_contention(&quota, throttled_ns);
		waited_ns -= throttled_ns;
	}
	entry->uncharged_ns += waited_ns;
	if (entry->uncharged_ns < LEAST_CHARGE_NS)
		return;
	charge_runs(entry, entry->uncharged_ns, now_ns - waited_ns, now_ns);
	entry->uncharged_ns = 0;
}
