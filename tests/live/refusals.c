/* When capture cannot start, the command does not run and one line gives cause and remedy. */
#include <sys/personality.h>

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

START_TEST(no_btf)
{
	mount_tmpfs("/sys/kernel/btf", "");
	assert_one_line(refusal(ARGS(RUN, COMMAND), NULL), "BTF", "CONFIG_DEBUG_INFO_BTF");
}
END_TEST

static void pretend_linux_2_6(void)
{
	personality(PER_LINUX | UNAME26);
}

START_TEST(kernel_too_old)
{
	assert_one_line(refusal(ARGS(RUN, COMMAND), pretend_linux_2_6), "2\\.6\\.", "6\\.1");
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

TEST_SUITE(refusals, no_privileges_and_no_sudo, sudo_refuses, no_btf, kernel_too_old,
	   recording_cannot_be_created, unknown_user);

START_TEST(confidentiality_mode)
{
	file_write("/sys/kernel/security/lockdown", 0, "confidentiality");
	assert_one_line(refusal(ARGS(RUN, COMMAND), NULL), "lockdown", "integrity|boot");
}
END_TEST

LAST_GUEST_SUITE(lockdown, confidentiality_mode);
