/*
 * Pairs the death of a selected process with the signal that caused it. The sender, and whoever
 * held the memory at an OOM kill, are noted when the signal is sent, since they may end first.
 */
#include <signal.h>

#include "analysis/incident/internal.h"
#include "base/clock.h"
#include "base/paths.h"

/* The victims of one OOM kill all get their signals within this time. */
#define SAME_KILL_NS (500 * NS_PER_MS)
/* A process that handles a request to stop is taken to have obeyed it if it exits within this. */
#define LONGEST_SHUTDOWN_NS (120 * NS_PER_S)

enum {
	/* Listing who held memory visits every process, so it is done for only so many kills. */
	SURVEY_LIMIT = 4 * KEPT_LIMIT
};

static struct text *name_of(const struct process *process)
{
	return process && process->image ? text_ref(process->image->name) : NULL;
}

static struct actor actor_of(const struct process *process)
{
	return (struct actor){ process->id, name_of(process),
			       text_ref(cgroup_place(process->cgroup)), name_of(process->parent),
			       process->detail ? process->detail->rss_bytes : 0 };
}

static bool is_within(const struct cgroup *cgroup, const struct text *path)
{
	return !path || path_is_within(text_bytes(cgroup->path), text_bytes(path));
}

/* Lists the largest processes in the full cgroup. All sizes but the victim's are the last sample's.
 */
static void list_holders(struct kill *kill, const struct model *model, const struct process *victim)
{
	VECTOR_FOR_EACH(item, &model->open) {
		const struct process *process = *item;
		const uint64_t rss_bytes =
			process == victim ? kill->victim.rss_bytes : process->detail->rss_bytes;
		size_t at = HOLDER_LIMIT - 1;

		if (rss_bytes <= kill->holders[at].rss_bytes ||
		    (process->cgroup != victim->cgroup &&
		     !is_within(process->cgroup, kill->full_cgroup)))
			continue;
		for (; at && kill->holders[at - 1].rss_bytes < rss_bytes; at--)
			kill->holders[at] = kill->holders[at - 1];
		kill->holders[at] = actor_of(process);
		kill->holders[at].rss_bytes = rss_bytes;
	}
}

static void note_memory(struct incident *incident, struct kill *kill, const struct change *change)
{
	const struct kill_event *event = &change->event->kill;
	const struct cgroup *full =
		event->full_cgroup ? model_find_cgroup(change->model, event->full_cgroup) : NULL;

	kill->victim.rss_bytes = event->rss_bytes ?: kill->victim.rss_bytes;
	kill->full_cgroup = full ? text_ref(full->path) : NULL;
	kill->full_place = full ? text_ref(cgroup_place(full)) : NULL;
	kill->limit_bytes = event->limit_bytes;
	kill->shmem_bytes = event->shmem_bytes;
	if (incident->surveys++ < SURVEY_LIMIT)
		list_holders(kill, change->model, change->process);
}

int incident_note_signal(struct incident *incident, const struct change *change,
			 struct kill **pending)
{
	const struct kill_event *event = &change->event->kill;
	const struct process *sender = model_find(change->model, event->sender);

	/* Nothing that comes after a SIGKILL matters. */
	if (*pending && (*pending)->signal_number == SIGKILL)
		return 0;
	struct kill *kill = *pending = *pending ?: arena_alloc(&incident->memory, sizeof(*kill));

	if (!kill)
		return -ENOMEM;
	*kill = (struct kill){ change->time_ns,
			       event->signal_number,
			       event->flags,
			       true,
			       actor_of(change->process),
			       sender ? actor_of(sender) : (struct actor){ event->sender } };
	if (!kill->sender.name)
		kill->sender.name = text_intern(&incident->sender_names, event->sender_name);
	if (event->signal_number == SIGKILL &&
	    (event->flags & ~(uint32_t)KILL_HAS_MEMORY) == KILL_BY_KERNEL &&
	    change->time_ns + SAME_KILL_NS >= change->model->since_ns)
		note_memory(incident, kill, change);
	return kill->sender.name ? 0 : -ENOMEM;
}

/* Returns whether the process died of the signal, or handled it and then exited. */
static bool caused_exit(const struct kill *kill, const struct process *process)
{
	const int32_t number = (int32_t)kill->signal_number;

	if (process_signal(process) >= 0)
		return process_signal(process) == number;
	return (number == SIGTERM || number == SIGINT ||
		process_exit_code(process) == 128 + number) &&
	       process->exit_info.end_ns - kill->time_ns < LONGEST_SHUTDOWN_NS;
}

static int add_kill(struct kill_list *list, const struct kill *kill)
{
	list->count++;
	FORGET_OLDEST_IF_FULL(&list->latest);
	return vector_push(&list->latest, *kill);
}

/* The kernel signals the process that it chose before the others, whichever of them ends first. */
static int add_oom_kill(struct kill_list *list, const struct kill *kill)
{
	if (!list->latest.count)
		return add_kill(list, kill);
	struct kill *last = vector_last(&list->latest);

	if (!kill->has_sender || !process_id_equal(last->sender.id, kill->sender.id) ||
	    last->full_cgroup != kill->full_cgroup ||
	    MAX(last->time_ns, kill->time_ns) - MIN(last->time_ns, kill->time_ns) > SAME_KILL_NS)
		return add_kill(list, kill);
	const struct kill earlier = *last;
	const bool was_chosen = kill->time_ns < earlier.time_ns;

	if (was_chosen) {
		*last = *kill;
		memcpy(last->others, earlier.others, sizeof(last->others));
	}
	if (earlier.others_killed < HOLDER_LIMIT)
		last->others[earlier.others_killed] = was_chosen ? earlier.victim : kill->victim;
	last->others_killed = earlier.others_killed + 1;
	return 0;
}

int incident_note_exit(struct incident *incident, const struct change *change,
		       struct kill **pending)
{
	const struct process *process = change->process;
	const int32_t signal_number = process_signal(process);
	struct kill kill = { change->time_ns, (uint32_t)signal_number };

	if (*pending && caused_exit(*pending, process))
		kill = **pending;
	else if (signal_number >= 0)
		kill.victim = actor_of(process);
	else
		return 0;
	kill.exit_info = process->exit_info;
	if (process->exit_info.flags & EXIT_OOM)
		return add_oom_kill(&incident->oom_kills, &kill);
	/* A closed pipe is routine, and so is the end of all in a container when its first one
	 * ends. */
	if (kill.signal_number == SIGPIPE ||
	    (kill.signal_number == SIGKILL && (kill.flags & KILL_BY_KERNEL) &&
	     (kill.flags & KILL_BY_EXITING)))
		return 0;
	return add_kill(&incident->kills, &kill);
}
