/*
 * Takes passwords, tokens and the credentials in URLs out of a process's arguments, and keeps the
 * rest. Each secret becomes "***". docs/security.md lists the rules, and what they cannot catch.
 */
#pragma once

#include <regex.h>

#include "base/buffer.h"
#include "base/failure.h"
#include "event/event.h"

struct redactor {
	bool has_pattern;
	regex_t pattern;
	struct buffer by_rules;
	struct buffer by_pattern;
};

/*
 * `pattern` is empty, or an extended regular expression for further secrets. Returns 0, or -EINVAL
 * if it is not valid.
 */
int redactor_init(struct redactor *ret_redactor, const char *pattern, struct failure *failure);
void redactor_done(struct redactor *redactor);

/*
 * Redacts a list in which each argument ends with a NUL. The result is valid until the next call,
 * and its data is NULL if memory ran out.
 */
struct bytes redact_args(struct redactor *redactor, struct bytes args);

/* Passes the event to the sink, without its secrets unless `redactor` is NULL. */
int send_redacted(struct redactor *redactor, struct event_sink sink, const struct event *event);
