/* Parses the command lines of Rust's, Go's and Java's tools. */
#include "analysis/build/target_tools.h"

struct target parse_rustc(struct bytes rest)
{
	enum package_part part = PART_LIBRARY;
	struct bytes crate = { 0 };
	struct bytes source = { 0 };
	struct bytes type;

	for (struct bytes word; next_word(&rest, &word);) {
		if (parse_option_value(word, "--crate-name", &rest, &crate))
			continue;
		if (parse_option_value(word, "--crate-type", &rest, &type))
			part = bytes_is(type, "bin") ? PART_BINARY : part;
		else if (bytes_is(word, "--test"))
			part = PART_TEST;
		else if (bytes_is(word, "-") ||
			 (!is_option(word) && bytes_end_with(word, bytes_of(".rs"))))
			source = word;
	}
	/* With --test there is no --crate-type, so only the source tells a binary from a library.
	 */
	if (part == PART_TEST && (bytes_end_with(source, bytes_of("src/main.rs")) ||
				  bytes_end_with(path_directory(source), bytes_of("src/bin"))))
		part = PART_BINARY_TEST;
	/* Cargo gives every package's build script the same crate name. */
	if (!crate.length || is_stream(source) ||
	    (source.length && bytes_start_with(crate, bytes_of("build_script_"))))
		return target_named(TARGET_SOURCE, source);
	return (struct target){ TARGET_PACKAGE, crate, .detail = source, .part = part };
}

/*
 * Cargo runs a build script as .../build/PACKAGE-HASH/build-script-build. It may run compilers, so
 * it can have inner steps.
 */
struct target parse_build_script(struct bytes args)
{
	struct bytes path = { 0 };

	(void)next_word(&args, &path);
	const struct bytes directory = bytes_base_name(path_directory(path));
	const char *dash = directory.length ? memrchr(directory.data, '-', directory.length) : NULL;

	if (!dash || dash == directory.data)
		return (struct target){ 0 };
	return (struct target){ TARGET_PACKAGE,
				{ directory.data, (size_t)(dash - directory.data) },
				.has_several_sources = true,
				.part = PART_BUILD_SCRIPT_RUN };
}

struct go_command {
	struct bytes package;
	struct bytes output;
	struct bytes source;	 /* the first */
	struct bytes own_source; /* the first that the go command did not generate */
	bool is_go; /* "compile", "asm" and "link" are common names, so the arguments must tell */
};

/* The go command works in a directory whose name is new each time. */
static bool is_in_go_work(struct bytes path)
{
	return bytes_contain(path, "/go-build");
}

static struct go_command read_go_command(struct bytes rest)
{
	struct go_command command = { .is_go = false };
	struct bytes value;

	for (struct bytes word; next_word(&rest, &word);) {
		if (parse_option_value(word, "-p", &rest, &command.package) ||
		    parse_option_value(word, "-o", &rest, &command.output))
			continue;
		if (parse_option_value(word, "-importcfg", &rest, &value) ||
		    parse_option_value(word, "-trimpath", &rest, &value) ||
		    parse_option_value(word, "-buildmode", &rest, &value)) {
			command.is_go = true;
			continue;
		}
		const bool is_go_source = bytes_end_with(word, bytes_of(".go"));

		command.is_go |= is_go_source;
		if (!is_go_source && !bytes_end_with(word, bytes_of(".s")))
			continue;
		if (!command.source.length)
			command.source = word;
		if (!command.own_source.length && !is_in_go_work(word))
			command.own_source = word;
	}
	return command;
}

struct target parse_go_compile(struct bytes rest)
{
	const struct go_command command = read_go_command(rest);

	if (!command.is_go)
		return (struct target){ 0 };
	if (!command.package.length)
		return target_named(TARGET_SOURCE, command.source);
	struct target target = target_named(TARGET_PACKAGE, command.package);

	if (!bytes_is(command.package, "main"))
		return target;
	/* Every command is the package "main", so people name it by its directory. */
	if (command.own_source.length)
		target = target_named(TARGET_SOURCE, path_directory(command.own_source));
	target.part = PART_GO_MAIN;
	target.detail = path_directory(command.output);
	return target;
}

struct target parse_go_link(struct bytes rest)
{
	const struct go_command command = read_go_command(rest);

	if (!command.is_go)
		return (struct target){ 0 };
	if (!is_in_go_work(command.output))
		return target_named(TARGET_OUTPUT, command.output);
	struct target target = target_named(TARGET_PACKAGE, bytes_base_name(command.output));

	target.part = PART_GO_LINK;
	target.detail = path_directory(command.output);
	if (bytes_is(bytes_base_name(target.detail), "exe"))
		target.detail = path_directory(target.detail);
	return target;
}

struct target parse_javac(struct bytes rest)
{
	struct bytes source = { 0 };
	struct bytes output = { 0 };
	size_t sources = 0;

	for (struct bytes word; next_word(&rest, &word);) {
		if (bytes_is(word, "-d"))
			(void)next_word(&rest, &output);
		else if (!is_option(word) && bytes_end_with(word, bytes_of(".java")))
			source = sources++ ? source : word;
	}
	return sources != 1 && output.length ? target_named(TARGET_OUTPUT, output) :
					       target_named(TARGET_SOURCE, source);
}
