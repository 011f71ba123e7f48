/*
 * Helps a test wait for a condition. The timeout only turns a hang into a failure with a message;
 * no test measures speed.
 */
#ifndef TESTS_SUPPORT_DEADLINE_H
#define TESTS_SUPPORT_DEADLINE_H

#include <check.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define WAIT_TIMEOUT_S 90

static inline int64_t boot_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t deadline_ns(void)
{
	return boot_clock_ns() + WAIT_TIMEOUT_S * NS_PER_S;
}

/* Polls until the condition holds. The other arguments format the message for a timeout. */
#define assert_eventually(condition, ...)                                                          \
	do {                                                                                       \
		for (int64_t give_up_ns = deadline_ns(); !(condition); usleep(20000))              \
			ck_assert_msg(boot_clock_ns() < give_up_ns, __VA_ARGS__);                  \
	} while (0)

#endif
