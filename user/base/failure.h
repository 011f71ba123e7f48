/* Errors travel as a negative errno and a sentence; only the command layer prints them. */
#pragma once

#include "base/macros.h"

/* One line that names the cause and, where there is one, the remedy. */
struct failure {
	char text[768];
};

void failure_write(struct failure *failure, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * If a resource limit explains the error and the sentence quotes the error's strerror(), replaces
 * the rest of the sentence with that limit, since no other remedy would help.
 */
void failure_explain_limit(struct failure *failure, int error);

/* Sets the sentence and gives `error` back: `return fail(failure, -EINVAL, "...");` */
#define fail(failure, error, ...)                                                                  \
	({                                                                                         \
		int error_ = (error);                                                              \
		failure_write(failure, __VA_ARGS__);                                               \
		failure_explain_limit(failure, error_);                                            \
		error_;                                                                            \
	})

/* The sentence, or the errno's own if none was set. That one lasts until the thread's next call. */
const char *failure_text(const struct failure *failure, int error);

/* Prints "ptally: " and the message on standard error, as one safe line. */
void log_message(const char *format, ...) PRINTF_LIKE(1, 2);

#define log_warning(...) log_message("warning: " __VA_ARGS__)
