#include "event_builder.h"

#include "recording/codec.h"

static struct {
	FILE *file;
	char *text;
	size_t size;
	json_t *document;
} captured;

void builder_send(struct event_builder *builder, struct event event)
{
	const int result = builder->sink.handle(builder->sink.context, &event);

	/* ck_assert() would log every success, which is too slow for a test with many events. */
	if (result != 0)
		ck_abort_msg("event of kind %d gave %d", event.kind, result);
}

struct event_builder builder_begin(const struct model_options *options, uint32_t flags)
{
	struct event_builder builder = { model_new(
		options ?: &(struct model_options){ .keep = UINT32_MAX }) };

	ck_assert_ptr_nonnull(builder.model);
	builder.sink = model_sink(builder.model);
	builder_send(&builder, (struct event){ .kind = EVENT_START,
					       .time_ns = BUILDER_START_NS,
					       .start = { .unix_ns = BUILDER_UNIX_NS,
							  .interval_ns = BUILDER_INTERVAL_NS,
							  .flags = flags | CAPTURE_ARGS,
							  .supported_counters = UINT32_MAX,
							  .cpus = 4,
							  .host = bytes_of("example") } });
	return builder;
}

struct process_info make_process_info(uint32_t pid, const struct process_info *parent,
				      uint64_t at_ns)
{
	struct process_info info = { .id = { BUILDER_START_NS + at_ns, pid }, .threads = 1 };

	if (parent) {
		info.parent = info.known_ancestor = parent->id;
		info.cgroup = parent->cgroup;
		info.uid = parent->uid;
	}
	return info;
}

struct process_info builder_fork(struct event_builder *builder, uint32_t pid,
				 const struct process_info *parent, uint64_t at_ns)
{
	const struct process_info info = make_process_info(pid, parent, at_ns);

	builder_send(builder, (struct event){ EVENT_PROCESS, info.id.start_ns, info });
	return info;
}

void builder_exec(struct event_builder *builder, struct process_info *process, uint64_t at_ns,
		  const char *command)
{
	builder_exec_after(builder, process, at_ns, command, 0);
}

void builder_exec_after(struct event_builder *builder, struct process_info *process, uint64_t at_ns,
			const char *command, uint64_t cpu_ns)
{
	const struct thread_usage usage = cpu_ns ? make_usage_event(process, at_ns, cpu_ns).usage :
						   (struct thread_usage){ 0 };
	CLEANUP_FREE char *args = strdup(command);
	const struct bytes program = { command, strcspn(command, " ") };

	for (char *space = args; (space = strchr(space, ' '));)
		*space++ = '\0';
	process->execs++;
	builder_send(builder, (struct event){ EVENT_IMAGE, BUILDER_START_NS + at_ns, *process,
					      .image = { .name = bytes_base_name(program),
							 .exe = program,
							 .cwd = bytes_of("/src"),
							 .args = { args, strlen(command) + 1 },
							 .usage = usage } });
}

struct event make_usage_event(const struct process_info *process, uint64_t at_ns, uint64_t cpu_ns)
{
	return (struct event){ EVENT_THREAD_USAGE, BUILDER_START_NS + at_ns, *process,
			       .usage = { .flags = USAGE_VALID,
					  .tid = process->id.pid,
					  .start_ns = process->id.start_ns,
					  .name = bytes_of("thread"),
					  .counters = { { [COUNTER_CPU_NS] = cpu_ns } } } };
}

void builder_sample(struct event_builder *builder, const struct process_info *process,
		    uint64_t at_ns, uint64_t cpu_ns, uint64_t rss_bytes)
{
	struct event event = make_usage_event(process, at_ns, cpu_ns);

	event.usage.flags |= USAGE_HAS_RSS;
	event.usage.rss_bytes = rss_bytes;
	builder_send(builder, event);
}

void builder_sweep(struct event_builder *builder, uint64_t at_ns)
{
	builder_send(builder,
		     (struct event){ .kind = EVENT_SWEEP, .time_ns = BUILDER_START_NS + at_ns });
}

void builder_exit(struct event_builder *builder, const struct process_info *process, uint64_t at_ns,
		  uint64_t cpu_ns, uint32_t wait_status)
{
	struct event last = make_usage_event(process, at_ns, cpu_ns);

	builder_send(builder, (struct event){ EVENT_EXIT, last.time_ns, *process,
					      .exit = { last.time_ns, MIB(1), wait_status } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = last.time_ns;
	builder_send(builder, last);
}

struct model *builder_end(struct event_builder *builder, uint64_t at_ns)
{
	builder_send(builder,
		     (struct event){ .kind = EVENT_END, .time_ns = BUILDER_START_NS + at_ns });
	ck_assert_int_eq(model_finish(builder->model), 0);
	return builder->model;
}

static int copy_event(void *copy, const struct event *event)
{
	*(struct event *)copy = *event;
	return 0;
}

int decode_record(struct codec *codec, struct bytes *records, struct event *ret_event)
{
	memset(&codec->decoded, 0, sizeof(codec->decoded));
	ret_event->kind = 0;
	if (codec_send(codec, records, (struct event_sink){ copy_event, NULL, ret_event }) != 1)
		return -EBADMSG;
	return ret_event->kind != 0;
}

struct output capture_output(size_t columns)
{
	if (captured.file)
		fclose(captured.file);
	free(captured.text);
	captured.file = open_memstream(&captured.text, &captured.size);
	ck_assert_ptr_nonnull(captured.file);
	return (struct output){ .file = captured.file, .columns = columns };
}

const char *captured_text(void)
{
	fflush(captured.file);
	return captured.text;
}

json_t *captured_json(void)
{
	json_error_t error;

	json_decref(captured.document);
	captured.document =
		json_loads(captured_text(), JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
	ck_assert_msg(captured.document, "%s in:\n%.2000s", error.text, captured.text);
	return captured.document;
}
