/* The data of the exported page. tests/tools/page.js uses the page itself. */
#include "event_builder.h"
#include "export/html/data.h"

static json_t *data_of(struct model *model)
{
	ck_assert_int_eq(
		html_write_data(capture_output(80).file, &(struct export_request){ model }), 0);
	model_free(model);
	return captured_json();
}

static void assert_value(const json_t *object, const char *key, const char *expected)
{
	CLEANUP_FREE char *text =
		json_dumps(json_object_get(object, key), JSON_COMPACT | JSON_ENCODE_ANY);

	ck_assert_str_eq(text, expected);
}

START_TEST(work_leaves_out_parents_that_waited)
{
	struct event_builder builder = builder_begin(NULL, 0);
	const struct process_info idle = builder_fork(&builder, 10, NULL, 0);
	const struct process_info busy = builder_fork(&builder, 11, &idle, MS(1));
	const struct process_info sleeper = builder_fork(&builder, 12, &busy, MS(2));
	const struct process_info brief = builder_fork(&builder, 13, &sleeper, MS(3));

	builder_exit(&builder, &brief, MS(4), MS(1), 0);
	builder_exit(&builder, &sleeper, MS(98), 0, 0);
	builder_exit(&builder, &busy, MS(99), MS(90), 0);
	builder_exit(&builder, &idle, MS(100), MS(1), 0);
	const json_t *layouts = json_object_get(data_of(builder_end(&builder, MS(100))), "layouts");

	assert_value(json_array_get(layouts, 0), "row", "[-1,0,1,2]");
	assert_value(json_array_get(layouts, 1), "row", "[0,1,2,3]");
}
END_TEST

START_TEST(forks_share_one_command)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct process_info shell = builder_fork(&builder, 10, NULL, 0);

	builder_exec(&builder, &shell, MS(1), "sh \x1b\xff");
	builder_fork(&builder, 11, &shell, MS(2));
	builder_fork(&builder, 12, &shell, MS(3));
	builder_exec(&builder, &shell, MS(4), "make");
	const json_t *data = data_of(builder_end(&builder, MS(5)));
	const json_t *images = json_object_get(data, "images");

	assert_value(data, "image", "[0,1,1]");
	assert_value(json_array_get(images, 0), "earlier", "\"sh\"");
	assert_value(json_array_get(images, 1), "command", "\"sh '\\\\x1b\\\\xff'\"");
}
END_TEST

START_TEST(a_strip_shows_states_in_proportion)
{
	struct event_builder builder = builder_begin(NULL, CAPTURE_STATES);
	const struct process_info process = builder_fork(&builder, 10, NULL, 0);
	char expected[121] = "";

	builder_sample(&builder, &process, MS(1), MS(1), MIB(1));
	builder_send(
		&builder,
		(struct event){ EVENT_TRANSITIONS, BUILDER_START_NS + MS(1100),
				.transitions = {
					process.id, process.id.start_ns, .tid = 10, .count = 4,
					.entries = { { BUILDER_START_NS, STATE_RUNNING },
						     { BUILDER_START_NS + MS(303), STATE_RUNNABLE },
						     { BUILDER_START_NS + MS(305), STATE_SLEEPING },
						     { BUILDER_START_NS + MS(1006),
						       STATE_UNINTERRUPTIBLE } } } });
	builder_exit(&builder, &process, MS(1200), MS(303), 0);
	const json_t *strips = json_object_get(data_of(builder_end(&builder, MS(1200))), "strips");

	/* Sleep got the whole of cell 30 for half of it, so it gives up cell 100. */
	memset(expected, '0' + STATE_UNINTERRUPTIBLE, 120);
	memset(expected, '0' + STATE_SLEEPING, 100);
	memset(expected, '0' + STATE_RUNNING, 30);
	ck_assert_str_eq(json_string_value(json_object_get(json_array_get(strips, 0), "cells")),
			 expected);
}
END_TEST

START_TEST(an_empty_recording_has_a_page)
{
	struct event_builder builder = builder_begin(NULL, 0);
	struct model *model = builder_end(&builder, 0);

	ck_assert_int_eq(
		html_exporter.write(capture_output(80).file, &(struct export_request){ model }), 0);
	/* Base64 of gzip's magic number. */
	ck_assert_ptr_nonnull(strstr(captured_text(), "\"application/gzip\">H4sI"));
	ck_assert_ptr_nonnull(strstr(captured_text(), "</html>\n"));
	assert_value(data_of(model), "id", "[]");
}
END_TEST

TEST_SUITE(page, work_leaves_out_parents_that_waited, forks_share_one_command,
	   a_strip_shows_states_in_proportion, an_empty_recording_has_a_page);
