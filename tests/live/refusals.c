/* When capture cannot start, the command does not run and one line gives cause and remedy. */
#include <linux/capability.h>
#include <sys/prctl.h>

#include "support/live.h"

#define COMMAND "--", "sh", "-c", "echo the command ran"

static const char *refusal(const char *const *argv, void (*prepare)(void))
{
	struct job *job = job_run(argv, &(struct job_options){ .prepare = prepare });

	assert_status(job, 125);
	ck_assert_str_eq(job->out.text, "");
	return job->err.text;
}

static void assert_one_line(const char *message, const char *cause, const char *remedy)
{
	ck_assert_msg(text_count(message, "\n") == 1, "not one line:\n%.4000s", message);
	assert_matches(message, "^ptally: ");
	assert_matches(message, cause);
	assert_matches(message, remedy);
}

START_TEST(no_privileges_and_no_sudo)
{
	user_create(NULL);
	assert_one_line(refusal(ARGS(RUN, COMMAND), user_become), "privilege|root|CAP_BPF", "sudo");
}
END_TEST

/* sudo gives its own reason first. */
START_TEST(sudo_refuses)
{
	user_create("Defaults !authenticate\n");
	assert_matches(refusal(ARGS(RUN, COMMAND), user_become), "^ptally: .*sudo");
}
END_TEST

/* As under cron or in CI. */
static void become_user_without_terminal(void)
{
	(void)setsid();
	user_become();
}

START_TEST(advice_without_a_terminal_works)
{
	const char *const *const argv = ARGS("./my ptally", "run", "-q", COMMAND);

	user_create(SUDO_WITH_PASSWORD);
	output_of(ARGS("cp", text_format("%s/ptally", build_directory()), argv[0]));
	const char *message = refusal(argv, become_user_without_terminal);

	assert_matches(message, "^sudo: .*(terminal|password)");
	assert_matches(message, "^ptally: .*no terminal.*sudo setcap");
	assert_lacks(message, "sudo -v");
	output_of(ARGS("sh", "-c",
		       text_format("PATH=/usr/sbin:/sbin; %s", strstr(message, "setcap"))));
	const struct job *job =
		job_run(argv, &(struct job_options){ .prepare = become_user_without_terminal });

	assert_status(job, 0);
	ck_assert_str_eq(job->out.text, "the command ran\n");
}
END_TEST

static void become_user_for_good(void)
{
	(void)prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	user_become();
}

static void become_user_as_in_a_container(void)
{
	(void)prctl(PR_CAPBSET_DROP, CAP_BPF);
	user_become();
}

START_TEST(setcap_is_not_advised_where_it_would_fail)
{
	user_create(NULL);
	assert_one_line(refusal(ARGS(RUN, COMMAND), become_user_for_good), "no_new_privs",
			"as root[^=]*$");
	assert_one_line(refusal(ARGS(RUN, COMMAND), become_user_as_in_a_container), "container",
			"--cap-add BPF[^=]*$");
}
END_TEST

START_TEST(no_btf)
{
	mount_tmpfs("/sys/kernel/btf", "");
	assert_one_line(refusal(ARGS(RUN, COMMAND), NULL), "BTF", "CONFIG_DEBUG_INFO_BTF");
}
END_TEST

START_TEST(recording_cannot_be_created)
{
	assert_one_line(refusal(ARGS("ptally", "run", "-o", "missing/out.ptally", COMMAND), NULL),
			"no such file", "missing/out.ptally");
}
END_TEST

START_TEST(unknown_user)
{
	user_create(NULL);
	assert_one_line(refusal(ARGS(RUN, "--user", "stranger", COMMAND), NULL), "user",
			"stranger");
}
END_TEST

TEST_SUITE(refusals, no_privileges_and_no_sudo, sudo_refuses, no_btf, recording_cannot_be_created,
	   unknown_user, setcap_is_not_advised_where_it_would_fail);
HOST_SUITE(advice, advice_without_a_terminal_works);

START_TEST(confidentiality_mode)
{
	file_write("/sys/kernel/security/lockdown", 0, "confidentiality");
	assert_one_line(refusal(ARGS(RUN, COMMAND), NULL), "lockdown", "integrity|boot");
}
END_TEST

LAST_GUEST_SUITE(lockdown, confidentiality_mode);
