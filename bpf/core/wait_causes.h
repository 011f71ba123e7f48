/*
 * Finds why a task is asleep. Its saved registers give the system call and the descriptor, and the
 * descriptor gives the kind of object. The sampler and the scheduler's hooks share this.
 */
#pragma once

#include "compat/waits.h"
#include "core/image.h"

enum {
	F_SETLKW = 7,
	F_OFD_SETLKW = 38,
	LOWEST_USER_ADDRESS = 4096,
};

struct wait_reading {
	struct wire_cause cause;
	__u64 file;	 /* the open file, or 0 */
	__u64 path;	 /* the address of a struct path, for OBJECT_PATH */
	__u32 call;	 /* an enum wait_call */
	__s32 child_pid; /* if positive, the one child that it waits for */
};

static __always_inline void set_path_object(struct wait_reading *reading, const struct path *path,
					    __u64 number)
{
	reading->path = (__u64)path;
	reading->cause.object = OBJECT_PATH;
	reading->cause.number = number;
}

/* Files that have no inode of their own are told apart by a name such as "[timerfd]". */
static __always_inline bool is_timer_file(const struct file *file)
{
	const __u64 name = pointer_at(KREAD(file, f_path.dentry, d_name.name));

	return name == 0x646672656d69745b;
}

/* Sets the object from the open file in `reading`, and the reason if the file's kind tells it. */
__noinline int read_file_cause(struct wait_reading *reading)
{
	if (!reading || !reading->file)
		return 0;
	const struct file *untyped = (const void *)reading->file;
	const struct file *file = KCAST(file, untyped);
	const struct inode *inode = KREAD(file, f_inode);
	const __u32 type = KREAD(inode, i_mode) & S_IFMT;
	struct wire_cause *cause = &reading->cause;

	cause->number = KREAD(inode, i_ino);
	if (type == S_IFSOCK) {
		cause->reason = WAIT_SOCKET;
		cause->object = OBJECT_SOCKET;
		return 0;
	}
	if (type == S_IFIFO)
		cause->reason = WAIT_PIPE;
	else if (type == S_IFCHR && is_terminal(KREAD(inode, i_rdev)))
		cause->reason = WAIT_TERMINAL;
	else if (reading->call == WAIT_CALL_READS && is_timer_file(file))
		cause->reason = WAIT_TIMER;
	if (type == S_IFIFO && KREAD(inode, i_sb, s_magic) == PIPEFS_MAGIC)
		cause->object = OBJECT_PIPE;
	else
		set_path_object(reading, &untyped->f_path,
				cause->number ^ KADDRESS(untyped, f_path.dentry));
	return 0;
}

/* Opening a FIFO blocks until its other end is opened. There is no descriptor yet. */
static __always_inline void read_open_cause(const struct task_struct *task,
					    struct wait_reading *reading)
{
	const struct nameidata *lookup = (const void *)KADDRESS(task, nameidata);
	const struct dentry *dentry = KCAST(dentry, KADDRESS(lookup, path.dentry));

	if ((KREAD(dentry, d_inode, i_mode) & S_IFMT) != S_IFIFO)
		return;
	reading->cause.reason = WAIT_PIPE;
	reading->cause.action = ACTION_OPEN;
	set_path_object(reading, &lookup->path, KADDRESS(dentry, d_inode));
}

/* splice() waits on its input, unless that is a regular file. */
static __always_inline void choose_spliced_file(const struct task_struct *task,
						const struct saved_call *call,
						struct wait_reading *reading)
{
	const __u64 input = open_file_of(task, (__u32)call->arguments[0]);
	const bool is_regular = (KREAD(KCAST(file, input), f_inode, i_mode) & S_IFMT) == S_IFREG;

	reading->cause.action = is_regular ? ACTION_WRITE : ACTION_READ;
	reading->file = is_regular ? open_file_of(task, (__u32)call->arguments[2]) : input;
}

/*
 * A sleep, poll or futex wait that was stopped and continued goes on under another number. Its
 * arguments are still those of the first call, and match what that call saved.
 */
static __always_inline enum wait_call restarted_call(const struct task_struct *task,
						     const struct saved_call *call)
{
	if (call->arguments[0] < LOWEST_USER_ADDRESS ||
	    call->arguments[0] != KADDRESS(task, restart_block.poll.ufds))
		return WAIT_CALL_SLEEPS;
	return (__u32)KREAD(task, restart_block.poll.nfds) == (__u32)call->arguments[1] ?
		       WAIT_CALL_POLL :
		       WAIT_CALL_FUTEX;
}

static __always_inline bool has_children(const struct task_struct *task)
{
	return KREAD(task, children.next) != &task->children;
}

/* Handles the calls that take no descriptor. */
static __always_inline enum wait_reason reason_of_call(const struct task_struct *task,
						       const struct saved_call *call,
						       struct wait_reading *reading)
{
	switch (reading->call) {
	case WAIT_CALL_WAIT4:
		reading->child_pid = (__s32)call->arguments[0];
		return WAIT_CHILD;
	case WAIT_CALL_WAITID:
		reading->child_pid = call->arguments[0] == P_PID ? (__s32)call->arguments[1] : 0;
		return WAIT_CHILD;
	case WAIT_CALL_FORKS:
		return KREAD_BITS(task, in_iowait) ? WAIT_DISK : WAIT_CHILD;
	case WAIT_CALL_PAUSES:
		/* This is how shells and timeout wait for SIGCHLD. */
		if (has_children(task))
			return WAIT_CHILD;
		reading->cause.action = ACTION_SIGNAL;
		return WAIT_OTHER;
	case WAIT_CALL_FUTEX:
		reading->cause.object = OBJECT_ADDRESS;
		reading->cause.number = call->arguments[0];
		return WAIT_FUTEX;
	case WAIT_CALL_SLEEPS:
		return WAIT_TIMER;
	case WAIT_CALL_POLL:
		return (__u32)call->arguments[1] ? WAIT_POLL : WAIT_TIMER;
	case WAIT_CALL_SELECT:
		return (__u32)call->arguments[0] ? WAIT_POLL : WAIT_TIMER;
	case WAIT_CALL_EPOLL:
		return WAIT_POLL;
	case WAIT_CALL_SYNCS:
		return WAIT_DISK;
	default:
		return WAIT_OTHER;
	}
}

/* Fills in `reading` from the task's system call. The reason is WAIT_OTHER if that tells none. */
__noinline int read_call_cause(__u64 address, struct wait_reading *reading)
{
	const struct task_struct *task = task_at(address);
	const struct saved_call call = read_saved_call(task, control.registers_offset_bytes);
	__u64 number = call.number;

	barrier_var(number);
	if (!reading || number >= WIRE_WAIT_CALLS)
		return 0;
	__u32 kind = settings.wait_calls[number];

	if (kind == WAIT_CALL_RESTARTED)
		kind = restarted_call(task, &call);
	reading->call = kind;
	if (kind == WAIT_CALL_OPENS) {
		read_open_cause(task, reading);
	} else if (kind == WAIT_CALL_SPLICE) {
		choose_spliced_file(task, &call, reading);
	} else if (kind == WAIT_CALL_OTHER || kind > WAIT_CALL_FCNTL) {
		reading->cause.reason = (__u16)reason_of_call(task, &call, reading);
	} else {
		reading->cause.action = kind <= WAIT_CALL_CONNECTS ? (__u16)kind : ACTION_NONE;
		reading->file = open_file_of(task, (__u32)call.arguments[0]);
	}
	read_file_cause(reading);
	if (kind == WAIT_CALL_FLOCK ||
	    (kind == WAIT_CALL_FCNTL &&
	     (call.arguments[1] == F_SETLKW || call.arguments[1] == F_OFD_SETLKW)))
		reading->cause.reason = WAIT_FILE_LOCK;
	return 0;
}

/* Reads why a task sleeps in that state. The result is stale if the task runs meanwhile. */
static __always_inline void read_wait(__u64 address, enum thread_state state,
				      struct wait_reading *reading)
{
	*reading = (struct wait_reading){ .cause.reason = WAIT_OTHER };
	if (state == STATE_STOPPED) {
		reading->cause.reason = WAIT_STOPPED;
		return;
	}
	read_call_cause(address, reading);
	if (reading->cause.reason != WAIT_OTHER || state != STATE_UNINTERRUPTIBLE)
		return;
	/* A file system's journal and locks make a task wait without marking that as I/O. */
	if (reading->file || KREAD_BITS(task_at(address), in_iowait))
		reading->cause.reason = WAIT_DISK;
	else
		reading->cause.action = ACTION_UNINTERRUPTIBLE;
}

/* A wait's record is built in a scratch buffer, so that append_path() can add its name. */
static __always_inline struct wire_wait *wait_record_in(struct scratch *scratch)
{
	return (void *)scratch->image.data;
}

static __always_inline void begin_wait_record(struct scratch *scratch, enum event_kind kind,
					      const struct process *process, __u64 now_ns)
{
	struct wire_wait *record = wait_record_in(scratch);

	__builtin_memset(&record->cause, 0, sizeof(*record) - sizeof(record->process));
	fill_process_record(&record->process, kind, process, now_ns);
	scratch->image.data_bytes = sizeof(*record);
	scratch->image.process.header.flags = 0;
}

/* A Unix socket has its own address if it is a server's, and otherwise its peer's. */
static __always_inline void read_unix_name(const struct unix_sock *sock,
					   struct wire_socket_name *name)
{
	const struct unix_sock *peer = KCAST(unix_sock, KREAD(sock, peer));
	const struct unix_address *address = KREAD(peer, addr) ?: KREAD(sock, addr);
	__u64 path_bytes = (__u64)KREAD(address, len) - sizeof(name->family);

	barrier_var(path_bytes);
	if (path_bytes <= sizeof(name->address) &&
	    !bpf_probe_read_kernel(name->address, (__u32)path_bytes,
				   (const char *)address + bpf_core_field_offset(address->name) +
					   sizeof(name->family)))
		name->address_bytes = (__u32)path_bytes;
}

/* An Internet socket has the address of its peer if it is connected, and otherwise its own. */
static __always_inline void read_socket_name(const struct sock *sock, struct wire_socket_name *name)
{
	const struct sock_common *common = &sock->__sk_common;
	const __u16 peer_port = __builtin_bswap16(KREAD(common, skc_dport));
	const struct unix_sock *unix_sock = as_unix_sock(sock);

	name->family = KREAD(common, skc_family);
	name->port = peer_port ?: KREAD(common, skc_num);
	name->address_bytes = 0;
	if (unix_sock)
		read_unix_name(unix_sock, name);
	else if (name->family == AF_INET)
		bpf_probe_read_kernel(name->address, 4,
				      peer_port ? &common->skc_daddr : &common->skc_rcv_saddr);
	else if (name->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr))
		bpf_probe_read_kernel(name->address, 16,
				      peer_port ? &common->skc_v6_daddr :
						  &common->skc_v6_rcv_saddr);
}

/*
 * Adds the object's name to the record in that scratch buffer, sends the record and frees the
 * buffer. Returns whether the record fitted.
 */
__noinline int send_named_wait(__u32 slot, __u64 address, const struct wait_reading *reading)
{
	struct scratch *scratch = scratch_at(slot);

	if (IS_NULL(scratch) || IS_NULL(reading))
		return false;
	struct wire_wait *record = wait_record_in(scratch);

	record->cause = reading->cause;
	if (reading->cause.object == OBJECT_SOCKET) {
		read_socket_name(sock_of(reading->file), (void *)(record + 1));
		scratch->image.data_bytes += sizeof(struct wire_socket_name);
	} else if (reading->cause.object == OBJECT_PATH) {
		const struct fs_struct *fs = KREAD(task_at(address), fs);
		const struct path *path = KCAST(path, reading->path);

		scratch->root_dentry = KREAD(fs, root.dentry);
		scratch->root_mount = CONTAINER_OF(KREAD(fs, root.mnt), struct mount, mnt);
		enter_mount(scratch, CONTAINER_OF(KREAD(path, mnt), struct mount, mnt),
			    KREAD(path, dentry));
		append_path(slot, false, 0);
		record->process.header.flags |= scratch->reached_root ? 0 : WAIT_NAME_CUT;
	}
	const __u64 size_bytes = READ_ONCE(scratch->image.data_bytes);

	record->name_bytes = size_bytes - sizeof(*record);
	const bool has_fitted = size_bytes <= sizeof(scratch->image.data) &&
				ring_output(record, size_bytes, PRIORITY_BULK);

	scratch->busy = 0;
	return has_fitted;
}
