/* A process that keeps handing over to its own child leaves a chain of ended ancestors. */
#include "top_rig.h"

enum {
	LINKS_PER_FRAME = 100,
	FRAMES = 120
};

/* Each link uses 5 ms of CPU in its 10 ms. Returns the last, which is alive. */
static struct process_info extend_chain(struct process_info last, uint32_t first_frame,
					uint32_t end_frame)
{
	for (uint32_t frame = first_frame; frame < end_frame; frame++) {
		for (uint32_t link = 1; link <= LINKS_PER_FRAME; link++) {
			const uint64_t at_ns = MS(1000) * frame + MS(10) * link - MS(2);
			const struct process_info child =
				rig_spawn(last.id.pid + 1, &last, at_ns, "again");

			builder_exit(&rig.builder, &last, at_ns + MS(1), MS(5), 0);
			last = child;
		}
		builder_sweep(&rig.builder, MS(1000) * (frame + 1));
	}
	return last;
}

START_TEST(a_frame_costs_the_same_however_long_the_chain)
{
	rig_begin(NULL, 0);
	rig.player.history_ns = 0;
	extend_chain(rig_spawn(1, NULL, 0, "first"), 0, FRAMES);

	assert_cell("first", "TREE%", "50.0");
	assert_cell("first", "TIME", "60.0s");
	assert_cell("(more ended ancestors)", "CPU%", "50.0");
	assert_shows("\n12001 ");
	ck_assert_uint_eq(rig.screen.rows.all.count, SHOWN_ENDED_ANCESTORS + 2);
	ck_assert_uint_eq(rig.screen.rows.cumulative.value[USAGE_EXITS], FRAMES * LINKS_PER_FRAME);
	ck_assert_uint_le(rig.screen.history->nodes.count, (TREND_FRAMES + 4) * LINKS_PER_FRAME);
	ck_assert_uint_le(rig.builder.model->processes.count, 4 * LINKS_PER_FRAME);
	rig_end();
}
END_TEST

START_TEST(a_followed_link_keeps_its_descendants)
{
	rig_begin(NULL, 0);
	rig.player.history_ns = 0;
	const struct process_info followed = extend_chain(rig_spawn(1, NULL, 0, "first"), 0, 2);

	screen_follow(&rig.screen, rig.screen.history->nodes.items[2 * LINKS_PER_FRAME]);
	ck_assert_uint_eq(rig.screen.query.root->id.pid, followed.id.pid);
	extend_chain(followed, 2, FRAMES);
	screen_text();
	ck_assert_uint_eq(rig.screen.rows.cumulative.value[USAGE_CPU_NS],
			  MS(5) * (FRAMES - 2) * LINKS_PER_FRAME);
	ck_assert_uint_eq(rig.screen.rows.total.living, 1);
	rig_end();
}
END_TEST

TEST_SUITE(top_chains, a_frame_costs_the_same_however_long_the_chain,
	   a_followed_link_keeps_its_descendants);
