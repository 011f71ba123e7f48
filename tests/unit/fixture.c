#include "fixture.h"

static void send_workers(struct event_builder *builder, const struct process_info *info,
			 const struct fixture_job *job)
{
	for (uint32_t worker = 1; worker <= job->workers; worker++) {
		struct event last =
			make_usage_event(info, MS(job->end_ms), MS(job->workers_ms) / job->workers);

		last.info.threads = 1 + worker;
		last.usage.tid += 1000 * worker;
		last.usage.flags |= USAGE_FINAL;
		builder_send(builder, last);
	}
}

static void send_exit(struct event_builder *builder, const struct process_info *info,
		      const struct fixture_job *job)
{
	struct event last = make_usage_event(info, MS(job->end_ms), MS(job->cpu_ms));

	send_workers(builder, info, job);
	builder_send(builder,
		     (struct event){ EVENT_EXIT, last.time_ns, *info,
				     .exit = { last.time_ns, MIB(job->peak_mib ?: 1), job->status,
					       job->is_oom_killed ? EXIT_OOM : 0 } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = last.time_ns;
	last.usage.counters.value[COUNTER_RUNQUEUE_NS] = MS(job->wait_ms);
	builder_send(builder, last);
}

/* Returns the file's inode. A rename gives it to the new name. */
static uint64_t inode_of(const char *path, const char *new_path)
{
	static char paths[256][64];
	size_t at = 0;

	while (paths[at][0] && strcmp(paths[at], path) != 0)
		ck_assert_uint_lt(++at, ARRAY_SIZE(paths));
	(void)snprintf(paths[at], sizeof(paths[at]), "%s", new_path ?: path);
	return at + 1;
}

static void send_file_event(struct event_builder *builder, const struct process_info *info,
			    char *word, uint64_t time_ns)
{
	static uint64_t serial;
	char *time = strchr(word, '@');
	char *new_name = strchr(word, '=');
	char path[64];
	char new_path[64];

	if (time)
		*time++ = '\0';
	if (new_name)
		*new_name++ = '\0';
	struct event event = { EVENT_WRITE,
			       BUILDER_START_NS + (time ? MS(strtoul(time, NULL, 10)) : time_ns),
			       *info };

	(void)snprintf(path, sizeof(path), "/src/%s", word + !new_name);
	(void)snprintf(new_path, sizeof(new_path), "/src/%s", new_name ?: "");
	const struct file_identity identity = { inode_of(path, new_name ? new_path : NULL) };
	const struct read_version version = { ++serial, event.time_ns, 0, 1, identity,
					      0,	bytes_of(path) };
	const struct read_version *const versions[] = { &version };

	if (new_name) {
		event.kind = EVENT_RENAME;
		event.naming = (struct naming_event){ bytes_of(path), bytes_of(new_path) };
	} else if (word[0] == '<') {
		event.kind = EVENT_READS;
		event.reads = (struct reads_event){ event.time_ns, versions, 1 };
	} else {
		event.write = (struct write_event){ bytes_of(path), identity };
		event.write.flags = word[0] == '>' ? OPENED_EMPTY :
				    word[0] == '|' ? OPENED_BEFORE_EXEC :
						     0;
	}
	builder_send(builder, event);
}

static void send_files(struct event_builder *builder, const struct process_info *info,
		       const struct fixture_job *job)
{
	CLEANUP_FREE char *words = strdup(job->files ?: "");
	uint64_t time_ns = MS(job->start_ms);

	for (char *rest = words, *word; (word = strtok_r(rest, " ", &rest));)
		send_file_event(builder, info, word, ++time_ns);
}

struct model *fixture_model(const struct model_options *options, const struct fixture_job *jobs,
			    size_t count)
{
	CLEANUP_FREE struct process_info *processes = calloc(count, sizeof(*processes));
	uint32_t flags = 0;
	uint32_t end_ms = 0;

	for (size_t at = 0; at < count; at++)
		flags |= jobs[at].files ? CAPTURE_FILES : 0;
	struct event_builder builder = builder_begin(options, flags);

	for (uint32_t at = 0; at < count; at++) {
		processes[at] = builder_fork(
			&builder, at + 1, jobs[at].parent ? &processes[jobs[at].parent - 1] : NULL,
			MS(jobs[at].start_ms));
		builder_exec(&builder, &processes[at], MS(jobs[at].start_ms), jobs[at].command);
		send_files(&builder, &processes[at], &jobs[at]);
		end_ms = MAX(end_ms, jobs[at].end_ms);
	}
	builder_send(&builder,
		     (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = processes[0].id });
	for (size_t at = count; at-- > 0;)
		if (jobs[at].end_ms)
			send_exit(&builder, &processes[at], &jobs[at]);
	return builder_end(&builder, MS(end_ms));
}
