/* `run` changes nothing for the command: streams, status, signals, job control, inheritance. */
#include <signal.h>

#include "support/live.h"
#include "support/scenarios.h"

static const struct job_options on_terminal = { .terminal_columns = 80 };

START_TEST(streams_and_status_pass_through)
{
	struct job *job = job_start(
		ARGS("ptally", "run", "--quiet", "--", "sh", "-c", "cat; echo oops >&2; exit 42"),
		NULL);

	job_send(job, "first\nsecond");
	job_close_input(job);
	job_finish(job);
	assert_status(job, 42);
	ck_assert_str_eq(job->out.text, "first\nsecond");
	ck_assert_str_eq(job->err.text, "oops\n");
	ck_assert_str_eq(output_of(ARGS("ls", "-A")), "");
}
END_TEST

START_TEST(sigterm_reaches_the_command)
{
	struct job *job = job_start(ARGS(RUN, "--", "converse"), NULL);
	struct capture capture;

	job_await(job, &job->out, "listening\n");
	assert_succeeds(kill(job->pid, SIGTERM));
	job_finish(job);
	assert_status(job, 128 + SIGTERM);

	capture = capture_read(job);
	ck_assert_int_eq(int_at(capture.report, "signal"), SIGTERM);
	assert_json(capture.report, "exit_code", "null");
	assert_json(capture.report, "still_running", "[]");
}
END_TEST

static void assert_cannot_run(const char *command, int status, const char *cause)
{
	struct job *job = job_run(ARGS("ptally", "run", "--", command), NULL);

	assert_status(job, status);
	assert_contains(job->err.text, command);
	assert_matches(job->err.text, cause);
	ck_assert_str_eq(job->out.text, "");
}

START_TEST(missing_command_is_127)
{
	assert_cannot_run("no-such-command", 127, "not found|no such file");
}
END_TEST

START_TEST(unrunnable_command_is_126)
{
	file_write("not-executable", 0644, "#!/bin/sh\n");
	assert_cannot_run("./not-executable", 126, "permission denied|not executable");
}
END_TEST

START_TEST(inheritance_is_unchanged)
{
	assert_same_surroundings(make_surroundings_unusual);
}
END_TEST

START_TEST(job_control)
{
	assert_job_control_works(job_start(ARGS("job-shell", RUN, "--", "converse"), &on_terminal));
}
END_TEST

/* An interactive bash moves to a process group of its own, and takes the terminal with it. */
START_TEST(shell_suspends_itself)
{
	struct job *shell = job_start(
		ARGS("job-shell", RUN, "--", "bash", "--norc", "--noediting", "+o", "history"),
		&on_terminal);

	for (int round = 0; round < 2; round++) {
		job_send(shell, "suspend\n");
		job_await(shell, &shell->out, text_format("stopped by signal %d\r\n", SIGSTOP));
		job_await(shell, &shell->out, "waiting\r\n");
		assert_succeeds(kill(shell->pid, SIGUSR1));
		job_await(shell, &shell->out, "resumed\r\n");
		job_send(shell, "echo $((6 * 7))\n");
		job_await(shell, &shell->out, "42\r\n");
	}
	job_send(shell, "exit 6\n");
	job_finish(shell);
	assert_status(shell, 6);
}
END_TEST

START_TEST(ctrl_c_in_a_fork_loop)
{
	assert_ctrl_c_ends_the_loop(
		job_start(ARGS("job-shell", RUN, "--", "storm", "endless", "20"), &on_terminal));
}
END_TEST

START_TEST(full_disk_leaves_the_command_unharmed)
{
	static const char script[] = "cat /dev/zero >disk/filler 2>/dev/null\n"
				     "storm exec 200 && echo finished";
	struct job *job;

	assert_succeeds(mkdir("disk", 0755));
	mount_tmpfs("disk", "size=64k");
	job = job_run(ARGS("ptally", "run", "-o", "disk/full.ptally", "--", "sh", "-c", script),
		      NULL);
	ck_assert_str_eq(job->out.text, "finished\n");
	assert_matches(job->err.text, "disk/full.ptally.*no space left");
	assert_status(job, 125);
}
END_TEST

TEST_SUITE(wrapper, ctrl_c_in_a_fork_loop);
HOST_SUITE(wrapper_io, missing_command_is_127, unrunnable_command_is_126, job_control,
	   streams_and_status_pass_through, sigterm_reaches_the_command, inheritance_is_unchanged,
	   full_disk_leaves_the_command_unharmed);
HOST_SUITE(shells, shell_suspends_itself);
