/* Tests each reason for waiting against a workload that measures its own waits. */
#include <signal.h>

#include "support/live.h"

#define INTERVAL "100ms"
#define INTERVAL_NS (100 * NS_PER_MS)

/* A sampled wait can be off by the time between two samples, and an emulated guest takes them late.
 */
static int64_t sampling_error_ns(void)
{
	return scaled(1, 3) * INTERVAL_NS;
}

static bool is_one_of(const char *name, const char *names)
{
	return strstr(names, text_format(" %s ", name));
}

static const char *text_or_empty(json_t *row, const char *key)
{
	return json_string_value(value_at(row, key)) ?: "";
}

static bool is_id_of(const char *id, int64_t pid)
{
	return strtoll(id, NULL, 10) == pid;
}

/* Sums the process's waits with that reason, object and peer. NULL and -1 match any. */
static int64_t waited_ns(json_t *waits, int64_t pid, const char *reason, const char *object,
			 int64_t peer)
{
	int64_t sum_ns = 0;
	json_t *row;
	size_t i;

	json_array_foreach(array_at(waits, "waits"), i, row)
		if (is_id_of(string_at(row, "id"), pid) &&
		    strcmp(string_at(row, "reason"), reason) == 0 &&
		    (!object || strcmp(text_or_empty(row, "object"), object) == 0) &&
		    (peer < 0 || is_id_of(text_or_empty(row, "peer"), peer)))
			sum_ns += int_at(row, "time_ns");
	return sum_ns;
}

/* A hypervisor can take a CPU from a running thread, whose own clocks then count that as sleep. */
static int64_t stolen_ns(const struct capture *capture, int64_t pid)
{
	json_t *row = row_where(capture, "pid", pid);

	return int_at(row, "state_ns.running") - int_at(row, "cpu_ns");
}

static int64_t queue_error_ns(const struct capture *capture, int64_t pid)
{
	json_t *row = row_where(capture, "pid", pid);

	return int_at(row, "state_ns.runnable") - int_at(row, "runqueue_ns");
}

static void assert_scene(const struct capture *capture, json_t *waits, json_t *scene,
			 bool is_traced)
{
	const char *name = string_at(scene, "name");
	/* Nothing holds these during the wait, and a terminal's input comes through a kworker. */
	const bool lacks_peer =
		is_one_of(name, is_traced ? " terminal " : " terminal fifo futex stopped ");
	const char *object = string_at(scene, "object");
	const bool is_busy = is_one_of(name, " disk ");
	const int64_t truth_ns =
		int_at(scene, "time_ns") -
		(is_busy && is_traced ? stolen_ns(capture, int_at(scene, "pid")) : 0);
	const int64_t found_ns = waited_ns(waits, int_at(scene, "pid"), string_at(scene, "reason"),
					   object, lacks_peer ? 0 : int_at(scene, "peer"));
	int64_t margin_ns = is_traced ? truth_ns * scaled(2, 8) / 100 : sampling_error_ns();

	/* The truth comes from schedstat, which can be off about the queue wait at each wake-up. */
	if (is_traced)
		margin_ns += llabs(queue_error_ns(capture, int_at(scene, "pid"))) +
			     (is_busy ? 0 : llabs(stolen_ns(capture, int_at(scene, "pid"))));
	/* The disk's waits are many and brief, so they can fall between the samples. */
	else if (is_busy)
		margin_ns += waited_ns(waits, int_at(scene, "pid"), "other", "", 0);
	ck_assert_msg(found_ns > 0 && llabs(found_ns - truth_ns) <= margin_ns,
		      "found %lld ns for %s in %.6000s", (long long)found_ns, document_show(scene),
		      output_of(ARGS("ptally", "waits", RECORDING, "--root",
				     text_format("%lld", (long long)int_at(scene, "pid")))));
}

/* Checks that each thread's time on a CPU and all its waits add up to its life. */
static void assert_waits_fill_lives(const struct capture *capture, bool is_traced)
{
	json_t *waits = document_from(ARGS("ptally", "waits", "--threads", RECORDING));
	json_t *process, *thread, *row;
	size_t i, j, k;

	json_array_foreach(capture->rows, i, process) {
		json_array_foreach(array_at(process, "thread_rows"), j, thread) {
			const int64_t lifetime_ns = life_ns(thread);
			int64_t sum_ns = int_at(thread, is_traced ? "state_ns.running" : "cpu_ns");

			json_array_foreach(array_at(waits, "waits"), k, row)
				if (int_at(row, "tid") == int_at(thread, "tid"))
					sum_ns += int_at(row, "time_ns");
			ck_assert_msg(llabs(sum_ns - lifetime_ns) <=
					      (is_traced ? lifetime_ns / 200 : sampling_error_ns()),
				      "%lld ns for %s in %.3000s", (long long)sum_ns,
				      document_show(thread),
				      output_of(ARGS("ptally", "waits", RECORDING, "--root",
						     string_at(process, "id"))));
		}
	}
}

static void check_every_reason(bool is_traced)
{
	const struct capture capture = capture_run_when_sampling(
		ARGS("--interval", INTERVAL, is_traced ? "--states" : "--no-args"),
		ARGS("waits", "1000"));
	json_t *waits = document_from(ARGS("ptally", "waits", RECORDING));
	size_t scenes = 0;

	ck_assert_str_eq(string_at(waits, "method"), is_traced ? "traced" : "sampled");
	for (char *rest = capture.job->out.text, *line; (line = strsep(&rest, "\n")) && *line;
	     scenes++)
		assert_scene(&capture, waits, document_parse(line), is_traced);
	ck_assert_uint_eq(scenes, 15);
	assert_waits_fill_lives(&capture, is_traced);
}

START_TEST(samples_give_reason_object_and_peer)
{
	check_every_reason(false);
}
END_TEST

START_TEST(states_make_the_times_exact)
{
	check_every_reason(true);
}
END_TEST

/* The writer's main thread ends after 0.5 s of CPU, and its other threads need 1 s more. */
START_TEST(a_peer_is_found_after_its_main_thread_ends)
{
	const struct capture capture = capture_run_when_sampling(
		ARGS("--interval", INTERVAL),
		ARGS("sh", "-c", "threads leader-first 500 | (burn 600; exec cat)"));
	json_t *waits = document_from(ARGS("ptally", "waits", RECORDING));
	/* In a guest, cat is named busybox, so it is found through its child. */
	const int64_t reader = strtoll(string_at(row_named(&capture, "burn"), "parent"), NULL, 10);

	ck_assert_int_gt(waited_ns(waits, reader, "pipe", NULL,
				   int_at(row_named(&capture, "threads"), "pid")),
			 0);
}
END_TEST

TEST_SUITE(waits, samples_give_reason_object_and_peer, states_make_the_times_exact,
	   a_peer_is_found_after_its_main_thread_ends);
