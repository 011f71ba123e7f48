/* How `top` shows and finds a process that has renamed itself. */
#include "top_rig.h"

static void rename_process(const struct process_info *process, uint64_t at_ns, const char *title)
{
	builder_send(&rig.builder, (struct event){ EVENT_TITLE, BUILDER_START_NS + at_ns,
						   .info = *process, .title = bytes_of(title) });
}

START_TEST(an_idle_process_shows_the_title_that_it_had_in_each_frame)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	struct process_info server = rig_spawn(10, NULL, MS(1), "/bin/server -v");

	rig_spawn(11, NULL, MS(2), "bystander");
	builder_sweep(builder, MS(1000));
	rename_process(&server, MS(1500), "worker-1");
	builder_sweep(builder, MS(2000));
	assert_shows("server {worker-1} -v");
	type("p");
	assert_shows("{worker-1} /bin/server -v");
	type("p[");
	assert_hides("worker-1");
	type("G\\WORKER-1");
	assert_shows("server {worker-1} -v");
	assert_hides("bystander");
	builder_exec(builder, &server, MS(2500), "other");
	builder_sweep(builder, MS(3000));
	assert_shows("Nothing matches the filter");
	rig_end();
}
END_TEST

START_TEST(brief_siblings_share_a_row_only_with_the_same_title)
{
	struct event_builder *builder = rig_begin(NULL, 0);
	const struct process_info server = rig_spawn(10, NULL, MS(1), "server");

	for (uint32_t at = 0; at < 5; at++) {
		const struct process_info child = builder_fork(builder, 20 + at, &server, MS(10));

		rename_process(&child, MS(20), at < 2 ? "reader" : "writer");
		builder_exit(builder, &child, MS(30), MS(1), 0);
	}
	builder_sweep(builder, MS(1000));
	assert_shows("server {reader} ×2");
	assert_shows("server {writer} ×3");
	type("6");
	assert_shows("server {writer}");
	type("3");
	assert_hides("{");
	rig_end();
}
END_TEST

TEST_SUITE(top_titles, an_idle_process_shows_the_title_that_it_had_in_each_frame,
	   brief_siblings_share_a_row_only_with_the_same_title);
