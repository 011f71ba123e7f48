/* Helpers for files and mounts. Any error fails the test. */
#ifndef TESTS_SUPPORT_FILES_H
#define TESTS_SUPPORT_FILES_H

#include <check.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

/* Checks a call that fails by returning a negative number and setting errno. */
#define assert_succeeds(call)                                                                      \
	do {                                                                                       \
		int call_error = (call) < 0 ? errno : 0;                                           \
                                                                                                   \
		ck_assert_msg(!call_error, "%s: %s", #call, strerror(call_error));                 \
	} while (0)

char *file_read(const char *path);
void file_write(const char *path, mode_t mode, const char *text);
bool file_exists(const char *path);
struct stat file_status(const char *path);
char *absolute_path(const char *path);

/* Returns the directory that holds the ptally under test. */
const char *build_directory(void);
char *workload_path(const char *name);
void workload_copy(const char *name, const char *path);

/* These first move the test into a private mount namespace, so the host's mounts do not change. */
void mount_tmpfs(const char *path, const char *options);
void mount_over(const char *source, const char *path);

#endif
