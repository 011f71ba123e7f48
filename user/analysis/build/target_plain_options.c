/*
 * Skips a compiler's plain options: those that neither name a file nor take another word. Most are
 * of that kind: -W, -f, -O, a joined -I or -D, and -m other than -mllvm and -main-file-name.
 */
#include "analysis/build/target_tools.h"
#include "base/byte_row.h"

enum {
	KNOWN_RUNS = 8,
	SHORTEST_RUN_BYTES = 64,
	LONGEST_RUN_BYTES = 1024
};

/*
 * Plain options that followed each other in a recent command, each ended by a NUL. A build gives
 * most of its files the same ones, and comparing them is several times faster than scanning them.
 */
static struct known_run {
	size_t length;
	char words[LONGEST_RUN_BYTES];
} known_runs[KNOWN_RUNS];

/* Looks at a row of bytes at a time. */
static struct bytes scan_plain_options(struct bytes rest)
{
	enum {
		BYTES_LOOKED_AHEAD = 3
	};
	struct bytes skipped;

	if (rest.length < sizeof(byte_row) + BYTES_LOOKED_AHEAD)
		return rest;
	const char *at = rest.data - 1;
	const char *end = rest.data + rest.length;

	for (; at + sizeof(byte_row) + BYTES_LOOKED_AHEAD <= end; at += sizeof(byte_row)) {
		const byte_row letter = row_at(at + 2);
		const byte_row next = row_at(at + 3);
		const byte_row is_plain = (letter == 'W') | (letter == 'f') | (letter == 'O') |
					  (((letter == 'I') | (letter == 'D')) & (next != 0)) |
					  ((letter == 'm') & (next != 'l') & (next != 'a'));
		const size_t stop =
			row_first((row_at(at) == 0) & ~((row_at(at + 1) == '-') & is_plain));

		if (stop < sizeof(byte_row))
			return (struct bytes){ at + stop + 1, (size_t)(end - at) - stop - 1 };
	}
	rest = (struct bytes){ at, (size_t)(end - at) };
	(void)next_word(&rest, &skipped);
	return rest;
}

struct bytes after_plain_options(struct bytes rest)
{
	if (rest.length < SHORTEST_RUN_BYTES)
		return scan_plain_options(rest);
	/* A command can have several runs, so letters of the first option choose the entry. */
	struct known_run *run = &known_runs[(uint8_t)(rest.data[1] + rest.data[4]) % KNOWN_RUNS];

	if (run->length && bytes_start_with(rest, (struct bytes){ run->words, run->length }))
		return scan_plain_options(bytes_after(rest, run->length));
	const struct bytes after = scan_plain_options(rest);
	const size_t skipped_bytes = rest.length - after.length;

	if (skipped_bytes >= SHORTEST_RUN_BYTES) {
		const char *last = memrchr(rest.data, '\0', MIN(skipped_bytes, sizeof(run->words)));

		run->length = last ? (size_t)(last + 1 - rest.data) : 0;
		memcpy(run->words, rest.data, run->length);
	}
	return after;
}
