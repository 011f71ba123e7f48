#include "capture/translate.h"

#include <errno.h>

#include "capture/image_name.h"
#include "container/files.h"

static int emit(struct translator *translator, const struct event *event)
{
	return translator->sink.handle(translator->sink.context, event);
}

static void fill_usage(const struct translator *translator, const struct wire_thread *thread,
		       struct thread_usage *usage)
{
	usage->flags = thread->flags;
	usage->tid = thread->tid;
	usage->start_ns = thread->start_ns;
	usage->end_ns = thread->end_ns;
	usage->rss_bytes = thread->rss_pages * translator->page_bytes;
	usage->name = (struct bytes){ thread->name, strnlen(thread->name, WIRE_NAME_BYTES - 1) };
	memcpy(&usage->counters, thread->counters, sizeof(usage->counters));
}

static struct exit_info exit_info_of(const struct translator *translator,
				     const struct wire_exit_info *exit_info)
{
	return (struct exit_info){ .end_ns = exit_info->end_ns,
				   .peak_rss_bytes = exit_info->peak_pages * translator->page_bytes,
				   .wait_status = exit_info->wait_status,
				   .flags = exit_info->flags };
}

static struct pending_args *find_pending(struct translator *translator, struct process_id id)
{
	for (size_t at = 0; at < PENDING_ARGS; at++)
		if (process_id_equal(translator->pending[at].id, id))
			return &translator->pending[at];
	return NULL;
}

/* Collects a part of a process's long arguments, until its image record arrives. */
static int add_fragment(struct translator *translator, const struct wire_fragment *fragment)
{
	struct pending_args *pending = find_pending(translator, fragment->id);

	if (!fragment->offset_bytes) {
		pending =
			pending ?: &translator->pending[translator->next_pending++ % PENDING_ARGS];
		pending->id = fragment->id;
		pending->text.length = 0;
	}
	if (!pending || pending->text.length != fragment->offset_bytes)
		return 0;
	buffer_add(&pending->text, fragment->data, fragment->data_bytes);
	return pending->text.failed ? -ENOMEM : 0;
}

static int translate_image(struct translator *translator, const struct wire_image *record,
			   struct event *event)
{
	struct pending_args *pending =
		record->fragment_bytes ? find_pending(translator, record->process.info.id) : NULL;
	struct image_event *image = &event->image;
	struct buffer *paths = &translator->paths;
	struct bytes parts[WIRE_IMAGE_PARTS];
	const char *at = record->data;

	for (size_t part = 0; part < WIRE_IMAGE_PARTS; at += record->part_bytes[part++])
		parts[part] = (struct bytes){ at, record->part_bytes[part] };
	image->flags = record->process.header.flags;
	image->args = pending ? buffer_bytes(&pending->text) : parts[WIRE_ARGS];
	if (image->args.length < record->fragment_bytes)
		image->flags |= IMAGE_ARGS_CUT;
	paths->length = 0;
	add_wire_path(paths, parts[WIRE_EXE], image->flags & IMAGE_EXE_CUT);
	const size_t exe_bytes = paths->length;

	add_wire_path(paths, parts[WIRE_CWD], image->flags & IMAGE_CWD_CUT);
	if (paths->failed)
		return -ENOMEM;
	image->exe = (struct bytes){ paths->data, exe_bytes };
	image->cwd = (struct bytes){ paths->data + exe_bytes, paths->length - exe_bytes };
	fill_usage(translator, &record->thread, &image->usage);
	image->name = image->flags & IMAGE_PREEXISTING ?
			      name_of_running(image->usage.name, image->exe, image->args) :
			      name_of_executed(parts[WIRE_FILENAME], image->exe, image->args);
	int result = emit(translator, event);

	/* A process that was already running may have renamed itself earlier. */
	if (result == 0 && (image->flags & IMAGE_PREEXISTING) &&
	    !bytes_start_with(image->name, image->usage.name))
		result = emit(translator, &(struct event){ EVENT_TITLE, event->time_ns, event->info,
							   .title = image->usage.name });
	if (pending) {
		buffer_done(&pending->text);
		pending->id = (struct process_id){ 0 };
	}
	return result;
}

static int translate_process(struct translator *translator, const struct wire_process *record,
			     struct event *event)
{
	(void)record;
	return emit(translator, event);
}

static int translate_thread_usage(struct translator *translator, const struct wire_usage *record,
				  struct event *event)
{
	fill_usage(translator, &record->thread, &event->usage);
	return emit(translator, event);
}

static int translate_exit(struct translator *translator, const struct wire_exit *record,
			  struct event *event)
{
	wait_records_note_exit(&translator->waits, event->info.id.pid);
	event->exit = exit_info_of(translator, &record->exit_info);
	return emit(translator, event);
}

static int translate_unreported(struct translator *translator, const struct wire_unreported *record,
				struct event *event)
{
	event->unreported.flags = record->process.header.flags;
	event->unreported.exit_info = exit_info_of(translator, &record->exit_info);
	memcpy(&event->unreported.counters, record->counters, sizeof(record->counters));
	return emit(translator, event);
}

static int translate_memory(struct translator *translator, const struct wire_memory *record,
			    struct event *event)
{
	event->memory = (struct memory_event){ .flags = record->process.header.flags,
					       .anon_pages = record->anon_pages,
					       .shmem_pages = record->shmem_pages,
					       .file_pages = record->file_pages,
					       .peak_pages = record->peak_pages,
					       .inherited_pages = record->inherited_pages,
					       .family = record->family };
	return emit(translator, event);
}

static int translate_kill(struct translator *translator, const struct wire_kill *record,
			  struct event *event)
{
	event->kill = (struct kill_event){
		.signal_number = (uint32_t)record->signal_number,
		.flags = record->process.header.flags,
		.sender = record->sender,
		.sender_name = { record->sender_name,
				 strnlen(record->sender_name, WIRE_NAME_BYTES - 1) },
		.rss_bytes = record->rss_pages * translator->page_bytes,
		.full_cgroup = record->full_cgroup,
		.limit_bytes = record->limit_pages * translator->page_bytes,
	};
	container_meter_add_memory(translator->meter, &event->kill);
	return emit(translator, event);
}

static int translate_mark(struct translator *translator, const struct wire_mark *record,
			  struct event *event)
{
	const struct wire_mark_request *request = &record->request;
	struct mark_event *mark = &event->mark;
	struct bytes *const fields[] = { &mark->name, &mark->value, &mark->states, &mark->units,
					 &mark->range };
	struct bytes rest = { request->data, MIN(request->data_bytes, sizeof(request->data)) };

	for (size_t at = 0; at < ARRAY_SIZE(fields); at++)
		if (!bytes_split(&rest, '\0', fields[at]))
			*fields[at] = bytes_of("");
	return emit(translator, event);
}

static int translate_title(struct translator *translator, const struct wire_title *record,
			   struct event *event)
{
	event->title = (struct bytes){ record->title, strnlen(record->title, WIRE_NAME_BYTES - 1) };
	return emit(translator, event);
}

static int translate_next_line(struct translator *translator, const struct wire_next_line *record,
			       struct event *event)
{
	event->next_line = record->pids;
	return emit(translator, event);
}

static int translate_wait_sample(struct translator *translator, const struct wire_wait *record,
				 struct event *event)
{
	const int result = translate_wait(&translator->waits, record, event);

	return result > 0 ? emit(translator, event) : result;
}

static int translate_wait_time(struct translator *translator, const struct wire_wait *record,
			       struct event *event)
{
	return translate_wait_sample(translator, record, event);
}

static int translate_sweep(struct translator *translator, const struct wire_header *record,
			   struct event *event)
{
	(void)record;
	event->sweep = translator->sweep_stats;
	/* A store may end its file at this event. */
	const int result = send_all_reads(&translator->files);

	return result < 0 ? result : emit(translator, event);
}

static int translate_cgroup(struct translator *translator, const struct wire_cgroup *record,
			    struct event *event)
{
	translator->paths.length = 0;
	add_wire_path(&translator->paths, (struct bytes){ record->path, record->path_bytes },
		      record->header.flags);
	if (translator->paths.failed)
		return -ENOMEM;
	const struct bytes path = buffer_bytes(&translator->paths);

	event->cgroup = (struct cgroup_event){ record->serial, record->hierarchy, path,
					       find_chosen_container_id(host_root(), path) };
	const int result = container_meter_notice(translator->meter, event);

	return result < 0 ? result : emit(translator, event);
}

static int translate_transitions(struct translator *translator,
				 const struct wire_transitions *record, struct event *event)
{
	struct transitions_event *batch = &event->transitions;

	batch->process = record->id;
	batch->thread_start_ns = record->thread_start_ns;
	batch->first_sequence = record->first_sequence;
	batch->tid = record->tid;
	batch->count = MIN(record->count, (uint32_t)TRANSITION_BATCH);
	for (uint32_t at = 0; at < batch->count; at++) {
		const enum thread_state state = record->entries[at] % (1 << WIRE_STATE_BITS);
		const bool may_be_wake_up = state <= STATE_RUNNABLE &&
					    (!at || batch->entries[at - 1].state > STATE_RUNNABLE);

		batch->entries[at] =
			(struct transition){ record->entries[at] >> WIRE_STATE_BITS, state,
					     may_be_wake_up ? record->ended_waits[at] : WAIT_NONE };
	}
	return batch->count ? emit(translator, event) : 0;
}

/* Fills in the part of the event that all kinds share, and calls the kind's translate_NAME(). */
int translate_record(void *context, const void *record, size_t size_bytes)
{
	struct translator *translator = context;
	const struct wire_header *header = record;
	struct event event;

	if (size_bytes < sizeof(*header))
		return -EPROTO;
	if (header->kind == WIRE_FRAGMENT)
		return add_fragment(translator, record);
	if (header->kind == WIRE_FILE)
		return translate_file_record(&translator->files, record);
	if (header->kind == WIRE_REREADS)
		return translate_rereads(&translator->files, record);
	event.kind = header->kind;
	event.time_ns = header->time_ns;
	if (event_is_about_process(event.kind)) {
		event.info = ((const struct wire_process *)record)->info;
		const int result = send_reads_of(&translator->files, event.info.id);

		if (result < 0)
			return result;
	}
#define TRANSLATE(NAME, name, ...)                                                                 \
	if (event.kind == EVENT_##NAME)                                                            \
		return translate_##name(translator, record, &event);
	RING_EVENTS(TRANSLATE)
	return -EPROTO;
}

void translator_done(struct translator *translator)
{
	buffer_done(&translator->paths);
	wait_records_done(&translator->waits);
	file_translator_done(&translator->files);
	for (size_t at = 0; at < PENDING_ARGS; at++)
		buffer_done(&translator->pending[at].text);
}
