/* Tests --states against workloads that measure their own waits, and with a full ring buffer. */
#include <signal.h>

#include "support/live.h"
#include "support/recording.h"
#include "support/series.h"

#define ROUNDS 5
#define HOLD_NS (30 * NS_PER_MS)

static const char *const states[] = { "running", "runnable", "sleeping", "uninterruptible",
				      "stopped" };

static json_t *thread_series(json_t *history, json_t *row, int64_t tid)
{
	return series_named(history,
			    text_format("%s/%lld/state", string_at(row, "id"), (long long)tid));
}

static const char *state_at(json_t *series, size_t i)
{
	return string_at(json_array_get(array_at(series, "history"), i), "value");
}

/* Returns when entry `i` begins. The index after the last entry gives the end of the series. */
static int64_t time_at(json_t *series, size_t i)
{
	json_t *entry = json_array_get(array_at(series, "history"), i);

	return entry ? int_at(entry, "time_ns") : int_at(series, "end_ns");
}

static int64_t time_in(json_t *series, const char *state)
{
	int64_t total_ns = 0;

	for (size_t i = 0; i < size_at(series, "history"); i++)
		if (strcmp(state_at(series, i), state) == 0)
			total_ns += time_at(series, i + 1) - time_at(series, i);
	return total_ns;
}

static int64_t state_ns(json_t *row, const char *state)
{
	return int_at(value_at(row, "state_ns"), state);
}

static void assert_states_fill_lifetime(json_t *thread)
{
	const int64_t lifetime_ns = life_ns(thread);
	int64_t sum_ns = 0;

	for (size_t i = 0; i < COUNT_OF(states); i++)
		sum_ns += state_ns(thread, states[i]);
	assert_near(sum_ns, lifetime_ns, lifetime_ns / 200);
}

/*
 * A thread can block only while it runs, and it wakes up as runnable. The host's kernel may skip
 * the wake-up hook, so there a blocked thread may also start running at once.
 */
static bool may_follow(const char *from, const char *to)
{
	if (strcmp(to, from) == 0 || strcmp(to, "unknown") == 0)
		return false;
	if (strcmp(from, "running") == 0 || strcmp(to, "runnable") == 0)
		return true;
	return strcmp(to, "running") == 0 && (strcmp(from, "runnable") == 0 || !in_guest());
}

static void assert_transitions_are_possible(json_t *series)
{
	const size_t count = size_at(series, "history");

	ck_assert_str_eq(state_at(series, 0), "runnable");
	ck_assert_str_eq(state_at(series, count - 1), "running");
	for (size_t i = 1; i < count; i++)
		if (!may_follow(state_at(series, i - 1), state_at(series, i)))
			ck_abort_msg("%s: entry %zu goes from %s to %s", string_at(series, "name"),
				     i, state_at(series, i - 1), state_at(series, i));
}

static void assert_every_history_is_complete(const struct capture *capture, json_t *history)
{
	json_t *row, *thread;
	size_t i, j;

	json_array_foreach(capture->rows, i, row) {
		json_array_foreach(array_at(row, "thread_rows"), j, thread) {
			json_t *series = thread_series(history, row, int_at(thread, "tid"));

			assert_states_fill_lifetime(thread);
			for (size_t k = 0; k < COUNT_OF(states); k++)
				ck_assert_int_eq(time_in(series, states[k]),
						 state_ns(thread, states[k]));
			/* The command existed before the capture, so it does not begin as runnable.
			 */
			if (row != capture->root)
				assert_transitions_are_possible(series);
		}
	}
}

/*
 * Returns the least time that a thread of the workload must be shown as running. On the host, that
 * is a share of its CPU time. An emulator can be paused between the scheduler's reading of its
 * clock and the hook, which moves CPU time from one thread to the next. So in a guest the truth is
 * the wall time that the thread saw pass without a context switch, and no margin is needed.
 */
static int64_t least_running_ns(json_t *truth, int cpu_percent)
{
	return in_guest() ? int_at(truth, "on_cpu_ns") :
			    int_at(truth, "cpu_ns") * cpu_percent / 100;
}

static void assert_cycle(const struct capture *capture, json_t *history, json_t *truth,
			 const char *state)
{
	json_t *row = row_where(capture, "pid", int_at(truth, "pid"));
	json_t *series = thread_series(history, row, int_at(truth, "pid"));
	int64_t held_ns = 0, ran_ns = 0;
	int holds = 0;

	for (size_t i = 0; i < size_at(series, "history"); i++) {
		const int64_t span_ns = time_at(series, i + 1) - time_at(series, i);

		if (strcmp(state_at(series, i), "running") == 0)
			ran_ns += span_ns;
		if (strcmp(state_at(series, i), state) != 0 || span_ns < HOLD_NS)
			continue;
		ck_assert_int_ge(ran_ns, scaled(18, 20) * NS_PER_MS);
		ran_ns = 0;
		held_ns += span_ns;
		holds++;
	}
	ck_assert_int_eq(holds, ROUNDS);
	assert_between(held_ns, int_at(truth, "least_ns"), int_at(truth, "most_ns"));
	/* Time on a CPU includes interrupts, and what a hypervisor steals. */
	assert_between(state_ns(row, "running"), least_running_ns(truth, 90),
		       life_ns(row) - held_ns);
}

static void assert_never_run_together(json_t *one, json_t *other)
{
	for (size_t i = 0, j = 0; i < size_at(one, "history") && j < size_at(other, "history");) {
		const int64_t one_ns = time_at(one, i + 1), other_ns = time_at(other, j + 1);

		if (strcmp(state_at(one, i), "running") == 0 &&
		    strcmp(state_at(other, j), "running") == 0 && time_at(one, i) < other_ns &&
		    time_at(other, j) < one_ns)
			ck_abort_msg("two threads run on one CPU at %lld",
				     (long long)time_at(one, i));
		*(one_ns < other_ns ? &i : &j) += 1;
	}
}

/* On an idle machine, running, runnable and sleeping are 1 s each. Load lengthens only the waits.
 */
static void assert_queue(const struct capture *capture, json_t *history, json_t *truth)
{
	json_t *row = row_where(capture, "pid", int_at(truth, "pid")), *spinners[2];
	const int64_t wall_ns = life_ns(row);

	for (size_t i = 0; i < 2; i++) {
		json_t *thread = json_array_get(array_at(truth, "threads"), i);

		spinners[i] = thread_series(history, row, int_at(thread, "tid"));
		assert_between(time_in(spinners[i], "running"), least_running_ns(thread, 98),
			       int_at(thread, "wall_ns") * 2 / 3);
		ck_assert_int_ge(time_in(spinners[i], "running") + time_in(spinners[i], "runnable"),
				 int_at(thread, "wall_ns") * 98 / 100);
	}
	assert_never_run_together(spinners[0], spinners[1]);
	/* A joined thread can still be exiting when the main thread ends the row. */
	assert_between(state_ns(row, "running"), NS_PER_S * 98 / 100, wall_ns * 101 / 100);
	assert_between(state_ns(row, "runnable"), NS_PER_S * 8 / 10,
		       3 * wall_ns - state_ns(row, "running") - state_ns(row, "sleeping"));
	assert_near(state_ns(row, "runnable"), int_at(row, "runqueue_ns"), wall_ns / 10);
	assert_between(state_ns(row, "sleeping"), NS_PER_S * 9 / 10, wall_ns * 101 / 100);
}

static void assert_sums_and_traces(const struct capture *capture, json_t *history)
{
	json_t *tree = document_from(ARGS("ptally", "tree", RECORDING)), *row;
	json_t *series = thread_series(history, capture->root, int_at(capture->root, "pid"));
	size_t i;

	for (size_t k = 0; k < COUNT_OF(states); k++) {
		const char *path = text_format("state_ns.%s.value", states[k]);
		int64_t sum_ns = 0;

		json_array_foreach(capture->rows, i, row)
			sum_ns += state_ns(row, states[k]);
		ck_assert_int_eq(int_at(capture->report, path), sum_ns);
		ck_assert_int_eq(int_at(tree, path), sum_ns);
	}
	for (i = 0; i < 2; i++) {
		json_t *track = trace_track(exported_trace(i ? "chrome" : "perfetto"),
					    string_at(series, "name"));

		ck_assert_uint_eq(size_at(track, "slices"), size_at(series, "history"));
		ck_assert_int_eq(int_at(track, "slices.3.start_ns"), time_at(series, 3));
		ck_assert_str_eq(string_at(track, "slices.3.name"), state_at(series, 3));
	}
}

START_TEST(known_workloads_give_their_times_and_sequences)
{
	struct capture capture = capture_run(
		ARGS(RUN, "--states", "--", "sh", "-c",
		     "echo [; for kind in duty stop vfork; do states $kind; echo ,; done; "
		     "states queue; echo ]"));
	json_t *history = document_from(ARGS("ptally", "history", RECORDING));
	json_t *truths = workload_json(&capture);

	ck_assert_int_eq(int_at(history, "loss.transitions"), 0);
	assert_every_history_is_complete(&capture, history);
	assert_cycle(&capture, history, value_at(truths, "0"), "sleeping");
	assert_cycle(&capture, history, value_at(truths, "1"), "stopped");
	assert_cycle(&capture, history, value_at(truths, "2"), "uninterruptible");
	assert_queue(&capture, history, value_at(truths, "3"));
	assert_sums_and_traces(&capture, history);
}
END_TEST

static struct job *start_chatter(const struct cgroup *cgroup)
{
	struct job *job = job_start(ARGS("states", "chatter"), NULL);

	job_await(job, &job->out, "ready");
	file_write(text_format("%s/cgroup.procs", cgroup->directory), 0644,
		   text_format("%d", job->pid));
	return job;
}

static void nap(struct job *chatter)
{
	job_send(chatter, "\n");
	job_await(chatter, &chatter->out, "napped");
}

static void end_chatter(struct job *chatter)
{
	job_close_input(chatter);
	job_finish(chatter);
	assert_status(chatter, 0);
}

static bool recording_shows_lost_transitions(void)
{
	struct job *job = job_run(ARGS("ptally", "report", RECORDING, "--format", "json"), NULL);

	return job->status == 0 && int_at(document_parse(job->out.text), "loss.transitions") > 0;
}

/* Returns the series of a `states chatter` process, and the index of its one gap in `ret_gap`. */
static json_t *history_with_gap(const struct capture *capture, json_t *history, pid_t pid,
				size_t *ret_gap)
{
	json_t *series = thread_series(history, row_where(capture, "pid", pid), pid);

	for (*ret_gap = 0; *ret_gap < size_at(series, "history"); ++*ret_gap)
		if (strcmp(state_at(series, *ret_gap), "unknown") == 0)
			return series;
	ck_abort_msg("%s has no gap", string_at(series, "name"));
	return NULL;
}

/* The process is older than the capture, so its states add up to the time since its first entry. */
static void assert_totals_are_exact(const struct capture *capture, pid_t pid, json_t *series)
{
	json_t *row = row_where(capture, "pid", pid);
	int64_t sum_ns = 0;

	for (size_t i = 0; i < COUNT_OF(states); i++)
		sum_ns += state_ns(row, states[i]);
	ck_assert_int_eq(sum_ns, int_at(row, "end_ns") - time_at(series, 0));
	ck_assert_int_gt(state_ns(row, "sleeping"), time_in(series, "sleeping"));
}

START_TEST(dropped_transitions_are_gaps_and_totals_stay_exact)
{
	const struct cgroup cgroup = cgroup_create("watched"), outside = cgroup_create("outside");
	struct job *lasting = start_chatter(&cgroup), *early = start_chatter(&cgroup);
	struct job *late = start_chatter(&cgroup), *absent = start_chatter(&cgroup);
	struct job *reader = job_start(ARGS("ptally", "record", "--cgroup", cgroup.directory,
					    "--states", "--buffer-size", "64K", "-o", RECORDING),
				       NULL);
	struct capture capture = { 0 };
	json_t *history, *series;
	size_t gap;

	job_await_ready(reader);
	file_write(text_format("%s/cgroup.procs", outside.directory), 0644,
		   text_format("%d", absent->pid));
	nap(absent);
	file_write(text_format("%s/cgroup.procs", cgroup.directory), 0644,
		   text_format("%d", absent->pid));
	end_chatter(absent);

	assert_succeeds(kill(reader->pid, SIGSTOP));
	nap(lasting);
	nap(early);
	nap(late);
	/*
	 * Transitions may fill only half the ring, so the last batch of `early` still fits when the
	 * storm's first exits finalize it. The storm then fills the rest, and the last batch of
	 * `late` is dropped.
	 */
	share_one_cpu_with(early->pid);
	end_chatter(early);
	output_of(ARGS("in-cgroup", cgroup.directory, "storm", "fork", "150"));
	share_one_cpu_with(late->pid);
	end_chatter(late);
	/* The next exit finalizes `late`, while the ring is still full. */
	output_of(ARGS("in-cgroup", cgroup.directory, "storm", "fork", "20"));
	assert_succeeds(kill(reader->pid, SIGCONT));
	assert_eventually(recording_shows_lost_transitions(), "no loss is recorded");
	nap(lasting);
	end_chatter(lasting);
	assert_succeeds(kill(reader->pid, SIGINT));
	job_finish(reader);
	assert_status(reader, 0);

	capture.rows = array_at(document_from(ARGS("ptally", "list", RECORDING)), "processes");
	history = document_from(ARGS("ptally", "history", RECORDING, "--name", "*/state"));
	series = history_with_gap(&capture, history, lasting->pid, &gap);
	ck_assert_uint_gt(size_at(series, "history") - gap, 1000);
	ck_assert_int_gt(int_at(series, "lost"), 0);
	assert_totals_are_exact(&capture, lasting->pid, series);

	series = history_with_gap(&capture, history, early->pid, &gap);
	assert_between(int_at(series, "lost"), 1000, int_at(history, "loss.transitions"));
	assert_totals_are_exact(&capture, early->pid, series);

	series = history_with_gap(&capture, history, late->pid, &gap);
	ck_assert_uint_eq(gap + 1, size_at(series, "history"));
	ck_assert_int_gt(time_in(series, "unknown"), 120 * NS_PER_MS);
	assert_totals_are_exact(&capture, late->pid, series);

	/* What a thread does outside the scope is unknown too. */
	series = history_with_gap(&capture, history, absent->pid, &gap);
	ck_assert_int_gt(time_in(series, "unknown"), 100 * NS_PER_MS);
}
END_TEST

static bool peak_has_both_processes(void)
{
	struct job *job = job_run(ARGS("ptally", "report", RECORDING, "--format", "json"), NULL);

	return job->status == 0 &&
	       int_at(document_parse(job->out.text), "memory.peak_tree_bytes") > 124 * MIB;
}

START_TEST(the_peak_of_a_tree_is_what_was_held_at_once)
{
	struct job *job = job_start(ARGS(RUN, "--interval", "50ms", "--", "states", "stack"), NULL);
	struct capture capture;
	json_t *levels, *level;
	int64_t highest = 0;
	size_t i;

	assert_eventually(peak_has_both_processes(), "no sample holds both processes");
	end_chatter(job);
	capture = capture_read(job);
	assert_near(int_at(capture.report, "memory.peak_tree_bytes"), 126 * MIB, 3 * MIB);
	ck_assert_str_eq(string_at(capture.report, "memory.peak_tree_members.0"),
			 string_at(capture.rows, "1.id"));
	ck_assert_str_eq(string_at(capture.report, "memory.peak_tree_members.1"),
			 string_at(capture.root, "id"));
	levels = series_named(document_from(ARGS("ptally", "history", RECORDING)),
			      text_format("%s/tree_rss", string_at(capture.root, "id")));
	json_array_foreach(array_at(levels, "history"), i, level)
		highest = int_at(level, "value") > highest ? int_at(level, "value") : highest;
	ck_assert_int_eq(highest, int_at(capture.report, "memory.peak_tree_bytes"));
}
END_TEST

TEST_SUITE(states, known_workloads_give_their_times_and_sequences,
	   dropped_transitions_are_gaps_and_totals_stay_exact,
	   the_peak_of_a_tree_is_what_was_held_at_once);
