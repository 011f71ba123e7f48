#include "capture/wait_sampler.h"

#include <bpf/bpf.h>
#include <malloc.h>

#include "base/clock.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "probing_sampler.skel.h"
#include "sampler.skel.h"
#pragma GCC diagnostic pop

ASSERT_SAME_LAYOUT(sampler, probing_sampler);

/*
 * The search for peers costs as much as the scope has open files. So it may take only this share of
 * a CPU, apart from a burst of SEARCH_BURST_NS.
 */
#define SEARCH_SHARE_DIVISOR 2000
#define SEARCH_BURST_NS (250 * NS_PER_MS)
/* A holder can close its end, so all are sought again now and then, with this share of a CPU. */
#define CHECK_SHARE_DIVISOR 20000

/* Makes the sampler use the main object's maps. It keeps its own variables and its own tables. */
static int share_maps(struct sampler_bpf *bpf, const struct ptally_bpf *main_bpf)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, bpf->obj) {
		const struct bpf_map *shared =
			bpf_map__is_internal(map) ?
				NULL :
				bpf_object__find_map_by_name(main_bpf->obj, bpf_map__name(map));
		const int result = shared && bpf_map__autocreate(shared) ?
					   bpf_map__reuse_fd(map, bpf_map__fd(shared)) :
					   0;

		if (result < 0)
			return result;
	}
	return bpf_map__set_max_entries(bpf->maps.last_samples,
					bpf_map__max_entries(main_bpf->maps.task_entries));
}

static int load_build(struct wait_sampler *sampler, const struct object *object, bool is_direct)
{
	CLEANUP(load_files_done) struct load_files files = NO_LOAD_FILES;
	const struct wire_settings settings = object->bpf->rodata->settings;

	sampler_bpf__destroy(sampler->bpf);
	struct sampler_bpf *bpf = sampler->bpf = calloc(1, sizeof(*bpf));

	if (!bpf || sampler_bpf__create_skeleton(bpf))
		return -ENOMEM;
	if (!is_direct)
		bpf->skeleton->data =
			(void *)probing_sampler_bpf__elf_bytes(&bpf->skeleton->data_sz);
	int result = object_open_skeleton(object, &settings, bpf->skeleton, &files);

	if (result < 0)
		return result;
	bpf->rodata->settings = settings;
	bpf->bss->control = object->bpf->bss->control;
	result = share_maps(bpf, object->bpf);
	return result < 0 ? result : sampler_bpf__load(bpf);
}

/* As with the hooks, the build that reads through helpers is the last resort. */
static int load(struct wait_sampler *sampler, const struct object *object)
{
	int result = reads_directly(object) ? load_build(sampler, object, true) : -ENOSYS;

	if (result < 0)
		result = load_build(sampler, object, false);
	malloc_trim(0);
	return result;
}

/* Returns the program's result, or a negative errno. */
static int run(const struct bpf_program *program, uint64_t argument)
{
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = &argument;
	options.ctx_size_in = sizeof(argument);
	return bpf_prog_test_run_opts(bpf_program__fd(program), &options) ?: (int)options.retval;
}

int wait_sampler_run(struct wait_sampler *sampler, const struct object *object)
{
	if (!sampler->bpf && !sampler->load_error) {
		sampler->load_error = load(sampler, object);
		if (sampler->load_error)
			log_warning(
				"cannot load the sampler of waits: %s; sleep will have no reason. "
				"Report this as a bug, with what PTALLY_DEBUG=1 prints",
				strerror(-sampler->load_error));
	}
	return sampler->load_error || !sampler->bpf ? 0 : run(sampler->bpf->progs.sample_waits, 0);
}

static bool may_search(const struct wait_sampler *sampler, uint64_t now_ns)
{
	return sampler->search_debt_until_ns <= now_ns + SEARCH_BURST_NS * SEARCH_SHARE_DIVISOR;
}

/*
 * Enters the waits that are due in the table of holders, for as long as it has room. Returns how
 * many it has put into `keys`, which has room for WIRE_SOUGHT_LIMIT.
 */
static uint32_t add_keys(int fd, struct wait_records *records, uint64_t *keys)
{
	uint32_t count = 0;

	VECTOR_FOR_EACH(slot, &records->slots) {
		const struct sought_wait *sought = slot->sought;

		if (!sought || !sought->is_due)
			continue;
		const struct wire_holder nobody = { sought->info.id, sought->locker_tgid,
						    sought->is_lock };
		const int result = bpf_map_update_elem(fd, &sought->key, &nobody, BPF_NOEXIST);

		if (result == 0) {
			keys[count++] = sought->key;
		} else if (result != -EEXIST) {
			records->has_due_search = true;
			break;
		} else {
			(void)bpf_map_update_elem(fd, &sought->key, &nobody, BPF_EXIST);
		}
	}
	return count;
}

static bool has_lock_without_holder(int fd, const struct wait_records *records)
{
	VECTOR_FOR_EACH(slot, &records->slots) {
		const struct sought_wait *sought = slot->sought;
		struct wire_holder holder;

		if (sought && sought->is_due && sought->is_lock &&
		    !bpf_map_lookup_elem(fd, &sought->key, &holder) && !holder.rank)
			return true;
	}
	return false;
}

static int send_peers(int fd, struct wait_records *records, struct event_sink sink, uint64_t now_ns)
{
	VECTOR_FOR_EACH(slot, &records->slots) {
		struct sought_wait *sought = slot->sought;
		struct wire_holder holder;

		if (!sought || !sought->is_due || bpf_map_lookup_elem(fd, &sought->key, &holder))
			continue;
		sought->is_due = false;
		if (process_id_equal(holder.id, sought->holder))
			continue;
		sought->holder = holder.id;
		wait_records_note_holder(records, holder.id.pid);
		const struct wait_event wait = {
			.thread_start_ns = sought->thread_start_ns,
			.tid = sought->tid,
			.peer = holder.id,
			.peer_name = { holder.name, strnlen(holder.name, WIRE_NAME_BYTES - 1) },
		};
		const int result =
			sink.handle(sink.context, &(struct event){ EVENT_WAIT_PEER, now_ns,
								   sought->info, .wait = wait });

		if (result < 0)
			return result;
	}
	return 0;
}

int wait_sampler_find_peers(struct wait_sampler *sampler, struct wait_records *records,
			    struct event_sink sink, uint64_t now_ns)
{
	const bool checks_all = sampler->check_due_ns && sampler->check_due_ns <= now_ns &&
				sampler->search_debt_until_ns <= now_ns;

	if (!checks_all && (!records->has_due_search || !may_search(sampler, now_ns)))
		return 0;
	const uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const struct bpf_program *search = sampler->bpf->progs.find_holders;
	const int fd = bpf_map__fd(sampler->bpf->maps.holders);
	uint64_t keys[WIRE_SOUGHT_LIMIT];

	records->has_due_search = false;
	wait_records_mark_due(records, checks_all);
	const uint32_t key_count = add_keys(fd, records, keys);
	int result = key_count ? run(search, false) : 0;

	if (result == 0 && has_lock_without_holder(fd, records))
		result = run(search, true);
	if (result == 0)
		result = send_peers(fd, records, sink, now_ns);
	for (uint32_t at = 0; at < key_count; at++)
		(void)bpf_map_delete_elem(fd, &keys[at]);
	const uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	sampler->search_debt_until_ns =
		MAX(sampler->search_debt_until_ns, now_ns) + cost_ns * SEARCH_SHARE_DIVISOR;
	if (checks_all || !sampler->check_due_ns)
		sampler->check_due_ns = now_ns + MAX(NS_PER_S, cost_ns * CHECK_SHARE_DIVISOR);
	return result;
}

void wait_sampler_done(struct wait_sampler *sampler)
{
	sampler_bpf__destroy(MOVE_POINTER(sampler->bpf));
}
