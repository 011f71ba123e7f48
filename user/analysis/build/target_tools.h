/* Declares what the files that parse command lines and name steps share. */
#pragma once

#include "analysis/build/target.h"
#include "base/paths.h"

static inline bool next_word(struct bytes *rest, struct bytes *ret_word)
{
	return bytes_split(rest, '\0', ret_word);
}

static inline bool is_option(struct bytes word)
{
	return word.length > 1 && word.data[0] == '-';
}

static inline bool strip_prefix(struct bytes *word, const char *prefix)
{
	if (!bytes_start_with(*word, bytes_of(prefix)))
		return false;
	*word = bytes_after(*word, strlen(prefix));
	return true;
}

/* Parses "NAME VALUE" and "NAME=VALUE". Returns false if the word is not that option. */
static inline __attribute__((always_inline)) bool
parse_option_value(struct bytes word, const char *name, struct bytes *rest, struct bytes *ret_value)
{
	if (!strip_prefix(&word, name))
		return false;
	if (!word.length)
		return next_word(rest, ret_value);
	if (!strip_prefix(&word, "="))
		return false;
	*ret_value = word;
	return true;
}

static inline bool is_stream(struct bytes word)
{
	return bytes_is(word, "-") || bytes_is(word, "/dev/null") || bytes_is(word, "/dev/stdin") ||
	       bytes_is(word, "/dev/stdout");
}

/*
 * Returns a target of that kind, or a probe if the word is a stream, or no target if it is empty.
 */
static inline struct target target_named(enum target_kind kind, struct bytes word)
{
	if (is_stream(word))
		return (struct target){ .kind = TARGET_PROBE };
	return (struct target){ .kind = word.length ? kind : TARGET_NONE, .word = word };
}

/*
 * target_plain_options.c. Skips the options at the start of `rest` that cannot affect a target.
 * `rest` must follow a word, since the NUL before it is read. Only one thread may call this.
 */
struct bytes after_plain_options(struct bytes rest);

/*
 * These are in target_languages.c. `rest` is what follows the program, and `args` is all of argv.
 */
struct target parse_rustc(struct bytes rest);
struct target parse_build_script(struct bytes args);
struct target parse_go_compile(struct bytes rest);
struct target parse_go_link(struct bytes rest);
struct target parse_javac(struct bytes rest);

/* target_packages.c. Gives crates and Go commands their final names. Returns 0 or -ENOMEM. */
int steps_name_packages(struct steps *steps);
