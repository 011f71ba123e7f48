/* Decides which step each process belongs to. */
#include "analysis/build/args_summary.h"
#include "analysis/build/target_tools.h"

/* `of_process` holds either the index of a step or one of these two values. */
#define OUTSIDE_STEPS UINT32_MAX
#define INSIDE_PROBE (UINT32_MAX - 1)

/*
 * This is what a process's children reveal about it as a compiler driver. Each number is an index
 * plus 1, and 0 means none.
 */
struct driver {
	uint32_t compiler;  /* the index of its latest cc1 */
	uint32_t collector; /* the index of its collect2 */
	uint32_t open_step; /* the step of a source that it has compiled and not yet assembled */
	bool has_several_sources;
};

struct builder {
	struct steps *steps;
	struct driver *drivers; /* by process index */
	struct buffer path;
};

static void builder_done(struct builder *builder)
{
	free(builder->drivers);
	buffer_done(&builder->path);
}

/*
 * This caches the role of each name. Names are interned and few, so nearly every search of the
 * tools is saved.
 */
struct role_cache {
	const struct text *names[64];
	enum tool_role roles[64];
};

static enum tool_role role_of(struct role_cache *cache, const struct image *image)
{
	const size_t slot = hash_pair((uintptr_t)image->name, 0) % ARRAY_SIZE(cache->names);

	if (cache->names[slot] != image->name) {
		cache->names[slot] = image->name;
		cache->roles[slot] = tool_role(text_bytes(image->name));
	}
	return cache->roles[slot];
}

/* Notes each cc1 and collect2 in its parent, which is a compiler driver whatever its name. */
static void find_drivers(struct builder *builder)
{
	const struct model *model = builder->steps->model;
	struct role_cache cache = { 0 };

	for (uint32_t at = 0; at < model->processes.count; at++) {
		const struct process *process = model_visit(model, at);
		const enum tool_role role =
			has_own_command(process) ? role_of(&cache, process->image) : ROLE_OTHER;

		if ((role != ROLE_COMPILER && role != ROLE_COLLECTOR) || !older_parent(process))
			continue;
		struct driver *driver = &builder->drivers[process->parent->index];

		if (role == ROLE_COLLECTOR) {
			driver->collector = at + 1;
		} else {
			driver->has_several_sources = driver->compiler;
			driver->compiler = at + 1;
		}
	}
}

/* A build tool, shell or script is never a driver, although it can run cc1 directly. */
static bool may_be_driver(const struct process *process)
{
	return !is_build_tool(process) && tool_role(process_name(process)) != ROLE_SHELL &&
	       !script_of_image(process->image).name.data;
}

/*
 * Returns the process's target. A driver whose own command names none uses that of its compiler or
 * linker.
 */
static struct target find_target(struct builder *builder, const struct process *process)
{
	struct process *const *processes = builder->steps->model->processes.items;
	struct driver *driver = &builder->drivers[process->index];
	const struct bytes source = remembered_source(process->image);

	/* This leaves out `detail`, which only the assembler under a driver needs. */
	if (source.length)
		return (struct target){ TARGET_SOURCE, source };
	struct target target = target_of_image(process->image);

	if (target.has_several_sources)
		driver->has_several_sources = true;
	if (target.kind != TARGET_NONE || !(driver->compiler || driver->collector))
		return target;
	if (!may_be_driver(process)) {
		driver->has_several_sources = false;
		return target;
	}
	const uint32_t name_source = driver->compiler && !driver->has_several_sources ?
					     driver->compiler :
					     driver->collector;

	if (name_source)
		target = target_of_image(processes[name_source - 1]->image);
	target.has_several_sources = driver->has_several_sources;
	return target;
}

/*
 * Returns whether the parent ran this process first, and only then executed the command of its
 * step.
 */
static bool precedes_step(const struct step *step, const struct process *process)
{
	const struct image *image = step->head->image;

	return process->parent == step->head && process->id.start_ns < image->start_ns &&
	       (step->head->flags & PROCESS_OWN_IMAGE) &&
	       target_of_image(image->previous).kind == TARGET_NONE;
}

/*
 * Returns the value of `of_process` for a process that begins no step. If the process ran before
 * its parent's step, this also moves the step's start to the parent's exec.
 */
static uint32_t inherited_step(struct steps *steps, const struct process *process)
{
	const struct process *parent = older_parent(process);
	const uint32_t place = parent ? steps->of_process[parent->index] : OUTSIDE_STEPS;

	if (place >= steps->all.count || !precedes_step(&steps->all.items[place], process))
		return place;
	steps->all.items[place].start_ns = parent->image->start_ns;
	return older_parent(parent) ? steps->of_process[parent->parent->index] : OUTSIDE_STEPS;
}

static int add_step(struct builder *builder, const struct process *process, struct target target)
{
	struct steps *steps = builder->steps;
	struct buffer *path = &builder->path;

	path->length = 0;
	target_resolve(path, target, text_bytes(process->image->cwd));
	const struct step step = {
		.head = process,
		.last = process,
		.target = path->failed ? NULL : text_copy(&steps->targets, buffer_bytes(path)),
		.start_ns = process->id.start_ns,
		.kind = target.kind,
		.part = target.part,
		.has_several_sources = target.has_several_sources,
	};

	steps->of_process[process->index] = (uint32_t)steps->all.count;
	return step.target ? vector_push(&steps->all, step) : -ENOMEM;
}

/*
 * A driver of several sources compiles and assembles each in turn. The assembler's arguments name a
 * temporary file, so it joins the step before it. With no such step, its source is in assembly.
 */
static int place_assembler(struct builder *builder, struct driver *driver,
			   const struct process *process, struct target target)
{
	struct steps *steps = builder->steps;

	if (!driver->open_step)
		return target.detail.length ?
			       add_step(builder, process,
					(struct target){ TARGET_SOURCE, target.detail }) :
			       0;
	steps->of_process[process->index] = driver->open_step - 1;
	steps->all.items[driver->open_step - 1].last = process;
	driver->open_step = 0;
	return 0;
}

/* Puts the process in its parent's step, or begins a new step with it. */
static int place_process(struct builder *builder, const struct process *process)
{
	struct steps *steps = builder->steps;
	uint32_t *place = &steps->of_process[process->index];

	*place = inherited_step(steps, process);
	const struct step *outer = step_of(steps, process);
	const struct process *parent = older_parent(process);

	if ((parent && !has_own_command(process)) || *place == INSIDE_PROBE ||
	    (outer && !outer->has_several_sources &&
	     process_is_alive_at(outer->head, process->id.start_ns)))
		return 0;
	const struct target target = find_target(builder, process);
	struct driver *driver = parent ? &builder->drivers[parent->index] : NULL;

	if (driver && driver->has_several_sources) {
		if (tool_role(process_name(process)) == ROLE_ASSEMBLER)
			return place_assembler(builder, driver, process, target);
		driver->open_step =
			target.kind == TARGET_SOURCE ? (uint32_t)steps->all.count + 1 : 0;
	}
	if (target.kind == TARGET_PROBE && !outer)
		*place = INSIDE_PROBE;
	if (!target.word.length || (outer && target.kind == TARGET_OUTPUT))
		return 0;
	return add_step(builder, process, target);
}

static int by_bytes(const void *left, const void *right)
{
	return bytes_compare(*(const struct bytes *)left, *(const struct bytes *)right);
}

/*
 * Returns the directory that holds 80% of a sample of the sources. In sorted order, the prefix that
 * the 10th and 90th percentiles share is shared by all between them.
 */
static struct bytes find_source_directory(const struct steps *steps)
{
	enum {
		SAMPLE_LIMIT = 512
	};
	struct bytes sample[SAMPLE_LIMIT];
	size_t count = 0;

	for (size_t at = 0; at < steps->all.count; at += steps->all.count / SAMPLE_LIMIT + 1) {
		struct bytes path = text_bytes(steps->all.items[at].target);

		if (steps->all.items[at].kind == TARGET_SOURCE && path_is_absolute(path)) {
			path.length -= bytes_base_name(path).length + 1;
			sample[count++] = path;
		}
	}
	if (!count)
		return bytes_of("");
	qsort(sample, count, sizeof(*sample), by_bytes);
	return path_common(sample[count / 10], sample[count - 1 - count / 10]);
}

int steps_build(const struct model *model, struct steps *steps)
{
	CLEANUP(builder_done)
	struct builder builder = { steps,
				   calloc(model->processes.count + 1, sizeof(struct driver)) };
	const struct process *root = model->root.pid ? model_find(model, model->root) : NULL;

	*steps = (struct steps){
		.model = model,
		.of_process = calloc(model->processes.count + 1, sizeof(*steps->of_process)),
		.command_directory = text_bytes(root && root->image ? root->image->cwd : NULL),
	};
	if (!steps->of_process || !builder.drivers ||
	    vector_reserve(&steps->all, model->processes.count) < 0)
		return -ENOMEM;
	find_drivers(&builder);
	for (size_t at = 0; at < model->processes.count; at++)
		if (place_process(&builder, model_visit(model, at)) < 0)
			return -ENOMEM;
	steps->source_directory = find_source_directory(steps);
	return steps_name_packages(steps);
}

int steps_share_targets(struct steps *steps)
{
	VECTOR_FOR_EACH(step, &steps->all) {
		const struct text *shared = text_intern(&steps->targets, text_bytes(step->target));

		if (!shared)
			return -ENOMEM;
		step->target = shared;
	}
	return 0;
}

void steps_done(struct steps *steps)
{
	vector_done(&steps->all);
	free(MOVE_POINTER(steps->of_process));
	text_pool_done(&steps->targets);
}

static struct bytes relative_label(const struct steps *steps, struct bytes path,
				   struct bytes last_base)
{
	const struct bytes bases[] = { steps->command_directory, steps->source_directory,
				       last_base };

	for (size_t at = 0; at < ARRAY_SIZE(bases); at++) {
		if (!path_is_within(path, bases[at]))
			continue;
		return path.length == bases[at].length ? bytes_base_name(path) :
							 path_relative(path, bases[at]);
	}
	return path;
}

struct bytes path_label(const struct steps *steps, struct bytes path)
{
	return relative_label(steps, path, bytes_of(""));
}

struct bytes step_label(const struct steps *steps, const struct step *step)
{
	if (!step)
		return (struct bytes){ 0 };
	const struct bytes path = text_bytes(step->target);
	const struct bytes cwd = text_bytes(step->head->image->cwd);

	/*
	 * A file in the working directory keeps that directory's name, which tells the build.rs of
	 * one package from that of another.
	 */
	return relative_label(steps, path,
			      bytes_equal(path_directory(path), cwd) ? path_directory(cwd) : cwd);
}

uint64_t step_start_ns(const struct steps *steps, const struct step *step)
{
	return MAX(step->start_ns, model_start_ns(steps->model));
}

uint64_t step_end_ns(const struct steps *steps, const struct step *step)
{
	const uint64_t end_ns = step->last->exit_info.end_ns ?: model_end_ns(steps->model);

	return MAX(end_ns, step_start_ns(steps, step));
}

bool is_probe(const struct steps *steps, const struct process *process)
{
	return steps->of_process[process->index] == INSIDE_PROBE;
}

bool is_named_any(const struct process *process, const char *const *names, size_t count)
{
	const struct bytes name = process_name(process);

	for (size_t at = 0; at < count; at++)
		if (bytes_is(name, names[at]))
			return true;
	return false;
}

bool is_make(const struct process *process)
{
	return bytes_is(process_name(process), "make") || bytes_is(process_name(process), "gmake");
}

bool is_ccache(const struct image *image)
{
	return image && bytes_end_with(text_bytes(image->exe), bytes_of("/ccache"));
}

/* `cmake --build` has just one child, and `cmake -E` and `-P` run a part of a build. */
static bool is_configuring_cmake(const struct process *process)
{
	if (process->children < 2 || !bytes_is(process_name(process), "cmake"))
		return false;
	const struct bytes args = image_args(process->image);

	return !args.length || (!memmem(args.data, args.length, "\0-E", 4) &&
				!memmem(args.data, args.length, "\0-P", 4));
}

bool is_configuring(const struct process *process)
{
	const struct bytes script = script_of_image(process->image).name;

	return bytes_is(script, "configure") || bytes_is(script, "autoreconf") ||
	       bytes_is(script, "autogen.sh") || is_configuring_cmake(process);
}

static bool is_cmake_with(const struct process *process, const char *argument)
{
	return process->image && bytes_is(process_name(process), "cmake") &&
	       bytes_contain(image_args(process->image), argument);
}

bool is_bookkeeping(const struct process *process)
{
	/* A check of the build system has children if it configures again. */
	return !process->children && (is_cmake_with(process, "cmake_depends") ||
				      is_cmake_with(process, "cmake_echo_color") ||
				      is_cmake_with(process, "cmake_progress_") ||
				      is_cmake_with(process, "--check-build-system"));
}

bool is_link_script(const struct process *process)
{
	return is_cmake_with(process, "cmake_link_script");
}

bool is_trial_source(struct bytes path)
{
	const struct bytes name = bytes_base_name(path);

	return bytes_start_with(name, bytes_of("conftest")) || bytes_contain(name, "CompilerId.") ||
	       bytes_contain(path, "/CMakeFiles/CMake") || bytes_contain(path, "/share/cmake");
}

bool is_build_tool(const struct process *process)
{
	const struct bytes name = process_name(process);

	return is_make(process) || bytes_is(name, "ninja") || bytes_is(name, "samu") ||
	       bytes_is(name, "cargo") || bytes_is(name, "go") || bytes_is(name, "scons") ||
	       bytes_is(name, "xargs") || bytes_is(name, "parallel");
}
