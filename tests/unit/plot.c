#include "plot.h"

static void send_exit(struct story *story, const struct process_info *info,
		      const struct plot_job *job)
{
	struct event last = story_reading(info, MS(job->end_ms), MS(job->cpu_ms));

	story_tell(story,
		   (struct event){ EVENT_EXIT, last.time_ns, *info,
				   .exit = { last.time_ns, MIB(job->peak_mib ?: 1), job->status,
					     job->is_oom_killed ? EXIT_OOM : 0 } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = last.time_ns;
	last.usage.counters.value[COUNTER_RUNQUEUE_NS] = MS(job->wait_ms);
	story_tell(story, last);
}

struct model *plot_model(const struct model_options *options, const struct plot_job *jobs,
			 size_t count)
{
	CLEANUP_FREE struct process_info *processes = calloc(count, sizeof(*processes));
	struct story story = story_begin(options, 0);
	uint32_t end_ms = 0;

	for (uint32_t at = 0; at < count; at++) {
		processes[at] = story_fork(&story, at + 1,
					   jobs[at].parent ? &processes[jobs[at].parent - 1] : NULL,
					   MS(jobs[at].start_ms));
		story_exec(&story, &processes[at], MS(jobs[at].start_ms), jobs[at].command);
		end_ms = MAX(end_ms, jobs[at].end_ms);
	}
	story_tell(&story, (struct event){ EVENT_ROOT, STORY_START_NS, .root = processes[0].id });
	for (size_t at = count; at-- > 0;)
		if (jobs[at].end_ms)
			send_exit(&story, &processes[at], &jobs[at]);
	return story_end(&story, MS(end_ms));
}
