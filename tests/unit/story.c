#include "story.h"

static struct {
	FILE *file;
	char *text;
	size_t size;
	json_t *document;
} captured;

void story_tell(struct story *story, struct event event)
{
	const int result = story->sink.handle(story->sink.context, &event);

	/* ck_assert() would log every success, which is too slow for a test with many events. */
	if (result != 0)
		ck_abort_msg("event of kind %d gave %d", event.kind, result);
}

struct story story_begin(const struct model_options *options, uint32_t flags)
{
	struct story story = { model_new(options ?:
						   &(struct model_options){ .keep = UINT32_MAX }) };

	ck_assert_ptr_nonnull(story.model);
	story.sink = model_sink(story.model);
	story_tell(&story, (struct event){ .kind = EVENT_START,
					   .time_ns = STORY_START_NS,
					   .start = { .unix_ns = STORY_UNIX_NS,
						      .interval_ns = STORY_INTERVAL_NS,
						      .flags = flags | CAPTURE_ARGS,
						      .supported_counters = UINT32_MAX,
						      .cpus = 4,
						      .host = bytes_of("example") } });
	return story;
}

struct process_info story_subject(uint32_t pid, const struct process_info *parent, uint64_t at_ns)
{
	struct process_info info = { .id = { STORY_START_NS + at_ns, pid }, .threads = 1 };

	if (parent) {
		info.parent = info.known_ancestor = parent->id;
		info.cgroup = parent->cgroup;
		info.uid = parent->uid;
	}
	return info;
}

struct process_info story_fork(struct story *story, uint32_t pid, const struct process_info *parent,
			       uint64_t at_ns)
{
	const struct process_info info = story_subject(pid, parent, at_ns);

	story_tell(story, (struct event){ EVENT_PROCESS, info.id.start_ns, info });
	return info;
}

void story_exec(struct story *story, struct process_info *process, uint64_t at_ns,
		const char *command)
{
	CLEANUP_FREE char *args = strdup(command);
	const struct bytes program = { command, strcspn(command, " ") };

	for (char *space = args; (space = strchr(space, ' '));)
		*space++ = '\0';
	process->execs++;
	story_tell(story, (struct event){ EVENT_IMAGE, STORY_START_NS + at_ns, *process,
					  .image = { .name = bytes_base_name(program),
						     .exe = program,
						     .cwd = bytes_of("/src"),
						     .args = { args, strlen(command) + 1 } } });
}

struct event story_reading(const struct process_info *process, uint64_t at_ns, uint64_t cpu_ns)
{
	return (struct event){ EVENT_THREAD_USAGE, STORY_START_NS + at_ns, *process,
			       .usage = { .flags = USAGE_VALID,
					  .tid = process->id.pid,
					  .start_ns = process->id.start_ns,
					  .name = bytes_of("thread"),
					  .counters = { { [COUNTER_CPU_NS] = cpu_ns } } } };
}

void story_sample(struct story *story, const struct process_info *process, uint64_t at_ns,
		  uint64_t cpu_ns, uint64_t rss_bytes)
{
	struct event event = story_reading(process, at_ns, cpu_ns);

	event.usage.flags |= USAGE_HAS_RSS;
	event.usage.rss_bytes = rss_bytes;
	story_tell(story, event);
}

void story_sweep(struct story *story, uint64_t at_ns)
{
	story_tell(story, (struct event){ .kind = EVENT_SWEEP, .time_ns = STORY_START_NS + at_ns });
}

void story_exit(struct story *story, const struct process_info *process, uint64_t at_ns,
		uint64_t cpu_ns, uint32_t wait_status)
{
	struct event last = story_reading(process, at_ns, cpu_ns);

	story_tell(story, (struct event){ EVENT_EXIT, last.time_ns, *process,
					  .exit = { last.time_ns, MIB(1), wait_status } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = last.time_ns;
	story_tell(story, last);
}

struct model *story_end(struct story *story, uint64_t at_ns)
{
	story_tell(story, (struct event){ .kind = EVENT_END, .time_ns = STORY_START_NS + at_ns });
	ck_assert_int_eq(model_finish(story->model), 0);
	return story->model;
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
