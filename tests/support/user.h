/*
 * Sets up an ordinary user and real sudo, which exist only in the test's private mount namespace.
 */
#ifndef TESTS_SUPPORT_USER_H
#define TESTS_SUPPORT_USER_H

#define USER_NAME "tester"
#define USER_PASSWORD "open sesame"
#define USER_UID 4242
#define USER_GID 4243
#define USER_EXTRA_GID 4244

#define SUDO_WITHOUT_PASSWORD USER_NAME " ALL=(ALL) NOPASSWD: ALL\n"
#define SUDO_WITH_PASSWORD USER_NAME " ALL=(ALL) ALL\n"
#define SUDO_PROMPT "password please:"

/* Adds the user, who owns the working directory. If the rules are NULL, sudo is hidden. */
void user_create(const char *sudoers_rules);

/* Switches to that user. Use it as job_options.prepare. */
void user_become(void);

#endif
