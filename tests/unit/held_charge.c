/* A model that holds the charges of execs must agree with one that gives each process a thread. */
#include "event_builder.h"

#define CONTAINER_ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

enum {
	SLOTS = 6,
	EVENTS = 40000
};

/* One process that is alive, with the counters of its main thread and of a second one. */
struct actor {
	struct process_info info;
	struct counters counters[2];
};

struct scene {
	struct event_builder builder;
	struct actor actors[SLOTS];
	uint64_t random;
	uint64_t now_ns;
	uint32_t pid;
};

/* All that an observer was told of charges, and how often one of them was held. */
struct log {
	uint64_t hash;
	uint64_t held;
};

static uint64_t noise(struct scene *scene, uint64_t below)
{
	return next_random(&scene->random) % below;
}

static int log_charge(void *context, const struct change *change)
{
	struct log *log = context;
	const struct charge *charge = change->charge;
	const uint64_t facts[] = { change->process->id.pid,
				   charge->image ? charge->image->start_ns : 0,
				   charge->cgroup->serial,
				   charge->from_ns,
				   charge->to_ns,
				   change->model->cpu_supply.pending_cpu_ns,
				   change->model->cpu_supply.pending_queue_ns };

	for (size_t at = 0; at < ARRAY_SIZE(facts); at++)
		log->hash = hash_pair(log->hash, facts[at]);
	for (size_t at = 0; at < COUNTER_COUNT; at++)
		log->hash = hash_pair(log->hash, charge->cost.value[at]);
	log->held += change->process->detail->held_charge != NULL;
	return 0;
}

/* Lets a thread work. Its ticks are often all of one kind, and a counter may outgrow 32 bits. */
static struct thread_usage work(struct scene *scene, struct actor *actor, uint32_t thread)
{
	uint64_t *value = actor->counters[thread].value;

	if (noise(scene, 8)) {
		value[COUNTER_CPU_NS] += noise(scene, MS(2));
		value[COUNTER_RUNQUEUE_NS] += noise(scene, MS(1));
		value[noise(scene, 2) ? COUNTER_USER_NS : COUNTER_SYSTEM_NS] +=
			MS(4) * noise(scene, 2);
		value[COUNTER_READ_CHARS] += noise(scene, noise(scene, 50) ? 1000 : MIB(8000));
	}
	return (struct thread_usage){ USAGE_VALID, actor->info.id.pid + thread,
				      actor->info.id.start_ns, .name = bytes_of("work"),
				      .counters = actor->counters[thread] };
}

static void send_usage(struct scene *scene, struct actor *actor, uint32_t thread, uint32_t flags)
{
	struct event event = { EVENT_THREAD_USAGE, BUILDER_START_NS + scene->now_ns, actor->info,
			       .usage = work(scene, actor, thread) };

	event.usage.flags |= flags;
	event.usage.end_ns = flags & USAGE_FINAL ? event.time_ns : 0;
	builder_send(&scene->builder, event);
}

static void end_actor(struct scene *scene, struct actor *actor, uint64_t time_ns)
{
	const uint64_t way = noise(scene, 12);

	builder_send(&scene->builder, (struct event){ EVENT_EXIT, time_ns, actor->info,
						      .exit = { time_ns, MIB(1) } });
	if (way == 0)
		builder_send(&scene->builder,
			     (struct event){ EVENT_UNREPORTED, time_ns, actor->info,
					     .unreported = { UNREPORTED_CLOSES } });
	else if (way > 1)
		send_usage(scene, actor, 0,
			   USAGE_FINAL | USAGE_CLOSES | (way == 2 ? USAGE_INCOMPLETE : 0));
	*actor = (struct actor){ 0 };
}

/* Begins or ends a keyframe, or tells of damage or of a new capture. */
static void interrupt(struct scene *scene, uint64_t time_ns)
{
	const enum event_kind kinds[] = { EVENT_KEYFRAME, EVENT_KEYFRAME_END, EVENT_KEYFRAME_END,
					  EVENT_GAP, EVENT_START };

	builder_send(&scene->builder,
		     (struct event){ kinds[noise(scene, ARRAY_SIZE(kinds))], time_ns });
}

static void act(struct scene *scene, struct actor *actor)
{
	const uint64_t time_ns = BUILDER_START_NS + (scene->now_ns += noise(scene, MS(9)));
	const uint64_t choice = noise(scene, 20);

	if (!actor->info.id.pid) {
		actor->info = builder_fork(&scene->builder, scene->pid += 2, NULL, scene->now_ns);
	} else if (choice < (actor->info.execs ? 2 : 16)) {
		actor->info.execs++;
		builder_send(&scene->builder,
			     (struct event){ EVENT_IMAGE, time_ns, actor->info,
					     .image = { .name = bytes_of("work"),
							.usage = work(scene, actor, 0) } });
	} else if (choice == 2) {
		send_usage(scene, actor, 0, USAGE_HAS_RSS);
	} else if (choice == 3) {
		actor->info.threads = 2;
		send_usage(scene, actor, 1, 0);
	} else if (choice == 4) {
		actor->info.cgroup = noise(scene, 3);
		actor->info.flags = actor->info.flags || !noise(scene, 3) ? 0 : INFO_OUTSIDE;
		builder_send(&scene->builder,
			     (struct event){ EVENT_PROCESS, time_ns, actor->info });
	} else if (choice == 5) {
		builder_send(
			&scene->builder,
			(struct event){
				EVENT_WAIT_SAMPLE, time_ns, actor->info,
				.wait = { actor->info.id.start_ns, actor->info.id.pid, WAIT_PIPE,
					  ACTION_READ, .since_ns = time_ns - noise(scene, MS(200)),
					  .awake_ns = actor->counters[0].value[COUNTER_CPU_NS] } });
	} else if (choice == 6) {
		builder_sweep(&scene->builder, scene->now_ns);
	} else if (choice == 7 && !noise(scene, 5)) {
		interrupt(scene, time_ns);
	} else {
		end_actor(scene, actor, time_ns);
	}
}

static struct model *play(bool is_read_at_end, struct log *log)
{
	const struct model_options options = {
		.keep = MODEL_KEEP_WAIT_SPANS,
		.observers = { { log_charge, log, ~(1U << CHANGE_CHARGED) } },
		.is_read_at_end = is_read_at_end,
	};
	struct scene scene = { builder_begin(&options, 0), .random = RANDOM_SEED };

	builder_send(&scene.builder,
		     (struct event){ EVENT_CGROUP, BUILDER_START_NS,
				     .cgroup = { 2, 0, bytes_of("/docker/" CONTAINER_ID) } });
	for (size_t at = 0; at < EVENTS; at++)
		act(&scene, &scene.actors[noise(&scene, SLOTS)]);
	return builder_end(&scene.builder, scene.now_ns);
}

START_TEST(charges_costs_and_waits_are_the_same)
{
	struct log logs[2] = { 0 };
	CLEANUP(model_freep) struct model *plain = play(false, &logs[0]);
	CLEANUP(model_freep) struct model *holding = play(true, &logs[1]);

	ck_assert_uint_eq(logs[0].held, 0);
	ck_assert_uint_gt(logs[1].held, plain->processes.count / 2);
	ck_assert_uint_eq(logs[1].hash, logs[0].hash);
	ck_assert_uint_eq(holding->processes.count, plain->processes.count);
	for (size_t at = 0; at < plain->processes.count; at++) {
		const struct process *a = plain->processes.items[at];
		const struct process *b = holding->processes.items[at];
		const struct counters costs[] = { process_counters(a), process_counters(b) };

		if (memcmp(&costs[0], &costs[1], sizeof(*costs)) != 0 ||
		    memcmp(a->busiest_shares, b->busiest_shares, sizeof(a->busiest_shares)) != 0 ||
		    ((a->flags ^ b->flags) & ~PROCESS_WIDE_COST))
			ck_abort_msg("process %u differs", a->id.pid);
	}
	ck_assert_uint_gt(plain->waits.spans.count, 100);
	ck_assert_uint_eq(holding->waits.spans.count, plain->waits.spans.count);
	for (size_t at = 0; at < plain->waits.spans.count; at++) {
		const struct wait *a = &plain->waits.spans.items[at];
		const struct wait *b = &holding->waits.spans.items[at];

		if (a->from_ns != b->from_ns || a->to_ns != b->to_ns || a->time_ns != b->time_ns)
			ck_abort_msg("a wait of process %u differs", a->process.pid);
	}
}
END_TEST

TEST_SUITE(held_charge, charges_costs_and_waits_are_the_same);
