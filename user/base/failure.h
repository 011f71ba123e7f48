/*
 * A function that fails returns a negative errno, and writes a message for the user into a struct
 * failure. Only the code in user/cli prints these messages.
 */
#pragma once

#include "base/macros.h"

/* The message is one line that names the cause and, where there is one, the remedy. */
struct failure {
	char text[768];
};

void failure_write(struct failure *failure, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * If a resource limit explains the error and the message contains the error's strerror(), this
 * replaces the rest of the message with that limit, since no other remedy would help.
 */
void failure_explain_limit(struct failure *failure, int error);

/* Sets the message and evaluates to `error`: `return fail(failure, -EINVAL, "...");` */
#define fail(failure, error, ...)                                                                  \
	({                                                                                         \
		int error_ = (error);                                                              \
		failure_write(failure, __VA_ARGS__);                                               \
		failure_explain_limit(failure, error_);                                            \
		error_;                                                                            \
	})

/*
 * Returns the message. If none was set, it returns one for the errno, which is valid until this
 * thread's next call.
 */
const char *failure_text(const struct failure *failure, int error);

/* Prints "ptally: " and the message on standard error, with control characters escaped. */
void log_message(const char *format, ...) PRINTF_LIKE(1, 2);

#define log_warning(...) log_message("warning: " __VA_ARGS__)
