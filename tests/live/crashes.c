/* Recorders that are killed or run out of room, and the files that they leave. */
#include <fcntl.h>
#include <signal.h>

#include "support/live.h"
#include "support/recording.h"

static void await_in_recording(const char *name)
{
	assert_eventually(strstr(job_run(ARGS("ptally", "list", RECORDING), NULL)->out.text, name),
			  "%s never reached the file", name);
}

static void zero_bytes(const char *path, off_t offset)
{
	const char zeros[8] = { 0 };
	const int fd = open(path, O_WRONLY);

	assert_succeeds(pwrite(fd, zeros, sizeof(zeros), offset));
	close(fd);
}

START_TEST(a_killed_recorder_leaves_a_readable_file)
{
	struct shell shell = shell_start("subject");
	struct job *recorder = recorder_start(RECORDING, ARGS("--pid", shell.pid_text));
	const off_t second_chunk_at = file_status(RECORDING).st_size;

	shell_run(&shell, "burn 1");
	await_in_recording("burn");
	shell_run(&shell, "noop");
	await_in_recording("noop");
	assert_succeeds(kill(recorder->pid, SIGKILL));
	job_finish(recorder);
	struct job *reader = job_run(ARGS("ptally", "report", RECORDING, "--format", "json"), NULL);

	assert_status(reader, 0);
	assert_matches(reader->err.text, "warning: " RECORDING " is cut");
	assert_json(document_parse(reader->out.text), "processes", "3");
	assert_json(document_parse(reader->out.text), "totals.cpu_ns.partial", "true");

	zero_bytes(RECORDING, second_chunk_at + 24);
	reader = job_run(ARGS("ptally", "list", RECORDING), NULL);
	assert_status(reader, 1);
	assert_matches(reader->err.text,
		       text_format("offset %lld .*-k", (long long)second_chunk_at));
	ck_assert_str_eq(reader->out.text, "");
	reader = job_run(ARGS("ptally", "list", "-k", RECORDING, "--format", "json"), NULL);
	assert_status(reader, 0);
	assert_matches(reader->err.text, "skipped .* damaged");
	assert_contains(reader->out.text, "noop");
	ck_assert_int_gt(int_at(document_parse(reader->out.text), "loss.skipped_bytes"), 0);
}
END_TEST

START_TEST(a_failed_start_replaces_nothing)
{
	const char *const *const attempts[] = {
		ARGS("ptally", "record", "-o", RECORDING, "--pid", "4194303"),
		ARGS("ptally", "record", "-o", RECORDING, "--cgroup", "/no/such/cgroup"),
		ARGS(RUN, "--include", "4194303", "--", "noop"),
		ARGS(RUN, "--", "no-such-program"),
	};
	const int statuses[] = { 1, 1, 125, 127 };

	file_write(RECORDING, 0600, "precious");
	for (size_t at = 0; at < COUNT_OF(attempts); at++) {
		const struct job *job = job_run(attempts[at], NULL);

		assert_status(job, statuses[at]);
		ck_assert_uint_eq(text_count(job->err.text, "\n"), 1);
		ck_assert_str_eq(file_read(RECORDING), "precious");
	}
	ck_assert_str_eq(output_of(ARGS("ls", "-A")), RECORDING "\n");
	assert_matches(job_run(ARGS("ptally", "tree", RECORDING), NULL)->err.text,
		       RECORDING ": not a ptally recording");
}
END_TEST

START_TEST(a_full_disk_ends_the_recording_and_not_the_work)
{
	struct shell shell = shell_start("subject");

	assert_succeeds(mkdir("small", 0700));
	mount_tmpfs("small", "size=4k");
	struct job *recorder = recorder_start("small/" RECORDING, ARGS("--pid", shell.pid_text));

	ck_assert_str_eq(shell_run(&shell, "storm exec 200; echo $?"), "0\n");
	job_finish(recorder);
	assert_status(recorder, 1);
	assert_matches(recorder->err.text, "small/" RECORDING ": No space left");
	assert_status(job_run(ARGS("ptally", "report", "small/" RECORDING), NULL), 0);
}
END_TEST

START_TEST(a_command_that_cleans_the_output_directory_loses_nothing)
{
	assert_succeeds(mkdir("out", 0700));
	output_of(ARGS("ptally", "run", "-o", "out/a", "--json", "out/b", "--", "sh", "-c",
		       "rm -r out; mkdir out; exit 0"));
	assert_json(document_from(ARGS("ptally", "report", "out/a")), "capture.complete", "true");
	assert_json(document_parse(file_read("out/b")), "exit_code", "0");
	ck_assert_str_eq(output_of(ARGS("ls", "-A", "out")), "a\nb\n");
}
END_TEST

/* The pipe holds ptally up between opening its recording and starting the command. */
START_TEST(a_directory_may_go_before_the_recording_has_its_name)
{
	assert_succeeds(mkdir("out", 0700));
	assert_succeeds(mkfifo("pipe", 0600));
	struct job *job = job_start(
		ARGS("ptally", "run", "-o", "out/a", "--json", "pipe", "--", "mkdir", "out"), NULL);
	const char *descriptors = text_format("/proc/%d/fd/", job->pid);

	assert_eventually(strstr(job_run(ARGS("ls", "-l", descriptors), NULL)->out.text, "/out/"),
			  "the recording was never opened");
	output_of(ARGS("rm", "-r", "out"));
	assert_json(document_parse(output_of(ARGS("cat", "pipe"))), "exit_code", "0");
	job_finish(job);
	assert_status(job, 0);
	assert_json(document_from(ARGS("ptally", "report", "out/a")), "capture.complete", "true");
}
END_TEST

HOST_SUITE(crashes, a_command_that_cleans_the_output_directory_loses_nothing,
	   a_directory_may_go_before_the_recording_has_its_name,
	   a_killed_recorder_leaves_a_readable_file, a_failed_start_replaces_nothing,
	   a_full_disk_ends_the_recording_and_not_the_work);
