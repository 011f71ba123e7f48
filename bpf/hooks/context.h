/* The program that user space runs once, before the capture starts. */
#pragma once

#include "compat/waits.h"
#include "core/find.h"

/*
 * Tells user space what it cannot see from inside its namespaces: which pid namespace it is in, the
 * kernel's own clock, and which counters the kernel keeps. It also notes where registers are saved,
 * and which task is ptally's.
 */
SEC("raw_tp")
int learn_context(const void *arguments)
{
	const struct task_struct *task = task_at(bpf_get_current_task());
	const struct upid *upid;

	control.own_task = bpf_get_current_task();
	control.pid_level = KREAD(task, thread_pid, level);
	upid = task_upid(task, control.pid_level);
	control.pid_namespace = upid ? (__u64)KREAD(upid, ns) : 0;
	control.registers_offset_bytes = saved_registers_offset();
	control.supported_counters = supported_counters();
	control.now_ns = bpf_ktime_get_boot_ns();
	return 0;
}
