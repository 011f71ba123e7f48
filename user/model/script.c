#include "model/script.h"

#include <stdint.h>

#include "base/macros.h"

enum {
	/* A script's path is looked for in this many words, which allows for its interpreter's
	 * options. */
	LEADING_WORDS = 8,
	NAME_LIMIT = 8 /* for one interpreter */
};

/*
 * How to read one interpreter's options. A list of letters holds short options, and a list of words
 * is separated by spaces.
 */
struct interpreter {
	const char *names[NAME_LIMIT + 1]; /* ended by NULL */
	const char *value_letters;  /* the rest of the word, or else the next word, is a value */
	const char *joined_letters; /* the rest of the word is a value */
	const char *code_letters;   /* the code is not in a file */
	const char *script_letters; /* the value is the script */
	const char *value_words;
	const char *code_words;
	const char *script_words;
	bool has_only_words;	/* -cp is one option, and not -c and -p */
	bool has_code_operand;	/* the first operand is code, and not a file */
	bool dash_ends_options; /* a lone "-" means "--", and not standard input */
};

static const struct interpreter interpreters[] = {
	{ .names = { "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "rbash" },
	  .value_letters = "oO",
	  .code_letters = "cs",
	  .value_words = "--rcfile --init-file",
	  .dash_ends_options = true },
	{ .names = { "python", "pypy" },
	  .value_letters = "WX",
	  .code_letters = "c",
	  .script_letters = "m",
	  .value_words = "--check-hash-based-pycs" },
	{ .names = { "node", "nodejs" },
	  .value_letters = "rC",
	  .code_letters = "ep",
	  .value_words =
		  "--require --import --loader --experimental-loader --conditions --env-file "
		  "--input-type --title --inspect-port --disable-warning --test-reporter",
	  .code_words = "--eval --print" },
	{ .names = { "perl" },
	  .value_letters = "I",
	  .joined_letters = "CdDFimMVx",
	  .code_letters = "eE" },
	{ .names = { "ruby" },
	  .value_letters = "CEIr",
	  .joined_letters = "FiKWx",
	  .code_letters = "e" },
	{ .names = { "php" },
	  .value_letters = "cdStz",
	  .code_letters = "rBRE",
	  .script_letters = "f" },
	{ .names = { "lua", "luajit" }, .value_letters = "lj", .code_letters = "e" },
	{ .names = { "tclsh", "Rscript" }, .code_words = "-e", .has_only_words = true },
	{ .names = { "awk", "gawk", "mawk", "nawk" },
	  .value_letters = "vFW",
	  .script_letters = "f",
	  .script_words = "--file",
	  .has_code_operand = true },
	{ .names = { "java" },
	  .value_words = "-cp -classpath --class-path -p --module-path --upgrade-module-path "
			 "--add-modules --add-opens --add-exports --add-reads --patch-module "
			 "--limit-modules --enable-native-access --source -d --describe-module",
	  .script_words = "-jar -m --module",
	  .has_only_words = true },
};

static bool has_word(const char *words, struct bytes wanted)
{
	struct bytes rest = bytes_of(words);

	for (struct bytes word; bytes_split(&rest, ' ', &word);)
		if (bytes_equal(word, wanted))
			return true;
	return false;
}

static bool has_letter(const char *letters, char letter)
{
	return letters && letter && strchr(letters, letter);
}

/*
 * Returns the interpreter with that name, or NULL. The name may end in a version, as in python3.11.
 */
static const struct interpreter *find_interpreter(struct bytes name)
{
	while (name.length && has_letter("0123456789.-", name.data[name.length - 1]))
		name.length--;
	for (size_t at = 0; name.length && at < ARRAY_SIZE(interpreters); at++)
		for (const char *const *known = interpreters[at].names; *known; known++)
			if (**known == name.data[0] && bytes_is(name, *known))
				return &interpreters[at];
	return NULL;
}

enum option_meaning {
	OPTION_IS_OTHER,
	OPTION_GIVES_CODE,
	OPTION_GIVES_SCRIPT,
};

/* Classifies an option that is a whole word. Its value follows "=" or is consumed from `rest`. */
static enum option_meaning read_long_option(const struct interpreter *interpreter,
					    struct bytes word, struct bytes *rest,
					    struct bytes *ret_value)
{
	const char *equals = memchr(word.data, '=', word.length);
	const struct bytes name = { word.data,
				    equals ? (size_t)(equals - word.data) : word.length };
	const bool gives_script = has_word(interpreter->script_words, name);

	if (has_word(interpreter->code_words, name))
		return OPTION_GIVES_CODE;
	if (equals)
		*ret_value = (struct bytes){ equals + 1, word.length - name.length - 1 };
	else if (gives_script || has_word(interpreter->value_words, name))
		(void)bytes_split(rest, '\0', ret_value);
	return gives_script ? OPTION_GIVES_SCRIPT : OPTION_IS_OTHER;
}

/* Does the same for a word of short options, such as -Bum. */
static enum option_meaning read_letters(const struct interpreter *interpreter, struct bytes word,
					struct bytes *rest, struct bytes *ret_value)
{
	for (size_t at = 1; at < word.length; at++) {
		const char letter = word.data[at];
		const bool gives_script = has_letter(interpreter->script_letters, letter);

		if (has_letter(interpreter->code_letters, letter))
			return OPTION_GIVES_CODE;
		if (has_letter(interpreter->joined_letters, letter))
			break;
		if (!gives_script && !has_letter(interpreter->value_letters, letter))
			continue;
		*ret_value = (struct bytes){ word.data + at + 1, word.length - at - 1 };
		if (!ret_value->length)
			(void)bytes_split(rest, '\0', ret_value);
		return gives_script ? OPTION_GIVES_SCRIPT : OPTION_IS_OTHER;
	}
	return OPTION_IS_OTHER;
}

/*
 * Returns the script with that path, or none if the path is standard input or another descriptor.
 */
static struct script script_at(struct bytes path, struct bytes args)
{
	/* Python and Node can run a directory. */
	while (path.length && path.data[path.length - 1] == '/')
		path.length--;
	if (!path.length || bytes_is(path, "-") || bytes_is(path, "/dev/stdin") ||
	    bytes_start_with(path, bytes_of("/dev/fd/")) ||
	    bytes_start_with(path, bytes_of("/proc/self/fd/")))
		return (struct script){ 0 };
	return (struct script){ bytes_base_name(path), args };
}

/* Skips the interpreter's options, and returns the script that they or the first operand name. */
static struct script read_arguments(const struct interpreter *interpreter, struct bytes rest)
{
	bool has_options_left = true;

	for (struct bytes word; bytes_split(&rest, '\0', &word);) {
		struct bytes value = { 0 };

		if (has_options_left && (bytes_is(word, "--") ||
					 (interpreter->dash_ends_options && bytes_is(word, "-")))) {
			has_options_left = false;
			continue;
		}
		/* A shell turns an option off with a plus, and Java reads options from @FILE. */
		if (!has_options_left || word.length < 2 || !has_letter("-+@", word.data[0]))
			return interpreter->has_code_operand ? (struct script){ 0 } :
							       script_at(word, rest);
		if (word.data[0] == '@')
			continue;
		const enum option_meaning meaning =
			interpreter->has_only_words || word.data[1] == '-' ?
				read_long_option(interpreter, word, &rest, &value) :
				read_letters(interpreter, word, &rest, &value);

		if (meaning == OPTION_GIVES_SCRIPT)
			return script_at(value, rest);
		if (meaning == OPTION_GIVES_CODE)
			break;
	}
	return (struct script){ 0 };
}

/* Moves past the first of the leading words that has that base name, if there is one. */
static bool skip_past_file(struct bytes *rest, struct bytes name)
{
	struct bytes ahead = *rest;
	struct bytes word;

	for (uint32_t at = 0; at < LEADING_WORDS && bytes_split(&ahead, '\0', &word); at++) {
		if (bytes_equal(bytes_base_name(word), name)) {
			*rest = ahead;
			return true;
		}
	}
	return false;
}

bool args_name_file(struct bytes args, struct bytes name)
{
	struct bytes first;

	return bytes_split(&args, '\0', &first) && skip_past_file(&args, name);
}

struct bytes args_after_program(struct bytes program, struct bytes args)
{
	struct bytes first;

	if (args_begin_with(args, program))
		return (struct bytes){ args.data + program.length + 1,
				       args.length - program.length - 1 };
	if (!skip_past_file(&args, program))
		(void)bytes_split(&args, '\0', &first);
	return args;
}

/* Returns the base name of argv[0] or, in a capture without arguments, of the executable. */
static struct bytes argv0_name(struct bytes exe, struct bytes args)
{
	struct bytes first = exe;

	(void)bytes_split(&args, '\0', &first);
	return bytes_base_name(first);
}

enum script_start script_start_of(struct bytes program, struct bytes exe, struct bytes args)
{
	const struct bytes argv0 = argv0_name(exe, args);

	if (bytes_equal(argv0, program))
		return SCRIPT_NOT_NAMED;
	if (bytes_is(argv0, "env"))
		return SCRIPT_RUN_BY_ENV;
	return args_name_file(args, program) ? SCRIPT_NAMED : SCRIPT_NOT_NAMED;
}

/*
 * Returns the interpreter that a program such as busybox acts as, or NULL. That is the one which
 * argv[0] names or, if argv[0] names busybox itself, the next word, which is consumed from `rest`.
 */
static const struct interpreter *find_applet(struct bytes program, struct bytes argv0,
					     struct bytes *rest)
{
	struct bytes name = bytes_base_name(argv0);

	if ((bytes_is(name, "busybox") || bytes_is(name, "toybox")) &&
	    bytes_split(rest, '\0', &name))
		name = bytes_base_name(name);
	return bytes_equal(name, program) ? NULL : find_interpreter(name);
}

/* This is how make and system() run a command, so it is recognised at once. */
static bool is_sh_with_code(struct bytes program, struct bytes args)
{
	return bytes_is(program, "sh") &&
	       (bytes_start_with(args, (struct bytes){ "/bin/sh\0-c", sizeof("/bin/sh\0-c") }) ||
		bytes_start_with(args, (struct bytes){ "sh\0-c", sizeof("sh\0-c") }));
}

struct script script_find(struct bytes program, struct bytes exe, struct bytes args)
{
	struct bytes rest = args;
	struct bytes first;

	if (!program.length || is_sh_with_code(program, args))
		return (struct script){ 0 };
	if (!bytes_split(&rest, '\0', &first)) {
		const bool is_script =
			find_interpreter(bytes_base_name(exe)) && !find_interpreter(program);

		return (struct script){ .name = is_script ? program : (struct bytes){ 0 } };
	}
	if (!bytes_equal(bytes_base_name(first), program) && args_name_file(args, program))
		return (struct script){ program, args_after_program(program, args) };
	const struct interpreter *interpreter = find_interpreter(program);

	if (!interpreter)
		interpreter = find_applet(program, first, &rest);
	return interpreter ? read_arguments(interpreter, rest) : (struct script){ 0 };
}
