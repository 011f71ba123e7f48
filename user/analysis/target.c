/* The command lines of compilers, assemblers, linkers and archivers. */
#include "analysis/target.h"

#include "analysis/paths.h"
#include "base/byte_row.h"

enum tool {
	TOOL_NONE,
	TOOL_DRIVER,
	TOOL_COMPILER, /* the driver's inner program, whose -o is a temporary file */
	TOOL_ASSEMBLER,
	TOOL_LINKER,
	TOOL_ARCHIVER,
	TOOL_RUSTC,
	TOOL_GO_COMPILE,
	TOOL_GO_LINK,
	TOOL_JAVAC,
	TOOL_WRAPPER,
	TOOL_SHELL,
};

#define WORD(text)                                                                                 \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}

static const struct {
	struct bytes name;
	enum tool tool;
	bool takes_prefix; /* such as aarch64-linux-gnu- or llvm- */
} tools[] = {
	{ WORD("sh"), TOOL_SHELL, false },
	{ WORD("bash"), TOOL_SHELL, false },
	{ WORD("dash"), TOOL_SHELL, false },
	{ WORD("gcc"), TOOL_DRIVER, true },
	{ WORD("g++"), TOOL_DRIVER, true },
	{ WORD("cc"), TOOL_DRIVER, true },
	{ WORD("c++"), TOOL_DRIVER, true },
	{ WORD("cpp"), TOOL_DRIVER, true },
	{ WORD("clang"), TOOL_DRIVER, true },
	{ WORD("clang++"), TOOL_DRIVER, true },
	{ WORD("gfortran"), TOOL_DRIVER, true },
	{ WORD("nvcc"), TOOL_DRIVER, false },
	{ WORD("cc1"), TOOL_COMPILER, false },
	{ WORD("cc1plus"), TOOL_COMPILER, false },
	{ WORD("cc1obj"), TOOL_COMPILER, false },
	{ WORD("cc1objplus"), TOOL_COMPILER, false },
	{ WORD("f951"), TOOL_COMPILER, false },
	{ WORD("as"), TOOL_ASSEMBLER, true },
	{ WORD("nasm"), TOOL_ASSEMBLER, false },
	{ WORD("yasm"), TOOL_ASSEMBLER, false },
	{ WORD("ld"), TOOL_LINKER, true },
	{ WORD("ld.bfd"), TOOL_LINKER, true },
	{ WORD("ld.gold"), TOOL_LINKER, true },
	{ WORD("ld.lld"), TOOL_LINKER, true },
	{ WORD("ld.mold"), TOOL_LINKER, true },
	{ WORD("lld"), TOOL_LINKER, true },
	{ WORD("mold"), TOOL_LINKER, false },
	{ WORD("gold"), TOOL_LINKER, true },
	{ WORD("collect2"), TOOL_LINKER, false },
	{ WORD("ar"), TOOL_ARCHIVER, true },
	{ WORD("ranlib"), TOOL_ARCHIVER, true },
	{ WORD("rustc"), TOOL_RUSTC, false },
	{ WORD("clippy-driver"), TOOL_RUSTC, false },
	{ WORD("compile"), TOOL_GO_COMPILE, false },
	{ WORD("asm"), TOOL_GO_COMPILE, false },
	{ WORD("link"), TOOL_GO_LINK, false },
	{ WORD("javac"), TOOL_JAVAC, false },
	{ WORD("ccache"), TOOL_WRAPPER, false },
	{ WORD("sccache"), TOOL_WRAPPER, false },
	{ WORD("distcc"), TOOL_WRAPPER, false },
	{ WORD("icecc"), TOOL_WRAPPER, false },
	{ WORD("libtool"), TOOL_WRAPPER, false },
};

/*
 * Options whose value is the next word, and could be taken for a source or for "-oFILE".
 * after_plain_options() must stop at each of them.
 */
static const struct bytes options_with_value[] = {
	WORD("-MF"),
	WORD("-MT"),
	WORD("-MQ"),
	WORD("-I"),
	WORD("-D"),
	WORD("-U"),
	WORD("-L"),
	WORD("-include"),
	WORD("-imacros"),
	WORD("-isystem"),
	WORD("-iquote"),
	WORD("-dumpbase"),
	WORD("-dumpdir"),
	WORD("-dumpbase-ext"),
	WORD("-auxbase"),
	WORD("-auxbase-strip"),
	WORD("-main-file-name"),
	WORD("-dependency-file"),
	WORD("-Xlinker"),
	WORD("-Xassembler"),
	WORD("-Xclang"),
	WORD("-Xpreprocessor"),
	WORD("-mllvm"),
	WORD("-include-pch"),
	WORD("-T"),
	WORD("--param"),
	WORD("-plugin"),
	WORD("-soname"),
	WORD("-rpath"),
	WORD("-target"),
};

/* Every word of every command is looked up, and this turns away nearly all without a call. */
static bool ends_alike(struct bytes word, struct bytes known)
{
	return word.length && word.data[word.length - 1] == known.data[known.length - 1];
}

static inline bool is_among(struct bytes word, const struct bytes *words, size_t count)
{
#pragma GCC unroll 32
	for (size_t at = 0; at < count; at++)
		if (ends_alike(word, words[at]) && bytes_equal(word, words[at]))
			return true;
	return false;
}

static bool strip_suffix(struct bytes *word, struct bytes suffix)
{
	if (!bytes_end_with(*word, suffix))
		return false;
	word->length -= suffix.length;
	return true;
}

static inline bool strip_prefix(struct bytes *word, const char *prefix)
{
	if (!bytes_start_with(*word, bytes_of(prefix)))
		return false;
	*word = bytes_after(*word, strlen(prefix));
	return true;
}

/* gcc-12, clang++-14.0, x86_64-w64-mingw32-gcc-10-posix. */
static struct bytes without_version(struct bytes name)
{
	(void)(strip_suffix(&name, bytes_of("-posix")) || strip_suffix(&name, bytes_of("-win32")));
	size_t length = name.length;

	while (length && (name.data[length - 1] == '.' ||
			  (name.data[length - 1] >= '0' && name.data[length - 1] <= '9')))
		length--;
	if (length && length < name.length && name.data[length - 1] == '-')
		name.length = length - 1;
	return name;
}

static enum tool find_tool(struct bytes program)
{
	if (!program.data)
		return TOOL_NONE;
	const struct bytes name = without_version(program);

#pragma GCC unroll 64
	for (size_t at = 0; at < ARRAY_SIZE(tools); at++) {
		struct bytes prefix = name;

		if (ends_alike(name, tools[at].name) && strip_suffix(&prefix, tools[at].name) &&
		    (!prefix.length ||
		     (tools[at].takes_prefix && prefix.data[prefix.length - 1] == '-')))
			return tools[at].tool;
	}
	return TOOL_NONE;
}

static bool next_word(struct bytes *rest, struct bytes *ret_word)
{
	return bytes_split(rest, '\0', ret_word);
}

static bool is_option(struct bytes word)
{
	return word.length > 1 && word.data[0] == '-';
}

static bool is_source(struct bytes word)
{
	static const struct bytes extensions[] = {
		WORD("c"),   WORD("cc"),  WORD("cpp"), WORD("cxx"), WORD("c++"), WORD("cp"),
		WORD("C"),   WORD("CPP"), WORD("i"),   WORD("ii"),  WORD("s"),	 WORD("S"),
		WORD("sx"),  WORD("asm"), WORD("m"),   WORD("mm"),  WORD("cu"),	 WORD("cppm"),
		WORD("h"),   WORD("hh"),  WORD("hpp"), WORD("hxx"), WORD("f"),	 WORD("F"),
		WORD("f90"), WORD("F90"), WORD("f95"), WORD("f03"), WORD("f08"),
	};
	const char *dot = word.length ? memrchr(word.data, '.', word.length) : NULL;

	return dot && is_among(bytes_after(word, (size_t)(dot - word.data) + 1), extensions,
			       ARRAY_SIZE(extensions));
}

static bool is_stream(struct bytes word)
{
	return bytes_is(word, "-") || bytes_is(word, "/dev/null") || bytes_is(word, "/dev/stdin") ||
	       bytes_is(word, "/dev/stdout");
}

static struct target named(enum target_kind kind, struct bytes word)
{
	if (is_stream(word))
		return (struct target){ .kind = TARGET_PROBE };
	return (struct target){ .kind = word.length ? kind : TARGET_NONE, .word = word };
}

/* Takes "NAME VALUE" and "NAME=VALUE". */
static inline bool take_value(struct bytes word, const char *name, struct bytes *rest,
			      struct bytes *ret_value)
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

struct files {
	struct bytes source; /* the first */
	struct bytes output;
	size_t sources;
	bool has_objects;
	bool reads_stream;
	bool has_language; /* after -x, a file of any name is a source */
};

static void take_option(struct files *files, struct bytes word, struct bytes *rest)
{
	const char letter = word.data[1];
	struct bytes value = { 0 };

	if (bytes_is(word, "-o")) {
		(void)next_word(rest, &files->output);
	} else if (bytes_is(word, "-x")) {
		files->has_language = next_word(rest, &value) && !bytes_is(value, "none");
	} else if (letter == 'o') {
		/* Some of clang's and the linkers' long options begin like a joined -o. */
		if (!memchr(word.data, '=', word.length) && !bytes_is(word, "-opaque-pointers"))
			files->output = bytes_after(word, 2);
	} else if ((letter != '-' || !take_value(word, "--output", rest, &files->output)) &&
		   is_among(word, options_with_value, ARRAY_SIZE(options_with_value))) {
		(void)next_word(rest, &value);
	}
}

/*
 * Most of a compiler's options neither name a file nor take another word: -W, -f, a joined -I or
 * -D, and -m short of -mllvm and -main-file-name. `rest` follows a word.
 */
static struct bytes after_plain_options(struct bytes rest)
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
		const byte_row is_plain = (letter == 'W') | (letter == 'f') |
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

static struct files find_files(struct bytes rest)
{
	struct files files = { .sources = 0 };
	struct bytes unusual = { 0 };

	for (struct bytes word; next_word(&rest, &word); rest = after_plain_options(rest)) {
		if (is_option(word))
			take_option(&files, word, &rest);
		else if (is_stream(word))
			files.reads_stream = true;
		else if (is_source(word))
			files.source = files.sources++ ? files.source : word;
		else if (bytes_end_with(word, bytes_of(".o")))
			files.has_objects = true;
		else if (files.has_language && !bytes_start_with(word, bytes_of("@")))
			unusual = word;
	}
	if (!files.sources && !files.reads_stream && unusual.length) {
		files.source = unusual;
		files.sources = 1;
	}
	return files;
}

static struct target parse_toolchain(enum tool tool, struct bytes rest)
{
	const struct files files = find_files(rest);
	struct target target;

	if (files.reads_stream && !files.sources)
		return (struct target){ .kind = TARGET_PROBE };
	if (tool == TOOL_COMPILER || (tool == TOOL_DRIVER && files.sources == 1))
		return named(TARGET_SOURCE, files.source);
	if (files.output.length)
		target = named(TARGET_OUTPUT, files.output);
	else if (files.has_objects)
		target = named(TARGET_OUTPUT, bytes_of("a.out"));
	else
		target = named(TARGET_SOURCE, tool == TOOL_LINKER ? bytes_of("") : files.source);
	target.has_several_sources = files.sources > 1;
	return target;
}

/* The archive is the first word with a dot or a slash: the operation's letters have neither. */
static struct target parse_archiver(struct bytes rest)
{
	struct bytes value;

	for (struct bytes word; next_word(&rest, &word);) {
		if (take_value(word, "--plugin", &rest, &value) || is_option(word) ||
		    !word.length || word.data[0] == '@')
			continue;
		if (memchr(word.data, '.', word.length) || memchr(word.data, '/', word.length))
			return named(TARGET_OUTPUT, word);
	}
	return (struct target){ 0 };
}

static struct target parse_rustc(struct bytes rest)
{
	struct bytes crate = { 0 };
	struct bytes source = { 0 };

	for (struct bytes word; next_word(&rest, &word);) {
		if (take_value(word, "--crate-name", &rest, &crate))
			continue;
		if (bytes_is(word, "-") ||
		    (!is_option(word) && bytes_end_with(word, bytes_of(".rs"))))
			source = word;
	}
	/* Cargo gives every package's build script the same crate name. */
	if (!crate.length || is_stream(source) ||
	    (source.length && bytes_start_with(crate, bytes_of("build_script_"))))
		return named(TARGET_SOURCE, source);
	return named(TARGET_PACKAGE, crate);
}

/* "compile", "asm" and "link" are common names, so Go's are known by their arguments too. */
static struct target parse_go(enum tool tool, struct bytes rest)
{
	struct bytes package = { 0 };
	struct bytes output = { 0 };
	struct bytes source = { 0 };
	struct bytes value;
	bool is_go = false;

	for (struct bytes word; next_word(&rest, &word);) {
		if (take_value(word, "-p", &rest, &package) ||
		    take_value(word, "-o", &rest, &output))
			continue;
		if (take_value(word, "-importcfg", &rest, &value) ||
		    take_value(word, "-trimpath", &rest, &value) ||
		    take_value(word, "-buildmode", &rest, &value))
			is_go = true;
		else if (!source.length && bytes_end_with(word, bytes_of(".go")))
			source = word;
	}
	if (!is_go && !source.length)
		return (struct target){ 0 };
	if (tool == TOOL_GO_COMPILE)
		return package.length ? named(TARGET_PACKAGE, package) :
					named(TARGET_SOURCE, source);
	/* The go command links in a directory whose name is new each time. */
	if (output.length && memmem(output.data, output.length, "/go-build", strlen("/go-build")))
		return named(TARGET_PACKAGE, bytes_base_name(output));
	return named(TARGET_OUTPUT, output);
}

static struct target parse_javac(struct bytes rest)
{
	struct files files = { .sources = 0 };

	for (struct bytes word; next_word(&rest, &word);) {
		if (bytes_is(word, "-d"))
			(void)next_word(&rest, &files.output);
		else if (!is_option(word) && bytes_end_with(word, bytes_of(".java")))
			files.source = files.sources++ ? files.source : word;
	}
	return files.sources != 1 && files.output.length ? named(TARGET_OUTPUT, files.output) :
							   named(TARGET_SOURCE, files.source);
}

/* Moves past wrappers and their options, to the arguments of the tool that they run. */
static enum tool unwrap(struct bytes *rest)
{
	for (struct bytes word; next_word(rest, &word);) {
		const enum tool tool =
			is_option(word) ? TOOL_NONE : find_tool(bytes_base_name(word));

		/* libtool's "--mode link" is no call of Go's linker. */
		if (tool != TOOL_NONE && tool != TOOL_GO_COMPILE && tool != TOOL_GO_LINK &&
		    tool < TOOL_WRAPPER)
			return tool;
	}
	return TOOL_NONE;
}

struct target target_parse(struct bytes program, struct bytes args)
{
	enum tool tool = find_tool(program);
	struct bytes word;

	if (tool == TOOL_SHELL) {
		(void)next_word(&args, &word);
		if (!next_word(&args, &word) || !bytes_is(bytes_base_name(word), "libtool"))
			return (struct target){ 0 };
		tool = TOOL_WRAPPER;
	}
	if (tool == TOOL_WRAPPER)
		tool = unwrap(&args);
	else if (tool == TOOL_NONE || !next_word(&args, &word))
		return (struct target){ 0 };
	switch (tool) {
	case TOOL_DRIVER:
	case TOOL_COMPILER:
	case TOOL_ASSEMBLER:
	case TOOL_LINKER:
		return parse_toolchain(tool, args);
	case TOOL_ARCHIVER:
		return parse_archiver(args);
	case TOOL_RUSTC:
		return parse_rustc(args);
	case TOOL_GO_COMPILE:
	case TOOL_GO_LINK:
		return parse_go(tool, args);
	case TOOL_JAVAC:
		return parse_javac(args);
	default:
		return (struct target){ 0 };
	}
}

void target_resolve(struct buffer *out, struct target target, struct bytes cwd)
{
	if (target.kind == TARGET_PACKAGE)
		buffer_add_bytes(out, target.word);
	else if (target.word.length)
		path_resolve(out, cwd, target.word);
}
