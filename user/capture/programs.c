#include "capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "capture/host.h"
#include "capture/object.h"

enum {
	HOOK_LIMIT = 14,
	DRAIN_PAUSED = -EINPROGRESS
};

struct hook {
	struct bpf_link *link;
	int program_fd;
	bool is_optional;
};

struct programs {
	struct object object;
	struct ring_buffer *ring;
	struct hook hooks[HOOK_LIMIT];
	size_t hook_count;
	uint64_t ring_bytes;
	uint64_t drained_bytes;
	record_taker *take;
	void *context;
	size_t cpus;
	uint64_t *fault_counts; /* a row of WIRE_FAULTS for each possible CPU */
};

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
	const typeof(programs->object.bpf->progs) *all = &programs->object.bpf->progs;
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
	return bpf_map_update_elem(bpf_map__fd(programs->object.bpf->maps.spill), &elsewhere,
				   &nothing, BPF_ANY);
}

int programs_load(const struct capture_options *options, struct programs **ret_programs,
		  struct failure *failure)
{
	CLEANUP(programs_free_pointed) struct programs *programs = calloc(1, sizeof(*programs));

	if (!programs)
		return -ENOMEM;
	programs->ring_bytes = options->ring_bytes;
	const int result = object_load(&programs->object, options) ?:
				   prepare_maps(programs)	   ?:
								     attach_hooks(programs);

	if (result < 0)
		return explain_load_error(result, failure);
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
	object_done(&programs->object);
	free(programs->fault_counts);
	free(programs);
}

bool programs_are_last_resort(const struct programs *programs)
{
	return programs->object.is_last_resort;
}

volatile struct wire_control *programs_control(const struct programs *programs)
{
	return &programs->object.bpf->bss->control;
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
	return run_program(programs->object.bpf->progs.learn_context, 0, 0);
}

int programs_sweep(struct programs *programs, uint32_t epoch, uint32_t flags)
{
	programs_control(programs)->census = (struct wire_census){ 0 };
	return run_program(programs->object.bpf->progs.sweep_maps, epoch, flags);
}

int programs_watch_cgroup(struct programs *programs, struct wire_cgroup_key key)
{
	const uint8_t present = 1;

	return bpf_map_update_elem(bpf_map__fd(programs->object.bpf->maps.watched_cgroups), &key,
				   &present, BPF_ANY);
}

int programs_add_root(struct programs *programs, uint32_t pid, uint64_t born_by_ns)
{
	return bpf_map_update_elem(bpf_map__fd(programs->object.bpf->maps.root_pids), &pid,
				   &born_by_ns, BPF_ANY);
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
	struct bpf_link *link =
		bpf_program__attach_iter(programs->object.bpf->progs.seed_task, &options);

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
	return bpf_map__fd(programs->object.bpf->maps.ring);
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
	const int result = bpf_map_lookup_elem(bpf_map__fd(programs->object.bpf->maps.faults),
					       &only, programs->fault_counts);

	if (result < 0)
		return result;
	memset(ret_counts, 0, WIRE_FAULTS * sizeof(*ret_counts));
	for (size_t at = 0; at < programs->cpus * WIRE_FAULTS; at++)
		ret_counts[at % WIRE_FAULTS] += programs->fault_counts[at];
	return 0;
}

int programs_read_spill(struct programs *programs, spill_taker *take, void *context)
{
	const int fd = bpf_map__fd(programs->object.bpf->maps.spill);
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
