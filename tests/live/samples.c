/* Snapshots and windows, from samples of living processes. */
#include <signal.h>

#include "support/live.h"
#include "support/recording.h"

#define INTERVAL_US 100000

static int64_t capture_start_ns;

static const char *offset_of(int64_t time_ns)
{
	return text_format("%lldns", (long long)(time_ns - capture_start_ns));
}

static json_t *snapshot(const char *root, int64_t time_ns)
{
	return document_from(
		ARGS("ptally", "tree", RECORDING, "--root", root, "--at", offset_of(time_ns)));
}

static int64_t cpu_between(int64_t from_ns, int64_t to_ns)
{
	return int_at(document_from(ARGS("ptally", "report", RECORDING, "--since",
					 offset_of(from_ns), "--until", offset_of(to_ns))),
		      "totals.cpu_ns.value");
}

/* Returns once a sample has followed all that came before, which a growing file proves. */
static void await_samples(void)
{
	for (int chunk = 0; chunk < 2; chunk++) {
		const off_t size = file_status(RECORDING).st_size;

		assert_eventually(file_status(RECORDING).st_size > size,
				  "the recording stands still");
	}
}

struct moments {
	int64_t idle_ns, busy_ns, stale_ns, ended_ns, burned_ns;
	pid_t holder;
};

static struct moments act(struct shell *shell)
{
	struct moments at = { .holder = shell_start_sleeper(shell, "linger", "32") };
	struct job *recorder =
		recorder_start(RECORDING, ARGS("--pid", shell->pid_text, "--interval", "100ms"));

	await_samples();
	at.idle_ns = boot_clock_ns();
	const int64_t before_ns = cgroup_cpu_ns(&shell->cgroup);

	job_send(shell->job, "burn 1500\n");
	assert_eventually(cgroup_cpu_ns(&shell->cgroup) - before_ns > 800 * NS_PER_MS, "no burn");
	at.busy_ns = boot_clock_ns();
	shell_run(shell, ":");
	recorder_pause(recorder);
	usleep(3 * INTERVAL_US);
	at.stale_ns = boot_clock_ns();
	shell_run(shell, text_format("kill %d; wait", at.holder));
	at.ended_ns = boot_clock_ns();
	recorder_finish(recorder);
	at.burned_ns = cgroup_cpu_ns(&shell->cgroup) - before_ns;
	return at;
}

START_TEST(snapshots_and_windows)
{
	struct shell shell = shell_start("subject");
	const struct moments at = act(&shell);
	const char *holder = text_format("%d", at.holder);

	capture_start_ns =
		int_at(document_from(ARGS("ptally", "report", RECORDING)), "capture.start_ns");
	json_t *tree = snapshot(shell.pid_text, capture_start_ns);

	assert_json(tree, "totals.cpu_percent.state", "\"warming_up\"");
	assert_json(tree, "totals.cpu_percent.value", "null");
	tree = snapshot(holder, at.idle_ns);
	ck_assert(json_number_value(value_at(tree, "totals.cpu_percent.value")) == 0);
	assert_json(tree, "totals.cpu_percent.contributors", "1");
	assert_near(int_at(tree, "totals.rss_bytes.value"), 33 * MIB, 2 * MIB);
	/* One thread, on a machine of any load; a sample can lag by a tick. */
	tree = snapshot(shell.pid_text, at.busy_ns);
	ck_assert_uint_eq(size_at(tree, "members"), 3);
	assert_between((int64_t)json_number_value(value_at(tree, "totals.cpu_percent.value")), 1,
		       150);
	tree = snapshot(holder, at.stale_ns);
	assert_json(tree, "totals.rss_bytes.state", "\"stale\"");
	ck_assert_int_ge(int_at(tree, "totals.rss_bytes.age_ns"), 3 * INTERVAL_US * 1000LL);

	const struct job *ended = job_run(
		ARGS("ptally", "tree", RECORDING, "--root", holder, "--at", offset_of(at.ended_ns)),
		NULL);

	assert_status(ended, 1);
	assert_matches(ended->err.text, "ended at [0-9.]+m?s");
	const int64_t early_ns = cpu_between(capture_start_ns, at.busy_ns);

	ck_assert_int_gt(early_ns, 400 * NS_PER_MS);
	assert_near(early_ns + cpu_between(at.busy_ns, boot_clock_ns()), at.burned_ns,
		    at.burned_ns / 1000);
}
END_TEST

/* One `run` is inside the other, so that both last for the same nine seconds. */
START_TEST(run_slows_down_unless_it_is_given_an_interval)
{
	const struct capture outer =
		capture_run(ARGS(RUN, "--", "ptally", "run", "-o", "inner.ptally", "--interval",
				 "250ms", "--", "sleep", "9"));

	ck_assert_int_ge(int_at(outer.report, "capture.interval_ns"), 500000000);
	assert_json(document_from(ARGS("ptally", "report", "inner.ptally")), "capture.interval_ns",
		    "250000000");
}
END_TEST

TEST_SUITE(samples, snapshots_and_windows, run_slows_down_unless_it_is_given_an_interval);
