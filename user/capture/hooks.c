#include "capture/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "capture/network_hooks.h"

enum need {
	NEED_NOT_AT_ALL,
	NEED_IF_POSSIBLE, /* without it, peaks of memory are marked as lower bounds */
	NEED_ALWAYS,
};

/* The entry programs back up the hooks that the kernel can preempt; see bpf/hooks/entry.h. */
static bool is_entry(const struct bpf_program *program)
{
	return bytes_start_with(bytes_of(bpf_program__name(program)), bytes_of("enter_"));
}

/* The table of hooks. A program that is not listed here is always loaded and attached. */
static enum need need_of(const struct object *object, const struct bpf_program *program)
{
	const typeof(object->bpf->progs) *all = &object->bpf->progs;
	const struct wire_settings settings = object->bpf->rodata->settings;
	const bool *has = object->features.has;
	const bool lacks_exec_hook = !has[FEATURE_PREPARE_EXEC];
	const bool lacks_exit_hook = !has[FEATURE_EXIT_SEES_MEMORY];
	const struct {
		const struct bpf_program *program;
		bool is_wanted;
		enum need need;
	} table[] = {
		{ all->seed_task, object->seeds_at_start, NEED_ALWAYS },
		{ all->on_arrival, settings.cgroups, NEED_ALWAYS },
		{ all->on_cgroup_made, settings.cgroups, NEED_ALWAYS },
		{ all->on_cgroup_removed, settings.cgroups, NEED_ALWAYS },
		{ all->on_signal_sent, settings.kills, NEED_ALWAYS },
		{ all->on_switch, settings.states, NEED_ALWAYS },
		{ all->on_waking, settings.states, NEED_ALWAYS },
		{ all->on_wakeup, settings.states, NEED_ALWAYS },
		{ all->on_file_call, settings.files, NEED_ALWAYS },
		{ all->enter_files0, settings.files, NEED_ALWAYS },
		{ all->enter_files1, settings.files && settings.has_backups, NEED_ALWAYS },
		{ all->enter_files2, settings.files && settings.has_backups, NEED_ALWAYS },
		{ all->enter_files3, settings.files && settings.has_backups, NEED_ALWAYS },
		{ all->on_prepare_exec, !lacks_exec_hook, NEED_IF_POSSIBLE },
		{ all->before_exec_fentry, lacks_exec_hook && has[FEATURE_FENTRY],
		  NEED_IF_POSSIBLE },
		{ all->before_exit_fentry, lacks_exit_hook && has[FEATURE_FENTRY],
		  NEED_IF_POSSIBLE },
		{ all->before_exec_kprobe, lacks_exec_hook && !has[FEATURE_FENTRY],
		  NEED_IF_POSSIBLE },
		{ all->before_exit_kprobe, lacks_exit_hook && !has[FEATURE_FENTRY],
		  NEED_IF_POSSIBLE },
	};

	if (is_network_hook(program))
		return settings.network && needs_network_hook(object, program) ? NEED_ALWAYS :
										 NEED_NOT_AT_ALL;
	for (size_t at = 0; at < ARRAY_SIZE(table); at++)
		if (table[at].program == program)
			return table[at].is_wanted ? table[at].need : NEED_NOT_AT_ALL;
	return is_entry(program) && !settings.has_backups ? NEED_NOT_AT_ALL : NEED_ALWAYS;
}

void hooks_choose(struct object *object, bool with_optional)
{
	const enum need least = with_optional ? NEED_IF_POSSIBLE : NEED_ALWAYS;
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->bpf->obj)
		bpf_program__set_autoload(program, need_of(object, program) >= least);
}

/* Returns the map through which entry programs reach this one, or NULL if they are not in use. */
static const struct bpf_map *jump_map_of(const struct object *object,
					 const struct bpf_program *program)
{
	char name[64];

	if (!object->bpf->rodata->settings.has_backups)
		return NULL;
	(void)snprintf(name, sizeof(name), "jump_%s", bpf_program__name(program));
	return bpf_object__find_map_by_name(object->bpf->obj, name);
}

static int attach(struct hooks *hooks, const struct object *object, struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);
	const struct bpf_map *jump_map = jump_map_of(object, program);
	const bool is_optional = need_of(object, program) == NEED_IF_POSSIBLE;
	const int fd = bpf_program__fd(program);
	const uint32_t only = 0;

	/* User space runs these itself. */
	if (!strcmp(section, "raw_tp") || !strcmp(section, "iter.s/task"))
		return 0;
	if (program == object->bpf->progs.on_file_call)
		return bpf_map_update_elem(bpf_map__fd(object->bpf->maps.file_call_jump), &only,
					   &fd, BPF_ANY);
	if (program == object->bpf->progs.on_free &&
	    bpf_map_update_elem(bpf_map__fd(object->bpf->maps.on_free_jump), &only, &fd, BPF_ANY) <
		    0)
		return -errno;
	if (jump_map && bpf_map_update_elem(bpf_map__fd(jump_map), &only, &fd, BPF_ANY) < 0)
		return -errno;
	const struct attached_hook hook = { bpf_program__attach(program), fd,
					    !is_optional && !jump_map && !is_entry(program) &&
						    !is_network_hook(program) };

	if (!hook.link)
		return is_optional ? 0 : -errno;
	const int result = vector_push(&hooks->attached, hook);

	if (result < 0)
		bpf_link__destroy(hook.link);
	return result;
}

/* Programs on one tracepoint are attached, and later run, in the order of their definitions. */
int hooks_attach(struct hooks *hooks, const struct object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->bpf->obj) {
		const int result =
			bpf_program__autoload(program) ? attach(hooks, object, program) : 0;

		if (result < 0)
			return result;
	}
	return 0;
}

void hooks_detach(struct hooks *hooks)
{
	while (hooks->attached.count)
		bpf_link__destroy(hooks->attached.items[--hooks->attached.count].link);
	vector_done(&hooks->attached);
}

uint64_t program_skips(int program_fd)
{
	struct bpf_prog_info info;
	uint32_t info_bytes = sizeof(info);

	memset(&info, 0, sizeof(info));
	return bpf_obj_get_info_by_fd(program_fd, &info, &info_bytes) ? 0 : info.recursion_misses;
}

uint64_t hooks_skipped(const struct hooks *hooks)
{
	uint64_t skipped = 0;

	VECTOR_FOR_EACH(hook, &hooks->attached)
		skipped += hook->counts_skips ? program_skips(hook->program_fd) : 0;
	return skipped;
}

/*
 * A call is missed only if every entry program is skipped, so the least growth of their counts is
 * an upper bound. They can also all be skipped at different moments, which loses nothing. So the
 * bound counts only from when the programs report that just one of them is left.
 */
uint64_t hooks_missed_file_calls(struct hooks *hooks, const struct object *object)
{
	const typeof(object->bpf->progs) *all = &object->bpf->progs;
	const struct bpf_program *entries[FILE_ENTRY_PROGRAMS] = {
		all->enter_files0, all->enter_files1, all->enter_files2, all->enter_files3
	};
	uint64_t least = UINT64_MAX;

	if (!bpf_program__autoload(all->enter_files1))
		return bpf_program__autoload(entries[0]) ?
			       program_skips(bpf_program__fd(entries[0])) :
			       0;
	for (size_t at = 0; at < FILE_ENTRY_PROGRAMS; at++) {
		const uint64_t skips = program_skips(bpf_program__fd(entries[at]));

		least = MIN(least, saturating_sub(skips, hooks->file_entry_skips[at]));
		hooks->file_entry_skips[at] = skips;
	}
	const bool has_one_entry = __atomic_exchange_n(
		&object->bpf->bss->control.has_one_file_entry, false, __ATOMIC_RELAXED);

	if (has_one_entry || hooks->may_miss_file_calls)
		hooks->missed_file_calls += least;
	hooks->may_miss_file_calls = has_one_entry || (hooks->may_miss_file_calls && least);
	return hooks->missed_file_calls;
}
