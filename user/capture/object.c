#include "capture/object.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "capture/cgroup_paths.h"
#include "capture/file_calls.h"
#include "capture/hooks.h"
#include "capture/host.h"
#include "capture/pid_namespace.h"
#include "capture/wait_calls.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "plain.skel.h"
#include "probing.skel.h"
#pragma GCC diagnostic pop

enum {
	FORK_GROWTH_BYTES = 16 << 20,
	HOMES_PER_CPU = 240,
	HOMES_PER_THREAD = 4
};

ASSERT_SAME_LAYOUT(ptally, probing);
ASSERT_SAME_LAYOUT(ptally, plain);

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG || !getenv("PTALLY_DEBUG"))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static uint32_t bitmap_blocks(const struct capture_options *options)
{
	return (options->max_tasks + WIRE_SLOTS_PER_BLOCK - 1) / WIRE_SLOTS_PER_BLOCK;
}

static void size_maps(const struct object *object, const struct capture_options *options)
{
	struct ptally_bpf *bpf = object->bpf;
	const uint32_t slots = options->max_tasks;
	/* A container that is started again may come back as several, so there is room to spare. */
	const uint32_t watched = options->scope.cgroup_count ? 2 * SCOPE_LIMIT : 1;
	/* If the CPUs cannot be counted, prepare_maps() reports that. */
	const uint32_t cpus = (uint32_t)MAX(libbpf_num_possible_cpus(), 1);

	bpf_map__set_max_entries(bpf->maps.ring, (uint32_t)options->ring_bytes);
	bpf_map__set_max_entries(bpf->maps.thread_homes, bpf->rodata->settings.homes);
	bpf_map__set_max_entries(bpf->maps.thread_slots, options->max_tasks);
	bpf_map__set_max_entries(bpf->maps.process_slots, options->max_tasks);
	bpf_map__set_max_entries(bpf->maps.task_entries, slots);
	bpf_map__set_max_entries(bpf->maps.process_extras, slots);
	bpf_map__set_max_entries(bpf->maps.thread_bases, object->seeds_at_start ? slots : 1);
	bpf_map__set_max_entries(bpf->maps.slot_bitmap, bitmap_blocks(options));
	bpf_map__set_max_entries(bpf->maps.scratch_slots, cpus * WIRE_SCRATCH_SLOTS_PER_CPU);
	bpf_map__set_max_entries(bpf->maps.recent_exits, cpus);
	bpf_map__set_max_entries(bpf->maps.states, options->has_states ? options->max_tasks : 1);
	bpf_map__set_max_entries(bpf->maps.contention,
				 options->has_states ? 2 * options->max_tasks : 1);
	bpf_map__set_autocreate(bpf->maps.file_call_jump, options->has_files);
	bpf_map__set_autocreate(bpf->maps.file_entry_runs, options->has_files);
	bpf_map__set_autocreate(bpf->maps.file_numbers, options->has_files);
	bpf_map__set_max_entries(bpf->maps.reread_lists, options->has_files ? slots : 1);
	bpf_map__set_max_entries(bpf->maps.network, options->has_network ? slots : 1);
	bpf_map__set_max_entries(bpf->maps.exiting, slots);
	bpf_map__set_max_entries(bpf->maps.watched_cgroups, watched);
	bpf_map__set_max_entries(bpf->maps.removed_cgroups, watched);
	bpf_map__set_max_entries(bpf->maps.root_pids, SCOPE_LIMIT + 1);
}

/*
 * Returns the size of thread_homes, the array in which every hook first looks for its task. A small
 * array stays in the CPU's cache, but a task whose entry is taken needs a slower search.
 */
static uint32_t count_homes(const struct capture_options *options, uint32_t cpus)
{
	const uint32_t present = scope_has_running_tasks(&options->scope) ? host_thread_count() : 0;

	return MIN(MAX(HOMES_PER_CPU * cpus, HOMES_PER_THREAD * present), options->max_tasks);
}

/*
 * Returns how many dead threads on each CPU may wait to be finalized together. Waiting is safe only
 * if none can be freed unnoticed. They keep their slots meanwhile, so all CPUs together get at most
 * a thirty-second of the table.
 */
static uint32_t exit_batch(const struct object *object, const struct capture_options *options,
			   uint32_t cpus)
{
	if (may_miss_dead_tasks(object) || options->is_prompt)
		return 1;
	return MAX(MIN(options->max_tasks / 32 / cpus, (uint32_t)WIRE_LARGEST_EXIT_BATCH), 1U);
}

static struct wire_settings settings_for(const struct object *object,
					 const struct capture_options *options)
{
	const uint32_t page_bytes = (uint32_t)sysconf(_SC_PAGESIZE);
	const uint32_t cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	struct failure finding;
	struct wire_settings settings = {
		.ring_bytes = (uint32_t)options->ring_bytes,
		.footprint = options->has_footprint,
		.least_reported_pages = MEMORY_LEAST_REPORTED_BYTES / page_bytes,
		.fork_growth_pages = FORK_GROWTH_BYTES / page_bytes,
		.max_tasks = options->max_tasks,
		.homes = count_homes(options, cpus),
		.bitmap_blocks = bitmap_blocks(options),
		.exit_batch = exit_batch(object, options, cpus),
		.is_in_host_pid_namespace = check_pid_namespace(&finding) == PID_NAMESPACE_HOST,
		.has_bases = object->seeds_at_start,
		.all = options->scope.is_all,
		.cgroups = options->scope.cgroup_count > 0,
		.args = options->has_args,
		.states = options->has_states,
		.files = options->has_files,
		.start_unix_s = (uint32_t)time(NULL),
		.kills = options->has_incidents,
		.network = options->has_network,
		.is_preemptible = object->features.has[FEATURE_PREEMPTS_HOOKS],
	};

	memcpy(settings.type_ids, object->features.type_ids, sizeof(settings.type_ids));
	settings.has_backups = settings.is_preemptible && !is_preemption_off();
	fill_file_calls(&settings);
	fill_wait_calls(settings.wait_calls);
	settings.has_v1 = rank_hierarchies(settings.hierarchy_rank, WIRE_HIERARCHIES);
	return settings;
}

static int write_structs(const struct object *object, struct load_files *files)
{
	if (!object->structs.length)
		return -EBADMSG;
	files->structs_fd = memfd_create("ptally-types", MFD_CLOEXEC);
	if (files->structs_fd < 0)
		return -errno;
	(void)snprintf(files->structs_path, sizeof(files->structs_path), "/proc/self/fd/%d",
		       files->structs_fd);
	return write_all(files->structs_fd, object->structs.data, object->structs.length);
}

/*
 * Replaces the made-up numbers in the programs. Those of helpers become calls of the kernel's
 * functions, and those of SETTING() become the settings.
 */
static void link_constants(struct bpf_insn *file, size_t count, const uint32_t *function_ids,
			   const struct wire_settings *settings)
{
	const size_t setting_count = offsetof(struct wire_settings, hierarchy_rank) / sizeof(__u32);

	for (struct bpf_insn *at = file; at < file + count; at++) {
		const uint32_t function = (uint32_t)at->imm - WIRE_FIRST_HELPER_NUMBER;
		const uint32_t setting = (uint32_t)at->imm - WIRE_FIRST_SETTING_NUMBER;

		if (function < WIRE_FUNCTIONS && at->code == (BPF_JMP | BPF_CALL)) {
			at->src_reg = BPF_PSEUDO_KFUNC_CALL;
			at->imm = (int32_t)function_ids[function];
		} else if (setting < setting_count && at->code == (BPF_ALU | BPF_MOV | BPF_K)) {
			memcpy(&at->imm, (const char *)settings + setting * sizeof(__u32),
			       sizeof(at->imm));
		}
	}
}

int object_open_skeleton(const struct object *object, const struct wire_settings *settings,
			 struct bpf_object_skeleton *skeleton, struct load_files *files)
{
	struct bpf_object_open_opts options;
	/* The last resort leaves it to libbpf to read the kernel's BTF. */
	const int result = object->is_last_resort ? 0 : write_structs(object, files);

	if (result < 0)
		return result;
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.btf_custom_path = object->is_last_resort ? NULL : files->structs_path;
	/* The built-in ELF file is read-only, so its instructions are changed in a copy. */
	files->elf = malloc(skeleton->data_sz);
	if (!files->elf)
		return -ENOMEM;
	skeleton->data = memcpy(files->elf, skeleton->data, skeleton->data_sz);
	/* Instructions are aligned in the file, so all of it can be searched as instructions. */
	link_constants(files->elf, skeleton->data_sz / sizeof(struct bpf_insn),
		       object->features.function_ids, settings);
	return bpf_object__open_skeleton(skeleton, &options);
}

/* Makes the skeleton of the cheapest build that suits the kernel and the capture. */
static int choose_build(struct object *object, const struct wire_settings *settings)
{
	ptally_bpf__destroy(object->bpf);
	object->bpf = calloc(1, sizeof(*object->bpf));
	if (!object->bpf || ptally_bpf__create_skeleton(object->bpf))
		return -ENOMEM;
	struct bpf_object_skeleton *skeleton = object->bpf->skeleton;

	if (!reads_directly(object))
		skeleton->data = (void *)probing_bpf__elf_bytes(&skeleton->data_sz);
	else if (!settings->all && !settings->cgroups && !settings->states && !settings->network)
		skeleton->data = (void *)plain_bpf__elf_bytes(&skeleton->data_sz);
	return 0;
}

/* Prepares to load only the task iterator, with the maps and the settings of `first`. */
static int configure_for_seeding(struct object *object, const struct object *first)
{
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_program(program, object->bpf->obj)
		bpf_program__set_autoload(program, program == object->bpf->progs.seed_task);
	bpf_object__for_each_map(map, object->bpf->obj) {
		const struct bpf_map *shared =
			bpf_object__find_map_by_name(first->bpf->obj, bpf_map__name(map));
		const int result = bpf_map__autocreate(shared) ?
					   bpf_map__reuse_fd(map, bpf_map__fd(shared)) :
					   bpf_map__set_autocreate(map, false);

		if (result < 0)
			return result;
	}
	return 0;
}

/* Give either `options`, or `first` for configure_for_seeding(). */
static int load_build(struct object *object, const struct capture_options *options,
		      bool with_optional, const struct object *first)
{
	CLEANUP(load_files_done) struct load_files files = NO_LOAD_FILES;
	struct rlimit locked;
	const struct wire_settings settings =
		first ? first->bpf->rodata->settings : settings_for(object, options);
	int result = choose_build(object, &settings);

	if (result == 0)
		result = object_open_skeleton(first ?: object, &settings, object->bpf->skeleton,
					      &files);
	if (result < 0)
		return result;
	object->bpf->rodata->settings = settings;
	if (first) {
		result = configure_for_seeding(object, first);
	} else {
		size_maps(object, options);
		hooks_choose(object, with_optional);
	}
	/* libbpf may raise this limit, and a wrapped command would inherit that. */
	(void)getrlimit(RLIMIT_MEMLOCK, &locked);
	if (result == 0)
		result = ptally_bpf__load(object->bpf);
	(void)setrlimit(RLIMIT_MEMLOCK, &locked);
	return result;
}

/*
 * Some kernels refuse fentry programs, so a failed load is tried again without those of --network,
 * and then without the optional hooks.
 */
static int load_with_or_without_optional(struct object *object,
					 const struct capture_options *options)
{
	int result = load_build(object, options, true, NULL);

	if (result < 0 && options->has_network && object->features.has[FEATURE_FENTRY]) {
		object->features.has[FEATURE_FENTRY] = false;
		result = load_build(object, options, true, NULL);
	}
	if (result == 0 || result == -ENOMEM || object->features.has[FEATURE_EXIT_SEES_MEMORY])
		return result;
	return load_build(object, options, false, NULL);
}

int object_load(struct object *object, const struct capture_options *options)
{
	libbpf_set_print(print_libbpf);
	object->seeds_at_start =
		!options->forks_command || scope_has_running_tasks(&options->scope);
	int result = probe_kernel_features(&object->features, &object->structs);

	if (result < 0)
		return result;
	result = load_with_or_without_optional(object, options);
	if (result < 0 && result != -ENOMEM) {
		object->is_last_resort = true;
		result = load_with_or_without_optional(object, options);
	}
	/* Loading parsed the kernel's BTF. This gives those several MiB back to the system. */
	malloc_trim(0);
	return result;
}

int object_load_for_seeding(struct object *object, const struct object *first)
{
	object->features = first->features;
	object->is_last_resort = first->is_last_resort;
	const int result = load_build(object, NULL, false, first);

	malloc_trim(0);
	return result;
}

void object_done(struct object *object)
{
	ptally_bpf__destroy(MOVE_POINTER(object->bpf));
	buffer_done(&object->structs);
}
