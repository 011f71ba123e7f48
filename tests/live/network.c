/* --network, against what the workload's own calls returned. */
#include <sys/socket.h>
#include <unistd.h>

#include "support/live.h"
#include "support/scrape.h"

#define BYTES_TOTAL "ptally_network_bytes_total"

/* Each line of the output is a list of processes, with the bytes that they sent and received. */
static json_t *truth_on_line(const struct capture *capture, int line)
{
	const char *text = capture->job->out.text;

	while (line--)
		text = strchr(text, '\n') + 1;
	return document_parse(text_format("%.*s", (int)strcspn(text, "\n"), text));
}

static void assert_bytes_match(const struct capture *capture, int line)
{
	json_t *truth = truth_on_line(capture, line), *process;
	size_t at;

	ck_assert_uint_gt(json_array_size(truth), 0);
	json_array_foreach(truth, at, process) {
		json_t *row = row_where(capture, "pid", int_at(process, "pid"));

		ck_assert_int_gt(int_at(process, "sent"), 0);
		ck_assert_int_eq(int_at(row, "net_sent_bytes"), int_at(process, "sent"));
		ck_assert_int_eq(int_at(row, "net_received_bytes"), int_at(process, "received"));
	}
}

/* Debian's 6.1 for arm64 has neither the socket tracepoints nor fexit. */
static bool kernel_can_count(void)
{
#ifdef __aarch64__
	return strncmp(file_read("/proc/sys/kernel/osrelease"), "6.1.", 4) != 0;
#else
	return true;
#endif
}

START_TEST(bytes_equal_what_the_calls_returned)
{
	const int ipv6 = socket(AF_INET6, SOCK_DGRAM, 0) >= 0 &&
					 text_count(file_read("/proc/net/if_inet6"), " lo\n") ?
				 6 :
				 4;
	const struct capture capture = capture_run(
		ARGS(RUN, "--network", "--", "sh", "-ec",
		     text_format("network unix 4 3; network tcp 4 9; network udp 4 9;"
				 "network tcp %d 9; network udp %d 9; network splice 4 3",
				 ipv6, ipv6)));
	json_t *local = row_where(&capture, "pid", int_at(truth_on_line(&capture, 0), "1.pid"));

	if (!kernel_can_count()) {
		assert_json(local, "net_sent_bytes", "null");
		assert_json(capture.report, "totals.net_sent_bytes.state", "\"unsupported\"");
		return;
	}
	assert_json(local, "net_sent_bytes", "0");
	assert_json(local, "net_received_bytes", "0");
	for (int line = 1; line <= 4; line++)
		assert_bytes_match(&capture, line);
	/* Only fexit sees splice(). The guests' kernels have it, and a host's may refuse it. */
	if (in_guest()) {
		assert_bytes_match(&capture, 5);
		assert_json(capture.report, "loss.network_calls", "0");
	}
}
END_TEST

/* Returns how many of a flood's calls were missed, and checks that the report admits to as many. */
static int64_t calls_missed_in_flood(void)
{
	enum {
		CALL_BYTES = 7
	};
	const struct capture capture =
		capture_run(ARGS(RUN, "--network", "--", "network", "flood", "4",
				 text_format("%d", scaled(10000, 400))));
	json_t *truth = truth_on_line(&capture, 0);

	if (!kernel_can_count()) {
		assert_json(capture.root, "net_sent_bytes", "null");
		return 0;
	}
	const int64_t unsent = int_at(truth, "0.sent") - int_at(capture.root, "net_sent_bytes");
	const int64_t unreceived =
		int_at(truth, "0.received") - int_at(capture.root, "net_received_bytes");

	ck_assert_int_gt(int_at(truth, "0.sent"), 0);
	ck_assert_int_ge(unsent, 0);
	ck_assert_int_ge(unreceived, 0);
	ck_assert_int_le(unsent + unreceived,
			 CALL_BYTES * int_at(capture.report, "loss.network_calls"));
	return (unsent + unreceived) / CALL_BYTES;
}

/*
 * A kernel that preempts hooks misses calls while one thread is preempted in the hook and another
 * in its backup. That is rare, so one flood of three must be exact.
 */
START_TEST(a_flood_is_exact_or_its_loss_is_counted)
{
	ck_assert(!calls_missed_in_flood() || !calls_missed_in_flood() || !calls_missed_in_flood());
}
END_TEST

TEST_SUITE(network, bytes_equal_what_the_calls_returned, a_flood_is_exact_or_its_loss_is_counted);

/* One round of the workload sends 5,000 bytes one way and 7 back. */
START_TEST(every_reader_shows_them)
{
	const struct capture capture =
		capture_run(ARGS(RUN, "--network", "--", "network", "tcp", "4", "100"));

	ck_assert_int_eq(capture_total(&capture, "net_sent_bytes"), 500700);
	assert_matches(capture.job->err.text, "^network +(>=)?489KiB sent, (>=)?489KiB received");
	assert_matches(output_of(ARGS("ptally", "list", RECORDING)), "SENT +RECEIVED");
	assert_matches(output_of(ARGS("ptally", "tree", RECORDING)), "489KiB +(>=)?489KiB");
	assert_matches(output_of(ARGS("ptally", "list", "--format", "csv", RECORDING)),
		       ",500000,700");
	ck_assert_int_eq(int_at(document_from(ARGS("ptally", "summary", "--metric", "net_received",
						   RECORDING)),
				"groups.0.max"),
			 500000);
	assert_contains(output_of(ARGS("ptally", "stacks", "--metric", "net_sent", "--stack-format",
				       "flame", RECORDING)),
			"network 500000\n");
	assert_matches(output_of(ARGS("ptally", "top", "--batch", "--sort", "network", RECORDING)),
		       "TX/s +RX/s");
}
END_TEST

START_TEST(without_the_flag_they_are_not_measured)
{
	const struct capture capture = capture_run(ARGS(RUN, "--", "network", "tcp", "4", "1"));
	struct job *job =
		job_run(ARGS("ptally", "stacks", "--metric", "net_sent", RECORDING), NULL);

	assert_json(capture.root, "net_sent_bytes", "null");
	assert_json(capture.report, "totals.net_sent_bytes.reason", "\"needs_network\"");
	assert_lacks(output_of(ARGS("ptally", "top", "--batch", RECORDING)), "TX/s");
	assert_status(job, 1);
	assert_contains(job->err.text, "record with --network");
}
END_TEST

START_TEST(serve_exports_them)
{
	const struct cgroup watched = cgroup_create("watched");
	struct server with = server_start(ARGS("--network", "--cgroup", watched.directory));
	struct server without = server_start(ARGS("--cgroup", watched.directory));
	const char *text;

	output_of(ARGS("in-cgroup", watched.directory, "network", "udp", "4", "10"));
	output_of(ARGS("network", "udp", "4", "10"));
	assert_eventually(series_sum(text = scrape(&with), "ptally_tasks", NULL) == 0,
			  "the dead were never finalized");
	ck_assert(series_sum(text, BYTES_TOTAL, ARGS("direction=\"sent\"")) == 50070);
	ck_assert(series_sum(text, BYTES_TOTAL, ARGS("direction=\"received\"")) == 50070);
	assert_lacks(scrape(&without), BYTES_TOTAL);
	server_stop(&with);
	server_stop(&without);
}
END_TEST

HOST_SUITE(network_readers, every_reader_shows_them, without_the_flag_they_are_not_measured,
	   serve_exports_them);
