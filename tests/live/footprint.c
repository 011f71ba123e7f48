/* The footprint, against the kernel's proportional shares and against sizes that are known. */
#include "support/live.h"

static const char *size_text(void)
{
	return in_guest() ? "24" : "96";
}

static int64_t size_bytes(void)
{
	return strtoll(size_text(), NULL, 10) * MIB;
}

/* The kernel's counters lag by a few pages in each process. */
static void assert_range_holds(json_t *report, int64_t truth_bytes)
{
	assert_between(truth_bytes, int_at(report, "memory.footprint.low_bytes") - 2 * MIB,
		       int_at(report, "memory.footprint.high_bytes") + 2 * MIB);
}

static bool has_recorded(int64_t truth_bytes)
{
	struct job *job = job_run(ARGS("ptally", "report", "--format", "json", RECORDING), NULL);
	json_t *memory = job->status ? NULL : value_at(document_parse(job->out.text), "memory");

	return memory && !json_is_null(value_at(memory, "footprint")) &&
	       int_at(memory, "footprint.low_bytes") > truth_bytes / 100 * 95;
}

/* Keeps the workload's memory in place until the recording has it. Returns the report. */
static json_t *assert_measures(const char *mode, const char *written)
{
	struct job *job = job_start(
		ARGS(RUN, "--wait-orphans", "--", "share", mode, size_text(), "4", written), NULL);

	job_await(job, &job->out, "\n");
	const int64_t truth_bytes = strtoll(job->out.text, NULL, 10);

	ck_assert_int_ge(truth_bytes, size_bytes());
	assert_eventually(has_recorded(truth_bytes), "no sample holds all the memory");
	job_close_input(job);
	job_finish(job);
	json_t *report = capture_read(job).report;

	assert_near(int_at(report, "memory.footprint.bytes"), truth_bytes, truth_bytes / 10);
	assert_range_holds(report, truth_bytes);
	ck_assert_int_ge(int_at(report, "memory.peak_tree_bytes"), 4 * (size_bytes() - MIB));
	return report;
}

START_TEST(pages_that_workers_copy_count_again)
{
	assert_measures("workers", "8");
}
END_TEST

START_TEST(a_shared_mapping_counts_once)
{
	assert_measures("mapping", "0");
}
END_TEST

START_TEST(a_fork_before_its_exec_adds_nothing)
{
	json_t *report = capture_run(ARGS(RUN, "--interval", "5ms", "--", "share", "spawn",
					  size_text(), "20"))
				 .report;

	assert_near(int_at(report, "memory.footprint.bytes"), size_bytes(), 2 * MIB);
	assert_range_holds(report, size_bytes());
}
END_TEST

START_TEST(the_range_holds_a_peak_between_samples)
{
	const struct capture capture =
		capture_run(ARGS(RUN, "--interval", "1h", "--", "share", "brief", "10", "4"));
	const int64_t truth_bytes = strtoll(capture.job->out.text, NULL, 10);

	ck_assert_int_ge(truth_bytes, 40 * MIB);
	assert_range_holds(capture.report, truth_bytes);
	assert_between(int_at(capture.report, "memory.footprint.high_bytes"), 0, 60 * MIB);
	assert_between(int_at(capture.report, "memory.footprint.bytes"), 10 * MIB, 44 * MIB);
}
END_TEST

START_TEST(memory_that_replaces_a_parents_is_the_childs_own)
{
	const struct capture capture =
		capture_run(ARGS(RUN, "--interval", "1h", "--", "share", "replace", "40", "20"));
	json_t *child = row_named(&capture, "noop");

	assert_near(int_at(child, "peak_rss_bytes"), 20 * MIB, 2 * MIB);
	assert_json(child, "inexact.peak_rss_bytes", "\"lower_bound\"");
	assert_range_holds(capture.report, 60 * MIB);
}
END_TEST

TEST_SUITE(footprint, pages_that_workers_copy_count_again, a_shared_mapping_counts_once,
	   a_fork_before_its_exec_adds_nothing, the_range_holds_a_peak_between_samples,
	   memory_that_replaces_a_parents_is_the_childs_own);

START_TEST(idle_workers_add_nothing)
{
	json_t *report = assert_measures("workers", "0");

	assert_between(int_at(report, "memory.footprint.high_bytes"), 0, size_bytes() / 10 * 12);
}
END_TEST

START_TEST(workers_keep_the_pages_of_a_parent_that_exited)
{
	assert_measures("orphans", "8");
}
END_TEST

START_TEST(one_job_at_a_time_needs_what_the_finding_says)
{
	struct job *job = job_start(
		ARGS(RUN, "--", "sh", "-c",
		     "exec 3<&0; for job in 1 2 3; do share workers 200 0 <&3 & done; wait"),
		NULL);

	assert_eventually(has_recorded(600 * MIB), "no sample holds all the memory");
	job_close_input(job);
	job_finish(job);
	json_t *finding = finding_of(capture_read(job).report, "memory_peak");
	const char *promise = "One job at a time needs ";

	ck_assert_ptr_nonnull(finding);
	ck_assert_int_eq(size_at(finding, "evidence"), 3);
	ck_assert_int_eq(strncmp(string_at(finding, "remedy"), promise, strlen(promise)), 0);
	json_t *remedied =
		capture_run(ARGS(RUN, "--", "sh", "-c",
				 "for job in 1 2 3; do share workers 200 0 </dev/null; done"))
			.report;

	assert_near(int_at(remedied, "memory.footprint.bytes"),
		    strtoll(string_at(finding, "remedy") + strlen(promise), NULL, 10) * MIB,
		    4 * MIB);
	ck_assert_ptr_null(finding_of(remedied, "memory_peak"));
}
END_TEST

START_TEST(a_large_sum_of_shared_pages_is_no_finding)
{
	struct job *job = job_start(ARGS(RUN, "--", "share", "workers", "128", "8"), NULL);

	job_await(job, &job->out, "\n");
	assert_eventually(has_recorded(128 * MIB), "no sample holds all the memory");
	job_close_input(job);
	job_finish(job);
	ck_assert_ptr_null(finding_of(capture_read(job).report, "memory_peak"));
}
END_TEST

HOST_SUITE(footprint_host, idle_workers_add_nothing, workers_keep_the_pages_of_a_parent_that_exited,
	   one_job_at_a_time_needs_what_the_finding_says,
	   a_large_sum_of_shared_pages_is_no_finding);
