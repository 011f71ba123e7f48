/*
 * Chooses the names that no single command line gives. Cargo can build several things under one
 * crate name, and Go links every command as "a.out", so their steps are named by comparing them
 * with each other.
 */
#include <ctype.h>

#include "analysis/build/args_summary.h"
#include "analysis/build/target_tools.h"

struct package {
	struct step *step;
	struct bytes name;
	/* A crate's package directory, or the go command's temporary directory for one command. */
	struct bytes directory;
	enum package_part part;
};

struct packages {
	VECTOR(struct package) all;
	struct buffer text;
};

static void packages_done(struct packages *packages)
{
	vector_done(&packages->all);
	buffer_done(&packages->text);
}

static bool is_go(const struct package *package)
{
	return package->part == PART_GO_MAIN;
}

/*
 * Returns the directory above "src" or, for a crate with another layout, the directory of its
 * source.
 */
static struct bytes crate_directory(struct bytes source)
{
	for (struct bytes path = path_directory(source); path.length > 1;
	     path = path_directory(path))
		if (bytes_is(bytes_base_name(path), "src"))
			return path_directory(path);
	return path_directory(source);
}

static int add_package(struct steps *steps, struct step *step, struct packages *packages)
{
	const struct target target = target_of_image(step->head->image);
	struct package package = { step, text_bytes(step->target), .part = target.part };

	if (package.part == PART_GO_LINK)
		package.part = PART_GO_MAIN;
	packages->text.length = 0;
	path_resolve(&packages->text, text_bytes(step->head->image->cwd), target.detail);
	const struct text *path = text_copy(&steps->targets, buffer_bytes(&packages->text));

	if (!path || packages->text.failed)
		return -ENOMEM;
	package.directory = is_go(&package) || package.part == PART_BUILD_SCRIPT_RUN ?
				    text_bytes(path) :
				    crate_directory(text_bytes(path));
	return vector_push(&packages->all, package);
}

static int by_directory(const void *left, const void *right)
{
	const struct package *a = left;
	const struct package *b = right;

	return bytes_compare(a->directory, b->directory) ?: COMPARE(a->step, b->step);
}

/*
 * Gives a Go command's compilation and link the same name; they share a temporary directory. The
 * name is the directory of the sources or, if those were generated as a test's are, the link's
 * output.
 */
static void join_go_steps(struct package *first, struct package *end)
{
	const struct package *name_source = NULL;

	for (const struct package *package = first; package < end; package++)
		if (is_go(package) && (!name_source || name_source->step->kind != TARGET_SOURCE))
			name_source = package;
	for (struct package *package = first; name_source && package < end; package++) {
		if (!is_go(package))
			continue;
		package->step->target = name_source->step->target;
		package->name = name_source->name;
	}
}

/*
 * Go commands, runs of build scripts and crates are named separately, since their final names never
 * collide.
 */
static enum package_part name_space_of(const struct package *package)
{
	if (is_go(package))
		return PART_GO_MAIN;
	return package->part == PART_BUILD_SCRIPT_RUN ? PART_BUILD_SCRIPT_RUN : PART_LIBRARY;
}

static bool have_same_name(const struct package *a, const struct package *b)
{
	return name_space_of(a) == name_space_of(b) && bytes_equal(a->name, b->name);
}

static int by_name(const void *left, const void *right)
{
	const struct package *a = left;
	const struct package *b = right;

	return COMPARE(name_space_of(a), name_space_of(b)) ?:
		       bytes_compare(a->name, b->name)	   ?:
		       COMPARE(a->part, b->part)	   ?:
							     by_directory(a, b);
}

/*
 * Returns the version in NAME-VERSION, into which Cargo unpacks a package, or nothing for any other
 * directory.
 */
static struct bytes version_of(struct bytes directory)
{
	const struct bytes name = bytes_base_name(directory);

	for (size_t dash = 0; dash < name.length; dash++) {
		size_t end = dash + 1;

		while (name.data[dash] == '-' && end < name.length &&
		       isdigit((uint8_t)name.data[end]))
			end++;
		if (end > dash + 1 && end < name.length && name.data[end] == '.')
			return bytes_after(name, dash + 1);
	}
	return (struct bytes){ 0 };
}

/*
 * Appends the package's version or else its directory, relative to `common`, which holds all the
 * packages of that name.
 */
static void add_origin(struct buffer *text, const struct package *package, struct bytes common)
{
	const struct bytes version = version_of(package->directory);

	if (version.length) {
		buffer_add_string(text, " v");
		buffer_add_bytes(text, version);
		return;
	}
	buffer_add_string(text, " (");
	buffer_add_bytes(text, path_is_within(package->directory, common) ?
				       path_relative(package->directory, common) :
				       package->directory);
	buffer_add_char(text, ')');
}

/*
 * Names the packages that have the same name and part, which come in order of directory. It adds
 * only what is needed to tell them apart.
 */
static int give_distinct_names(struct steps *steps, struct package *first, struct package *end,
			       bool needs_suffix, struct buffer *text)
{
	static const char *const suffixes[PART_COUNT] = {
		[PART_BINARY] = " (bin)",
		[PART_TEST] = " (test)",
		[PART_BINARY_TEST] = " (bin test)",
		[PART_BUILD_SCRIPT_RUN] = " (build script run)",
	};
	const bool has_several_origins = !bytes_equal(first->directory, end[-1].directory);
	const struct bytes common = path_common(first->directory, end[-1].directory);

	/* A Go command that is named by its directory is the same one whenever it is built. */
	if (path_is_absolute(first->name))
		return 0;
	for (const struct package *package = first; package < end; package++) {
		text->length = 0;
		buffer_add_bytes(text, package->name);
		if (has_several_origins)
			add_origin(text, package, common);
		if (needs_suffix)
			buffer_add_string(text, suffixes[package->part]);
		package->step->target = text_copy(&steps->targets, buffer_bytes(text));
		if (!package->step->target || text->failed)
			return -ENOMEM;
	}
	return 0;
}

int steps_name_packages(struct steps *steps)
{
	CLEANUP(packages_done) struct packages packages = { 0 };

	VECTOR_FOR_EACH(step, &steps->all)
		if (step->part != PART_NONE && add_package(steps, step, &packages) < 0)
			return -ENOMEM;
	struct package *const all = packages.all.items;
	const size_t count = packages.all.count;

	vector_sort(&packages.all, by_directory);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && bytes_equal(all[end].directory, all[first].directory))
			end++;
		join_go_steps(all + first, all + end);
	}
	vector_sort(&packages.all, by_name);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && have_same_name(&all[end], &all[first]) &&
		       all[end].part == all[first].part)
			end++;
		const bool needs_suffix = all[first].part == PART_BUILD_SCRIPT_RUN ||
					  (first && have_same_name(&all[first - 1], &all[first])) ||
					  (end < count && have_same_name(&all[end], &all[first]));

		if (give_distinct_names(steps, all + first, all + end, needs_suffix,
					&packages.text) < 0)
			return -ENOMEM;
	}
	return 0;
}
