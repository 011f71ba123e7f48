/* In a recording of a cgroup, what was lost stands beside the true roots and not above them. */
#include "support/live.h"
#include "support/recording.h"

START_TEST(lost_stands_beside_the_roots_of_a_cgroup)
{
	const struct cgroup cgroup = cgroup_create("watched");
	struct job *recorder = recorder_start(
		RECORDING, ARGS("--cgroup", cgroup.directory, "--buffer-size", "64K"));

	/* One root is born into the cgroup, and another moves in. */
	output_of(ARGS("in-cgroup", cgroup.directory, "burn", "20"));
	output_of(
		ARGS("sh", "-c", "echo $$ >\"$0\"/cgroup.procs; burn 20; true", cgroup.directory));
	recorder_pause(recorder);
	output_of(ARGS("in-cgroup", cgroup.directory, "storm", "exec", "600"));
	recorder_finish(recorder);
	const int lost = (int)int_at(recording_read(RECORDING).report, "loss.processes");
	const char *stacks =
		output_of(ARGS("ptally", "stacks", RECORDING, "--stack-format", "flame"));

	ck_assert_int_gt(lost, 0);
	assert_matches(stacks, "^\\(lost\\) [0-9]+$");
	assert_matches(stacks, "^burn [0-9]+$");
	assert_matches(stacks, "^sh;burn [0-9]+$");
	assert_matches(stacks, "^storm [0-9]+$");
	assert_matches(output_of(ARGS("ptally", "report", RECORDING)),
		       text_format("^\\(lost\\) +%d ", lost));
	assert_matches(output_of(ARGS("ptally", "tree", RECORDING)),
		       text_format("  \\(lost\\) ×%d$", lost));
}
END_TEST

/* It has no exec in the cgroup, and the ring is full by the time that it ends. */
START_TEST(a_process_that_moves_in_keeps_its_name)
{
	const struct cgroup cgroup = cgroup_create("watched");
	struct job *recorder = recorder_start(
		RECORDING, ARGS("--cgroup", cgroup.directory, "--buffer-size", "64K"));

	recorder_pause(recorder);
	output_of(ARGS("sh", "-c", "echo $$ >\"$0\"/cgroup.procs; storm exec 600; true",
		       cgroup.directory));
	/* These exits finalize the shell. */
	output_of(ARGS("in-cgroup", cgroup.directory, "storm", "exec", "600"));
	recorder_finish(recorder);
	ck_assert_int_gt(int_at(recording_read(RECORDING).report, "loss.processes"), 0);
	assert_matches(output_of(ARGS("ptally", "stacks", RECORDING, "--stack-format", "flame")),
		       "^sh;storm [0-9]+$");
}
END_TEST

HOST_SUITE(lost_rows, lost_stands_beside_the_roots_of_a_cgroup,
	   a_process_that_moves_in_keeps_its_name);
