/* A wait for a CPU shows while it lasts, and not all at once when it ends. */
#include <stdlib.h>

#include "support/live.h"

enum {
	MAX_FRAMES = 64
};

START_TEST(a_starved_thread_waits_in_every_frame)
{
	const struct capture capture =
		capture_run_when_sampling(ARGS("--interval", "500ms"), ARGS("starve", "3200"));
	json_t *facts = workload_json(&capture);
	const int64_t pid = int_at(facts, "pid");
	const char *frames = output_of(
		ARGS("env", "COLUMNS=80", "ptally", "top", "--batch", "--view", "list", RECORDING));
	const char *row_start = text_format("\n%5d R ", (int)pid);
	double wanted_percent[MAX_FRAMES];
	size_t count = 0;

	/* The row begins with PID, a state, CPU% and WAIT%. The child wants a CPU all the time. */
	for (const char *row = frames; count < MAX_FRAMES && (row = strstr(row, row_start));) {
		char *rest;
		const double cpu_percent = strtod(row + strlen(row_start), &rest);

		wanted_percent[count++] = cpu_percent + strtod(rest, NULL);
		row = rest;
	}
	ck_assert_msg(count >= 4, "too few frames:\n%.3000s", frames);
	/* The child was born during its first frame, and may have been killed during its last. */
	for (size_t frame = 1; frame + 1 < count; frame++)
		ck_assert_msg(wanted_percent[frame] > 60 && wanted_percent[frame] < 140,
			      "%.1f%% in frame %zu:\n%.3000s", wanted_percent[frame], frame,
			      frames);
	ck_assert_int_eq(int_at(row_where(&capture, "pid", pid), "runqueue_ns"),
			 int_at(facts, "runqueue_ns"));
}
END_TEST

TEST_SUITE(starved, a_starved_thread_waits_in_every_frame);
