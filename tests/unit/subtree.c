/*
 * Membership and coverage. init(1) has cargo(100) and zsh(200); cargo has rustc(101) and
 * rustc(102); 101 has cc(103).
 */
#include "analysis/snapshot.h"
#include "event_builder.h"

static const struct {
	uint32_t pid;
	int parent;
	uint64_t cpu_ms; /* in one second */
	uint64_t rss_bytes;
} family[] = { { 1, -1, 1, 8 },	       { 100, 0, 20, 64 },    { 200, 0, 5, 8 },
	       { 101, 1, 1200, 2048 }, { 102, 1, 980, 1024 }, { 103, 3, 300, 256 } };

static struct process_info subjects[ARRAY_SIZE(family)];

static struct model *family_model(bool is_reversed)
{
	struct event_builder builder = builder_begin(NULL, 0);

	for (size_t at = 0; at < ARRAY_SIZE(family); at++)
		subjects[at] = make_process_info(family[at].pid,
						 at ? &subjects[family[at].parent] : NULL, at);
	subjects[0].parent = subjects[0].known_ancestor = subjects[0].id;
	for (uint64_t second = 1; second <= 2; second++) {
		for (size_t step = 0; step < ARRAY_SIZE(family); step++) {
			const size_t at = is_reversed ? ARRAY_SIZE(family) - 1 - step : step;

			builder_sample(&builder, &subjects[at], MS(1000) * second,
				       MS(family[at].cpu_ms) * second, family[at].rss_bytes);
		}
		builder_sweep(&builder, MS(1000) * second);
	}
	return builder_end(&builder, MS(9000));
}

static struct subtree subtree_of(const struct model *model, struct process_id id)
{
	struct subtree tree;

	ck_assert_ptr_nonnull(model_find(model, id));
	ck_assert_int_eq(subtree_build(model, model_find(model, id), &tree), 0);
	return tree;
}

static void assert_sum(struct sum sum, uint64_t value, uint64_t contributors, bool is_partial)
{
	ck_assert(measurement_has_value(sum_measurement(&sum)));
	ck_assert_uint_eq(sum.total.value, value);
	ck_assert_uint_eq(sum.contributors, contributors);
	ck_assert_uint_eq(sum.members, 4);
	ck_assert_int_eq(sum.total.is_lower_bound, is_partial);
}

START_TEST(members_and_sums_whatever_the_order)
{
	for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
		CLEANUP(model_freep) struct model *model = family_model(is_reversed);
		CLEANUP(subtree_done) struct subtree tree = subtree_of(model, subjects[1].id);
		const struct snapshot snapshot = snapshot_at(model, BUILDER_START_NS + MS(2000));

		ck_assert_uint_eq(tree.nodes.count, 4);
		for (size_t at = 0; at < 4; at++)
			ck_assert_uint_eq(tree.nodes.items[at].process->id.pid, 100 + at);
		assert_sum(snapshot_total(&snapshot, &tree, GAUGE_CPU), 250000, 4, false);
		assert_sum(snapshot_total(&snapshot, &tree, GAUGE_RSS), 3392, 4, false);
		assert_sum(subtree_total(&tree, METRIC_CPU), MS(5000), 4, false);
	}
}
END_TEST

/* The CPU of the subtree of 100, with one member, or all for pid 0, in another state. */
struct override {
	struct snapshot snapshot;
	uint32_t pid;
	enum measurement_state state;
};

static void add_overridden(const void *context, const struct process *process, struct sum *sum)
{
	const struct override *override = context;
	struct measurement measurement = snapshot_read(&override->snapshot, process, GAUGE_CPU);

	if (!override->pid || override->pid == process->id.pid)
		measurement = (struct measurement){ override->state == MEASUREMENT_STALE ?
							    measurement.value :
							    0,
						    override->state };
	sum_add(sum, measurement);
}

static struct sum cpu_with(uint32_t pid, enum measurement_state state)
{
	CLEANUP(model_freep) struct model *model = family_model(false);
	CLEANUP(subtree_done) struct subtree tree = subtree_of(model, subjects[1].id);
	const struct override override = { snapshot_at(model, BUILDER_START_NS + MS(2000)), pid,
					   state };

	return subtree_sum(&tree, add_overridden, &override);
}

static void assert_no_number(struct sum sum, enum measurement_state state)
{
	ck_assert_int_eq(sum_measurement(&sum).state, state);
	ck_assert_uint_eq(sum.contributors, 0);
	ck_assert_uint_eq(sum.members, 4);
	ck_assert(!sum.total.is_lower_bound);
}

START_TEST(coverage)
{
	assert_sum(cpu_with(103, MEASUREMENT_PERMISSION_DENIED), 220000, 3, true);
	assert_sum(cpu_with(100, MEASUREMENT_PERMISSION_DENIED), 248000, 3, true);
	assert_sum(cpu_with(101, MEASUREMENT_STALE), 250000, 4, false);
	assert_no_number(cpu_with(0, MEASUREMENT_PERMISSION_DENIED), MEASUREMENT_PERMISSION_DENIED);
	assert_no_number(cpu_with(0, MEASUREMENT_WARMING_UP), MEASUREMENT_WARMING_UP);
}
END_TEST

START_TEST(unsupported_is_not_zero)
{
	CLEANUP(model_freep) struct model *model = family_model(false);
	CLEANUP(subtree_done) struct subtree tree = subtree_of(model, subjects[1].id);
	const struct snapshot snapshot = snapshot_at(model, BUILDER_START_NS + MS(2000));

	model->capture.supported_counters &= ~(1U << COUNTER_READ_BYTES);
	assert_no_number(snapshot_total(&snapshot, &tree, GAUGE_READ), MEASUREMENT_UNSUPPORTED);
	assert_no_number(subtree_total(&tree, METRIC_READ), MEASUREMENT_UNSUPPORTED);
}
END_TEST

START_TEST(staleness_follows_the_interval_of_that_time)
{
	struct event_builder builder = builder_begin(NULL, 0);

	builder_send(&builder, (struct event){ EVENT_SWEEP, BUILDER_START_NS + MS(1000),
					       .sweep.interval_ns = MS(4000) });
	builder_send(&builder, (struct event){ EVENT_SWEEP, BUILDER_START_NS + MS(5000),
					       .sweep.interval_ns = MS(1000) });
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(9000));

	ck_assert_uint_eq(snapshot_at(model, BUILDER_START_NS + MS(4000)).stale_ns, 0);
	ck_assert_uint_eq(snapshot_at(model, BUILDER_START_NS + MS(8000)).stale_ns, MS(3000));
	ck_assert_uint_eq(model->capture.longest_interval_ns, MS(4000));
}
END_TEST

START_TEST(warming_up_then_stale)
{
	CLEANUP(model_freep) struct model *model = family_model(false);
	CLEANUP(subtree_done) struct subtree tree = subtree_of(model, subjects[1].id);
	const struct snapshot early = snapshot_at(model, BUILDER_START_NS + MS(500));
	const struct snapshot late = snapshot_at(model, BUILDER_START_NS + MS(6000));
	const struct sum stale = snapshot_total(&late, &tree, GAUGE_CPU);

	assert_no_number(snapshot_total(&early, &tree, GAUGE_CPU), MEASUREMENT_WARMING_UP);
	assert_sum(stale, 250000, 4, false);
	ck_assert_int_eq(stale.total.state, MEASUREMENT_STALE);
	ck_assert_uint_eq(stale.total.age_ns, MS(4000));
}
END_TEST

START_TEST(sums_saturate_and_empty_ones_have_no_number)
{
	struct sum sum = { 0 };

	ck_assert(!measurement_has_value(sum_measurement(&sum)));
	ck_assert(!strcmp(format_share(0, 0).text, "-"));
	sum_add(&sum, measurement_of(UINT64_MAX - 1));
	sum_add(&sum, measurement_of(7));
	ck_assert_uint_eq(sum.total.value, UINT64_MAX);
	ck_assert(sum.total.is_lower_bound);
}
END_TEST

START_TEST(identity_needs_the_start_time_and_self_parents_are_dropped)
{
	CLEANUP(model_freep) struct model *model = family_model(false);
	CLEANUP(subtree_done) struct subtree tree = subtree_of(model, subjects[0].id);

	ck_assert_ptr_null(
		model_find(model, (struct process_id){ subjects[1].id.start_ns + 1, 100 }));
	ck_assert_uint_eq(tree.nodes.count, 6);
	ck_assert_uint_eq(tree.cycles_broken, 0);
}
END_TEST

START_TEST(a_ring_is_cut_once_from_any_member)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info ring[3];

	for (uint32_t at = 0; at < 3; at++)
		ring[at] = make_process_info(300 + at, NULL, at);
	for (uint32_t at = 0; at < 3; at++) {
		ring[at].parent = ring[at].known_ancestor = ring[(at + 1) % 3].id;
		builder_sample(&builder, &ring[at], MS(1), 10, 0);
	}
	CLEANUP(model_freep) struct model *model = builder_end(&builder, MS(2));

	for (uint32_t at = 0; at <= 3; at++) {
		CLEANUP(subtree_done) struct subtree tree = { 0 };

		ck_assert_int_eq(
			subtree_build(model, at < 3 ? model_find(model, ring[at].id) : NULL, &tree),
			0);
		ck_assert_uint_eq(tree.nodes.count, 3);
		ck_assert_uint_eq(tree.cycles_broken, 1);
		ck_assert_uint_eq(subtree_total(&tree, METRIC_CPU).total.value, 30);
	}
}
END_TEST

TEST_SUITE(subtree, members_and_sums_whatever_the_order, coverage, unsupported_is_not_zero,
	   staleness_follows_the_interval_of_that_time, warming_up_then_stale,
	   sums_saturate_and_empty_ones_have_no_number,
	   identity_needs_the_start_time_and_self_parents_are_dropped,
	   a_ring_is_cut_once_from_any_member);
