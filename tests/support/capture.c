#include "support/capture.h"

#include <inttypes.h>
#include <unistd.h>

#include "support/deadline.h"
#include "support/text.h"

static const char *const counters[] = {
	"cpu_ns",
	"user_ns",
	"system_ns",
	"runqueue_ns",
	"read_bytes",
	"write_bytes",
	"read_chars",
	"write_chars",
	"minor_faults",
	"major_faults",
	"voluntary_switches",
	"involuntary_switches",
	"cancelled_write_bytes",
};

/* Checks that the rows add up to the counter's total, and that the total is exact. */
static void check_counter(const struct capture *capture, const char *counter)
{
	json_t *total = value_at(value_at(capture->report, "totals"), counter), *row;
	int64_t sum = 0;
	size_t i;

	json_array_foreach(capture->rows, i, row)
		sum += int_at(row, counter);
	ck_assert_msg(sum == int_at(total, "value"),
		      "rows add up to %" PRId64 " %s, the total is %s", sum, counter,
		      document_show(total));
	assert_json(total, "state", "\"available\"");
	assert_json(total, "partial", "false");
	ck_assert_int_eq(int_at(total, "members"), json_array_size(capture->rows));
	ck_assert_int_eq(int_at(total, "contributors"), json_array_size(capture->rows));
	ck_assert_int_eq(int_at(value_at(capture->report, "loss"), counter), 0);
}

/*
 * Checks each row's id and parent. Rows are sorted by start time, so a parent precedes its
 * children.
 */
static void check_lineage(const struct capture *capture)
{
	json_t *seen = json_object(), *row;
	int64_t previous_start_ns = 0;
	size_t i;

	ck_assert_str_eq(string_at(capture->root, "id"), string_at(capture->report, "root"));
	json_array_foreach(capture->rows, i, row) {
		int64_t start_ns = int_at(row, "start_ns");
		const char *id = text_format("%" PRId64 "@%" PRId64, int_at(row, "pid"), start_ns);
		const char *problem = NULL;

		if (strcmp(id, string_at(row, "id")) != 0)
			problem = "its id is not its pid and start";
		else if (json_object_get(seen, id))
			problem = "it is listed twice";
		else if (start_ns < previous_start_ns)
			problem = "it is out of order";
		else if (i > 0 && !json_object_get(seen, string_at(row, "parent")))
			problem = "its parent is not listed before it";
		else if (int_at(row, "user_ns") + int_at(row, "system_ns") != int_at(row, "cpu_ns"))
			problem = "user and system time do not add up to its CPU";
		if (problem)
			ck_abort_msg("row %zu: %s: %.4000s", i, problem, document_show(row));
		json_object_set(seen, id, row);
		previous_start_ns = start_ns;
	}
}

struct capture capture_read(struct job *finished)
{
	struct capture capture = {
		.job = finished,
		.report = document_from(ARGS("ptally", "report", RECORDING)),
		.rows = array_at(document_from(ARGS("ptally", "list", RECORDING, "--threads")),
				 "processes"),
	};

	capture.root = value_at(capture.rows, "0");
	ck_assert_int_eq(int_at(capture.report, "loss.events"), 0);
	ck_assert_int_eq(int_at(capture.report, "loss.processes"), 0);
	ck_assert_int_eq(int_at(capture.report, "processes"), json_array_size(capture.rows));
	for (size_t i = 0; i < COUNT_OF(counters); i++)
		check_counter(&capture, counters[i]);
	check_lineage(&capture);
	return capture;
}

struct capture capture_run(const char *const *argv)
{
	struct job *job = job_run(argv, NULL);

	assert_status(job, 0);
	return capture_read(job);
}

/* This is called many times, so it closes the descriptors that job_run() would leave open. */
static const char *waits_so_far(void)
{
	struct job *job = job_start(ARGS("ptally", "waits", RECORDING), NULL);
	const int fds[] = { job->input, job->out.fd, job->err.fd, job->pidfd };

	job_finish(job);
	for (size_t at = 0; at < COUNT_OF(fds); at++)
		close(fds[at]);
	return text_format("%s%s", job->out.text, job->err.text);
}

struct capture capture_run_when_sampling(const char *const *options, const char *const *command)
{
	const char *const *gated =
		args_join(ARGS("--", "sh", "-c", "read go; exec \"$@\"", "sh"), command);

	unlink(RECORDING);
	struct job *job = job_start(args_join(args_join(ARGS(RUN), options), gated), NULL);

	assert_eventually(strstr(waits_so_far(), "pipe"),
			  "the shell's wait was never sampled:\n%.4000s", waits_so_far());
	job_send(job, "\n");
	job_finish(job);
	assert_status(job, 0);
	return capture_read(job);
}

json_t *workload_json(const struct capture *capture)
{
	return document_parse(capture->job->out.text);
}

int64_t capture_total(const struct capture *capture, const char *metric)
{
	return int_at(capture->report, text_format("totals.%s.value", metric));
}

int64_t life_ns(json_t *row)
{
	return int_at(row, "end_ns") - int_at(row, "start_ns");
}

json_t *finding_of(json_t *report, const char *kind)
{
	json_t *finding;
	size_t at;

	json_array_foreach(array_at(report, "findings"), at, finding)
		if (!strcmp(string_at(finding, "kind"), kind))
			return finding;
	return NULL;
}

void assert_cpu_matches_cgroup(const struct capture *capture, const struct cgroup *cgroup)
{
	int64_t counted_ns = capture_total(capture, "cpu_ns") - int_at(capture->root, "cpu_ns");
	int64_t truth_ns = cgroup_cpu_ns(cgroup);

	ck_assert_int_gt(truth_ns, 0);
	ck_assert_msg(imaxabs(counted_ns - truth_ns) <= truth_ns / 1000,
		      "ptally counts %" PRId64 " ns of CPU, the cgroup %" PRId64 " (%+.3f%%)",
		      counted_ns, truth_ns,
		      100.0 * (double)(counted_ns - truth_ns) / (double)truth_ns);
}

static json_t *matching_rows(const struct capture *capture, const char *key, const json_t *value)
{
	json_t *matches = json_array(), *row;
	size_t i;

	json_array_foreach(capture->rows, i, row)
		if (json_equal(value_at(row, key), value))
			json_array_append(matches, row);
	return matches;
}

static json_t *only_row(const struct capture *capture, const char *key, const json_t *value)
{
	json_t *matches = matching_rows(capture, key, value);

	ck_assert_msg(json_array_size(matches) == 1, "%zu rows have %s %s in %.8000s",
		      json_array_size(matches), key, document_show(value),
		      document_show(capture->rows));
	return json_array_get(matches, 0);
}

json_t *row_where(const struct capture *capture, const char *key, int64_t value)
{
	return only_row(capture, key, json_integer(value));
}

json_t *row_named(const struct capture *capture, const char *name)
{
	return only_row(capture, "name", json_string(name));
}

size_t count_rows_named(const struct capture *capture, const char *name)
{
	return json_array_size(matching_rows(capture, "name", json_string(name)));
}
