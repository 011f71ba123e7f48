/*
 * Measures a process's own peak of resident memory, leaving out what it inherited from its parent,
 * and sends the samples for the footprint.
 */
#pragma once

#include "core/ring.h"

static __always_inline void raise_peak(struct process *process, __u64 pages)
{
	if (pages > process->exit_info.peak_pages)
		process->exit_info.peak_pages = pages;
}

/* Returns whether the process was born during the capture and has not called exec since. */
static __always_inline bool is_copy_of_parent(const struct process *process)
{
	return !READ_ONCE(process->info.execs) && !READ_ONCE(process->peak_floor_pages);
}

/* Returns the peak so far. The kernel updates its mark late, so the present size may be larger. */
static __always_inline __u64 high_water_pages(const struct mm_struct *mm, __u64 rss_pages)
{
	const __u64 mark_pages = KREAD(mm, hiwater_rss);

	return mark_pages > rss_pages ? mark_pages : rss_pages;
}

/* Sends the process's pages by kind, with memory_flags. One of its threads does so in each sweep.
 */
__noinline int send_memory(struct process *process, __u64 address, __u64 now_ns, __u32 flags)
{
	if (!SETTING(footprint) || !process || process->memory_sent_ns == now_ns)
		return 0;
	const struct task_struct *task = task_at(address);
	const struct mm_struct *mm = KREAD(task, mm);
	struct wire_memory *record =
		mm ? reserve_record_for(process, EVENT_MEMORY, sizeof(*record), now_ns) : NULL;

	if (!record)
		return 0;
	const struct resident_pages pages = task_resident_pages(task, mm);

	record->process.header.flags = flags;
	record->anon_pages = pages.anon;
	record->shmem_pages = pages.shmem;
	record->file_pages = pages.file;
	record->peak_pages = high_water_pages(mm, pages.anon + pages.shmem + pages.file);
	record->inherited_pages = READ_ONCE(process->inherited_pages);
	record->family = KREAD(mm, arg_start);
	/* If the task called exec on another CPU meanwhile, the record mixes two address spaces. */
	if (KREAD(task, mm) != mm) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return 0;
	}
	ring_submit(record);
	process->memory_sent_ns = now_ns;
	return 0;
}

/*
 * Between fork and exec a child has its parent's pages, so it has a peak only if it grew. If
 * instead it replaced many of those pages, the kernel's mark is still its parent's, and only its
 * present size is known to be its own.
 */
static __always_inline void note_peak_of_copy(struct process *process,
					      const struct task_struct *task, __u64 rss_pages,
					      __u64 peak_pages)
{
	const __u64 margin_pages = SETTING(fork_growth_pages);

	process->exit_info.peak_pages = 0;
	if (peak_pages > process->maxrss_floor_pages + margin_pages) {
		process->exit_info.peak_pages = peak_pages;
	} else if (rss_pages + margin_pages < process->maxrss_floor_pages ||
		   KREAD(task, min_flt) > margin_pages) {
		process->exit_info.peak_pages = rss_pages;
		process->exit_info.flags |= EXIT_PEAK_INCOMPLETE;
	} else if (rss_pages + margin_pages / 8 < process->maxrss_floor_pages) {
		/* It unmapped some, and a few faults may have put huge pages in their place. */
		process->exit_info.flags |= EXIT_PEAK_INCOMPLETE;
	}
}

/* Records the peak of an address space that is about to go, at an exit or at an exec. */
HOT_FUNCTION int note_last_peak(struct process *process, __u64 address, int at_exec)
{
	const struct task_struct *task = task_at(address);
	const struct mm_struct *mm = KREAD(task, mm);

	if (IS_NULL(process) || !mm || process->shares_memory)
		return 0;
	const __u64 rss_pages = task_rss_pages(task, mm);
	const __u64 peak_pages = high_water_pages(mm, rss_pages);

	if (at_exec && is_copy_of_parent(process)) {
		note_peak_of_copy(process, task, rss_pages, peak_pages);
	} else if (peak_pages > process->peak_floor_pages) {
		raise_peak(process, peak_pages);
	} else {
		raise_peak(process, rss_pages);
		process->exit_info.flags |= EXIT_PEAK_INCOMPLETE;
	}
	process->peak_seen = true;
	if (process->exit_info.peak_pages >= SETTING(least_reported_pages) &&
	    !(process->info.flags & INFO_OUTSIDE))
		send_memory(process, address, bpf_ktime_get_boot_ns(), MEMORY_IS_LAST);
	return 0;
}

/*
 * Finds the peak on kernels where no hook sees the address space just before it goes. The kernel's
 * maxrss covers all earlier programs of the process, and its parent's too. So it is this program's
 * peak only if it has risen since the exec.
 */
static __always_inline void note_peak_from_rusage(struct process *process, __u64 maxrss_pages)
{
	if (maxrss_pages > process->maxrss_floor_pages)
		raise_peak(process, maxrss_pages);
	else
		process->exit_info.flags |= EXIT_PEAK_INCOMPLETE;
}

/* Finishes the peak of the program that an exec has replaced, and starts that of the new one. */
static __always_inline void begin_image_memory(struct process *process,
					       const struct task_struct *task)
{
	const __u64 maxrss_pages = KREAD(task, signal, maxrss);

	if (!process->peak_seen) {
		if (!is_copy_of_parent(process))
			note_peak_from_rusage(process, maxrss_pages);
		else
			process->exit_info.peak_pages = 0;
	}
	process->maxrss_floor_pages = maxrss_pages;
	process->peak_floor_pages = 0;
	process->inherited_pages = 0;
	process->shares_memory = false;
	process->peak_seen = false;
}

static __always_inline void end_memory(struct process *process, __u64 address)
{
	note_last_peak(process, address, false);
	if (process->shares_memory)
		process->exit_info.flags |= EXIT_SHARED_MEMORY;
	else if (!process->peak_seen && !(process->info.flags & INFO_KERNEL))
		note_peak_from_rusage(process, KREAD(task_at(address), signal, maxrss));
}
