/*
 * Random process histories against a plain reference. A history is told as the kernel side would
 * tell it, with pids reused, records dropped, and different processes' records out of order.
 */
#include <sys/mman.h>

#include "analysis/build/report.h"
#include "analysis/groups.h"
#include "analysis/trie.h"
#include "event_builder.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "view/list/list.h"
#include "view/row.h"

enum {
	SEEDS = 150,
	PROCESS_LIMIT = 120,
	PID_LIMIT = 40,
	STEPS = 700,
	NOBODY = -1
};

struct member {
	struct process_info info;
	int parent;
	bool is_alive;
	bool is_reported;
	uint64_t cpu_ns;
	uint64_t reported_ns;
};

struct world {
	uint64_t random;
	uint64_t now_ns;
	uint32_t drop_percent;
	bool has_untracked;
	struct member members[PROCESS_LIMIT];
	int count;
	struct lost_totals lost;
	struct drops_event drops;
	VECTOR(struct event) events;
};

static uint64_t below(struct world *world, uint64_t limit)
{
	world->random = world->random * 6364136223846793005 + 1442695040888963407;
	return (world->random >> 24) % limit;
}

static void record(struct world *world, struct event event)
{
	if (vector_push(&world->events, event) < 0)
		ck_abort_msg("out of memory");
}

/* The ring is full for stretches, and then most records do not fit. */
static bool send(struct world *world, struct member *member, struct event event)
{
	if (world->now_ns / MS(100) % 2 && below(world, 100) < world->drop_percent) {
		world->drops.count[DROP_RING_FULL]++;
		return false;
	}
	record(world, event);
	member->is_reported = true;
	return true;
}

static bool is_taken(const struct world *world, uint32_t pid)
{
	for (int at = 0; at < world->count; at++)
		if (world->members[at].is_alive && world->members[at].info.id.pid == pid)
			return true;
	return false;
}

static void give_birth(struct world *world, int parent_at)
{
	const struct member *parent = parent_at == NOBODY ? NULL : &world->members[parent_at];
	const uint32_t pid = 1 + (uint32_t)below(world, PID_LIMIT);

	if (world->count == PROCESS_LIMIT || is_taken(world, pid))
		return;
	struct member *member = &world->members[world->count++];

	*member = (struct member){ make_process_info(pid, parent ? &parent->info : NULL,
						     world->now_ns),
				   parent_at, true };
	if (parent && !parent->is_reported)
		member->info.known_ancestor = parent->info.known_ancestor;
	send(world, member,
	     (struct event){ EVENT_PROCESS, member->info.id.start_ns, member->info });
}

static void call_exec(struct world *world, struct member *member)
{
	static const char *const names[] = { "sh", "gcc", "cc1", "odd;\xff name" };
	const struct bytes name = bytes_of(names[below(world, ARRAY_SIZE(names))]);
	struct event event = make_usage_event(&member->info, world->now_ns, member->cpu_ns);
	const struct thread_usage usage = event.usage;

	event.kind = EVENT_IMAGE;
	event.info.execs = ++member->info.execs;
	event.image = (struct image_event){ 0, name, name, bytes_of("/"), name, usage };
	if (send(world, member, event))
		member->reported_ns = member->cpu_ns;
}

static void die(struct world *world, struct member *member)
{
	struct event last = make_usage_event(&member->info, world->now_ns, member->cpu_ns);
	const struct exit_info exit_info = { last.time_ns, MIB(1 + below(world, 9)),
					     (uint32_t)below(world, 3) << 8 };
	struct event rest = { EVENT_UNREPORTED, last.time_ns, member->info,
			      .unreported = { UNREPORTED_CLOSES, exit_info } };

	member->is_alive = false;
	send(world, member,
	     (struct event){ EVENT_EXIT, last.time_ns, member->info, .exit = exit_info });
	last.usage.flags |= USAGE_FINAL;
	if (!send(world, member, last))
		rest.unreported.counters.value[COUNTER_CPU_NS] =
			member->cpu_ns - member->reported_ns;
	if (send(world, member, rest))
		return;
	if (member->is_reported) {
		record(world, rest);
		return;
	}
	world->lost.processes++;
	world->lost.counters.value[COUNTER_CPU_NS] += member->cpu_ns;
}

static void sweep(struct world *world)
{
	const uint64_t time_ns = BUILDER_START_NS + world->now_ns;

	record(world, (struct event){ EVENT_DROPS, time_ns, .drops = world->drops });
	record(world, (struct event){ EVENT_LOST_TOTALS, time_ns, .lost = { 0, world->lost } });
	world->drops.since_ns = time_ns;
	for (struct member *member = world->members; member < world->members + world->count;
	     member++) {
		if (!member->is_alive)
			continue;
		record(world, make_usage_event(&member->info, world->now_ns, member->cpu_ns));
		member->reported_ns = member->cpu_ns;
		member->is_reported = true;
	}
	record(world, (struct event){ EVENT_SWEEP, time_ns });
}

static void step(struct world *world)
{
	const int at = (int)below(world, (uint64_t)world->count);
	struct member *member = &world->members[at];
	const uint64_t dice = below(world, 100);

	world->now_ns += 1 + below(world, MS(2));
	if (dice < 2)
		sweep(world);
	if (!member->is_alive)
		return;
	member->cpu_ns += below(world, MS(1));
	if (dice < 40)
		give_birth(world, at);
	else if (dice < 60)
		call_exec(world, member);
	else if (dice < 95 && at)
		die(world, member);
}

static void shuffle_across_processes(struct world *world)
{
	for (size_t swap = 0; swap < 3 * world->events.count; swap++) {
		struct event *pair = &world->events.items[below(world, world->events.count - 1)];
		const struct event first = pair[0];

		if (event_is_about_process(first.kind) && event_is_about_process(pair[1].kind) &&
		    !process_id_equal(first.info.id, pair[1].info.id)) {
			pair[0] = pair[1];
			pair[1] = first;
		}
	}
}

static void invent(struct world *world, uint64_t seed)
{
	*world = (struct world){ .random = seed, .drops.since_ns = BUILDER_START_NS };
	world->drop_percent = seed % 3 ? 90 : 0;
	world->has_untracked = seed % 7 == 0;
	world->drops.count[DROP_MAP_FULL] = world->has_untracked;
	give_birth(world, NOBODY);
	for (int at = 0; at < STEPS; at++)
		step(world);
	sweep(world);
	shuffle_across_processes(world);
	record(world, (struct event){ EVENT_END, BUILDER_START_NS + world->now_ns });
}

static struct model *tell_directly(const struct world *world)
{
	struct event_builder builder = builder_begin(NULL, 0);

	for (size_t at = 0; at < world->events.count; at++)
		builder_send(&builder, world->events.items[at]);
	ck_assert_int_eq(model_finish(builder.model), 0);
	return builder.model;
}

static struct model *tell_through_a_file(const struct world *world)
{
	CLEANUP_CLOSE int fd = memfd_create("recording", 0);
	CLEANUP(recording_writer_freep)
	struct recording_writer *writer = recording_writer_new(fd, WRITER_FILE);
	struct event_builder builder = builder_begin(NULL, 0);
	struct reader_summary summary;
	struct failure failure;

	builder.sink = recording_writer_sink(writer);
	for (size_t at = 0; at < world->events.count; at++) {
		builder_send(&builder, world->events.items[at]);
		if (at % 61 == 0)
			ck_assert_int_eq(recording_writer_flush(writer), 0);
	}
	lseek(fd, 0, SEEK_SET);
	ck_assert_int_eq(recording_read(fd, model_sink(builder.model), false, &summary, &failure),
			 0);
	ck_assert_int_eq(model_finish(builder.model), 0);
	return builder.model;
}

static char *every_row(const struct model *model)
{
	const struct output output = capture_output(SIZE_MAX);
	const struct listing listing = {
		.model = model,
		.rows = (const struct process *const *)model->processes.items,
		.count = model->processes.count,
		.parts = ROW_THREADS | ROW_SEGMENTS
	};

	ck_assert_int_eq(render_list(&output, FORMAT_JSON, &listing), 0);
	return strdup(captured_text());
}

static uint64_t true_subtree_ns(const struct world *world, int root)
{
	uint64_t cpu_ns = 0;

	for (int member = root; member < world->count; member++) {
		int at = member;

		while (at > root)
			at = world->members[at].parent;
		cpu_ns += at == root ? world->members[member].cpu_ns : 0;
	}
	return cpu_ns;
}

/* Returns whether the subtree's total says that it is partial. */
static bool check_member(const struct world *world, const struct model *model, int at)
{
	CLEANUP(subtree_done) struct subtree tree = { 0 };
	const struct member *member = &world->members[at];
	const struct process *process = model_find(model, member->info.id);
	uint64_t of_members_ns = 0;

	if (!process != !member->is_reported)
		ck_abort_msg("process %d has a row exactly if it was reported", at);
	if (!process)
		return false;
	if (process_cost(process, COUNTER_CPU_NS) != member->cpu_ns ||
	    !(process->flags & PROCESS_EXITED) != member->is_alive || (at && !process->parent) ||
	    (at && world->members[member->parent].is_reported &&
	     !process_id_equal(process->parent->id, member->info.parent)) ||
	    subtree_build(model, process, &tree) < 0)
		ck_abort_msg("process %d has the wrong cost, end or parent", at);
	for (size_t node = 0; node < tree.nodes.count; node++)
		of_members_ns += process_cost(tree.nodes.items[node].process, COUNTER_CPU_NS);
	const struct measurement total = subtree_total(&tree, METRIC_CPU).total;
	const uint64_t truth_ns = true_subtree_ns(world, at);

	if (total.value != of_members_ns || total.value > truth_ns ||
	    (!total.is_lower_bound && total.value != truth_ns))
		ck_abort_msg("the subtree of %d claims %lu of %lu", at, total.value, truth_ns);
	return total.is_lower_bound;
}

static void check_views(const struct world *world, const struct model *model)
{
	CLEANUP(report_done) struct report report = { 0 };
	CLEANUP(subtree_done) struct subtree forest = { 0 };
	CLEANUP(trie_done) struct trie trie = { .rules.metric = METRIC_CPU };
	const uint64_t truth_ns = true_subtree_ns(world, 0);

	ck_assert_int_eq(report_build(model, &report)		     ?:
				 subtree_build(model, NULL, &forest) ?:
				 trie_add(&trie, model, NULL)	     ?:
								       trie_finish(&trie),
			 0);
	ck_assert_uint_eq(report.processes, world->count);
	ck_assert_uint_eq(report.totals[METRIC_CPU].total.value, truth_ns);
	ck_assert_int_eq(report.totals[METRIC_CPU].total.is_lower_bound, world->has_untracked);
	ck_assert_uint_eq(subtree_total(&forest, METRIC_CPU).total.value, truth_ns);
	ck_assert_uint_eq(trie.nodes.items[TRIE_ROOT].total.value, truth_ns);
	for (enum group_by by = 0; group_by_names[by]; by++) {
		CLEANUP(grouping_done) struct grouping grouping = { .rules = { by, METRIC_CPU } };

		ck_assert_int_eq(grouping_add(&grouping, model) ?: grouping_finish(&grouping), 0);
		ck_assert_uint_eq(grouping.total.total.value, truth_ns);
	}
}

START_TEST(histories_match_the_reference)
{
	static struct world world;
	uint64_t lost = 0;
	uint64_t partial = 0;

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		invent(&world, seed);
		CLEANUP(model_freep) struct model *told = tell_directly(&world);
		CLEANUP(model_freep) struct model *read = tell_through_a_file(&world);
		CLEANUP_FREE char *told_rows = every_row(told);
		CLEANUP_FREE char *read_rows = every_row(read);

		ck_assert_msg(!strcmp(told_rows, read_rows), "seed %lu: the file changed a row",
			      seed);
		for (int at = 0; at < world.count; at++)
			partial += check_member(&world, read, at);
		check_views(&world, read);
		lost += world.lost.processes;
		vector_done(&world.events);
	}
	/* Or the histories have stopped reaching the cases that they are for. */
	ck_assert_uint_gt(lost, SEEDS / 10);
	ck_assert_uint_gt(partial, SEEDS);
}
END_TEST

TEST_SUITE(properties, histories_match_the_reference);
