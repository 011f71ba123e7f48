/*
 * Turns the records of --files into events. A write or a change of name is passed on at once. A
 * read gets the serial number of the version that it found, and waits with its process's other
 * reads, so that they make one event.
 */
#pragma once

#include "base/vector.h"
#include "capture/wire_paths.h"
#include "event/event.h"
#include "shared/files.h"

/* Zero one, and set `sink`. Functions that return int give 0, -ENOMEM or the sink's error. */
struct file_translator {
	struct event_sink sink;
	/* These four hold what is known about the current block of serial numbers. */
	struct hash_set versions;
	VECTOR(const struct read_version *) by_position;
	struct hash_set changes;
	struct arena memory;
	uint64_t next_serial;
	uint64_t block;
	size_t path_bytes;
	uint64_t last_change_ns;	       /* the time of the latest write or change of name */
	struct hash_set batches;	       /* the waiting reads, by process */
	VECTOR(struct numbered_file) numbered; /* by the number that the BPF programs gave each */
	struct arena numbered_records;
	struct known_links links;
	struct buffer paths[2];
	struct version_set sending; /* empty except in send_batch() */
};

int translate_file_record(struct file_translator *files, const struct wire_file *record);
int translate_rereads(struct file_translator *files, const struct wire_rereads *record);

/* Sends a process's waiting reads. Call this before any other event about the process is sent. */
int send_reads_of(struct file_translator *files, struct process_id id);
int send_all_reads(struct file_translator *files);
void file_translator_done(struct file_translator *files);
