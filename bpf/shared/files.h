/* What user space and the BPF programs share for --files. None of it has to stay compatible. */
#pragma once

#include "shared/events.h"

/* The system calls that are watched, grouped by what their arguments mean. */
enum file_call {
	CALL_OTHER,
	CALL_OPEN,
	CALL_OPENAT,
	CALL_EXEC,
	CALL_RENAME,
	CALL_RENAMEAT,
	CALL_RENAMEAT2,
	CALL_LINK,
	CALL_LINKAT,
	CALL_UNLINK,
	CALL_UNLINKAT,
	/* The rest show which of make's jobs are lines of one recipe. */
	CALL_WAIT,
	CALL_SIGNAL_MASK,
	CALL_FORK,
};

enum {
	WIRE_CALL_NUMBERS = 512,
	WIRE_CALL_BITS = 4,
	WIRE_FILE = 15,	   /* the kind of a wire_file, which user space turns into several events */
	WIRE_REREADS = 14, /* the kind of a wire_rereads */
	WIRE_FILE_NUMBERS = 1 << 16,
	WIRE_REREADS_PER_LIST = 64,
	/* A set of reads is kept short, because --since and --until leave out one that they cut. */
	WIRE_LONGEST_READ_SET_NS = 250 * 1000 * 1000,
	FILE_ENTRY_PROGRAMS = 4,
};

/* These are the flags in a wire_file's header. */
enum wire_file_flag {
	WIRE_FILE_READ = 1 << 0,
	WIRE_FILE_WRITTEN = 1 << 1,
	WIRE_FILE_CREATED = 1 << 2,
	WIRE_FILE_INHERITED = 1 << 3,
	WIRE_FILE_NAMELESS = 1 << 4, /* it is in no directory */
	WIRE_FILE_RENAMED = 1 << 5,
	WIRE_FILE_EXCHANGED = 1 << 6,
	WIRE_FILE_LINKED = 1 << 7,
	WIRE_FILE_UNLINKED = 1 << 8,
	WIRE_FILE_MAY_BE_EARLY = 1 << 9, /* its time is an estimate; see set_record_time() */
};

/*
 * A name as a process gave it, and the directory that it is relative to. The directory is a list of
 * NUL-ended names, the last name first. An open file is sent as its own path with no name after it.
 */
struct wire_name {
	__u16 path_bytes;
	__u16 name_bytes;
	__u32 is_cut; /* the beginning of the path is missing */
};

/*
 * One open, rename, link or unlink. The bytes of the two names follow the struct. A rename or a
 * link has the old name and then the new. An open has the real path and then, if it created the
 * file, the name as it was given. Only an open has the fields that describe the file.
 */
struct wire_file {
	struct wire_process process;
	__u64 inode;
	__u64 generation;
	__u64 modified_unix_ns;
	__u64 size_bytes;
	__u32 device;
	__u32 root; /* differs between processes whose root directories differ */
	struct wire_name names[2];
	__u16 number; /* unless this is 0, later reads of the file are sent as this number */
};

/* The numbered files that one thread has read. `numbers` is a circular buffer. */
struct reread_list {
	__u64 since_ns; /* when the first one that is not yet sent was added */
	__u64 last_ns;
	__u64 scheduler_ns; /* the thread's `exec_start` at `last_ns` */
	__u32 added;
	__u32 sent;
	__u16 numbers[WIRE_REREADS_PER_LIST];
};

/* Sends the list's numbers from position `sent` up to `added`. */
struct wire_rereads {
	struct wire_process process;
	struct reread_list list;
};
