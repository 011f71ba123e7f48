#include "capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>

#include "capture/cgroup_paths.h"
#include "capture/host.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "probing.skel.h"
#include "ptally.skel.h"
#pragma GCC diagnostic pop

enum {
	HOOK_LIMIT = 14,
	STUB_GROWTH_BYTES = 16 << 20,
	DRAIN_PAUSED = -EINPROGRESS
};

/* One skeleton serves both builds of the programs. */
_Static_assert(offsetof(struct ptally_bpf__bss, control) ==
			       offsetof(struct probing_bpf__bss, control) &&
		       offsetof(struct ptally_bpf__rodata, settings) ==
			       offsetof(struct probing_bpf__rodata, settings),
	       "the two builds lay out their variables differently");

struct hook {
	struct bpf_link *link;
	int program_fd;
	bool is_optional;
};

struct programs {
	struct ptally_bpf *bpf;
	struct ring_buffer *ring;
	struct hook hooks[HOOK_LIMIT];
	size_t hook_count;
	uint64_t ring_bytes;
	uint64_t drained_bytes;
	record_taker *take;
	void *context;
	bool probes_memory;
	size_t cpus;
	uint64_t *fault_counts; /* a row of WIRE_FAULTS for each possible CPU */
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG || !getenv("PTALLY_DEBUG"))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static uint32_t roster_blocks(const struct capture_options *options)
{
	return options->max_tasks / WIRE_ROSTER_BLOCK_SEATS + 1;
}

static void size_maps(struct ptally_bpf *bpf, const struct capture_options *options)
{
	const uint32_t seats = roster_blocks(options) * WIRE_ROSTER_BLOCK_SEATS;

	bpf_map__set_max_entries(bpf->maps.ring, (uint32_t)options->ring_bytes);
	bpf_map__set_max_entries(bpf->maps.thread_seats, options->max_tasks);
	bpf_map__set_max_entries(bpf->maps.process_seats, options->max_tasks);
	bpf_map__set_max_entries(bpf->maps.threads, seats);
	bpf_map__set_max_entries(bpf->maps.roster, roster_blocks(options));
	bpf_map__set_max_entries(bpf->maps.processes, seats);
	bpf_map__set_max_entries(bpf->maps.states, options->has_states ? options->max_tasks : 1);
	bpf_map__set_max_entries(bpf->maps.watched_cgroups, SCOPE_LIMIT);
	bpf_map__set_max_entries(bpf->maps.root_pids, SCOPE_LIMIT + 1);
}

/* On arm64, fentry needs ftrace's direct calls, which date from 6.4. */
static bool needs_kprobes(void)
{
#ifdef __aarch64__
	return !kernel_is_at_least(6, 4);
#else
	return false;
#endif
}

static void configure(struct ptally_bpf *bpf, const struct capture_options *options,
		      bool with_extras)
{
	/* A wrong guess from the version costs only the exactness of peaks, and they say so. */
	const bool has_exec_tracepoint = kernel_is_at_least(6, 10);
	const bool exit_sees_memory = kernel_is_at_least(6, 16);
	const bool with_kprobes = with_extras && needs_kprobes();
	const bool with_fentry = with_extras && !with_kprobes;
	struct wire_settings settings = {
		.ring_bytes = options->ring_bytes,
		.stub_growth_pages = STUB_GROWTH_BYTES / (uint64_t)sysconf(_SC_PAGESIZE),
		.roster_blocks = roster_blocks(options),
		.all = options->scope.is_all,
		.cgroups = options->scope.cgroup_count > 0,
		.args = options->has_args,
		.states = options->has_states,
	};

	settings.has_v1 = rank_hierarchies(settings.hierarchy_rank, WIRE_HIERARCHIES);
	memcpy((void *)&bpf->rodata->settings, &settings, sizeof(settings));
	size_maps(bpf, options);
	bpf_program__set_autoload(bpf->progs.on_arrival, settings.cgroups);
	bpf_program__set_autoload(bpf->progs.on_switch, options->has_states);
	bpf_program__set_autoload(bpf->progs.on_wakeup, options->has_states);
	bpf_program__set_autoload(bpf->progs.before_exec, with_extras && has_exec_tracepoint);
	bpf_program__set_autoload(bpf->progs.before_exec_old, with_fentry && !has_exec_tracepoint);
	bpf_program__set_autoload(bpf->progs.before_exit_old, with_fentry && !exit_sees_memory);
	bpf_program__set_autoload(bpf->progs.before_exec_probe, with_kprobes);
	bpf_program__set_autoload(bpf->progs.before_exit_probe, with_kprobes);
}

static int load_object(struct programs *programs, const struct capture_options *options,
		       bool with_extras)
{
	struct rlimit locked;

	ptally_bpf__destroy(programs->bpf);
	programs->bpf = calloc(1, sizeof(*programs->bpf));
	if (!programs->bpf || ptally_bpf__create_skeleton(programs->bpf))
		return -ENOMEM;
	struct bpf_object_skeleton *skeleton = programs->bpf->skeleton;

	if (programs->probes_memory)
		skeleton->data = (void *)probing_bpf__elf_bytes(&skeleton->data_sz);
	if (bpf_object__open_skeleton(skeleton, NULL) < 0)
		return -errno;
	configure(programs->bpf, options, with_extras);
	/* libbpf may raise this limit, and a wrapped command would inherit that. */
	(void)getrlimit(RLIMIT_MEMLOCK, &locked);
	const int result = ptally_bpf__load(programs->bpf);

	(void)setrlimit(RLIMIT_MEMLOCK, &locked);
	return result;
}

/* Some kernels refuse fentry programs. */
static int load_with_fallback(struct programs *programs, const struct capture_options *options)
{
	const int result = load_object(programs, options, true);

	if (result == 0 || result == -ENOMEM || kernel_is_at_least(6, 16))
		return result;
	return load_object(programs, options, false);
}

static int attach(struct programs *programs, struct bpf_program *program, bool is_optional)
{
	if (!bpf_program__autoload(program))
		return 0;
	struct bpf_link *link = bpf_program__attach(program);

	if (!link)
		return is_optional ? 0 : -errno;
	programs->hooks[programs->hook_count++] =
		(struct hook){ link, bpf_program__fd(program), is_optional };
	return 0;
}

static int attach_hooks(struct programs *programs)
{
	const typeof(programs->bpf->progs) *all = &programs->bpf->progs;
	struct bpf_program *const needed[] = { all->on_free,   all->on_exit,	all->on_exec,
					       all->on_move,   all->on_arrival, all->on_rename,
					       all->on_switch, all->on_wakeup,	all->on_birth };
	struct bpf_program *const optional[] = { all->before_exec, all->before_exec_old,
						 all->before_exit_old, all->before_exec_probe,
						 all->before_exit_probe };
	int result = 0;

	for (size_t at = 0; result == 0 && at < ARRAY_SIZE(needed); at++)
		result = attach(programs, needed[at], false);
	for (size_t at = 0; result == 0 && at < ARRAY_SIZE(optional); at++)
		result = attach(programs, optional[at], true);
	return result;
}

static int take_record(void *context, void *record, size_t size_bytes)
{
	struct programs *programs = context;
	const int result = programs->take(programs->context, record, size_bytes);

	/* libbpf goes on while records come, which in a storm would starve the caller's timers. */
	programs->drained_bytes += size_bytes;
	return result ?: programs->drained_bytes > programs->ring_bytes ? DRAIN_PAUSED : 0;
}

static int prepare_maps(struct programs *programs)
{
	static const struct wire_spill nothing;
	const uint64_t elsewhere = WIRE_SPILL_ELSEWHERE;
	const int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return cpus;
	programs->cpus = (size_t)cpus;
	programs->fault_counts = calloc(programs->cpus, WIRE_FAULTS * sizeof(uint64_t));
	if (!programs->fault_counts)
		return -ENOMEM;
	programs->ring = ring_buffer__new(programs_ring_fd(programs), take_record, programs, NULL);
	if (!programs->ring)
		return -errno;
	return bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.spill), &elsewhere, &nothing,
				   BPF_ANY);
}

int programs_load(const struct capture_options *options, struct programs **ret_programs,
		  struct failure *failure)
{
	CLEANUP(programs_free_pointed) struct programs *programs = calloc(1, sizeof(*programs));

	if (!programs)
		return -ENOMEM;
	programs->ring_bytes = options->ring_bytes;
	libbpf_set_print(print_libbpf);
	programs->probes_memory = !kernel_is_at_least(6, 2);
	int result = load_with_fallback(programs, options);

	if (result < 0 && result != -ENOMEM && !programs->probes_memory) {
		programs->probes_memory = true;
		result = load_with_fallback(programs, options);
	}
	result = result ?: prepare_maps(programs) ?: attach_hooks(programs);
	if (result < 0)
		return explain_load_error(result, failure);
	/* Loading parsed the kernel's BTF, several MiB that are free again. */
	malloc_trim(0);
	*ret_programs = TAKE_POINTER(programs);
	return 0;
}

void programs_detach(struct programs *programs)
{
	while (programs->hook_count)
		bpf_link__destroy(programs->hooks[--programs->hook_count].link);
}

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	programs_detach(programs);
	ring_buffer__free(programs->ring);
	ptally_bpf__destroy(programs->bpf);
	free(programs->fault_counts);
	free(programs);
}

bool programs_probe_memory(const struct programs *programs)
{
	return programs->probes_memory;
}

volatile struct wire_control *programs_control(const struct programs *programs)
{
	return &programs->bpf->bss->control;
}

static int run_program(const struct bpf_program *program, uint64_t first, uint64_t second)
{
	const uint64_t arguments[] = { first, second };
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = arguments;
	options.ctx_size_in = sizeof(arguments);
	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

int programs_learn_context(struct programs *programs)
{
	return run_program(programs->bpf->progs.learn_context, 0, 0);
}

int programs_sweep(struct programs *programs, uint32_t epoch, uint32_t flags)
{
	programs_control(programs)->census = (struct wire_census){ 0 };
	return run_program(programs->bpf->progs.sweep_maps, epoch, flags);
}

int programs_watch_cgroup(struct programs *programs, struct wire_cgroup_key key)
{
	const uint8_t present = 1;

	return bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.watched_cgroups), &key, &present,
				   BPF_ANY);
}

int programs_add_root(struct programs *programs, uint32_t pid, uint64_t born_by_ns)
{
	return bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.root_pids), &pid, &born_by_ns,
				   BPF_ANY);
}

int programs_seed(struct programs *programs, uint32_t pid)
{
	union bpf_iter_link_info target;
	struct bpf_iter_attach_opts options;
	ssize_t got;
	char unused;

	memset(&target, 0, sizeof(target));
	memset(&options, 0, sizeof(options));
	target.task.pid = pid;
	options.sz = sizeof(options);
	options.link_info = &target;
	options.link_info_len = sizeof(target);
	struct bpf_link *link = bpf_program__attach_iter(programs->bpf->progs.seed_task, &options);

	if (!link)
		return -errno;
	CLEANUP_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));

	bpf_link__destroy(link);
	if (fd < 0)
		return fd;
	/* The program prints nothing; the kernel pauses such an iterator every million tasks. */
	do
		got = read(fd, &unused, sizeof(unused));
	while (got < 0 && (errno == EAGAIN || errno == EINTR));
	return got < 0 ? -errno : 0;
}

int programs_ring_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->bpf->maps.ring);
}

int programs_drain(struct programs *programs, record_taker *take, void *context)
{
	programs->take = take;
	programs->context = context;
	programs->drained_bytes = 0;
	const int result = ring_buffer__consume(programs->ring);

	programs_control(programs)->wake_sent = 0;
	return result == DRAIN_PAUSED ? 1 : MIN(result, 0);
}

int programs_read_faults(struct programs *programs, uint64_t ret_counts[WIRE_FAULTS])
{
	const uint32_t only = 0;
	const int result = bpf_map_lookup_elem(bpf_map__fd(programs->bpf->maps.faults), &only,
					       programs->fault_counts);

	if (result < 0)
		return result;
	memset(ret_counts, 0, WIRE_FAULTS * sizeof(*ret_counts));
	for (size_t at = 0; at < programs->cpus * WIRE_FAULTS; at++)
		ret_counts[at % WIRE_FAULTS] += programs->fault_counts[at];
	return 0;
}

int programs_read_spill(struct programs *programs, spill_taker *take, void *context)
{
	const int fd = bpf_map__fd(programs->bpf->maps.spill);
	uint64_t cgroup = 0;
	int result = 0;

	for (const uint64_t *after = NULL; result == 0 && !bpf_map_get_next_key(fd, after, &cgroup);
	     after = &cgroup) {
		struct wire_spill spill;

		result = bpf_map_lookup_elem(fd, &cgroup, &spill);
		if (result == 0 && spill.processes)
			result = take(context, cgroup, &spill);
	}
	return result;
}

uint64_t programs_skipped(const struct programs *programs)
{
	uint64_t skipped = 0;

	for (const struct hook *hook = programs->hooks;
	     hook < programs->hooks + programs->hook_count; hook++) {
		struct bpf_prog_info info;
		uint32_t info_bytes = sizeof(info);

		memset(&info, 0, sizeof(info));
		if (!hook->is_optional &&
		    !bpf_obj_get_info_by_fd(hook->program_fd, &info, &info_bytes))
			skipped += info.recursion_misses;
	}
	return skipped;
}
