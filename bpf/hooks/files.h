/*
 * The hook for --files. It runs as each system call of the host returns, because that tracepoint
 * exists on kernels without fentry too. Small entry programs test the call's number, and jump to
 * on_file_call() for the few calls that matter. A kernel that can preempt them gets several, for
 * the reason that entry.h gives.
 */
#pragma once

#include "core/file_numbers.h"
#include "core/files.h"
#include "core/prefetch.h"
#include "hooks/entry.h"

enum {
	INHERITED_FDS = 10, /* a shell's redirections can name these descriptors */
	SIG_BLOCK = 0,
};

JUMP_MAP(file_call_jump);

/*
 * Returns what the call's number has in the table that fill_file_calls() made, or 0 if the call
 * failed or is not watched. The tracepoint's arguments are the registers and the call's result.
 */
static __always_inline __u8 table_entry_for(const __u64 *arguments)
{
	__u64 number = call_number((const struct pt_regs *)arguments[0]);

	barrier_var(number);
	if (number >= WIRE_CALL_NUMBERS || (__s64)arguments[1] < 0)
		return 0;
	/* A load from the table can miss the TLB, so openat() and most other calls do without. */
	if (number == SETTING(openat_number))
		return (__u8)SETTING(openat_entry);
	const __u64 filter =
		(__u64)SETTING(file_call_filter[1]) << 32 | SETTING(file_call_filter[0]);

	if (!(filter >> number % 64 & 1) && !is_32_bit_call(bpf_get_current_task_btf()))
		return 0;
	return settings.file_calls[number];
}

static __always_inline enum file_call native_call_in(__u8 entry)
{
	return entry % (1 << WIRE_CALL_BITS);
}

static __always_inline enum file_call file_call_in(__u8 entry, const __u64 *arguments,
						   const struct task_struct *task)
{
	if (entry && is_arm64_exec((const struct pt_regs *)arguments[0]))
		return CALL_EXEC;
	return is_32_bit_call(task) ? entry >> WIRE_CALL_BITS : native_call_in(entry);
}

struct inherited_walk {
	struct process *process;
	struct scratch *scratch;
	__u64 previous_file;
	__u32 slot;
};

static long send_inherited_file(__u32 fd, struct inherited_walk *walk)
{
	const __u64 file = own_open_file(fd);
	const int flags = file && file != walk->previous_file ?
				  describe_open_file(walk->slot, file, true) :
				  0;

	if (flags)
		send_file_record(walk->scratch, walk->process);
	if (flags & WIRE_FILE_WRITTEN)
		forget_number(KCAST(file, file));
	walk->previous_file = file;
	return 0;
}

/* Sends the program that now runs, and the files that it was given. */
static __always_inline void send_exec_files(struct scratch *scratch, __u32 slot,
					    const struct task_struct *task, struct process *process)
{
	const struct file *program = KREAD(task, mm, exe_file);
	struct inherited_walk walk = { process, scratch, opaque_zero(), slot };

	set_record_time(scratch, task, false);
	if (describe_open_file(slot, address_of(program), false))
		send_file_record(scratch, process);
	bpf_loop(INHERITED_FDS, send_inherited_file, &walk, 0);
}

/*
 * The file that an open returned. It is looked up once and passed on, because another thread can
 * close the descriptor, and a second look-up might then find another file.
 */
struct opened_file {
	__u64 address;
	__u64 fingerprint;
};

/*
 * A file that was just created is sent with the name that was given for it. That shows user space
 * where a symbolic link to a directory leads, in case the file is then renamed by the same route.
 */
static __always_inline void send_opened_file(struct scratch *scratch, __u32 slot,
					     const struct task_struct *task,
					     struct process *process, const __u64 *arguments,
					     enum file_call call, struct opened_file opened)
{
	const int flags = opened.address ? describe_open_file(slot, opened.address, false) : 0;

	if (!flags)
		return;
	set_record_time(scratch, task, is_read_of_old_file(file_record_in(scratch)));
	if (flags & WIRE_FILE_CREATED) {
		const struct call_arguments given = read_call_arguments((const void *)arguments[0]);

		append_given_name(slot, call == CALL_OPENAT ? (int)given.value[0] : AT_FDCWD,
				  call == CALL_OPENAT ? given.value[1] : given.value[0], true);
	}
	const struct file *file = KCAST(file, opened.address);
	struct number_set *set = number_set_of(file);
	const __u16 number = opened.fingerprint && flags == WIRE_FILE_READ ?
				     take_number(file, file_record_in(scratch)) :
				     0;

	file_record_in(scratch)->number = number;
	if (send_file_record(scratch, process) && number && set)
		cache_number(set, opened.fingerprint, number);
	if (flags & WIRE_FILE_WRITTEN)
		forget_number(file);
}

/* Sends a rename, a link or an unlink. Its arguments are first put as renameat2() takes them. */
static __always_inline void send_naming(struct scratch *scratch, __u32 slot,
					const struct task_struct *task, struct process *process,
					const __u64 *arguments, enum file_call call)
{
	struct call_arguments given = read_call_arguments((const void *)arguments[0]);
	const bool unlinks = call == CALL_UNLINK || call == CALL_UNLINKAT;
	__u32 flags = WIRE_FILE_RENAMED;

	if (call == CALL_UNLINKAT && (given.value[2] & AT_REMOVEDIR))
		return;
	if (call == CALL_RENAME || call == CALL_LINK || call == CALL_UNLINK)
		given = (struct call_arguments){ { (__u64)AT_FDCWD, given.value[0], (__u64)AT_FDCWD,
						   given.value[1] } };
	if (unlinks)
		flags = WIRE_FILE_UNLINKED;
	else if (call == CALL_LINK || call == CALL_LINKAT)
		flags = WIRE_FILE_LINKED;
	else if (call == CALL_RENAMEAT2 && (given.value[4] & RENAME_EXCHANGE))
		flags |= WIRE_FILE_EXCHANGED;
	begin_file_record(scratch, flags);
	set_record_time(scratch, task, false);
	if (append_given_name(slot, (int)given.value[0], given.value[1], false) &&
	    (unlinks || append_given_name(slot, (int)given.value[2], given.value[3], true)))
		send_file_record(scratch, process);
	else
		count_drop(DROP_FILES);
}

static __always_inline void send_file_call(const struct task_struct *task, struct process *process,
					   const __u64 *arguments, enum file_call call,
					   struct opened_file opened)
{
	const __u32 slot = (__u32)alloc_scratch();
	struct scratch *scratch = scratch_at(slot);

	if (!scratch) {
		count_drop(DROP_FILES);
		return;
	}
	begin_file_call(scratch, task, process);
	if (call == CALL_OPEN || call == CALL_OPENAT)
		send_opened_file(scratch, slot, task, process, arguments, call, opened);
	else if (call == CALL_EXEC)
		send_exec_files(scratch, slot, task, process);
	else
		send_naming(scratch, slot, task, process, arguments, call);
	scratch->busy = 0;
}

static __always_inline bool is_make(void)
{
	char name[WIRE_NAME_BYTES] __attribute__((aligned(8)));

	read_task_name(task_at(bpf_get_current_task()), name);
	const __u64 word = *(const __u64 *)name;

	/* These spell "make" and "gmake", each with its NUL, in little-endian order. */
	return (word & 0xffffffffff) == 0x656b616d || (word & 0xffffffffffff) == 0x656b616d67;
}

/*
 * make gives a slot to the next line of a recipe just as it does to another target, with one
 * difference. At the end of a recipe it blocks signals and unblocks them. Between two lines, it
 * goes from the wait to the fork without unblocking any.
 */
static __always_inline void follow_recipe(struct thread *thread, struct process *process,
					  const __u64 *arguments, enum file_call call)
{
	const __u32 pid = (__u32)arguments[1];
	const __u32 reaped_pid = thread->reaped_pid;

	if (call == CALL_WAIT && pid)
		thread->reaped_pid = pid;
	if (!reaped_pid || call == CALL_WAIT ||
	    (call == CALL_SIGNAL_MASK &&
	     read_call_arguments((const void *)arguments[0]).value[0] == SIG_BLOCK))
		return;
	thread->reaped_pid = 0;
	struct wire_next_line *record =
		call == CALL_FORK ? reserve_record_for(process, EVENT_NEXT_LINE, sizeof(*record),
						       bpf_ktime_get_boot_ns()) :
				    NULL;

	if (!record)
		return;
	record->pids = (struct next_line_pids){ reaped_pid, pid };
	ring_submit(record);
}

/* This is not attached. User space puts it into file_call_jump. */
SEC("tp_btf/sys_exit")
int on_file_call(const __u64 *arguments)
{
	const __u64 address = bpf_get_current_task();
	const struct task_struct *task = task_at(address);
	const enum file_call call = file_call_in(table_entry_for(arguments), arguments, task);

	/*
	 * This is a 32-bit call that has the number of a watched native one. The tail call fails,
	 * because the map has no index 1. It is here for the reason that keep_stack_of_task()
	 * gives.
	 */
	if (call == CALL_OTHER) {
		bpf_tail_call((void *)arguments, &file_call_jump, 1);
		return 0;
	}
	if ((call >= CALL_WAIT && !is_make()) || !may_be_tracked(address))
		return 0;
	struct opened_file opened = { 0 };
	__u16 number = 0;

	/* This comes before the search for the thread, so that their waits for memory overlap. */
	if (call == CALL_OPEN || call == CALL_OPENAT) {
		opened.address = open_file_of(task, (__u32)arguments[1]);
		const struct file *file = KCAST(file, opened.address);
		const struct number_set *set = number_set_of(file);

		if (!set)
			return 0;
		prefetch_for_open(address, file, set);
		opened.fingerprint = fingerprint_of(task, file, set);
		number = find_number(set, opened.fingerprint);
	}
	struct thread *thread = find_thread(address);
	struct process *process = process_of(thread);

	if (!thread || !process || is_outside(process))
		return 0;
	if (number) {
		add_reread(thread, process, task, number);
		return 0;
	}
	stop_preemption();
	if (call >= CALL_WAIT)
		follow_recipe(thread, process, arguments, call);
	else
		send_file_call(task, process, arguments, call, opened);
	allow_preemption();
	return 0;
}

/*
 * Returns whether no earlier entry program has run for this call. They run in order, so their
 * `position` rises during one call. It can also rise from one call to the next, if programs were
 * skipped, so the calls are told apart by their result and by how much the thread has done.
 */
static __always_inline bool is_first_to_see_call(struct thread *thread, const __u64 *arguments,
						 __u8 position)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const __u32 sign =
		(__u32)(arguments[1] << 24 ^ task->nvcsw << 16 ^ task->min_flt << 8 ^
			READ_IF_BUILT(task, ioac.rchar) ^ READ_IF_BUILT(task, ioac.wchar));
	const bool is_first = position <= thread->file_entry || sign != thread->file_call_sign;

	thread->file_entry = position;
	thread->file_call_sign = sign;
	return is_first;
}

struct entry_runs {
	__u32 position; /* of the entry program that ran last on this CPU */
	__u32 repeats;
};

ARRAY_MAP(file_entry_runs, BPF_MAP_TYPE_PERCPU_ARRAY, struct entry_runs, 1);

/*
 * Tells user space if one entry program runs three times in a row, which means that the kernel is
 * skipping all the others on this CPU. Calls are missed if a task is then preempted in this one
 * too.
 */
static __always_inline void note_if_last_entry(__u8 position)
{
	const __u32 only = 0;
	struct entry_runs *runs = bpf_map_lookup_elem(&file_entry_runs, &only);

	if (!runs)
		return;
	runs->repeats = runs->position == position ? runs->repeats + 1 : 0;
	runs->position = position;
	if (runs->repeats >= 2)
		control.has_one_file_entry = true;
}

static __always_inline int enter_file_hook(const __u64 *arguments, __u8 position)
{
	if (SETTING(has_backups))
		note_if_last_entry(position);
	const __u8 entry = table_entry_for(arguments);

	/* A watched native number passes at once. on_file_call() tests for a 32-bit call. */
	if (!entry ||
	    (!native_call_in(entry) && !file_call_in(entry, arguments, bpf_get_current_task_btf())))
		return 0;
	if (SETTING(has_backups)) {
		struct thread *thread = find_thread(bpf_get_current_task());

		if (!thread || !is_first_to_see_call(thread, arguments, position))
			return 0;
	}
	bpf_tail_call((void *)arguments, &file_call_jump, 0);
	return 0;
}

#define DEFINE_FILE_ENTRY(position)                                                                \
	SEC("tp_btf/sys_exit") int enter_files##position(const __u64 *arguments)                   \
	{                                                                                          \
		return enter_file_hook(arguments, position);                                       \
	}

DEFINE_FILE_ENTRY(0)
DEFINE_FILE_ENTRY(1)
DEFINE_FILE_ENTRY(2)
DEFINE_FILE_ENTRY(3)
