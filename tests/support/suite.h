/* Lets suites for the Check framework register themselves, and runs them for both test programs. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <check.h>
#include <stdbool.h>
#include <stddef.h>

/* Check's old name for ck_abort_msg() would clash with ptally's own fail(). */
#undef fail

#define OVERLAY_MODULE "/overlay.ko"

enum suite_place {
	SUITE_ANYWHERE,
	SUITE_HOST,
	SUITE_WITH_OVERLAY, /* on the host, and in a guest that has OVERLAY_MODULE */
	SUITE_GUEST,
	SUITE_GUEST_LAST,
};

/* Every function is optional. */
struct suite_hooks {
	unsigned int timeout_s;
	void (*before)(void); /* in the runner, before each test */
	void (*enter)(void);  /* in the test's own process */
	void (*after)(void);  /* in the runner, however the test ended */
};

void suite_register(const char *name, enum suite_place place, const TTest *const *tests,
		    size_t count);

/* Runs the tests that the arguments name, or all of them, and returns the exit status. */
int suite_main(int argc, char **argv, const struct suite_hooks *hooks);

bool in_guest(void);

#define SUITE_AT(place, name, ...)                                                                 \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		const TTest *const tests[] = { __VA_ARGS__ };                                      \
                                                                                                   \
		suite_register(#name, place, tests, sizeof(tests) / sizeof(const TTest *));        \
	}                                                                                          \
	struct swallow_semicolon

/* Registers a suite that runs everywhere, as in TEST_SUITE(units, parses_sizes, formats_times). */
#define TEST_SUITE(name, ...) SUITE_AT(SUITE_ANYWHERE, name, __VA_ARGS__)

/*
 * Registers tests that need a program which the guest lacks, or that no kernel version can affect.
 */
#define HOST_SUITE(name, ...) SUITE_AT(SUITE_HOST, name, __VA_ARGS__)

/* Registers tests that watch or disturb the whole machine, and so run only in a guest. */
#define GUEST_SUITE(name, ...) SUITE_AT(SUITE_GUEST, name, __VA_ARGS__)

/* Registers tests that change the guest for good, and so run after all others. */
#define LAST_GUEST_SUITE(name, ...) SUITE_AT(SUITE_GUEST_LAST, name, __VA_ARGS__)

#endif
