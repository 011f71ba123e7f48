#include "fixture.h"

static void send_exit(struct event_builder *builder, const struct process_info *info,
		      const struct fixture_job *job)
{
	struct event last = make_usage_event(info, MS(job->end_ms), MS(job->cpu_ms));

	builder_send(builder,
		     (struct event){ EVENT_EXIT, last.time_ns, *info,
				     .exit = { last.time_ns, MIB(job->peak_mib ?: 1), job->status,
					       job->is_oom_killed ? EXIT_OOM : 0 } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = last.time_ns;
	last.usage.counters.value[COUNTER_RUNQUEUE_NS] = MS(job->wait_ms);
	builder_send(builder, last);
}

struct model *fixture_model(const struct model_options *options, const struct fixture_job *jobs,
			    size_t count)
{
	CLEANUP_FREE struct process_info *processes = calloc(count, sizeof(*processes));
	struct event_builder builder = builder_begin(options, 0);
	uint32_t end_ms = 0;

	for (uint32_t at = 0; at < count; at++) {
		processes[at] = builder_fork(
			&builder, at + 1, jobs[at].parent ? &processes[jobs[at].parent - 1] : NULL,
			MS(jobs[at].start_ms));
		builder_exec(&builder, &processes[at], MS(jobs[at].start_ms), jobs[at].command);
		end_ms = MAX(end_ms, jobs[at].end_ms);
	}
	builder_send(&builder,
		     (struct event){ EVENT_ROOT, BUILDER_START_NS, .root = processes[0].id });
	for (size_t at = count; at-- > 0;)
		if (jobs[at].end_ms)
			send_exit(&builder, &processes[at], &jobs[at]);
	return builder_end(&builder, MS(end_ms));
}
