/* Why a thread waits, and the record in which the BPF programs say so. */
#pragma once

#include "shared/events.h"

/*
 * The columns are NAME, the name that users see, and its line of help. Recordings store a reason as
 * its position here, counted from 1, so add a row only at the end.
 */
/* clang-format off */
#define WAIT_REASONS(ROW) \
	ROW(CHILD, "child", "time waiting for a child process") \
	ROW(PIPE, "pipe", "time waiting on a pipe or FIFO") \
	ROW(SOCKET, "socket", "time waiting on a socket") \
	ROW(FILE_LOCK, "file_lock", "time waiting for a file lock") \
	ROW(FUTEX, "futex", "time waiting on a futex, such as a mutex") \
	ROW(DISK, "disk", "time waiting for storage") \
	ROW(TIMER, "timer", "time asleep until a timer") \
	ROW(POLL, "poll", "time in poll, select or epoll") \
	ROW(TERMINAL, "terminal", "time waiting on a terminal") \
	ROW(STOPPED, "stopped", "time stopped or frozen") \
	ROW(CPU, "cpu", "time waiting for a CPU") \
	ROW(THROTTLED, "throttled", "time held back by a CPU quota") \
	ROW(OTHER, "other", "time in any other wait")

#define WAIT_ENUM_VALUE(NAME, ...) WAIT_##NAME,

enum wait_reason {
	WAIT_NONE,
	WAIT_REASONS(WAIT_ENUM_VALUE)
	WAIT_REASON_COUNT
};
/* clang-format on */

/* What the thread wants to do with the object. Recordings store these, so never renumber them. */
enum wait_action {
	ACTION_NONE,
	ACTION_READ,
	ACTION_WRITE,
	ACTION_ACCEPT,
	ACTION_CONNECT,
	ACTION_OPEN,
	ACTION_SIGNAL, /* it waits for a signal */
	ACTION_UNSEEN, /* it slept between two samples, or the record of its wait was dropped */
	ACTION_UNINTERRUPTIBLE, /* it is in D state, for no reason that is known */
	ACTION_COUNT
};

enum {
	WIRE_WAIT_CALLS = 512,
	WIRE_WAIT_SUMS = 4, /* how many causes a thread sums at once, with --states */
	WIRE_SOUGHT_LIMIT = 4096,
};

/* What a system call that can block says about the wait. User space maps the numbers to these. */
enum wait_call {
	WAIT_CALL_OTHER,
	/* From here to WAIT_CALL_FCNTL, the first argument is a descriptor. */
	WAIT_CALL_READS = ACTION_READ,
	WAIT_CALL_WRITES = ACTION_WRITE,
	WAIT_CALL_ACCEPTS = ACTION_ACCEPT,
	WAIT_CALL_CONNECTS = ACTION_CONNECT,
	WAIT_CALL_USES_FILE,
	WAIT_CALL_FLOCK,
	WAIT_CALL_FCNTL,
	WAIT_CALL_SPLICE,
	WAIT_CALL_OPENS,
	WAIT_CALL_WAIT4,
	WAIT_CALL_WAITID,
	WAIT_CALL_FORKS,
	WAIT_CALL_FUTEX,
	WAIT_CALL_SLEEPS,
	WAIT_CALL_POLL,
	WAIT_CALL_SELECT,
	WAIT_CALL_EPOLL,
	WAIT_CALL_PAUSES,
	WAIT_CALL_SYNCS,
	WAIT_CALL_RESTARTED,
};

enum wire_object {
	OBJECT_NONE,
	OBJECT_ADDRESS, /* `number` is a futex's address */
	OBJECT_PIPE,	/* `number` is an inode's, and so for the next */
	OBJECT_SOCKET,	/* this and the next also have a name, which is sent apart */
	OBJECT_PATH,
};

/* Tells one cause of waiting from another. */
struct wire_cause {
	__u64 number;
	__u16 reason;
	__u16 action;
	__u32 object;
};

enum wire_wait_flag {
	WAIT_NAME_CUT = 1 << 0,
	WAIT_NAME_ONLY = 1 << 1, /* the record only names the object of a sum that has begun */
	WAIT_UNNAMED = 1 << 2,	 /* the record with this sum's name did not fit */
};

/*
 * The record of EVENT_WAIT_SAMPLE and EVENT_WAIT_TIME. The object's name may follow it: a path as a
 * list of names, the last name first, or a struct wire_socket_name.
 */
struct wire_wait {
	struct wire_process process;
	struct wire_cause cause;
	struct process_id peer;
	char peer_name[WIRE_NAME_BYTES];
	__u64 thread_start_ns;
	__u64 since_ns;
	__u64 until_ns;
	__u64 waited_ns;
	__u64 awake_ns;
	__u64 sought; /* a key for the table of holders, or 0 */
	__u64 name_bytes;
	__u32 tid;
	__u32 slot;	   /* the thread's */
	__u32 sum;	   /* which of the thread's sums this is about */
	__u32 locker_tgid; /* the process that took the lock, in the initial pid namespace */
};

struct wire_socket_name {
	__u16 family;
	__u16 port;
	__u32 address_bytes;
	__u8 address[112];
};

/* An entry of the table of holders. User space adds it, and the search fills in the rest. */
struct wire_holder {
	struct process_id waiter;
	__u32 locker_tgid;
	__u32 is_lock;
	__u64 rank; /* how well the holder fits; 0 while there is none */
	struct process_id id;
	char name[WIRE_NAME_BYTES]; /* set only if it is outside the scope */
};

/* A key of the table of contention. Its value is a time in nanoseconds. */
struct wire_contention {
	struct process_id victim;
	struct process_id culprit;
	__u64 throttled_tid;
};
