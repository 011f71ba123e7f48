/* An ordinary user runs a build through real sudo, and root runs one as an ordinary user. */
#include "support/live.h"
#include "support/scenarios.h"

#define USE_PTY "Defaults use_pty\n"

static const struct job_options as_user = { .prepare = user_become };
static const struct job_options on_terminal = { .prepare = user_become, .terminal_columns = 80 };

static void become_unusual_user(void)
{
	user_become();
	make_surroundings_unusual();
}

static void assert_owned_by_user(const char *path)
{
	ck_assert_int_eq(file_status(path).st_uid, USER_UID);
	ck_assert_int_eq(file_status(path).st_gid, USER_GID);
}

/* The test itself is the one process that should be left. */
static void assert_helper_ends(void)
{
	assert_eventually(cgroup_process_count(sandbox_cgroup()) == 1, "%zu processes are left",
			  cgroup_process_count(sandbox_cgroup()) - 1);
}

START_TEST(sudo_changes_nothing_for_the_command)
{
	struct capture capture;

	user_create(SUDO_WITHOUT_PASSWORD);
	capture = assert_same_surroundings(become_unusual_user);
	ck_assert_uint_eq(json_array_size(capture.rows), 1);
	ck_assert_int_eq(int_at(capture.root, "uid"), USER_UID);
	assert_owned_by_user(RECORDING);
	assert_owned_by_user("report.json");
	ck_assert_int_eq(file_status(RECORDING).st_mode & 07777, 0600);
	assert_helper_ends();
}
END_TEST

START_TEST(sudo_capture_is_exact_and_the_user_can_read_it)
{
	struct cgroup cgroup = cgroup_create("truth");
	struct job *job, *reader;
	struct capture capture;

	user_create(SUDO_WITHOUT_PASSWORD);
	cgroup_delegate(&cgroup, USER_UID);
	job = job_run(ARGS(RUN, "--", "in-cgroup", cgroup.directory, "storm", "exec", "40"),
		      &as_user);
	assert_status(job, 0);
	capture = capture_read(job);
	assert_cpu_matches_cgroup(&capture, &cgroup);
	ck_assert_uint_eq(count_rows_named(&capture, "noop"), 40);

	mount_over("/dev/null", "/usr/bin/sudo");
	reader = job_run(ARGS("ptally", "report", RECORDING, "--format", "json"), &as_user);
	assert_status(reader, 0);
	ck_assert(json_equal(document_parse(reader->out.text), capture.report));
}
END_TEST

START_TEST(sudo_asks_for_a_password_and_leaves_the_terminal_alone)
{
	struct job *shell;

	user_create(USE_PTY SUDO_WITH_PASSWORD);
	shell = job_start(ARGS("job-shell", RUN, "--", "converse"), &on_terminal);
	job_await(shell, &shell->out, SUDO_PROMPT);
	job_send(shell, USER_PASSWORD "\n");
	assert_job_control_works(shell);
	assert_lacks(shell->out.text, USER_PASSWORD);
	assert_helper_ends();
}
END_TEST

START_TEST(sudo_helper_survives_ctrl_c)
{
	user_create("Defaults !use_pty\n" SUDO_WITHOUT_PASSWORD);
	assert_ctrl_c_ends_the_loop(
		job_start(ARGS("job-shell", RUN, "--", "storm", "endless", "20"), &on_terminal));
	assert_helper_ends();
}
END_TEST

START_TEST(user_option_drops_privileges)
{
	struct capture capture;
	const char *seen;

	user_create(NULL);
	capture = capture_run(ARGS(RUN, "--user", USER_NAME, "--", "surroundings"));
	seen = capture.job->out.text;
	assert_matches(seen, text_format("^Uid:(\t%d){4}$", USER_UID));
	assert_matches(seen, text_format("^Gid:(\t%d){4}$", USER_GID));
	assert_matches(seen, text_format("^Groups:\t%d %d ?$", USER_GID, USER_EXTRA_GID));
	assert_matches(seen, "^CapPrm:\t0+$");
	ck_assert_int_eq(int_at(capture.root, "uid"), USER_UID);
}
END_TEST

TEST_SUITE(users, sudo_capture_is_exact_and_the_user_can_read_it);
HOST_SUITE(user_surroundings, sudo_changes_nothing_for_the_command, user_option_drops_privileges);
HOST_SUITE(sudo_terminal, sudo_asks_for_a_password_and_leaves_the_terminal_alone,
	   sudo_helper_survives_ctrl_c);
