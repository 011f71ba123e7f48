/* A seed with the events that only `record` and `serve` write, which no kept recording has. */
#include <signal.h>

#include "fuzz/recording/parts.h"
#include "recording/writer.h"
#include "unit/container_fixtures.h"
#include "unit/event_builder.h"

#define SHOP_UID "1123456789abcdef0123456789abcdef"

enum {
	SHOP = 1,
	BLOG,
	SHOP_POD,
	SERVICE
};

static int append_chunk(void *file, struct bytes chunk)
{
	buffer_add_bytes(file, chunk);
	return 0;
}

static void describe_host(struct event_builder *builder)
{
	const char *const paths[] = { [SHOP] = "/kubepods/pod" SHOP_UID "/" ID,
				      [BLOG] = "/docker/" OTHER_ID,
				      [SHOP_POD] = "/kubepods/pod" SHOP_UID,
				      [SERVICE] = "/system.slice/cron.service" };
	const struct container_event names[] = {
		{ bytes_of(ID), bytes_of("app"), bytes_of("shop"), bytes_of("prod") },
		{ bytes_of(SHOP_UID), bytes_of(""), bytes_of("shop"), bytes_of("prod") },
		{ bytes_of(OTHER_ID), bytes_of("blog"), bytes_of(""), bytes_of("") },
	};

	builder_send(builder, (struct event){ EVENT_START, BUILDER_START_NS,
					      .start = { BUILDER_UNIX_NS, BUILDER_INTERVAL_NS,
							 CAPTURE_ARGS | CAPTURE_INCIDENTS,
							 UINT32_MAX, .cpus = 4 } });
	for (size_t at = 0; at < ARRAY_SIZE(names); at++)
		builder_send(builder, (struct event){ EVENT_CONTAINER, BUILDER_START_NS,
						      .container = names[at] });
	for (uint64_t serial = SHOP; serial <= SERVICE; serial++)
		builder_send(builder,
			     (struct event){ EVENT_CGROUP, BUILDER_START_NS,
					     .cgroup = { serial, 0, bytes_of(paths[serial]) } });
}

static struct process_info start_in(struct event_builder *builder, uint64_t cgroup, uint32_t pid,
				    const struct process_info *parent, uint64_t at_ns,
				    const char *command)
{
	struct process_info child = make_process_info(pid, parent, at_ns);

	child.cgroup = cgroup;
	builder_send(builder, (struct event){ EVENT_PROCESS, child.id.start_ns, child });
	builder_exec(builder, &child, at_ns + 1, command);
	return child;
}

/* The pod is at its CPU limit for two seconds, and then waits for CPUs that `hog` has. */
static void send_second(struct event_builder *builder, uint64_t second,
			const struct process_info *server, const struct process_info *hog)
{
	const uint64_t at_ns = MS(1000) * second;
	const uint64_t is_throttled = second <= 2;
	struct event usage = make_usage_event(server, at_ns, MS(100) * second * second);
	struct event figures = { EVENT_CGROUP_USAGE, usage.time_ns,
				 .cgroup_usage = { bytes_of(ID),
						   usage.time_ns - MS(1000),
						   { { MS(250), MS(750) * is_throttled, 10,
						       10 * is_throttled, MS(600), MS(200), MS(100),
						       1000, MIB(12) * second, MIB(64), MIB(4) },
						     (1U << FIGURE_COUNT) - 1 } } };

	usage.usage.counters.value[COUNTER_RUNQUEUE_NS] = MS(600) * second;
	builder_send(builder, usage);
	builder_sample(builder, hog, at_ns, at_ns, MIB(900));
	builder_sweep(builder, at_ns + 1);
	builder_send(builder, figures);
	figures.cgroup_usage.container_id = bytes_of("");
	builder_send(builder, figures);
}

static void send_kill(struct event_builder *builder, const struct process_info *victim,
		      uint64_t at_ns, struct kill_event kill)
{
	const uint64_t time_ns = BUILDER_START_NS + at_ns;
	struct event last = make_usage_event(victim, at_ns, MS(2500));

	builder_send(builder, (struct event){ EVENT_KILL, time_ns, *victim, .kill = kill });
	builder_send(builder, (struct event){ EVENT_EXIT, time_ns, *victim,
					      .exit = { time_ns, MIB(20), kill.signal_number,
							kill.full_cgroup ? EXIT_OOM : 0 } });
	last.usage.flags |= USAGE_FINAL | USAGE_CLOSES;
	last.usage.end_ns = time_ns;
	builder_send(builder, last);
}

void add_incident_recording(struct buffer *file)
{
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new_to(append_chunk, file, WRITER_PLAIN);
	struct event_builder builder = { .sink = recording_writer_sink(writer) };

	describe_host(&builder);
	const struct process_info init = start_in(&builder, SERVICE, 1, NULL, 0, "init");
	const struct process_info hog = start_in(&builder, BLOG, 2, &init, MS(1), "hog --token=a");
	const struct process_info server = start_in(&builder, SHOP, 3, &init, MS(2), "server");
	const struct process_info worker = start_in(&builder, SHOP, 4, &server, MS(3), "worker");

	for (uint64_t second = 1; second <= 5; second++)
		send_second(&builder, second, &server, &hog);
	send_kill(&builder, &worker, MS(5100),
		  (struct kill_event){ SIGTERM, 0, hog.id, bytes_of("hog") });
	send_kill(&builder, &server, MS(5200),
		  (struct kill_event){ SIGKILL, KILL_BY_KERNEL | KILL_HAS_MEMORY, server.id,
				       bytes_of("server"), MIB(20), SHOP_POD, MIB(64), MIB(40) });
	const struct process_info again = start_in(&builder, SHOP, 5, &init, MS(5300), "server");

	builder_exit(&builder, &again, MS(5400), MS(5), 3 << 8);
	builder_send(&builder, (struct event){ EVENT_END, BUILDER_START_NS + MS(6000) });
}
