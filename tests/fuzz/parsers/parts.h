/* The parts of the parsers fuzzer that main.c calls. Each takes arbitrary bytes. */
#pragma once

#include "fuzz/fuzz.h"

/* The bytes are what the helper reads from the launcher. */
void feed_helper(struct bytes input);

/* The bytes are what the launcher reads from the helper. */
void feed_launcher(struct bytes input);

/* Append what a launcher and a helper send when all goes well. */
void add_launcher_messages(struct buffer *out);
void add_helper_messages(struct buffer *out);

/* The bytes are the contents of files in /proc and in cgroups, each ended by a NUL. */
void parse_cgroup_files(struct bytes input);
void parse_proc_files(struct bytes input);

/* The bytes are the value of an Accept-Encoding header. */
void parse_http_header(struct bytes input);

/* Returns the next NUL-ended field of `rest`, or an empty one after the last. */
static inline struct bytes next_field(struct bytes *rest)
{
	struct bytes field;

	return bytes_split(rest, '\0', &field) ? field : bytes_of("");
}
