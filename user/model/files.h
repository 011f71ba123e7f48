/* The files that the processes read and wrote, from a capture with --files. */
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "event/event.h"

/* One regular file. A rename or a link does not make another, but a reused inode does. */
struct file {
	struct text *path; /* its latest name, absolute and without symbolic links */
	bool is_removed;   /* it was deleted or replaced under that name */
};

/*
 * What a file held when it was read. A file gets a new version at the first read after it was
 * opened for writing or given a name, and whenever its time or size has changed.
 */
struct file_version {
	struct text *path; /* the name under which it was read */
	uint64_t seen_ns;  /* when it was first read */
	uint64_t modified_unix_ns;
	uint64_t size_bytes;
	uint32_t file; /* an index into `files` */
};

enum write_kind {
	WRITE_REPLACES,	 /* the file was new or empty once it was open */
	WRITE_UPDATES,	 /* it kept what it held */
	WRITE_INHERITED, /* it was open for writing when the process called exec, as in `cmd >out`
			  */
	WRITE_NAMES,	 /* it was renamed or linked */
};

struct file_write {
	struct process_id process;
	uint64_t time_ns; /* when the file was opened, inherited or named */
	uint32_t file;
	enum write_kind kind;
	struct text *path; /* the name that it was opened under, or that it or its directory got */
	bool was_missing;  /* the open created it, and the capture saw no file of that name removed
			    */
};

/* Some of the versions that one process read or executed. A process may have several of these. */
struct file_reads {
	struct process_id process;
	uint32_t first; /* an index into `read_versions` */
	uint32_t count;
};

struct next_line {
	struct process_id make;
	uint64_t time_ns;
	struct next_line_pids pids;
};

struct file_log {
	VECTOR(struct file) files;
	VECTOR(struct file_version) versions;
	VECTOR(struct file_write) writes; /* in order of time */
	VECTOR(struct file_reads) reads;
	VECTOR(struct next_line) next_lines;
	VECTOR(uint32_t) read_versions; /* indexes into `versions` */
};
