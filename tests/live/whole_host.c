/* `--all` on a whole machine, which only a guest can lend. */
#include "support/live.h"
#include "support/subject.h"

/* The root cgroup's counter is sampled at each tick, hence the wide margin. */
START_TEST(agrees_with_the_root_cgroup)
{
	const struct cgroup root = { .directory = "/sys/fs/cgroup" };
	struct shell shell = shell_start("work");
	struct job *recorder = recorder_start(RECORDING, ARGS("--all"));
	const int64_t from_ns = boot_clock_ns();
	const int64_t before_ns = cgroup_cpu_ns(&root);

	shell_do(&shell, "burn 2500 & storm exec 60; burn 1500; wait");
	const int64_t truth_ns = cgroup_cpu_ns(&root) - before_ns;
	const int64_t to_ns = boot_clock_ns();

	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);
	const int64_t wall_ns = int_at(capture.report, "wall_ns");
	const int64_t untimed_ns = wall_ns - (to_ns - from_ns);
	json_t *row;
	size_t at;

	assert_between(capture_total(&capture, "cpu_ns"), truth_ns - truth_ns / 20,
		       truth_ns + truth_ns / 20 + 2 * untimed_ns);
	assert_json(capture.report, "totals.cpu_ns.partial", "false");
	ck_assert_uint_eq(count_rows_named(&capture, "noop"), 60);
	assert_json(row_named(&capture, "kthreadd"), "pid", "2");
	assert_child_of(row_named(&capture, "ksoftirqd/0"), row_named(&capture, "kthreadd"));
	json_array_foreach(capture.rows, at, row) {
		ck_assert_int_gt(int_at(row, "pid"), 0);
		ck_assert_int_le(int_at(row, "cpu_ns"), wall_ns * int_at(row, "threads"));
	}
}
END_TEST

GUEST_SUITE(whole_host, agrees_with_the_root_cgroup);
