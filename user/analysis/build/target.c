/* Parses the command lines of compilers, assemblers, linkers and archivers. */
#include "analysis/build/target_tools.h"

enum tool {
	TOOL_NONE,
	TOOL_DRIVER,
	TOOL_NVCC,
	TOOL_COMPILER, /* the driver's inner program, whose -o is a temporary file */
	TOOL_ASSEMBLER,
	TOOL_LINKER,
	TOOL_ARCHIVER,
	TOOL_RANLIB,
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
	{ WORD("nvcc"), TOOL_NVCC, false },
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
	{ WORD("ranlib"), TOOL_RANLIB, true },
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
 * The value of these options is the next word, which could be mistaken for a source or for
 * "-oFILE". after_plain_options() must stop at each of them.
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
	WORD("-MJ"),
	WORD("-B"),
	WORD("-F"),
	WORD("-l"),
	WORD("-u"),
	WORD("-z"),
	WORD("-e"),
	WORD("-idirafter"),
	WORD("-iprefix"),
	WORD("-iwithprefix"),
	WORD("-iwithprefixbefore"),
	WORD("-isysroot"),
	WORD("-imultiarch"),
	WORD("-imultilib"),
	WORD("-ivfsoverlay"),
	WORD("-internal-isystem"),
	WORD("-internal-externc-isystem"),
	WORD("-aux-info"),
	WORD("-specs"),
	WORD("-wrapper"),
	WORD("-arch"),
	WORD("-Xcompiler"),
	WORD("-Xptxas"),
	WORD("-Xcudafe"),
	WORD("-ccbin"),
	WORD("-gencode"),
	WORD("-order_file"),
	WORD("-odir"),
	WORD("-optf"),
	WORD("--output-directory"),
	WORD("--options-file"),
	WORD("--include"),
	WORD("--imacros"),
	WORD("--pre-include"),
	WORD("--include-directory"),
	WORD("--include-path"),
	WORD("--include-prefix"),
	WORD("--define-macro"),
	WORD("--undefine-macro"),
	WORD("--library-directory"),
	WORD("--sysroot"),
	WORD("--dumpbase"),
	WORD("--dumpbase-ext"),
	WORD("--dumpdir"),
	WORD("--dependency-output"),
	WORD("--compiler-options"),
	WORD("--compiler-bindir"),
	WORD("--serialize-diagnostics"),
	WORD("--oformat"),
	WORD("--MD"),
	WORD("--defsym"),
};

/* Options that begin with one of these look like "-oFILE", but are not. */
static const struct bytes options_like_output[] = {
	WORD("-opaque-pointers"), WORD("-objcmt-"), WORD("-object-file-name"), WORD("-opt-record-"),
	WORD("-oformat"),	  WORD("-omagic"),  WORD("-orphan-handling"),  WORD("-openmp"),
};

/*
 * Every word of every command is looked up. This test rejects nearly all without calling memcmp().
 */
static bool has_same_last_byte(struct bytes word, struct bytes known)
{
	return word.length && word.data[word.length - 1] == known.data[known.length - 1];
}

static inline bool is_among(struct bytes word, const struct bytes *words, size_t count)
{
#pragma GCC unroll 128
	for (size_t at = 0; at < count; at++)
		if (has_same_last_byte(word, words[at]) && bytes_equal(word, words[at]))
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

/*
 * Removes the version from a name such as gcc-12, clang++-14.0 or x86_64-w64-mingw32-gcc-10-posix.
 */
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
	if (!program.length)
		return TOOL_NONE;
	const struct bytes name = without_version(program);

#pragma GCC unroll 64
	for (size_t at = 0; at < ARRAY_SIZE(tools); at++) {
		struct bytes prefix = name;

		if (has_same_last_byte(name, tools[at].name) &&
		    strip_suffix(&prefix, tools[at].name) &&
		    (!prefix.length ||
		     (tools[at].takes_prefix && prefix.data[prefix.length - 1] == '-')))
			return tools[at].tool;
	}
	return TOOL_NONE;
}

enum tool_role tool_role(struct bytes program)
{
	switch (find_tool(program)) {
	case TOOL_SHELL:
		return ROLE_SHELL;
	case TOOL_COMPILER:
		return ROLE_COMPILER;
	case TOOL_ASSEMBLER:
		return ROLE_ASSEMBLER;
	default:
		return bytes_is(program, "collect2") ? ROLE_COLLECTOR : ROLE_OTHER;
	}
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

bool is_compiled_source(struct bytes path)
{
	static const char *const other_languages[] = { ".rs", ".go",  ".java", ".kt",	 ".scala",
						       ".ts", ".tsx", ".cs",   ".swift", ".zig",
						       ".hs", ".ml",  ".adb",  ".pas",	 ".cob" };
	const struct bytes name = bytes_base_name(path);
	const char *dot = name.length ? memrchr(name.data, '.', name.length) : NULL;

	if (is_source(name))
		return dot[1] != 'h';
	/* These are TypeScript's headers. */
	if (bytes_end_with(name, bytes_of(".d.ts")))
		return false;
	for (size_t at = 0; at < ARRAY_SIZE(other_languages); at++)
		if (bytes_end_with(name, bytes_of(other_languages[at])))
			return true;
	return false;
}

/* The files that one command line names. */
struct files {
	enum tool tool;
	struct bytes source; /* the first */
	struct bytes output;
	struct bytes joined_output; /* from -oFILE, which may be a longer option after all */
	size_t sources;
	size_t unusual_sources; /* files with another extension, after -x */
	bool has_objects;
	bool reads_stream;
	bool has_language; /* after -x, a file of any name is a source */
	bool skips_link;
	bool only_preprocesses;
};

static bool is_joined_output(const struct files *files, struct bytes word)
{
	if (files->tool == TOOL_NVCC || memchr(word.data, '=', word.length))
		return false;
	for (size_t at = 0; at < ARRAY_SIZE(options_like_output); at++)
		if (bytes_start_with(word, options_like_output[at]))
			return false;
	return true;
}

/* Returns whether some option with a value has the word's letter and length, as few words do. */
static bool may_take_value(struct bytes word)
{
	static uint32_t lengths_by_letter[UINT8_MAX + 1];

	if (!lengths_by_letter['I'])
		for (size_t at = 0; at < ARRAY_SIZE(options_with_value); at++)
			lengths_by_letter[(uint8_t)options_with_value[at].data[1]] |=
				1U << options_with_value[at].length % 32;
	return lengths_by_letter[(uint8_t)word.data[1]] >> word.length % 32 & 1;
}

static bool takes_value(const struct files *files, struct bytes word)
{
	/* The driver passes these two on with the name of the file to write. */
	if (files->tool == TOOL_COMPILER && (bytes_is(word, "-MD") || bytes_is(word, "-MMD")))
		return true;
	return may_take_value(word) &&
	       is_among(word, options_with_value, ARRAY_SIZE(options_with_value));
}

static void parse_option(struct files *files, struct bytes word, struct bytes *rest)
{
	const char letter = word.data[1];
	struct bytes value = { 0 };

	if ((letter == 'o' && parse_option_value(word, "-o", rest, &files->output)) ||
	    (letter == '-' && (parse_option_value(word, "--output", rest, &files->output) ||
			       parse_option_value(word, "--output-file", rest, &files->output))))
		return;
	if ((letter == 'x' && parse_option_value(word, "-x", rest, &value)) ||
	    (letter == '-' && parse_option_value(word, "--language", rest, &value)))
		files->has_language = !bytes_is(value, "none");
	else if (letter == 'x')
		files->has_language = !bytes_is(word, "-xnone");
	else if (takes_value(files, word))
		(void)next_word(rest, &value);
	else if (letter == 'o' && is_joined_output(files, word))
		files->joined_output = bytes_after(word, 2);
	else if ((word.length == 2 && (letter == 'E' || letter == 'M')) || bytes_is(word, "-MM"))
		files->skips_link = files->only_preprocesses = true;
	else if (word.length == 2 && (letter == 'c' || letter == 'S'))
		files->skips_link = true;
}

static struct files find_files(enum tool tool, struct bytes rest)
{
	struct files files = { .tool = tool };
	struct bytes unusual = { 0 };

	for (struct bytes word; next_word(&rest, &word); rest = after_plain_options(rest)) {
		if (is_option(word))
			parse_option(&files, word, &rest);
		else if (is_stream(word))
			files.reads_stream = true;
		else if (is_source(word))
			files.source = files.sources++ ? files.source : word;
		else if (bytes_end_with(word, bytes_of(".o")))
			files.has_objects = true;
		else if ((files.has_language || tool == TOOL_COMPILER) &&
			 !bytes_start_with(word, bytes_of("@"))) {
			/*
			 * An unknown option's value looks the same, so this is used only if no
			 * usual source is named.
			 */
			files.unusual_sources += memchr(word.data, '.', word.length) != NULL;
			unusual = word;
		}
	}
	if (!files.sources && !files.reads_stream && unusual.length) {
		files.source = unusual;
		files.sources = 1;
	}
	if (!files.output.length)
		files.output = files.joined_output;
	return files;
}

bool next_source(struct bytes *rest, struct bytes *ret_source)
{
	struct files files = { .tool = TOOL_DRIVER };

	for (struct bytes word; next_word(rest, &word);) {
		if (is_option(word)) {
			parse_option(&files, word, rest);
		} else if (is_source(word)) {
			*ret_source = word;
			return true;
		}
	}
	return false;
}

static struct target parse_toolchain(enum tool tool, struct bytes rest)
{
	const struct files files = find_files(tool, rest);
	const bool is_driver = tool == TOOL_DRIVER || tool == TOOL_NVCC;
	/* With -c, a driver refuses -o beside several sources. */
	const bool has_several_sources =
		files.sources > 1 || (is_driver && files.skips_link && !files.output.length &&
				      files.unusual_sources + is_source(files.source) > 1);
	struct target target = { 0 };

	if (files.reads_stream && !files.sources)
		return (struct target){ .kind = TARGET_PROBE };
	if (tool == TOOL_COMPILER || (is_driver && files.sources == 1 && !has_several_sources)) {
		target = target_named(TARGET_SOURCE, files.source);
		target.detail = files.output;
		target.only_preprocesses = files.only_preprocesses;
		target.reads_only_files = files.sources && !files.reads_stream;
		return target;
	}
	/* A driver that only compiles several sources makes nothing itself, and has no target. */
	if (files.output.length)
		target = target_named(TARGET_OUTPUT, files.output);
	else if (!files.skips_link && (files.has_objects || (is_driver && files.sources)))
		target = target_named(TARGET_OUTPUT, bytes_of("a.out"));
	else if (tool == TOOL_ASSEMBLER)
		target = target_named(TARGET_SOURCE, files.source);
	target.has_several_sources = has_several_sources;
	target.detail = files.source;
	return target;
}

/*
 * ar's first word is its operation and modifiers, and words with a dash add to them. The modifiers
 * a, b, i and N each take an operand that comes before the archive. ranlib has neither.
 */
static struct target parse_archiver(enum tool tool, struct bytes rest)
{
	bool has_operation = tool == TOOL_RANLIB;
	size_t operands_before = 0;
	struct bytes value;

	for (struct bytes word; next_word(&rest, &word);) {
		if (parse_option_value(word, "--plugin", &rest, &value) ||
		    parse_option_value(word, "--target", &rest, &value) ||
		    parse_option_value(word, "--output", &rest, &value) ||
		    parse_option_value(word, "--format", &rest, &value) ||
		    parse_option_value(word, "--record-libdeps", &rest, &value) ||
		    parse_option_value(word, "-X", &rest, &value) || !word.length ||
		    word.data[0] == '@' || bytes_start_with(word, bytes_of("--")) ||
		    bytes_start_with(word, bytes_of("-X")))
			continue;
		if (!has_operation || is_option(word)) {
			for (size_t at = 0; tool == TOOL_ARCHIVER && at < word.length; at++)
				operands_before += strchr("abiN", word.data[at]) != NULL;
			has_operation = true;
		} else if (!operands_before--) {
			return target_named(TARGET_OUTPUT, word);
		}
	}
	return (struct target){ 0 };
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

static struct target parse_tool(enum tool tool, struct bytes program, struct bytes args)
{
	if (tool == TOOL_NONE)
		return bytes_start_with(program, bytes_of("build-script-")) ?
			       parse_build_script(args) :
			       (struct target){ 0 };
	struct bytes rest;

	/* A shell counts as the script that it runs, as in `bash libtool`. */
	if (tool == TOOL_SHELL) {
		const struct script script = script_find(program, program, args);

		tool = find_tool(script.name) == TOOL_WRAPPER ? TOOL_WRAPPER : TOOL_NONE;
		rest = script.args;
	} else {
		rest = args_after_program(program, args);
	}
	if (tool == TOOL_WRAPPER)
		tool = unwrap(&rest);
	switch (tool) {
	case TOOL_DRIVER:
	case TOOL_NVCC:
	case TOOL_COMPILER:
	case TOOL_ASSEMBLER:
	case TOOL_LINKER:
		return parse_toolchain(tool, rest);
	case TOOL_ARCHIVER:
	case TOOL_RANLIB:
		return parse_archiver(tool, rest);
	case TOOL_RUSTC:
		return parse_rustc(rest);
	case TOOL_GO_COMPILE:
		return parse_go_compile(rest);
	case TOOL_GO_LINK:
		return parse_go_link(rest);
	case TOOL_JAVAC:
		return parse_javac(rest);
	default:
		return (struct target){ 0 };
	}
}

struct target target_parse(struct bytes program, struct bytes args)
{
	return parse_tool(find_tool(program), program, args);
}

struct target target_parse_renamed(struct bytes program, struct bytes exe, struct bytes args)
{
	const enum tool tool = find_tool(program);

	if (tool == TOOL_NONE && find_tool(bytes_base_name(exe)) == TOOL_DRIVER)
		return parse_toolchain(TOOL_DRIVER, args_after_program(program, args));
	return parse_tool(tool, program, args);
}

void target_resolve(struct buffer *out, struct target target, struct bytes cwd)
{
	if (target.kind == TARGET_PACKAGE)
		buffer_add_bytes(out, target.word);
	else if (target.word.length)
		path_resolve(out, cwd, target.word);
}
