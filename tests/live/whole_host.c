/* `--all` on a whole machine, which only a guest can lend. */
#include <sys/mount.h>

#include "support/live.h"
#include "support/recording.h"

/* The v2 root's counter is sampled at ticks, which emulation loses. That of v1's root is exact. */
static int64_t root_cpu_ns(void)
{
	return strtoll(file_read("v1/cpuacct.usage"), NULL, 10);
}

START_TEST(agrees_with_the_root_cgroup)
{
	assert_succeeds(mkdir("v1", 0700));
	mount_tmpfs("v1", "size=4k");
	assert_succeeds(mount("none", "v1", "cgroup", 0, "cpuacct"));
	struct shell shell = shell_start("work");
	struct job *recorder = recorder_start(RECORDING, ARGS("--all"));
	const int64_t from_ns = boot_clock_ns();
	const int64_t before_ns = root_cpu_ns();

	shell_run(&shell, "burn 2000 & storm exec 60; burn 1000; wait");
	const int64_t truth_ns = root_cpu_ns() - before_ns;
	const int64_t to_ns = boot_clock_ns();

	recorder_finish(recorder);
	const struct capture capture = recording_read(RECORDING);
	const int64_t wall_ns = int_at(capture.report, "wall_ns");
	const int64_t untimed_ns = wall_ns - (to_ns - from_ns);
	json_t *row;
	size_t at;

	/* The capture is a little longer than the two readings of the counter are apart. */
	assert_between(capture_total(&capture, "cpu_ns"), truth_ns - truth_ns / 200,
		       truth_ns + truth_ns / 200 + 2 * untimed_ns);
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
