#include "capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "capture/hooks.h"
#include "capture/host.h"
#include "capture/network_hooks.h"
#include "capture/object.h"

/* A cgroup's entry is removed from the table of lost totals once it has been idle for this long. */
#define LOST_IDLE_NS NS_PER_S

enum {
	DRAIN_PAUSED = -EINPROGRESS,
	READ_AHEAD_BYTES = 1024
};

struct programs {
	struct object object;
	struct object seeder; /* see object_load_for_seeding() */
	struct ring_buffer *ring;
	struct hooks hooks;
	uint64_t ring_bytes;
	uint64_t drained_bytes;
	record_handler *handle;
	void *context;
	size_t cpus;
	uint64_t *drop_counts; /* a row of DROP_REASON_COUNT for each possible CPU */
};

static int on_record(void *context, void *record, size_t size_bytes)
{
	struct programs *programs = context;

	/* By the time of a drain, the records have left the caches. */
	for (size_t at = 0; at < size_bytes; at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)record + READ_AHEAD_BYTES + at);
	const int result = programs->handle(programs->context, record, size_bytes);

	/*
	 * libbpf reads for as long as records come, which in a storm would starve the caller's
	 * timers.
	 */
	programs->drained_bytes += size_bytes;
	return result == 0 && programs->drained_bytes > programs->ring_bytes ? DRAIN_PAUSED :
									       result;
}

static int prepare_maps(struct programs *programs)
{
	static const struct wire_lost_totals nothing;
	const uint64_t elsewhere = WIRE_LOST_ELSEWHERE;
	const int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return cpus;
	programs->cpus = (size_t)cpus;
	programs->drop_counts = calloc(programs->cpus, DROP_REASON_COUNT * sizeof(uint64_t));
	if (!programs->drop_counts)
		return -ENOMEM;
	programs->ring = ring_buffer__new(programs_ring_fd(programs), on_record, programs, NULL);
	if (!programs->ring)
		return -errno;
	return bpf_map_update_elem(bpf_map__fd(programs->object.bpf->maps.lost_totals), &elsewhere,
				   &nothing, BPF_ANY);
}

int programs_load(const struct capture_options *options, struct programs **ret_programs,
		  struct failure *failure)
{
	CLEANUP(programs_freep) struct programs *programs = calloc(1, sizeof(*programs));

	if (!programs)
		return -ENOMEM;
	programs->ring_bytes = options->ring_bytes;
	int result = object_load(&programs->object, options);

	if (result == 0)
		result = prepare_maps(programs);
	if (result == 0)
		result = hooks_attach(&programs->hooks, &programs->object);
	if (result < 0)
		return explain_load_error(result, failure);
	*ret_programs = MOVE_POINTER(programs);
	return 0;
}

void programs_detach(struct programs *programs)
{
	hooks_detach(&programs->hooks);
}

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	programs_detach(programs);
	ring_buffer__free(programs->ring);
	object_done(&programs->seeder);
	object_done(&programs->object);
	free(programs->drop_counts);
	free(programs);
}

const struct object *programs_object(const struct programs *programs)
{
	return &programs->object;
}

bool programs_are_last_resort(const struct programs *programs)
{
	return programs->object.is_last_resort;
}

volatile struct wire_control *programs_control(const struct programs *programs)
{
	return &programs->object.bpf->bss->control;
}

static int run_program(const struct bpf_program *program)
{
	const uint64_t arguments[] = { 0 };
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = arguments;
	options.ctx_size_in = sizeof(arguments);
	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

int programs_learn_context(struct programs *programs)
{
	const int result = run_program(programs->object.bpf->progs.learn_context);

	if (!counts_network(&programs->object))
		programs_control(programs)->supported_counters &= ~NETWORK_COUNTER_SET;
	return result;
}

int programs_sweep(struct programs *programs, uint32_t epoch, uint32_t flags)
{
	volatile struct wire_control *control = programs_control(programs);

	control->sweep_stats = (struct wire_sweep_stats){ 0 };
	control->sweep_epoch = epoch;
	control->sweep_flags = flags;
	return run_program(programs->object.bpf->progs.sweep_maps);
}

int programs_watch_cgroup(struct programs *programs, struct wire_cgroup_key key, uint8_t index)
{
	return bpf_map_update_elem(bpf_map__fd(programs->object.bpf->maps.watched_cgroups), &key,
				   &index, BPF_NOEXIST);
}

void programs_unwatch_cgroup(struct programs *programs, struct wire_cgroup_key key)
{
	(void)bpf_map_delete_elem(bpf_map__fd(programs->object.bpf->maps.watched_cgroups), &key);
}

static bool find_removed_cgroup(int fd, uint8_t index, struct wire_cgroup_path *ret_path)
{
	for (const void *after = NULL; !bpf_map_get_next_key(fd, after, ret_path);
	     after = ret_path) {
		uint8_t found;

		if (!bpf_map_lookup_elem(fd, ret_path, &found) && found == index)
			return true;
	}
	return false;
}

bool programs_awaits_cgroup(const struct programs *programs, uint8_t index)
{
	struct wire_cgroup_path path;

	return find_removed_cgroup(bpf_map__fd(programs->object.bpf->maps.removed_cgroups), index,
				   &path);
}

void programs_stop_awaiting_cgroup(struct programs *programs, uint8_t index)
{
	const int fd = bpf_map__fd(programs->object.bpf->maps.removed_cgroups);
	struct wire_cgroup_path path;

	if (find_removed_cgroup(fd, index, &path))
		(void)bpf_map_delete_elem(fd, &path);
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
	struct object *seeder =
		programs->object.seeds_at_start ? &programs->object : &programs->seeder;
	const int result = seeder->bpf ? 0 : object_load_for_seeding(seeder, &programs->object);

	if (result < 0 || !seeder->bpf) {
		object_done(seeder);
		return result;
	}
	memset(&target, 0, sizeof(target));
	memset(&options, 0, sizeof(options));
	target.task.pid = pid;
	options.sz = sizeof(options);
	options.link_info = &target;
	options.link_info_len = sizeof(target);
	struct bpf_link *link = bpf_program__attach_iter(seeder->bpf->progs.seed_task, &options);

	if (!link)
		return -errno;
	CLEANUP_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));

	bpf_link__destroy(link);
	if (fd < 0)
		return fd;
	/*
	 * The program prints nothing, and the kernel pauses such an iterator every million tasks.
	 */
	do
		got = read(fd, &unused, sizeof(unused));
	while (got < 0 && (errno == EAGAIN || errno == EINTR));
	return got < 0 ? -errno : 0;
}

int programs_ring_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->object.bpf->maps.ring);
}

int programs_drain(struct programs *programs, record_handler *handle, void *context)
{
	programs->handle = handle;
	programs->context = context;
	programs->drained_bytes = 0;
	const int result = ring_buffer__consume(programs->ring);

	programs_control(programs)->wake_sent = 0;
	return result == DRAIN_PAUSED ? 0 : MIN(result, 0);
}

uint64_t programs_missed_file_calls(struct programs *programs)
{
	return hooks_missed_file_calls(&programs->hooks, &programs->object);
}

int programs_read_drops(struct programs *programs, uint64_t ret_counts[DROP_REASON_COUNT])
{
	const uint32_t only = 0;
	const int result = bpf_map_lookup_elem(bpf_map__fd(programs->object.bpf->maps.drops), &only,
					       programs->drop_counts);

	if (result < 0)
		return result;
	memset(ret_counts, 0, DROP_REASON_COUNT * sizeof(*ret_counts));
	for (size_t at = 0; at < programs->cpus * DROP_REASON_COUNT; at++)
		ret_counts[at % DROP_REASON_COUNT] += programs->drop_counts[at];
	return 0;
}

static int read_lost_totals(int fd, uint64_t cgroup, uint64_t now_ns, lost_totals_handler *handle,
			    void *context)
{
	static const struct lost_totals dropped;
	struct wire_lost_totals lost;
	int result = bpf_map_lookup_elem(fd, &cgroup, &lost);

	if (result < 0 || !lost.totals.processes)
		return result;
	if (cgroup == WIRE_LOST_ELSEWHERE || saturating_sub(now_ns, lost.changed_ns) < LOST_IDLE_NS)
		return handle(context, cgroup, &lost.totals);
	result = bpf_map_lookup_and_delete_elem(fd, &cgroup, &lost);
	if (result < 0)
		return result;
	result = handle(context, cgroup, &lost.totals);
	if (result < 0)
		return result;
	return handle(context, cgroup, &dropped);
}

int programs_read_lost_totals(struct programs *programs, uint64_t now_ns,
			      lost_totals_handler *handle, void *context)
{
	const int fd = bpf_map__fd(programs->object.bpf->maps.lost_totals);
	uint64_t next = 0;
	int cgroups = 0;

	/* The next key is found first, because the walk could not go on from a deleted one. */
	for (bool has_next = !bpf_map_get_next_key(fd, NULL, &next); has_next;) {
		const uint64_t cgroup = next;

		has_next = !bpf_map_get_next_key(fd, &cgroup, &next);
		const int result = read_lost_totals(fd, cgroup, now_ns, handle, context);

		if (result < 0)
			return result;
		cgroups += cgroup != WIRE_LOST_ELSEWHERE;
	}
	return cgroups;
}

uint64_t programs_skipped(const struct programs *programs)
{
	return hooks_skipped(&programs->hooks);
}

uint64_t programs_missed_network_calls(const struct programs *programs)
{
	return counts_network(&programs->object) ? network_calls_missed(&programs->object) : 0;
}
