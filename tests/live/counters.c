/* I/O, faults, switches, queue wait and memory, against what the kernel tells a parent. */
#include "support/live.h"

/* The kernel's count of resident pages is approximate, by an amount that grows with the CPUs. */
static int64_t rss_margin_bytes(void)
{
	int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN), batch = cpus > 16 ? 2 * cpus : 32;

	return 2 * MIB + 2 * batch * sysconf(_SC_PAGESIZE);
}

START_TEST(counters_equal_those_of_wait4)
{
	static const char *const exact[] = {
		"cpu_ns",
		"runqueue_ns",
		"read_bytes",
		"write_bytes",
		"read_chars",
		"write_chars",
		"minor_faults",
		"major_faults",
		"voluntary_switches",
		"involuntary_switches",
	};
	/* A sample in between would fix a floor under user and system time that wait4 lacks. */
	struct capture capture =
		capture_run(ARGS(RUN, "--interval", "1h", "--", "measure", "exercise", "16"));
	json_t *truth = workload_json(&capture);
	json_t *row = row_where(&capture, "pid", int_at(truth, "pid"));

	for (size_t i = 0; i < COUNT_OF(exact); i++) {
		ck_assert_msg(int_at(truth, exact[i]) > 0, "the workload had no %s", exact[i]);
		assert_json(row, exact[i], document_show(value_at(truth, exact[i])));
	}
	/* Both sides scale the same tick samples, and wait4 rounds to microseconds. */
	assert_near(int_at(row, "user_ns"), int_at(truth, "user_ns"), NS_PER_MS);
	assert_near(int_at(row, "system_ns"), int_at(truth, "system_ns"), NS_PER_MS);
	assert_near(int_at(row, "peak_rss_bytes"), int_at(truth, "peak_rss_bytes"),
		    rss_margin_bytes());
}
END_TEST

START_TEST(reaped_io_is_counted_once)
{
	struct capture capture = capture_run(ARGS(RUN, "--", "measure", "exercise", "64"));
	json_t *writer = row_where(&capture, "pid", int_at(workload_json(&capture), "pid"));

	/* The file system adds a little for its own metadata. */
	assert_between(capture_total(&capture, "write_bytes"), 64 * MIB, 66 * MIB);
	assert_between(int_at(writer, "write_bytes"), 64 * MIB, 66 * MIB);
	assert_between(int_at(capture.root, "write_bytes"), 0, 64 * KIB);
	ck_assert_int_eq(int_at(writer, "write_chars"), 64 * MIB);
	ck_assert_int_eq(int_at(capture.root, "write_chars"), capture.job->out.size);
}
END_TEST

static int64_t peak_of(const struct capture *capture, const char *fact)
{
	json_t *row = row_where(capture, "pid", int_at(workload_json(capture), fact));

	return int_at(row, "peak_rss_bytes");
}

START_TEST(peak_memory_is_not_inherited)
{
	struct capture capture = capture_run(ARGS(RUN, "--", "peak", "96", "32"));

	assert_near(int_at(capture.root, "peak_rss_bytes"), 96 * MIB, rss_margin_bytes());
	assert_near(peak_of(&capture, "medium"), 32 * MIB, rss_margin_bytes());
	assert_between(peak_of(&capture, "fork"), 0, rss_margin_bytes());
	assert_between(peak_of(&capture, "vfork"), 0, rss_margin_bytes());
	ck_assert_int_eq(int_at(capture.report, "memory.peak_process_bytes"),
			 int_at(capture.root, "peak_rss_bytes"));
}
END_TEST

TEST_SUITE(counters, counters_equal_those_of_wait4, reaped_io_is_counted_once,
	   peak_memory_is_not_inherited);
