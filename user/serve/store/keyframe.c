#include "serve/store/keyframe.h"

struct keyframe {
	const struct model *model;
	struct event_sink sink;
	uint64_t time_ns;
	bool *is_sent; /* by process index */
	VECTOR(const struct process *) lineage;
};

static int send_event(const struct keyframe *keyframe, struct event event)
{
	event.time_ns = keyframe->time_ns;
	return keyframe->sink.handle(keyframe->sink.context, &event);
}

static int send_containers(const struct keyframe *keyframe)
{
	const struct hash_set *containers = &keyframe->model->cgroups.containers;
	size_t position = 0;
	int result = 0;

	for (const struct container *container;
	     result == 0 && (container = hash_set_next(containers, &position));) {
		if (container->renames)
			result = send_event(
				keyframe,
				(struct event){ .kind = EVENT_CONTAINER,
						.container = container_names_of(container) });
	}
	return result;
}

static int send_cgroups(const struct keyframe *keyframe)
{
	const struct hash_set *cgroups = &keyframe->model->cgroups.by_serial;
	size_t position = 0;
	int result = 0;

	for (const struct cgroup *cgroup;
	     result == 0 && (cgroup = hash_set_next(cgroups, &position));) {
		const struct cgroup_event name = {
			cgroup->serial, cgroup->hierarchy, text_bytes(cgroup->path),
			text_bytes(cgroup->has_chosen_id ? cgroup->container_id : NULL)
		};
		const struct lost_event lost = { cgroup->serial, cgroup->lost_seen };

		if (cgroup->path)
			result = send_event(keyframe,
					    (struct event){ .kind = EVENT_CGROUP, .cgroup = name });
		if (result == 0 && cgroup_has_lost_totals(cgroup))
			result = send_event(keyframe, (struct event){ .kind = EVENT_LOST_TOTALS,
								      .lost = lost });
	}
	return result;
}

static int send_drops(const struct keyframe *keyframe)
{
	struct event event = { .kind = EVENT_DROPS, .drops.since_ns = keyframe->time_ns };
	uint64_t any = 0;

	for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++)
		any |= event.drops.count[reason] = keyframe->model->drops_seen[reason];
	return any ? send_event(keyframe, event) : 0;
}

/* Every process is marked as preexisting, because the new file does not hold its birth. */
static struct process_info process_info_of(const struct process *process)
{
	const bool is_open = process->flags & PROCESS_OPEN;

	return (struct process_info){
		.id = process->id,
		.parent = process_creator(process),
		.known_ancestor = process->parent ? process->parent->id : (struct process_id){ 0 },
		.cgroup = process->cgroup->serial,
		.uid = process->uid,
		.euid = process->euid,
		.flags = INFO_PREEXISTING | (process->flags & PROCESS_KERNEL ? INFO_KERNEL : 0U) |
			 (is_open && (process->flags & PROCESS_LEFT) ? INFO_OUTSIDE : 0U),
		.execs = is_open ? process->detail->seen_execs : process->execs,
		.threads = process->threads,
	};
}

static int send_image(const struct keyframe *keyframe, const struct process *process)
{
	struct event event = { .kind = EVENT_PROCESS, .info = process_info_of(process) };
	const struct image *image = process->image;

	if (image) {
		event.kind = EVENT_IMAGE;
		event.image = (struct image_event){ .flags = (image->flags &
							      ~(uint32_t)IMAGE_DERIVED_FLAGS) |
							     IMAGE_PREEXISTING,
						    .name = text_bytes(image->name),
						    .exe = text_bytes(image->exe),
						    .cwd = text_bytes(image->cwd),
						    .args = image_args(image) };
	}
	const int result = send_event(keyframe, event);

	if (result < 0 || !process_title(process))
		return result;
	return send_event(keyframe, (struct event){ EVENT_TITLE, .info = event.info,
						    .title = text_bytes(process_title(process)) });
}

static int send_wait(const struct keyframe *keyframe, const struct thread *thread)
{
	const struct wait *wait = thread->waits.current;
	const struct wait_event sample = { .thread_start_ns = thread->start_ns,
					   .tid = thread->tid,
					   .reason = wait->reason,
					   .action = wait->action,
					   .object = text_bytes(wait->object),
					   .peer = wait->peer,
					   .peer_name = text_bytes(wait->peer_name),
					   .since_ns = wait->since_ns };

	return send_event(keyframe, (struct event){ EVENT_WAIT_SAMPLE,
						    .info = process_info_of(thread->process),
						    .wait = sample });
}

static int send_threads(const struct keyframe *keyframe, const struct process *process)
{
	struct event event = { .kind = EVENT_THREAD_USAGE, .info = process_info_of(process) };
	const struct process_detail *detail = process->detail;
	int result = 0;

	for (const struct thread *thread = detail->threads; result == 0 && thread;
	     thread = thread->next) {
		if (thread->is_finalized)
			continue;
		event.usage = (struct thread_usage){
			.flags = USAGE_VALID | (detail->rss_at_ns ? USAGE_HAS_RSS : 0U),
			.tid = thread->tid,
			.start_ns = thread->start_ns,
			.end_ns = thread->end_ns,
			.rss_bytes = detail->rss_bytes,
			.name = bytes_of(thread->name),
			.counters = thread->seen,
		};
		result = send_event(keyframe, event);
		if (result == 0 && thread->waits.current)
			result = send_wait(keyframe, thread);
	}
	return result;
}

/*
 * Sends the process's image and threads, and then its exit and unreported counters if it has any.
 */
static int send_process(const struct keyframe *keyframe, const struct process *process)
{
	struct event event = { .kind = EVENT_UNREPORTED, .info = process_info_of(process) };
	const bool is_open = process->flags & PROCESS_OPEN;
	int result = send_image(keyframe, process);

	if (result == 0 && is_open)
		result = send_threads(keyframe, process);
	if (process->flags & PROCESS_EXITED)
		event.unreported.exit_info = process->exit_info;
	if (is_open)
		event.unreported.counters = process->detail->unreported ?
						    *process->detail->unreported :
						    (struct counters){ 0 };
	else
		event.unreported.flags = UNREPORTED_CLOSES;
	if (result < 0 ||
	    (is_open && !event.unreported.exit_info.end_ns && !process->detail->unreported_at_ns))
		return result;
	return send_event(keyframe, event);
}

/* Sends the process, after those of its ancestors, dead or alive, that have not been sent. */
static int send_lineage(struct keyframe *keyframe, const struct process *process)
{
	int result = 0;

	for (; result == 0 && process && !keyframe->is_sent[process->index];
	     process = process->parent) {
		keyframe->is_sent[process->index] = true;
		result = vector_push(&keyframe->lineage, process);
	}
	while (result == 0 && keyframe->lineage.count)
		result = send_process(keyframe, keyframe->lineage.items[--keyframe->lineage.count]);
	return result;
}

int send_keyframe(const struct model *model, uint64_t time_ns, struct event_sink sink)
{
	CLEANUP_FREE bool *is_sent = calloc(model->processes.count + 1, sizeof(*is_sent));
	struct keyframe keyframe = { model, sink, time_ns, is_sent };

	if (!is_sent)
		return -ENOMEM;
	int result = send_event(&keyframe, (struct event){ .kind = EVENT_KEYFRAME });

	if (result == 0)
		result = send_drops(&keyframe);
	if (result == 0)
		result = send_containers(&keyframe);
	if (result == 0)
		result = send_cgroups(&keyframe);
	for (size_t at = 0; result == 0 && at < model->open.count; at++)
		result = send_lineage(&keyframe, model->open.items[at]);
	vector_done(&keyframe.lineage);
	if (result < 0)
		return result;
	return send_event(&keyframe, (struct event){ .kind = EVENT_KEYFRAME_END });
}
