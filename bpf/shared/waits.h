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
	ACTION_OPEN,
	ACTION_ACCEPT,
	ACTION_CONNECT,
	ACTION_SIGNAL, /* it waits for a signal */
	ACTION_UNSEEN, /* it slept between two samples, or the record of its wait was dropped */
	ACTION_COUNT
};
