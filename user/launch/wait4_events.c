#include "launch/wait4_events.h"

#include <limits.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "capture/start_event.h"

#define BLOCK_BYTES 512
#define WAIT4_COUNTERS                                                                             \
	(1U << COUNTER_CPU_NS | 1U << COUNTER_USER_NS | 1U << COUNTER_SYSTEM_NS |                  \
	 1U << COUNTER_READ_BYTES | 1U << COUNTER_WRITE_BYTES | 1U << COUNTER_MINOR_FAULTS |       \
	 1U << COUNTER_MAJOR_FAULTS | 1U << COUNTER_VOLUNTARY_SWITCHES |                           \
	 1U << COUNTER_INVOLUNTARY_SWITCHES)

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct counters counters_of(const struct rusage *usage)
{
	return (struct counters){ {
		[COUNTER_CPU_NS] = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime),
		[COUNTER_USER_NS] = timeval_ns(usage->ru_utime),
		[COUNTER_SYSTEM_NS] = timeval_ns(usage->ru_stime),
		[COUNTER_READ_BYTES] = (uint64_t)usage->ru_inblock * BLOCK_BYTES,
		[COUNTER_WRITE_BYTES] = (uint64_t)usage->ru_oublock * BLOCK_BYTES,
		[COUNTER_MINOR_FAULTS] = (uint64_t)usage->ru_minflt,
		[COUNTER_MAJOR_FAULTS] = (uint64_t)usage->ru_majflt,
		[COUNTER_VOLUNTARY_SWITCHES] = (uint64_t)usage->ru_nvcsw,
		[COUNTER_INVOLUNTARY_SWITCHES] = (uint64_t)usage->ru_nivcsw,
	} };
}

static int send_marked_start(void *context, const struct event *event)
{
	const struct event_sink *sink = context;
	struct event start = *event;

	start.start.flags = (start.start.flags & CAPTURE_ARGS) | CAPTURE_WAIT4_ONLY;
	return sink->handle(sink->context, &start);
}

int send_wait4_events(struct event_sink sink, const struct job *job, char *const *argv,
		      bool has_args)
{
	CLEANUP(buffer_done) struct buffer args = { 0 };
	char directory[PATH_MAX];
	const char *slash = strrchr(argv[0], '/');
	const uint32_t uid = job->user.name ? job->user.uid : getuid();
	const struct process_id id = { job->start_ns, (uint32_t)job->pid };
	const struct process_info info = { id, .uid = uid, .euid = uid, .execs = 1, .threads = 1 };

	for (char *const *word = argv; has_args && *word; word++)
		buffer_add(&args, *word, strlen(*word) + 1);
	const struct event events[] = {
		{ EVENT_IMAGE, job->start_ns, info,
		  .image = { args.length > ARGS_LIMIT_BYTES ? IMAGE_ARGS_CUT : 0,
			     .name = bytes_of(slash ? slash + 1 : argv[0]),
			     .exe = bytes_of(argv[0]),
			     .cwd = bytes_of(getcwd(directory, sizeof(directory)) ?: ""),
			     .args = { args.data, MIN(args.length, (size_t)ARGS_LIMIT_BYTES) } } },
		{ EVENT_ROOT, job->start_ns, .root = id },
		{ EVENT_EXIT, job->end_ns, info,
		  .exit = { job->end_ns, (uint64_t)job->usage.ru_maxrss * 1024,
			    job->wait_status } },
		{ EVENT_THREAD_USAGE, job->end_ns, info,
		  .usage = { USAGE_VALID | USAGE_FINAL | USAGE_CLOSES, id.pid, job->start_ns,
			     job->end_ns, .counters = counters_of(&job->usage) } },
		{ EVENT_END, job->end_ns },
	};
	int result =
		send_start_event((struct event_sink){ send_marked_start, .context = &sink },
				 &(struct capture_options){ .has_args = has_args }, job->start_ns,
				 clock_ns(CLOCK_BOOTTIME) - job->start_ns, WAIT4_COUNTERS);

	for (size_t at = 0; result == 0 && at < ARRAY_SIZE(events); at++)
		result = args.failed ? -ENOMEM : sink.handle(sink.context, &events[at]);
	return result;
}
