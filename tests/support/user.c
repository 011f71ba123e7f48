#include "support/user.h"

#include <crypt.h>
#include <err.h>
#include <grp.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/files.h"
#include "support/sandbox.h"
#include "support/text.h"

#define SUDO_PATH "/usr/bin/sudo"

/* These are Debian's defaults, except that nothing is logged or mailed. */
static const char sudo_defaults[] = "Defaults env_reset, !syslog, !fqdn, !lecture, !mail_no_user\n"
				    "Defaults secure_path=/usr/sbin:/usr/bin:/sbin:/bin\n"
				    "Defaults passprompt=\"" SUDO_PROMPT "\"\n";

static const char pam_rules[] = "auth required pam_unix.so\n"
				"account required pam_permit.so\n"
				"session required pam_permit.so\n";

static void replace_in_etc(const char *name, mode_t mode, const char *text)
{
	const char *copy = text_format("/run/%s", name);

	file_write(copy, mode, text);
	mount_over(copy, text_format("/etc/%s", name));
}

static void install_sudo(const char *rules)
{
	const char *hash = crypt(USER_PASSWORD, "$5$rounds=1000$tests$");

	ck_assert_msg(file_exists(SUDO_PATH), "sudo is missing; run scripts/setup");
	replace_in_etc("shadow", 0600,
		       text_format("root:*:1::::::\n" USER_NAME ":%s:1::::::\n", hash));
	replace_in_etc("sudoers", 0440, text_format("%s%s", sudo_defaults, rules));
	mount_tmpfs("/etc/pam.d", "mode=755");
	file_write("/etc/pam.d/sudo", 0644, pam_rules);
}

void user_create(const char *sudoers_rules)
{
	/* This hides the host's name service cache and sudo's record of who gave a password. */
	mount_tmpfs("/run", "mode=755");
	replace_in_etc("passwd", 0644,
		       text_format("root:x:0:0::/root:/bin/sh\n" USER_NAME ":x:%d:%d::%s:/bin/sh\n",
				   USER_UID, USER_GID, absolute_path(".")));
	replace_in_etc("group", 0644,
		       text_format("root:x:0:\ntty:x:5:\ntesters:x:%d:\nbuilders:x:%d:" USER_NAME
				   "\n",
				   USER_GID, USER_EXTRA_GID));
	if (sudoers_rules)
		install_sudo(sudoers_rules);
	else if (file_exists(SUDO_PATH))
		mount_over("/dev/null", SUDO_PATH);

	/* The build may lie in a home directory that other users cannot enter. */
	assert_succeeds(mkdir("/run/build", 0755));
	mount_over(build_directory(), "/run/build");
	sandbox_use_build("/run/build");
	assert_succeeds(chown(".", USER_UID, USER_GID));
}

void user_become(void)
{
	const gid_t groups[] = { USER_GID, USER_EXTRA_GID };

	if (isatty(STDIN_FILENO) && fchown(STDIN_FILENO, USER_UID, -1) < 0)
		err(EXIT_FAILURE, "cannot give the terminal to " USER_NAME);
	if (setgroups(COUNT_OF(groups), groups) < 0 || setgid(USER_GID) < 0 || setuid(USER_UID) < 0)
		err(EXIT_FAILURE, "cannot become " USER_NAME);
}
